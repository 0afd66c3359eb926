#!/usr/bin/env bash
# Runs the end-to-end tests against bin/tenon, in the sandbox "e2e". `make e2e` builds that and then runs this.
# SLOW=1 adds those that take too long for CI.
# Given a package, it runs only that, with any further arguments. KEEP=1 leaves the sandbox up for the next run:
#
#   KEEP=1 hack/e2e.sh ./e2e -ginkgo.focus=rotation
set -euo pipefail
cd "$(dirname "$0")/.."

# The sandbox has no uplink, so all that the tests need is fetched first.
traefik=3.7.1 helm=4.2.0 minio=2025.01.20.14.49.07
export TENON_E2E_TRAEFIK=$PWD/bin/traefik-$traefik TENON_E2E_HELM=$PWD/bin/helm-$helm TENON_E2E_NEXT=$PWD/bin/tenon-next
export TENON_E2E_MINIO=$PWD/bin/minio-$minio TENON_E2E_CARRIED=$PWD/bin/carried
hack/tools/conda.sh minio-server "$minio" minio "$TENON_E2E_MINIO"
hack/tools/conda.sh traefik "$traefik" traefik "$TENON_E2E_TRAEFIK"
hack/tools/conda.sh kubernetes-helm "$helm" helm "$TENON_E2E_HELM"
go mod download sigs.k8s.io/gateway-api
TENON_E2E_GATEWAY_CRDS=$(go list -m -f '{{.Dir}}' sigs.k8s.io/gateway-api)/config/crd/standard
export TENON_E2E_GATEWAY_CRDS
# A tenant's upgrade starts at this release.
export ALSO_KUBERNETES=v1.33.4

# build_next makes the operator that the chart is upgraded to, in which one flag of a tenant's pod differs.
build_next() {
	local source=$PWD/internal/resources/controlplane/apiserver.go
	sed 's/--goaway-chance=0.001/--goaway-chance=0.002/' "$source" >bin/next.go.txt
	printf '{"Replace": {"%s": "%s"}}' "$source" "$PWD/bin/next.go.txt" >bin/next.json
	CGO_ENABLED=0 go build -overlay bin/next.json -ldflags '-s -w' -o "$TENON_E2E_NEXT" .
}

if (($# > 0)); then
	[[ $1 != */operations ]] || build_next
	exec e2e/in-sandbox.sh e2e "$@"
fi

# One at a time: on two cores, API servers that start together starve each other.
status=0
run() { KEEP=1 e2e/in-sandbox.sh e2e "$1" -ginkgo.label-filter="$2" || status=1; }
labels='!slow'
[[ ${SLOW-} != 1 ]] || labels='!new-sandbox'
rm -rf "$TENON_E2E_CARRIED"
build_next
# The last replaces the sandbox's operator.
for package in ./e2e ./e2e/fleet ./e2e/data ./e2e/operations; do
	run "$package" "$labels"
done
if [[ ${SLOW-} == 1 ]]; then
	TENON_SANDBOX=e2e bin/tenon sandbox down
	run ./e2e/data new-sandbox
fi
[[ ${KEEP-} == 1 ]] || TENON_SANDBOX=e2e bin/tenon sandbox down
exit "$status"
