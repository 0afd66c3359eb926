#!/usr/bin/env bash
# Runs Kubernetes' conformance tests against a tenant, in the sandbox "conformance".
# `make conformance` builds bin/tenon and then runs this. docs/testing.md describes FOCUS, SKIP, DRIVER and PROCS:
#
#   FOCUS=sig-api-machinery DRIVER=PostgreSQL hack/conformance.sh
set -euo pipefail
cd "$(dirname "$0")/.."

driver=${DRIVER:-etcd}
procs=${PROCS:-8}
if [[ ! $driver =~ ^(etcd|PostgreSQL|MySQL)$ ]]; then
	echo "error: DRIVER is \"$driver\": it must be etcd, PostgreSQL or MySQL" >&2
	exit 1
fi
if [[ ! $procs =~ ^[1-9][0-9]*$ ]]; then
	echo "error: PROCS is \"$procs\": it must be the number of tests to run at a time, such as 8" >&2
	exit 1
fi

# The sandbox has no uplink, so all that the tests need is fetched first.
[[ $driver == etcd ]] || go run ./hack/programs
go run ./hack/conformance

reports=$PWD/bin/conformance
rm -rf "$reports"
mkdir -p "$reports"
exec e2e/in-sandbox.sh conformance ./e2e/conformance -ginkgo.timeout=6h \
	-focus="${FOCUS-}" -skip="${SKIP-}" -driver="$driver" -procs="$procs" -reports="$reports" "$@"
