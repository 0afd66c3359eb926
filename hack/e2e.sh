#!/usr/bin/env bash
# Runs the end-to-end tests against bin/tenon, in the sandbox "e2e". `make e2e` builds that and then runs this.
# Arguments go to the test binary, and KEEP=1 leaves the sandbox up for the next run:
#
#   KEEP=1 hack/e2e.sh -ginkgo.focus=rotation
exec "$(dirname "$0")/../e2e/in-sandbox.sh" e2e ./e2e "$@"
