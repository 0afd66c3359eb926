apiVersion: v1
kind: Namespace
metadata:
  name: tenon-system
  labels:
    app.kubernetes.io/name: tenon
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
