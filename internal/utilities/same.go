package utilities

import (
	"bytes"

	"k8s.io/apimachinery/pkg/api/equality"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

var equalities = equality.Semantic.Copy()

// Left to itself, the comparison reflects on each byte of a Secret.
func init() { utilruntime.Must(equalities.AddFunc(bytes.Equal)) }

// Same compares API objects, or parts of them, by meaning: an empty list is a nil one, and 1Ki is 1024.
func Same[T any](a, b T) bool { return equalities.DeepEqual(a, b) }
