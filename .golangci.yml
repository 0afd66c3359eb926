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
    - lll
    - misspell
    - nolintlint
    - revive
    - unparam

  exclusions:
    presets: [std-error-handling]
    rules:
      # A marker can't be wrapped, and these list every name that a rule covers.
      - linters: [lll]
        source: "kubebuilder:rbac:.*resourceNames"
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

    lll:
      line-length: 140
      tab-width: 4

    # These rules are the picture in docs/architecture.md, so change both together. Tests may import any package.
    # In lax mode the longer of two matching prefixes wins. A final $ matches one package, and none below it.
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
        cobra:
          list-mode: lax
          files: [$all, "!**/internal/cli/**"]
          deny:
            - {pkg: github.com/spf13/cobra, desc: only internal/cli knows the command line}
        cli:
          list-mode: lax
          files:
            - "**/internal/cli/**"
            - "!$test"
          allow:
            - tenon.dev/tenon/api
            - tenon.dev/tenon/config
            - tenon.dev/tenon/controllers
            - tenon.dev/tenon/internal/adopt
            - tenon.dev/tenon/internal/backup
            - tenon.dev/tenon/internal/diagnosis
            - tenon.dev/tenon/internal/operations
            - tenon.dev/tenon/internal/plan
            - tenon.dev/tenon/internal/uninstall
            - tenon.dev/tenon/internal/guard
            - tenon.dev/tenon/internal/sandbox
            - tenon.dev/tenon/internal/fleet
            - tenon.dev/tenon/internal/kubeadm
            - tenon.dev/tenon/internal/resources
            - tenon.dev/tenon/internal/kube$
            - tenon.dev/tenon/internal/utilities
          deny:
            - {pkg: tenon.dev/tenon, desc: the command line leaves the engine and the datastores to the packages below it}
        commands:
          list-mode: lax
          files:
            - "**/internal/adopt/**"
            - "**/internal/backup/**"
            - "**/internal/diagnosis/**"
            - "**/internal/operations/**"
            - "**/internal/plan/**"
            - "**/internal/uninstall/**"
            - "!**/backuptest/**"
            - "!$test"
          allow:
            - tenon.dev/tenon/api
            - tenon.dev/tenon/controllers
            - tenon.dev/tenon/internal/backup
            - tenon.dev/tenon/internal/diagnosis
            - tenon.dev/tenon/internal/operations
            - tenon.dev/tenon/internal/plan
            - tenon.dev/tenon/internal/uninstall
            - tenon.dev/tenon/internal/guard
            - tenon.dev/tenon/internal/resources
            - tenon.dev/tenon/internal/datastore
            - tenon.dev/tenon/internal/fleet
            - tenon.dev/tenon/internal/kubeadm
            - tenon.dev/tenon/internal/pipeline
            - tenon.dev/tenon/internal/kube$
            - tenon.dev/tenon/internal/storageproxy
            - tenon.dev/tenon/internal/supervisor
            - tenon.dev/tenon/internal/utilities
          deny:
            - {pkg: tenon.dev/tenon, desc: the logic of a command knows nothing of the command line}
        controllers:
          list-mode: lax
          files:
            - "**/controllers/**"
            - "**/internal/guard/**"
            - "!$test"
          allow:
            - tenon.dev/tenon/api
            - tenon.dev/tenon/internal/guard
            - tenon.dev/tenon/internal/resources
            - tenon.dev/tenon/internal/datastore
            - tenon.dev/tenon/internal/fleet
            - tenon.dev/tenon/internal/kubeadm
            - tenon.dev/tenon/internal/pipeline
            - tenon.dev/tenon/internal/kube$
            - tenon.dev/tenon/internal/utilities
          deny:
            - {pkg: tenon.dev/tenon, desc: the operator knows nothing of the commands}
        tenant-handlers:
          list-mode: lax
          files:
            - "**/internal/resources/tenant/**"
            - "!$test"
          allow:
            - tenon.dev/tenon/api
            - tenon.dev/tenon/internal/resources/tenant/
            - tenon.dev/tenon/internal/resources$
            - tenon.dev/tenon/internal/resources/enrollment
            - tenon.dev/tenon/internal/resources/pki
            - tenon.dev/tenon/internal/resources/pod
            - tenon.dev/tenon/internal/resources/storeaccess
            - tenon.dev/tenon/internal/resources/tenantclaim
            - tenon.dev/tenon/internal/resources/tenantdata
            - tenon.dev/tenon/internal/datastore
            - tenon.dev/tenon/internal/fleet
            - tenon.dev/tenon/internal/kubeadm
            - tenon.dev/tenon/internal/pipeline
            - tenon.dev/tenon/internal/kube$
            - tenon.dev/tenon/internal/storageproxy
            - tenon.dev/tenon/internal/supervisor
            - tenon.dev/tenon/internal/utilities
          deny:
            - {pkg: tenon.dev/tenon, desc: handlers of one area never import those of another}
        datastore-handlers:
          list-mode: lax
          files:
            - "**/internal/resources/datastore/**"
            - "!$test"
          allow:
            - tenon.dev/tenon/api
            - tenon.dev/tenon/internal/resources$
            - tenon.dev/tenon/internal/resources/enrollment
            - tenon.dev/tenon/internal/resources/pki
            - tenon.dev/tenon/internal/resources/pod
            - tenon.dev/tenon/internal/resources/storeaccess
            - tenon.dev/tenon/internal/resources/tenantdata
            - tenon.dev/tenon/internal/datastore
            - tenon.dev/tenon/internal/fleet
            - tenon.dev/tenon/internal/kubeadm
            - tenon.dev/tenon/internal/pipeline
            - tenon.dev/tenon/internal/kube$
            - tenon.dev/tenon/internal/utilities
          deny:
            - {pkg: tenon.dev/tenon, desc: handlers of one area never import those of another}
        hub-handlers:
          list-mode: lax
          files:
            - "**/internal/resources/hub/**"
            - "!$test"
          allow:
            - tenon.dev/tenon/api
            - tenon.dev/tenon/internal/resources/hub
            - tenon.dev/tenon/internal/resources$
            - tenon.dev/tenon/internal/resources/enrollment
            - tenon.dev/tenon/internal/resources/pki
            - tenon.dev/tenon/internal/resources/pod
            - tenon.dev/tenon/internal/resources/storeaccess
            - tenon.dev/tenon/internal/resources/tenantclaim
            - tenon.dev/tenon/internal/resources/tenantdata
            - tenon.dev/tenon/internal/datastore
            - tenon.dev/tenon/internal/fleet
            - tenon.dev/tenon/internal/kubeadm
            - tenon.dev/tenon/internal/pipeline
            - tenon.dev/tenon/internal/kube$
            - tenon.dev/tenon/internal/utilities
          deny:
            - {pkg: tenon.dev/tenon, desc: handlers of one area never import those of another}
        pool-handlers:
          list-mode: lax
          files:
            - "**/internal/resources/pools/**"
            - "!$test"
          allow:
            - tenon.dev/tenon/api
            - tenon.dev/tenon/internal/resources$
            - tenon.dev/tenon/internal/resources/tenantclaim
            - tenon.dev/tenon/internal/pipeline
            - tenon.dev/tenon/internal/kube$
            - tenon.dev/tenon/internal/utilities
          deny:
            - {pkg: tenon.dev/tenon, desc: handlers of one area never import those of another}
        cluster-api-handlers:
          list-mode: lax
          files:
            - "**/internal/resources/clusterapi/**"
            - "!$test"
          allow:
            - tenon.dev/tenon/api
            - tenon.dev/tenon/internal/resources$
            - tenon.dev/tenon/internal/resources/pki
            - tenon.dev/tenon/internal/resources/pod
            - tenon.dev/tenon/internal/kubeadm
            - tenon.dev/tenon/internal/pipeline
            - tenon.dev/tenon/internal/kube$
            - tenon.dev/tenon/internal/utilities
          deny:
            - {pkg: tenon.dev/tenon, desc: handlers of one area never import those of another}
        shared-by-handlers:
          list-mode: lax
          files:
            - "**/internal/resources/**"
            - "**/internal/resources/*.go"
            - "!**/internal/resources/tenant/**"
            - "!**/internal/resources/datastore/**"
            - "!**/internal/resources/hub/**"
            - "!**/internal/resources/pools/**"
            - "!**/internal/resources/clusterapi/**"
            - "!$test"
          allow:
            - tenon.dev/tenon/api
            - tenon.dev/tenon/internal/resources$
            - tenon.dev/tenon/internal/resources/enrollment
            - tenon.dev/tenon/internal/resources/pki
            - tenon.dev/tenon/internal/resources/pod
            - tenon.dev/tenon/internal/resources/storeaccess
            - tenon.dev/tenon/internal/resources/tenantdata
            - tenon.dev/tenon/internal/datastore
            - tenon.dev/tenon/internal/fleet
            - tenon.dev/tenon/internal/kubeadm
            - tenon.dev/tenon/internal/pipeline
            - tenon.dev/tenon/internal/kube$
            - tenon.dev/tenon/internal/supervisor/exitreport
            - tenon.dev/tenon/internal/utilities
          deny:
            - {pkg: tenon.dev/tenon, desc: what handlers share imports no handler}
        sandbox:
          list-mode: lax
          files:
            - "**/internal/sandbox/**"
            - "**/internal/image/**"
            - "!$test"
          allow:
            - tenon.dev/tenon/api
            - tenon.dev/tenon/config
            - tenon.dev/tenon/internal/image
            - tenon.dev/tenon/internal/sandbox
            - tenon.dev/tenon/internal/storageproxy
            - tenon.dev/tenon/internal/supervisor
            - tenon.dev/tenon/internal/utilities
          deny:
            - {pkg: tenon.dev/tenon, desc: the sandbox uses Tenon as a user does}
        engine:
          list-mode: lax
          files:
            - "**/internal/pipeline/**"
            - "!$test"
          allow:
            - tenon.dev/tenon/api
            - tenon.dev/tenon/internal/pipeline$
            - tenon.dev/tenon/internal/kube$
            - tenon.dev/tenon/internal/utilities
          deny:
            - {pkg: tenon.dev/tenon, desc: the engine knows no kind}
        datastore:
          list-mode: lax
          files:
            - "**/internal/datastore/**"
            - "!$test"
          allow:
            - tenon.dev/tenon/api
            - tenon.dev/tenon/internal/datastore
            - tenon.dev/tenon/internal/kube$
            - tenon.dev/tenon/internal/utilities
          deny:
            - {pkg: tenon.dev/tenon, desc: the libraries do not import each other}
        fleet:
          list-mode: lax
          files:
            - "**/internal/fleet/**"
            - "!$test"
          allow:
            - tenon.dev/tenon/api
            - tenon.dev/tenon/internal/fleet
            - tenon.dev/tenon/internal/kube$
            - tenon.dev/tenon/internal/utilities
          deny:
            - {pkg: tenon.dev/tenon, desc: the libraries do not import each other}
        supervisor:
          list-mode: strict
          files:
            - "**/internal/supervisor/**"
            - "**/cmd/tenon-supervisor/**"
            - "!$test"
          # Every tenant's pod runs this program, so it must stay small.
          allow:
            - $gostd
            - go.yaml.in/yaml/v3
            - tenon.dev/tenon/internal/supervisor
        storage-proxy:
          list-mode: strict
          files:
            - "**/internal/storageproxy/**"
            - "**/cmd/tenon-storage-proxy/**"
            - "!$test"
          # Every tenant's pod runs this program too.
          allow:
            - $gostd
            - go.etcd.io/etcd/api/v3
            - golang.org/x/time/rate
            - google.golang.org/grpc
            - google.golang.org/protobuf
            - tenon.dev/tenon/internal/storageproxy
        foundation:
          list-mode: lax
          files:
            - "**/internal/kube/**"
            - "**/internal/kubeadm/**"
            - "**/internal/utilities/**"
            - "!$test"
          allow:
            - tenon.dev/tenon/api
            - tenon.dev/tenon/internal/utilities
          deny:
            - {pkg: tenon.dev/tenon, desc: this package imports only utilities and the API types}
