# hack/dist.sh runs GoReleaser with these variables, after it has made the files in bin/dist/extra.
version: 2
project_name: tenon
dist: bin/dist/goreleaser

snapshot:
  version_template: "{{ .Env.RELEASE }}"

builds:
  - goos: [linux, darwin]
    goarch: [amd64, arm64]
    ldflags: ["{{ .Env.GO_LDFLAGS }}"]

archives:
  - name_template: "tenon_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE, README.md, CHANGELOG.md]

sboms:
  - artifacts: archive
    documents: ["tenon_{{ .Version }}_{{ .Os }}_{{ .Arch }}.spdx.json"]
    args: [$artifact, --output, spdx-json=$document]
    env: [SYFT_CHECK_FOR_APP_UPDATE=false]

checksum:
  name_template: "tenon_{{ .Version }}_checksums.txt"
  extra_files:
    - glob: bin/dist/extra/*
