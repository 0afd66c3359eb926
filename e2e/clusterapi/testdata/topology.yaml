# A ClusterClass whose infrastructure brings the endpoint, and one Cluster of that class.
apiVersion: infrastructure.cluster.x-k8s.io/v1
kind: SandboxClusterTemplate
metadata:
  name: hosted
spec:
  template:
    spec:
      controlPlaneEndpoint:
        host: ${ENDPOINT_HOST}
        port: ${ENDPOINT_PORT}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1
kind: SandboxMachineTemplate
metadata:
  name: hosted
spec:
  template:
    spec: {}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: hosted
spec:
  template:
    spec:
      verbosity: 1
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha1
kind: TenonControlPlaneTemplate
metadata:
  name: hosted
spec:
  template:
    spec:
      tenant:
        controlPlane:
          service:
            serviceType: NodePort
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: hosted
spec:
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1alpha1, kind: TenonControlPlaneTemplate, name: hosted}
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1, kind: SandboxClusterTemplate, name: hosted}
  workers:
    machineDeployments:
      - class: worker
        bootstrap:
          templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: hosted}
        infrastructure:
          templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1, kind: SandboxMachineTemplate, name: hosted}
  variables:
    - name: admins
      required: true
      schema:
        openAPIV3Schema: {type: object, properties: {groups: {type: array, items: {type: string}}}}
  patches:
    - name: admins
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha1
            kind: TenonControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/tenant/admins, valueFrom: {variable: admins}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  clusterNetwork:
    serviceDomain: classy.example
  topology:
    classRef: {name: hosted}
    version: ${KUBERNETES_VERSION}
    controlPlane: {replicas: 1}
    variables:
      - {name: admins, value: {groups: [platform]}}
    workers:
      machineDeployments:
        - {name: workers, class: worker, replicas: 1}
