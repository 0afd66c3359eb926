# An etcd cluster that Tenon runs in its own namespace, beside the one called "default".
# A tenant picks it with `spec.dataStore: dedicated`.
apiVersion: tenon.dev/v1alpha1
kind: DataStore
metadata:
  name: dedicated
spec:
  managed:
    replicas: 3
    size: 8Gi
