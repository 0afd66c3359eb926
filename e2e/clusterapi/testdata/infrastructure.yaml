# What a user adds to the release's cluster template. This infrastructure has no endpoint.
apiVersion: infrastructure.cluster.x-k8s.io/v1
kind: SandboxCluster
metadata:
  name: ${CLUSTER_NAME}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1
kind: SandboxMachineTemplate
metadata:
  name: ${CLUSTER_NAME}-workers
spec:
  template:
    spec: {}
