// Package utilities holds the checksums, names and labels that every other package must agree on.
package utilities

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// Checksum is the SHA-256 of an ordered list. Each part is preceded by its length, so no two lists share an encoding.
//
// Checksums are stored with keys and decide when those are made again: the encoding must never change.
func Checksum[T ~string | ~[]byte](parts ...T) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		hash.Write([]byte(part))
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// DataChecksum is the Checksum of the given keys of a Secret's data. Other keys don't count.
func DataChecksum(data map[string][]byte, keys ...string) string {
	parts := make([][]byte, 0, 2*len(keys))
	for _, key := range keys {
		parts = append(parts, []byte(key), data[key])
	}
	return Checksum(parts...)
}
