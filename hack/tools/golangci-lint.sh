#!/usr/bin/env bash
# Usage: golangci-lint.sh VERSION FILE
# Installs golangci-lint as FILE. conda-forge's build takes seconds, and compiling takes minutes.
set -euo pipefail

version=$1
file=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

from_conda_forge() {
	command -v micromamba >/dev/null &&
		micromamba create --yes --quiet --no-deps --prefix "$scratch/prefix" \
			--override-channels --channel conda-forge "golangci-lint==$version"
}

from_source() {
	GOBIN="$scratch/prefix/bin" go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
}

from_conda_forge || from_source
mkdir -p "$(dirname "$file")"
install "$scratch/prefix/bin/golangci-lint" "$file"
