apiVersion: tenon.dev/v1alpha1
kind: TenantControlPlane
metadata:
  name: demo
spec:
  kubernetes:
    version: v1.34.3
