apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tenon
  namespace: tenon-system
  labels:
    app.kubernetes.io/name: tenon
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tenon
      app.kubernetes.io/component: manager
