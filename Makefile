SHELL := bash
.DEFAULT_GOAL := help
.DELETE_ON_ERROR:

# Static binaries, and one set of flags everywhere, so that every target shares Go's build cache.
export CGO_ENABLED := 0

IMAGE ?= localhost/tenon:dev
# Where there is no tag to count from, the commit names the version.
VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || \
	echo v0.0.0-$$(git describe --always --dirty 2>/dev/null | sed 's/^/g/' | grep . || echo dev))
GO_LDFLAGS = -s -w -X tenon.dev/tenon/internal/cli.linkedVersion=$(VERSION) -X tenon.dev/tenon/config.DefaultImage=$(IMAGE)
BUILD_IMAGE = go run ./hack/image --image '$(IMAGE)' --out bin/tenon-image.tar --ldflags '$(GO_LDFLAGS)'

CONTROLLER_GEN := bin/controller-gen

# `make generate` writes these under GENERATE_INTO, which `make verify` points at a temporary folder.
GENERATED := api/v1alpha1/zz_generated.deepcopy.go api/controlplane/v1alpha1/zz_generated.deepcopy.go config/crd config/rbac/role.yaml \
	config/observability/pipeline.json config/observability/fleet.json docs/api.md
GENERATE_INTO := $(CURDIR)

.PHONY: help build install image push dist demo
.PHONY: test race test-programs e2e e2e-upgrade e2e-slow e2e-versions conformance bench lint vet cross generate verify

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/tenon
	go build -ldflags '$(GO_LDFLAGS)' -o bin/tenon .

install: ## Install tenon where `go install` puts programs
	go install -ldflags '$(GO_LDFLAGS)' .
	cd "$$(dirname "$$(go list -f '{{.Target}}' .)")" && ln -sf tenon kubectl-tenon && ln -sf tenon kubectl_complete-tenon

image: ## Build IMAGE for amd64 and arm64 into bin/tenon-image.tar, without Docker
	@mkdir -p bin
	$(BUILD_IMAGE)

push: ## Build IMAGE and push it: make push IMAGE=registry.example.com/tenon:v0.1.0
	@mkdir -p bin
	$(BUILD_IMAGE) --push

ifeq ($(origin IMAGE),file)
dist: IMAGE := localhost/tenon:$(VERSION)
endif
dist: build ## Write a release's files to dist/: make dist VERSION=v0.2.0 IMAGE=registry.example.com/tenon:v0.2.0
	VERSION='$(VERSION)' IMAGE='$(IMAGE)' GO_LDFLAGS='$(GO_LDFLAGS)' hack/dist.sh

demo: build ## Start the sandbox and a tenant in it (Linux; uses sudo)
	hack/demo.sh

test-programs: ## Find or fetch the servers that the tests run
	@go run ./hack/programs

# Without an output interceptor, Ginkgo drops the raw stdout of specs, which is kubeadm's progress lines. It keeps their logs.
test: test-programs ## Run the unit and integration tests; needs no root
	go test -C api ./...
	go test -timeout=40m $$(go list ./... | grep -v '/controllers$$')
	go tool ginkgo --procs=2 --output-interceptor-mode=none --timeout=40m ./controllers

race: test-programs ## Run the engine's and the controllers' tests under the race detector; needs a C compiler
	CGO_ENABLED=1 go test -race -timeout=60m ./internal/pipeline/... ./internal/resources/... ./internal/datastore/... ./internal/fleet/...
	CGO_ENABLED=1 go tool ginkgo --race --procs=2 --timeout=90m ./controllers

e2e: build ## Run the end-to-end tests in a sandbox (Linux, root)
	hack/e2e.sh

e2e-slow: build ## Run them with those that take too long for CI, such as the loss of a cluster (Linux, root)
	SLOW=1 hack/e2e.sh

e2e-upgrade: build ## Run only the upgrade from the first release, which `make e2e` includes (Linux, root)
	hack/e2e-upgrade.sh

e2e-versions: build ## Provision and upgrade through the newer Kubernetes releases (Linux, root; slow)
	hack/e2e-versions.sh

conformance: build ## Run Kubernetes' conformance tests against a tenant: make conformance FOCUS=sig-api-machinery (Linux, root; slow)
	hack/conformance.sh

bench: build ## Run the benchmarks in a sandbox (Linux, root)
	hack/bench.sh

# Its cache holds absolute paths, so two checkouts must not share one.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: ## Run golangci-lint
	linter=$$(hack/tools/install.sh golangci-lint) && \
		(cd api && "$$linter" run --config ../.golangci.yml ./...) && "$$linter" run ./...

vet: ## Run go vet
	go vet -C api ./...
	go vet -tags e2e ./...

cross: ## Check that everything compiles for macOS
	GOOS=darwin GOARCH=arm64 go build ./...

generate: $(CONTROLLER_GEN) ## Regenerate deep copies, CRDs, RBAC, the dashboards and the API reference
	cd api && for package in v1alpha1 controlplane/v1alpha1; do \
		../$(CONTROLLER_GEN) object crd paths=./$$package \
			'output:object:dir="$(GENERATE_INTO)/api/'$$package'"' 'output:crd:dir="$(GENERATE_INTO)/config/crd"' || exit; \
	done
	go run ./hack/schema --root '$(GENERATE_INTO)'
	$(CONTROLLER_GEN) rbac:roleName=tenon paths=./controllers/... 'output:rbac:dir="$(GENERATE_INTO)/config/rbac"'
	go run ./hack/dashboards --out '$(GENERATE_INTO)/config/observability'

verify: ## Fail on unformatted code, stale generated files or an untidy go.mod; changes nothing
	@unformatted=$$("$$(go env GOROOT)/bin/gofmt" -l .) && [ -z "$$unformatted" ] || \
		{ echo "Not formatted; run 'gofmt -w' on:" $$unformatted >&2; exit 1; }
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && \
		$(MAKE) --silent generate GENERATE_INTO="$$fresh" && \
		for path in $(GENERATED); do \
			diff -ru "$$path" "$$fresh/$$path" || { echo "$$path is stale; run 'make generate'" >&2; exit 1; }; \
		done
	@for module in . api hack/tools; do \
		go mod tidy -C "$$module" -diff || { echo "$$module/go.mod is untidy; run 'go mod tidy -C $$module'" >&2; exit 1; }; \
	done

$(CONTROLLER_GEN): hack/tools/go.mod hack/tools/go.sum
	go build -C hack/tools -o ../../$@ sigs.k8s.io/controller-tools/cmd/controller-gen
	@touch $@
