#!/usr/bin/env bash
# Usage: install.sh PROGRAM
# Prints the path of a tool's pinned release, which it first puts into bin/tools if it isn't there.
# conda-forge's build takes seconds. Failing that, a tool that `go install` can build is compiled, in minutes.
set -euo pipefail

program=$1 conda_package=$1 go_package=
case $program in
golangci-lint) version=2.12.2 go_package=github.com/golangci/golangci-lint/v2/cmd/golangci-lint ;;
goreleaser) version=2.11.2 go_package=github.com/goreleaser/goreleaser/v2 ;;
helm) version=4.2.0 conda_package=kubernetes-helm go_package=helm.sh/helm/v4/cmd/helm ;;
minio) version=2025.01.20.14.49.07 conda_package=minio-server ;;
syft) version=1.44.0 go_package=github.com/anchore/syft/cmd/syft ;;
traefik) version=3.7.1 ;;
*)
	echo "error: $0 has no release of $program" >&2
	exit 1
	;;
esac
file=$(cd "$(dirname "$0")/../.." && pwd)/bin/tools/$program-$version/$program

from_conda_forge() {
	command -v micromamba >/dev/null || return
	echo "Fetching $program $version from conda-forge"
	micromamba create --yes --quiet --no-deps --prefix "$scratch/prefix" --override-channels --channel conda-forge "$conda_package==$version"
}

from_source() {
	[[ -n $go_package ]] || return
	echo "Building $program $version from source"
	GOBIN=$scratch/prefix/bin go install "$go_package@v$version"
}

if [[ ! -x $file ]]; then
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	if ! { from_conda_forge || from_source; } >&2; then
		echo "error: $program $version is missing: put it at $file, or install micromamba" >&2
		exit 1
	fi
	mkdir -p "$(dirname "$file")"
	install "$scratch/prefix/bin/$program" "$file"
fi
echo "$file"
