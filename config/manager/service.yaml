apiVersion: v1
kind: Service
metadata:
  name: tenon-metrics
  namespace: tenon-system
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/component: manager
spec:
  # Each replica is scraped by itself.
  clusterIP: None
  selector:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/component: manager
  ports:
    - name: metrics
      port: 8443
      targetPort: metrics
