apiVersion: v1
kind: Service
metadata:
  name: tenon-metrics
  namespace: tenon-system
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/component: manager
spec:
  selector:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/component: manager
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
