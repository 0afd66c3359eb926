{{- if .Values.generatePassword }}
{{- $name := printf "%s-password" .Release.Name }}
{{- $installed := lookup "v1" "Secret" .Release.Namespace $name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
data:
  password: {{ dig "data" "password" (randAlphaNum 24 | b64enc) $installed }}
{{- end }}
