#!/usr/bin/env bash
# Runs the end-to-end tests against bin/tenon, in two sandboxes at a time if a second core is free.
# `make e2e` builds that and then runs this.
# SLOW=1 adds those that take too long for CI.
# Given a package, it runs only that, in the sandbox "e2e", with any further arguments. KEEP=1 leaves it up for the next run:
#
#   KEEP=1 hack/e2e.sh ./e2e -ginkgo.focus=rotation
set -euo pipefail
cd "$(dirname "$0")/.."

# The sandbox has no uplink, so all that the tests need is fetched first.
go run ./hack/programs
TENON_E2E_MINIO=$(hack/tools/install.sh minio)
TENON_E2E_TRAEFIK=$(hack/tools/install.sh traefik)
TENON_E2E_HELM=$(hack/tools/install.sh helm)
export TENON_E2E_MINIO TENON_E2E_TRAEFIK TENON_E2E_HELM TENON_E2E_NEXT=$PWD/bin/tenon-next TENON_E2E_CARRIED=$PWD/bin/carried
go mod download sigs.k8s.io/gateway-api
TENON_E2E_GATEWAY_CRDS=$(go list -m -f '{{.Dir}}' sigs.k8s.io/gateway-api)/config/crd/standard
export TENON_E2E_GATEWAY_CRDS
# The upgrades in ./e2e and ./e2e/clusterapi start at this release.
previous_kubernetes=v1.33.4

# build_next makes the operator that the chart is upgraded to, in which one flag of a tenant's pod differs.
build_next() {
	local source=$PWD/internal/resources/tenant/controlplane/shutdown.go
	sed 's/--goaway-chance=0.001/--goaway-chance=0.002/' "$source" >bin/next.go.txt
	printf '{"Replace": {"%s": "%s"}}' "$source" "$PWD/bin/next.go.txt" >bin/next.json
	CGO_ENABLED=0 go build -overlay bin/next.json -ldflags '-s -w' -o "$TENON_E2E_NEXT" .
}

if (($# > 0)); then
	[[ $1 != */operations ]] || build_next
	[[ $1 != */clusterapi ]] || go run ./hack/clusterapi
	ALSO_KUBERNETES=$previous_kubernetes exec e2e/in-sandbox.sh e2e "$@"
fi

labels='!slow'
[[ ${SLOW-} != 1 ]] || labels='!new-sandbox'

# in_sandbox NAME LABELS PACKAGE... runs the packages one after another, in one sandbox, which it then takes down.
in_sandbox() {
	local name=$1 labels=$2 package status=0
	shift 2
	for package; do
		# At a low priority, this build doesn't starve the other sandbox's pods.
		[[ $package != */clusterapi ]] || nice go run ./hack/clusterapi || status=1
		KEEP=1 e2e/in-sandbox.sh "$name" "$package" -ginkgo.label-filter="$labels" || status=1
	done
	TENON_SANDBOX=$name bin/tenon sandbox down || status=1
	return "$status"
}

upgrade_and_tenants() {
	local status=0
	KEEP=0 hack/e2e-upgrade.sh || status=1
	ALSO_KUBERNETES=$previous_kubernetes in_sandbox e2e "$labels" ./e2e ./e2e/clusterapi || status=1
	return "$status"
}

fleet_data_and_operations() {
	local status=0
	# The last package replaces the sandbox's operator.
	in_sandbox e2e-fleet "$labels" ./e2e/fleet ./e2e/data ./e2e/operations || status=1
	[[ ${SLOW-} != 1 ]] || in_sandbox e2e-fleet new-sandbox ./e2e/data || status=1
	return "$status"
}

# free_ticks adds up the time that the cores have spent idle or on low-priority work, in hundredths of a second.
free_ticks() {
	local nice idle iowait
	read -r _ _ nice _ idle iowait _ </proc/stat
	echo $((nice + idle + iowait))
}

# second_core_is_free watches the cores for three seconds. It asks for 1.25 free cores, which allows for some background work.
second_core_is_free() {
	(($(nproc) >= 2)) || return 1
	local before after
	before=$(free_ticks)
	sleep 3
	after=$(free_ticks)
	((after - before >= 3 * 125))
}

rm -rf "$TENON_E2E_CARRIED"
build_next

# Two sandboxes on one core leave so little CPU time that a pod takes minutes to start.
if ! second_core_is_free; then
	echo "No second core is free, so the sandboxes run one after the other."
	status=0
	upgrade_and_tenants || status=1
	fleet_data_and_operations || status=1
	exit "$status"
fi

log=bin/e2e-fleet.log
echo "The output of e2e/fleet, e2e/data and e2e/operations follows at the end. Until then it is in $log."
trap 'cat "$log"' EXIT
# Each suite spends over half of its time waiting for Kubernetes, so two run side by side.
# In a pipeline, unlike a background job, both get an interrupt.
fleet_data_and_operations >"$log" 2>&1 | upgrade_and_tenants
