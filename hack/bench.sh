#!/usr/bin/env bash
# Runs the benchmarks against bin/tenon, in the sandbox "bench". `make bench` builds that and then runs this.
# Arguments go to the test binary, and KEEP=1 leaves the sandbox up for the next run:
#
#   KEEP=1 hack/bench.sh -ginkgo.focus=fleet
set -euo pipefail
cd "$(dirname "$0")/.."

# The sandbox has no uplink, so the database server is fetched first.
go run ./hack/programs

(($# == 0)) || exec e2e/in-sandbox.sh bench ./e2e/bench "$@"
for labels in '!density && !hub && !data && !isolation && !move' density data move isolation hub; do
	e2e/in-sandbox.sh bench ./e2e/bench -ginkgo.label-filter="$labels"
done
