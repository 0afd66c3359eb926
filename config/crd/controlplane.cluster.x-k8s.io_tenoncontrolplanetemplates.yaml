---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
    clusterctl.cluster.x-k8s.io: ""
  name: tenoncontrolplanetemplates.controlplane.cluster.x-k8s.io
spec:
  group: controlplane.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    - tenon
    kind: TenonControlPlaneTemplate
    listKind: TenonControlPlaneTemplateList
    plural: tenoncontrolplanetemplates
    singular: tenoncontrolplanetemplate
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: TenonControlPlaneTemplate is what a Cluster API `ClusterClass`
          makes each Cluster's TenonControlPlane from. Its API version is `controlplane.cluster.x-k8s.io/v1alpha1`.
        properties:
          apiVersion:
            description: 'APIVersion defines the versioned schema of this representation
              of an object. Servers should convert recognized schemas to the latest
              internal value, and may reject unrecognized values. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources'
            type: string
          kind:
            description: 'Kind is a string value representing the REST resource this
              object represents. Servers may infer this from the endpoint the client
              submits requests to. Cannot be updated. In CamelCase. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds'
            type: string
          metadata:
            type: object
          spec:
            description: Spec holds the template. A change to it reaches every Cluster
              of the ClusterClass.
            properties:
              template:
                description: Template describes each TenonControlPlane.
                properties:
                  metadata:
                    description: Metadata holds labels and annotations for each TenonControlPlane.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations are added to the object.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are added to the object.
                        type: object
                    type: object
                  spec:
                    description: Spec is the spec of each TenonControlPlane. The version
                      and the replicas come from the Cluster's topology.
                    properties:
                      tenant:
                        description: Tenant is the spec of the TenantControlPlane,
                          without `kubernetes.version` and `controlPlane.deployment.replicas`.
                          The operator adds those, and the Cluster's network settings
                          and endpoint.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      waitForInfrastructure:
                        description: WaitForInfrastructure delays the tenant until
                          the Cluster's infrastructure is provisioned, because the
                          infrastructure may bring the endpoint. Set it to false if
                          your infrastructure provider waits for the control plane's
                          endpoint. The default is true.
                        type: boolean
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
