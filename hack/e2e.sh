#!/usr/bin/env bash
# Runs the end-to-end tests against bin/tenon, in the sandbox "e2e". `make e2e` builds that and then runs this.
# SLOW=1 runs those that wait out real timers instead.
# Given a package, it runs only that, with any further arguments. KEEP=1 leaves the sandbox up for the next run:
#
#   KEEP=1 hack/e2e.sh ./e2e -ginkgo.focus=rotation
set -euo pipefail
cd "$(dirname "$0")/.."

# The sandbox has no uplink, so all that the tests need is fetched first.
traefik=3.7.1 helm=4.2.0
export TENON_E2E_TRAEFIK=$PWD/bin/traefik-$traefik TENON_E2E_HELM=$PWD/bin/helm-$helm TENON_E2E_NEXT=$PWD/bin/tenon-next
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

# One at a time: on two cores, API servers that start together starve each other. The last replaces the sandbox's operator.
packages=(./e2e ./e2e/fleet) labels=slow
if [[ ${SLOW-} != 1 ]]; then
	build_next
	packages+=(./e2e/operations) labels='!slow'
fi
status=0
for package in "${packages[@]}"; do
	KEEP=1 e2e/in-sandbox.sh e2e "$package" -ginkgo.label-filter="$labels" || status=1
done
[[ ${KEEP-} == 1 ]] || TENON_SANDBOX=e2e bin/tenon sandbox down
exit "$status"
