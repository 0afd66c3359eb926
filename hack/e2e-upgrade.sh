#!/usr/bin/env bash
# Installs the first release in the sandbox "e2e-upgrade", and upgrades it to bin/tenon.
# `make e2e-upgrade` builds that and then runs this. Arguments go to the test binary.
set -euo pipefail
cd "$(dirname "$0")/.."

# Every stored format has its version 1 at this commit.
first_release=689a11e6137b63505e62cbedf5b0c10f4214488a
released=$PWD/bin/tenon-${first_release:0:7}

patch=e2e/upgrade/sandbox-start.patch
if [[ ! -x $released || $patch -nt $released ]]; then
	if ! git cat-file -e "$first_release^{commit}"; then
		echo "error: this checkout lacks commit $first_release: in a shallow clone, run \`git fetch --unshallow\`" >&2
		exit 1
	fi
	echo "Building commit $first_release"
	source=$(mktemp -d)
	git archive "$first_release" | tar --extract --directory "$source"
	git -C "$source" apply <"$patch"
	CGO_ENABLED=0 go build -C "$source" -ldflags "-s -w -X tenon.dev/tenon/internal/cli.linkedVersion=$first_release" -o "$released" .
	rm -r "$source"
fi

# The sandbox has no uplink, so the database server is fetched first.
go run ./hack/programs
TENON=$released TENON_E2E_CURRENT=$PWD/bin/tenon exec e2e/in-sandbox.sh e2e-upgrade ./e2e/upgrade "$@"
