package binaries

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A Server is a server program that only the tests run. It comes from apt, in whatever release apt offers.
// conda-forge can't be used, because it has neither PgBouncer nor a MariaDB server, and its Prometheus lacks promtool.
type Server struct {
	name string
	// programs lists the server's programs that the tests need.
	programs []string
	// debian lists the server's Debian package, followed by any dependencies that contain one of the programs.
	debian []string
	// homebrew is the formula to suggest to a user who has no apt.
	homebrew string
}

// The servers that the tests run.
var (
	PostgreSQL = Server{
		name: "PostgreSQL", programs: []string{"postgres", "initdb"},
		debian: []string{"postgresql"}, homebrew: "postgresql",
	}
	PgBouncer = Server{
		name: "PgBouncer", programs: []string{"pgbouncer"},
		debian: []string{"pgbouncer"}, homebrew: "pgbouncer",
	}
	MariaDB = Server{
		name: "MariaDB", programs: []string{"mariadbd", "mariadb-install-db", "my_print_defaults"},
		debian: []string{"mariadb-server", "mariadb-server-core", "mariadb-client-core"}, homebrew: "mariadb",
	}
	Prometheus = Server{
		name: "Prometheus", programs: []string{"prometheus", "promtool"},
		debian: []string{"prometheus"}, homebrew: "prometheus",
	}
)

// An Installer finds a server's installation, and fetches the server first if necessary.
type Installer func(ctx context.Context, progress io.Writer) (Installation, error)

// Install returns the machine's own installation of the server. If there is none, it fetches one into the cache.
func (s Server) Install(ctx context.Context, progress io.Writer) (Installation, error) {
	cache, err := serverCacheDir()
	if err != nil {
		return Installation{}, err
	}
	return s.installIn(ctx, cache, progress)
}

func (s Server) installIn(ctx context.Context, cache string, progress io.Writer) (Installation, error) {
	if own := (Installation{root: machineRoot}); own.check(s.programs) == nil {
		return own, nil
	}
	root, err := cachedIn(ctx, cache, s.debian[0], progress, func(out, scratch string) error {
		return s.fetch(ctx, out, scratch, progress)
	})
	if err != nil {
		return Installation{}, fmt.Errorf("%w\nThe tests need %s, with these programs on PATH: %s. "+
			"Install it, for example with `apt-get install %s` or `brew install %s`",
			err, s.name, strings.Join(s.programs, ", "), s.debian[0], s.homebrew)
	}
	return Installation{root: root}, nil
}

func (s Server) fetch(ctx context.Context, out, scratch string, progress io.Writer) error {
	if !onPath("apt-get") {
		return errors.New("this machine has no apt-get")
	}
	report(progress, "Fetching %s with apt, into Tenon's cache (once; nothing is installed on the machine)", s.name)
	if err := unpackFromApt(ctx, s.debian, out, scratch); err != nil {
		return err
	}
	return Installation{root: out}.check(s.programs)
}

// serverCacheDir returns the cache folder for servers. For root it is outside the home folder,
// because database servers refuse to run as root, and other users can't read root's home.
func serverCacheDir() (string, error) {
	if os.Geteuid() == 0 {
		return "/var/cache/tenon", nil
	}
	return CacheDir()
}

const machineRoot = "/"

// An Installation is a folder that has a server's files where Debian puts them, mostly in its usr subfolder.
type Installation struct {
	root string
}

// Program returns the path of one of the server's programs.
func (i Installation) Program(name string) (string, error) {
	if i.root == machineRoot && onPath(name) {
		return exec.LookPath(name)
	}
	if found := i.glob("usr/*bin/"+name, "bin/"+name, "usr/lib/postgresql/*/bin/"+name); len(found) > 0 {
		return found[0], nil
	}
	return "", fmt.Errorf("there is no program %s under %s", name, i.root)
}

// Environment returns the variables that a database server's programs need to find each other and their libraries.
func (i Installation) Environment() []string {
	if i.root == machineRoot {
		return []string{"PATH=" + os.Getenv("PATH")}
	}
	return []string{
		"PATH=" + strings.Join(append(i.glob("usr/*bin"), os.Getenv("PATH")), ":"),
		"LD_LIBRARY_PATH=" + strings.Join(i.glob("usr/lib/*-linux-*", "lib/*-linux-*"), ":"),
	}
}

func (i Installation) check(programs []string) error {
	for _, program := range programs {
		if _, err := i.Program(program); err != nil {
			return err
		}
	}
	return nil
}

func (i Installation) glob(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(i.root), pattern) // Only a malformed pattern fails.
		for _, match := range matches {
			paths = append(paths, filepath.Join(i.root, match))
		}
	}
	return paths
}
