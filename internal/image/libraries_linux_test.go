package image_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/image"
)

func TestDynamicProgramBringsItsLoader(t *testing.T) {
	files := filesOf(image.Spec{Program: "/bin/sh", Entrypoint: "/sh"})
	NewWithT(t).Expect(files).To(HaveKey(MatchRegexp(`/ld-.*\.so`)))
}
