package work

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestPlaceholdersAreReplacedOnlyInStringValues(t *testing.T) {
	values := map[string]string{"region": "north", "dns.zone-1": "${region}", "empty": ""}
	for document, want := range map[string]string{
		`{"a": "${region}-${region}", "b": ["x${empty}y", 9007199254740993, null]}`: `{"a":"north-north","b":["xy",9007199254740993,null]}`,
		`{"${region}": true}`:                        `{"${region}":true}`,
		`"${dns.zone-1}"`:                            `"${region}"`,
		`"$${region} $region ${1} ${region:-south}"`: `"${region} $region ${1} ${region:-south}"`,
	} {
		NewWithT(t).Expect((&Expander{Values: values}).Expand([]byte(document))).To(BeEquivalentTo(want))
	}
	NewWithT(t).Expect(Placeholders([]byte(`{"${key}": ["${a} $${b}", {"c": "${d}"}]}`))).To(ConsistOf("a", "d"))
}

func TestAnyValueStaysText(t *testing.T) {
	g, random := NewWithT(t), rand.New(rand.NewPCG(1, 2))
	pieces := []string{`"`, `\`, "\n", "\r\n", "---", ": ", "{", "}", "[", ",", "#", "${value}", "$1", "é", "\x00", "\ufeff", "null", "7"}
	for range 500 {
		var value strings.Builder
		for range random.IntN(8) {
			value.WriteString(pieces[random.IntN(len(pieces))])
		}
		expanded, err := (&Expander{Values: map[string]string{"value": value.String()}}).Expand([]byte(`{"key": "${value}"}`))
		g.Expect(err).NotTo(HaveOccurred())
		var decoded map[string]string
		g.Expect(json.Unmarshal(expanded, &decoded)).To(Succeed())
		g.Expect(decoded).To(Equal(map[string]string{"key": value.String()}))
	}
}

func TestValuesCannotInflateAWork(t *testing.T) {
	expander := Expander{Values: map[string]string{"a": strings.Repeat("x", 4096)}}
	document := []byte(`"` + strings.Repeat("${a}", 3000) + `"`)
	NewWithT(t).Expect(expander.Expand(document)).NotTo(BeEmpty())
	NewWithT(t).Expect(expander.Expand(document)).Error().To(MatchError(ContainSubstring("more than 16 MiB")))
}
