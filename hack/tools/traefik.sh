#!/usr/bin/env bash
# Usage: traefik.sh VERSION FILE
# Installs Traefik as FILE, from conda-forge. `go install` refuses its module, which has replace directives.
set -euo pipefail

version=$1
file=$2
if ! command -v micromamba >/dev/null; then
	echo "error: the tests need Traefik $version: put it at $file, or install micromamba" >&2
	exit 1
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

micromamba create --yes --quiet --no-deps --prefix "$scratch/prefix" --override-channels --channel conda-forge "traefik==$version"
mkdir -p "$(dirname "$file")"
install "$scratch/prefix/bin/traefik" "$file"
