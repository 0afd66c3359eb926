{{- $labels := merge (dict "app.kubernetes.io/name" "tenon") .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: tenon
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: tenon, app.kubernetes.io/component: manager}
  endpoints:
    - port: metrics
      scheme: https
      # The label "namespace" is the tenant's.
      honorLabels: true
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig: {insecureSkipVerify: true}
{{- end }}
{{- if .Values.monitoring.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: tenon
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec: {{ .Files.Get "base/observability/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- with .Values.monitoring.readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenon-metrics-reader
  labels: {app.kubernetes.io/name: tenon}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenon-metrics-reader}
subjects:
  {{- range . }}
  - {kind: ServiceAccount, namespace: {{ .namespace | quote }}, name: {{ .name | quote }}}
  {{- end }}
{{- end }}
{{- if .Values.monitoring.dashboards }}
{{- range $path, $_ := .Files.Glob "base/observability/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: tenon-dashboard-{{ base $path | trimSuffix ".json" }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {app.kubernetes.io/name: tenon, grafana_dashboard: "1"}
data:
  tenon-{{ base $path }}: {{ $.Files.Get $path | quote }}
{{- end }}
{{- end }}
