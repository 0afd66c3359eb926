#!/usr/bin/env bash
# Usage: conda.sh PACKAGE VERSION PROGRAM FILE
# Installs one program of a conda-forge package as FILE, unless that exists.
set -euo pipefail

package=$1 version=$2 program=$3 file=$4
[[ ! -x $file ]] || exit 0
if ! command -v micromamba >/dev/null; then
	echo "error: the tests need $program $version: put it at $file, or install micromamba" >&2
	exit 1
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

micromamba create --yes --quiet --no-deps --prefix "$scratch/prefix" --override-channels --channel conda-forge "$package==$version"
mkdir -p "$(dirname "$file")"
install "$scratch/prefix/bin/$program" "$file"
