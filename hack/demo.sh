#!/usr/bin/env bash
# Starts the sandbox, creates a tenant in it, and shows kubectl answering from that tenant.
# `make demo` builds bin/tenon and then runs this.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ $(uname) != Linux ]]; then
	echo "error: the demo needs Linux: here, follow the README's steps for kind" >&2
	exit 1
fi

# The first start fetches programs with Go or micromamba, which sudo would drop from PATH.
tenon=(bin/tenon)
typed="${TENON_SANDBOX:+TENON_SANDBOX=$TENON_SANDBOX }bin/tenon"
if ((EUID != 0)); then
	tenon=(sudo env "PATH=$PATH" "GOPROXY=$(go env GOPROXY)" "TENON_SANDBOX=${TENON_SANDBOX:-default}" bin/tenon)
	typed="sudo $typed"
fi

# show prints a command line and runs it inside the sandbox.
show() {
	printf '\n$ %s\n' "$1"
	"${tenon[@]}" sandbox exec -- bash -o pipefail -c "$1"
}

hack/prerequisites.sh
"${tenon[@]}" sandbox up

show 'kubectl apply -f config/samples/tenantcontrolplane.yaml'
show 'kubectl wait tcp/demo --for=condition=Ready --timeout=3m' || {
	show 'kubectl describe tcp/demo'
	exit 1
}
show 'kubectl get tcp,pods'
show 'kubectl --kubeconfig <(tenon kubeconfig demo) get namespaces'

cat <<EOT

That last answer came from the tenant. To try more:

  $typed sandbox shell
  tenon rotate demo api-server-certificate    # a new key, while the API keeps answering
  kubectl describe tcp demo                   # each resource of the tenant, and its Events
  tenon create second                         # another control plane

To remove it all, leave that shell and run:

  $typed sandbox down
EOT
