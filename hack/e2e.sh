#!/usr/bin/env bash
# Runs the end-to-end tests against bin/tenon, in the sandbox "e2e". `make e2e` builds that and then runs this.
# Arguments go to the test binary, and KEEP=1 leaves the sandbox up for the next run:
#
#   KEEP=1 hack/e2e.sh -ginkgo.focus=rotation
set -euo pipefail
cd "$(dirname "$0")/.."

# The sandbox has no uplink, so the proxy and its CRDs are fetched first.
traefik=3.7.1
export TENON_E2E_TRAEFIK=$PWD/bin/traefik-$traefik
[[ -x $TENON_E2E_TRAEFIK ]] || hack/tools/traefik.sh "$traefik" "$TENON_E2E_TRAEFIK"
go mod download sigs.k8s.io/gateway-api
TENON_E2E_GATEWAY_CRDS=$(go list -m -f '{{.Dir}}' sigs.k8s.io/gateway-api)/config/crd/standard
export TENON_E2E_GATEWAY_CRDS

# The upgrade starts at this release.
ALSO_KUBERNETES=v1.33.4 exec e2e/in-sandbox.sh e2e ./e2e "$@"
