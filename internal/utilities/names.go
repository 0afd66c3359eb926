package utilities

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// DerivedName is a tenant's default schema and username. It has at most 25 bytes, which leaves room for a login's
// suffix within MySQL's 32, and is a plain identifier on every database.
func DerivedName(namespace, name string) string {
	readable := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, name)
	return "t_" + readable[:min(len(readable), 10)] + "_" + Checksum(namespace, name)[:12]
}

// RandomHex returns that many random bytes, in hexadecimal.
func RandomHex(bytes int) string {
	return hex.EncodeToString(RandomBytes(bytes))
}

// RandomBytes returns that many bytes, fit for a key.
func RandomBytes(count int) []byte {
	random := make([]byte, count)
	_, _ = rand.Read(random) // It never returns an error.
	return random
}

// Some names the first few, in order, and counts the rest.
func Some(names []string) string {
	const shown = 3
	names = slices.Sorted(slices.Values(names))
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
