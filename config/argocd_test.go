package config

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
	lua "github.com/yuin/gopher-lua"
)

func TestArgoHealth(t *testing.T) {
	g := NewWithT(t)
	script, err := os.ReadFile("argocd/health.lua")
	g.Expect(err).NotTo(HaveOccurred())
	for status, want := range map[string]string{
		`nil`: "Progressing",
		`{observedGeneration = 1, conditions = {{type = "Ready", status = "True", message = "m"}}}`:   "Progressing",
		`{observedGeneration = 2, conditions = {{type = "Ready", status = "False", message = "m"}}}`:  "Progressing",
		`{observedGeneration = 2, conditions = {{type = "Ready", status = "True", message = "m"}}}`:   "Healthy",
		`{observedGeneration = 2, conditions = {{type = "Stalled", status = "True", message = "m"}}}`: "Degraded",
		`{observedGeneration = 1, conditions = {{type = "Paused", status = "True", message = "m"}}}`:  "Suspended",
		`{observedGeneration = 2, conditions = {{type = "Ready", status = "True", message = "m"},
			{type = "Healthy", status = "False", message = "m"}}}`: "Progressing",
	} {
		machine := lua.NewState()
		g.Expect(machine.DoString("obj = {metadata = {generation = 2}, status = " + status + "}\n" + string(script))).To(Succeed())
		g.Expect(machine.GetField(machine.Get(-1), "status").String()).To(Equal(want), status)
		machine.Close()
	}
}
