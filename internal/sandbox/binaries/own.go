package binaries

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// OwnProgram returns the path of one of Tenon's own programs. The source is that of the package internal/<pkg>, which has a function Main.
func OwnProgram(ctx context.Context, programName, pkg string, source fs.FS, progress io.Writer) (path string, err error) {
	files, hash := map[string][]byte{}, sha256.New()
	err = fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go") {
			return err
		}
		content, err := fs.ReadFile(source, name)
		files["internal/"+pkg+"/"+name] = content
		hash.Write(content)
		return err
	})
	if err != nil {
		return "", err
	}
	return program(ctx, programName, fmt.Sprintf("%.6x", hash.Sum(nil)), progress, build{
		ownFiles:        files,
		reuseOwnModules: true,
		main: fmt.Sprintf(`package main

import "tenon.dev/tenon/internal/%[1]s"

func main() { %[1]s.Main() }
`, pkg),
	})
}
