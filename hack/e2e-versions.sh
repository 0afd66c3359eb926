#!/usr/bin/env bash
# Provisions each newer Kubernetes release, and upgrades one tenant through them, in the sandbox "e2e-versions".
# `make e2e-versions` builds bin/tenon and then runs this. The first run builds each release, in about 10 minutes on two cores.
# Arguments go to the test binary, and KEEP=1 leaves the sandbox up for the next run:
#
#   KEEP=1 hack/e2e-versions.sh -ginkgo.focus=upgrade
export ALSO_KUBERNETES=v1.35.4,v1.36.3,v1.37.2
exec "$(dirname "$0")/../e2e/in-sandbox.sh" e2e-versions ./e2e/versions "$@"
