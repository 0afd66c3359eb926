{{- /* The objects that need no value are the kustomize base's own files. */ -}}
{{- range $path, $_ := .Files.Glob "base/crd/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- /* As templates they are upgraded, and with this they outlast an uninstall, which would otherwise delete every tenant. */}}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
---
{{ toYaml $crd }}
{{- end }}
{{- range $path, $_ := .Files.Glob "base/{rbac/*,manager/flow-control,manager/service,manager/disruption-budget}.yaml" }}
---
{{ $.Files.Get $path | trimPrefix "---\n" | replace "namespace: tenon-system" (printf "namespace: %q" $.Release.Namespace) }}
{{- end }}
