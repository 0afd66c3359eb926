version: "2"

run:
  build-tags: [e2e]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [tenon.dev/tenon]

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - ginkgolinter
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unparam

  exclusions:
    presets: [std-error-handling]
    rules:
      # The model that replaces the classic one needs a recent Grafana.
      - path: hack/dashboards/
        linters: [staticcheck]
        text: "SA1019: .*dashboardv2"

  settings:
    ginkgolinter:
      forbid-focus-container: true
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments:
            - allowed-packages: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]

    # Imports run one way: cli, controllers, resources, then pipeline, kubeadm, datastore and fleet, then utilities, api.
    # In lax mode the longer of two matching prefixes wins.
    depguard:
      rules:
        kubernetes:
          list-mode: lax
          files: [$all, "!**/internal/kubeadm/**"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: only internal/kubeadm imports it}
        grafana:
          list-mode: lax
          files: [$all, "!**/hack/dashboards/**", "!$test"]
          deny:
            - {pkg: github.com/grafana, desc: it stays out of the tenon binary}
        controllers:
          list-mode: lax
          files: ["**/controllers/**", "!$test"]
          deny:
            - {pkg: tenon.dev/tenon/internal/cli, desc: the command line imports the controllers}
            - {pkg: tenon.dev/tenon/internal/sandbox, desc: the operator does not know the sandbox}
        resources:
          list-mode: lax
          files: ["**/internal/resources/**", "!$test"]
          allow:
            - tenon.dev/tenon/api
            - tenon.dev/tenon/internal/datastore
            - tenon.dev/tenon/internal/fleet
            - tenon.dev/tenon/internal/kubeadm
            - tenon.dev/tenon/internal/pipeline
            - tenon.dev/tenon/internal/resources
            - tenon.dev/tenon/internal/utilities
          deny:
            - {pkg: tenon.dev/tenon, desc: handlers import only the layers below them}
        libraries:
          list-mode: lax
          files: ["**/internal/datastore/**", "**/internal/kubeadm/**", "**/internal/pipeline/**", "!$test"]
          allow: [tenon.dev/tenon/api, tenon.dev/tenon/internal/utilities]
          deny:
            - {pkg: tenon.dev/tenon, desc: this layer imports only utilities and api}
        fleet:
          list-mode: lax
          files: ["**/internal/fleet/**", "!$test"]
          allow: [tenon.dev/tenon/api, tenon.dev/tenon/internal/fleet, tenon.dev/tenon/internal/utilities]
          deny:
            - {pkg: tenon.dev/tenon, desc: this layer imports only utilities and api}
        utilities:
          list-mode: lax
          files: ["**/internal/utilities/**", "!$test"]
          allow: [tenon.dev/tenon/api]
          deny:
            - {pkg: tenon.dev/tenon, desc: utilities import only api}
