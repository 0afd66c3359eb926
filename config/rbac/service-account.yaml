apiVersion: v1
kind: ServiceAccount
metadata:
  name: tenon
  namespace: tenon-system
  labels:
    app.kubernetes.io/name: tenon
