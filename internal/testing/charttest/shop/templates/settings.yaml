apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-settings
data:
  # The quotes are missing on purpose, as they are in many charts.
  greeting: {{ .Values.greeting }}
  chart: {{ .Chart.Version | quote }}
  namespace: {{ .Release.Namespace | quote }}
  kubernetes: {{ .Capabilities.KubeVersion.Version | quote }}
---
apiVersion: shop.example.com/v1
kind: Basket
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Version }}
spec:
  size: 3
