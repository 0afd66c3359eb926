package work

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"tenon.dev/tenon/internal/fleet"
)

// The limits on a Work's manifests. Once compressed, they must fit in a Secret.
const (
	MaxManifests       = 2000
	maxBundleBytes     = 16 << 20
	maxCompressedBytes = 900 << 10
)

// bundle is the JSON that Order.Bundle holds in gzip.
type bundle struct {
	Version   int        `json:"version"`
	Manifests []Manifest `json:"manifests"`
}

// Pack encodes and compresses manifests for Order.Bundle. It fails if they exceed a limit.
func Pack(manifests []Manifest) ([]byte, error) {
	encoded, err := json.Marshal(bundle{Version: fleet.FormatVersion, Manifests: manifests})
	if err != nil {
		return nil, err
	}
	if len(manifests) > MaxManifests || len(encoded) > maxBundleBytes {
		return nil, fmt.Errorf("there are more than %d manifests, or %d MiB of them", MaxManifests, maxBundleBytes>>20)
	}
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	if _, err := compressor.Write(encoded); err != nil {
		return nil, err
	}
	if err := compressor.Close(); err != nil {
		return nil, err
	}
	if packed.Len() > maxCompressedBytes {
		return nil, fmt.Errorf("the manifests take more than %d KiB when compressed", maxCompressedBytes>>10)
	}
	return packed.Bytes(), nil
}

// Unpack is the inverse of Pack. It stops decompressing at the size limit.
func Unpack(packed []byte) ([]Manifest, error) {
	decompressor, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("decompressing the manifests: %w", err)
	}
	encoded, err := io.ReadAll(io.LimitReader(decompressor, maxBundleBytes+1))
	if err != nil {
		return nil, fmt.Errorf("decompressing the manifests: %w", err)
	}
	var decoded bundle
	if err := json.Unmarshal(encoded, &decoded); err != nil || decoded.Version != fleet.FormatVersion {
		return nil, errors.New("the manifests are malformed, or in a newer format")
	}
	return decoded.Manifests, nil
}
