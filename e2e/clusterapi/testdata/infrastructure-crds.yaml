# The CRDs of the tests' infrastructure provider. Cluster API's contract needs only their names and labels.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sandboxclusters.infrastructure.cluster.x-k8s.io
  labels: {cluster.x-k8s.io/v1beta2: v1, clusterctl.cluster.x-k8s.io: ""}
spec:
  group: infrastructure.cluster.x-k8s.io
  names: {kind: SandboxCluster, plural: sandboxclusters}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sandboxclustertemplates.infrastructure.cluster.x-k8s.io
  labels: {cluster.x-k8s.io/v1beta2: v1, clusterctl.cluster.x-k8s.io: ""}
spec:
  group: infrastructure.cluster.x-k8s.io
  names: {kind: SandboxClusterTemplate, plural: sandboxclustertemplates}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sandboxmachines.infrastructure.cluster.x-k8s.io
  labels: {cluster.x-k8s.io/v1beta2: v1, clusterctl.cluster.x-k8s.io: ""}
spec:
  group: infrastructure.cluster.x-k8s.io
  names: {kind: SandboxMachine, plural: sandboxmachines}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sandboxmachinetemplates.infrastructure.cluster.x-k8s.io
  labels: {cluster.x-k8s.io/v1beta2: v1, clusterctl.cluster.x-k8s.io: ""}
spec:
  group: infrastructure.cluster.x-k8s.io
  names: {kind: SandboxMachineTemplate, plural: sandboxmachinetemplates}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
