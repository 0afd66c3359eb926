---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
    clusterctl.cluster.x-k8s.io: ""
  name: tenoncontrolplanes.controlplane.cluster.x-k8s.io
spec:
  group: controlplane.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    - tenon
    kind: TenonControlPlane
    listKind: TenonControlPlaneList
    plural: tenoncontrolplanes
    singular: tenoncontrolplane
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.cluster\.x-k8s\.io/cluster-name
      name: Cluster
      type: string
    - jsonPath: .status.tenant
      name: Tenant
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.upToDateReplicas
      name: Up-to-date
      type: integer
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: TenonControlPlane is the control plane of a Cluster API `Cluster`.
          It makes one TenantControlPlane, and publishes that tenant's CA and kubeconfig
          for Cluster API. Its API version is `controlplane.cluster.x-k8s.io/v1alpha1`.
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
            description: Spec describes the control plane to run. Only `version` is
              required.
            properties:
              controlPlaneEndpoint:
                description: ControlPlaneEndpoint is the tenant's address. The operator
                  sets it if the Cluster has no endpoint, and Cluster API then copies
                  it to the Cluster. To choose an address yourself, set it on the
                  Cluster or in `tenant`.
                properties:
                  host:
                    description: Host is an IP address or a DNS name.
                    maxLength: 512
                    minLength: 1
                    type: string
                  port:
                    description: Port is a TCP port.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                required:
                - host
                - port
                type: object
              replicas:
                default: 2
                description: Replicas is the number of control plane pods. `kubectl
                  scale` changes it. With 0, the tenant sleeps.
                format: int32
                minimum: 0
                type: integer
              tenant:
                description: Tenant is the spec of the TenantControlPlane, without
                  `kubernetes.version` and `controlPlane.deployment.replicas`. The
                  operator adds those, and the Cluster's network settings and endpoint.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              version:
                description: Version is the tenant's Kubernetes release, such as v1.34.3.
                  It has the same limits as `kubernetes.version` of a TenantControlPlane.
                maxLength: 16
                type: string
                x-kubernetes-validations:
                - message: must be a Kubernetes release, written in full, such as
                    v1.34.3
                  rule: self.matches('^v?1[.][1-9][0-9][.](0|[1-9][0-9]{0,2})$')
              waitForInfrastructure:
                description: WaitForInfrastructure delays the tenant until the Cluster's
                  infrastructure is provisioned, because the infrastructure may bring
                  the endpoint. Set it to false if your infrastructure provider waits
                  for the control plane's endpoint. The default is true.
                type: boolean
            required:
            - version
            type: object
          status:
            default:
              observedGeneration: 0
            description: Status is what the operator last observed.
            properties:
              availableReplicas:
                description: AvailableReplicas is the same as `readyReplicas`, because
                  a pod gets requests as soon as it is ready.
                format: int32
                type: integer
              conditions:
                description: Conditions describe the object's state. Ready is true
                  when the spec is fully in place. Reconciling is present while the
                  operator is still working, Stalled while a person must act, and
                  Paused while the object is paused. A kind may add conditions of
                  its own.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              externalManagedControlPlane:
                description: ExternalManagedControlPlane is always true. It tells
                  Cluster API that the control plane has no Machines or Nodes.
                type: boolean
              initialization:
                description: Initialization tells Cluster API when Machines can join.
                properties:
                  controlPlaneInitialized:
                    description: ControlPlaneInitialized becomes true once the tenant
                      serves, and its CA and kubeconfig are published. It then stays
                      true.
                    type: boolean
                type: object
              observedGeneration:
                description: ObservedGeneration is the `metadata.generation` that
                  this status describes.
                format: int64
                type: integer
              readyReplicas:
                description: ReadyReplicas is the number of those pods that are ready.
                format: int32
                type: integer
              replicas:
                description: Replicas is the number of control plane pods that aren't
                  terminating.
                format: int32
                type: integer
              resources:
                description: Resources has an entry for each handler, in the order
                  in which the handlers run. A handler is the step of the operator
                  that manages one thing, such as a Secret or a Deployment.
                items:
                  description: ResourceStatus is the status of one handler.
                  properties:
                    checksum:
                      description: Checksum is the SHA-256 of the inputs that the
                        handler had when it last succeeded.
                      type: string
                    lastUpdate:
                      description: LastUpdate is when this entry last changed.
                      format: date-time
                      type: string
                    message:
                      description: Message says what is wrong and what to do about
                        it.
                      type: string
                    name:
                      description: Name is the name of the handler.
                      type: string
                    notAfter:
                      description: NotAfter is when the handler's credential expires,
                        if it manages one.
                      format: date-time
                      type: string
                    reason:
                      description: Reason says why the handler is not ready. For a
                        Secret that is ready, it says why its keys were last generated.
                      type: string
                    rotationStep:
                      description: RotationStep is Trust, Issue or Retire while the
                        handler's root key is being rotated. A root key is a CA, the
                        service-account key or the encryption key.
                      type: string
                    state:
                      description: State is the outcome of the handler's last run.
                        Ready is done, and Skipped is not asked for. Progressing is
                        usable while a change is under way. Held is usable while a
                        change waits, perhaps for long. Waiting needs nobody's help.
                        Blocked waits for another handler. Failed is being retried.
                        Stalled needs a person to act.
                      type: string
                  required:
                  - lastUpdate
                  - name
                  - state
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              selector:
                description: Selector is the label selector of the control plane's
                  pods, for the scale subresource.
                type: string
              tenant:
                description: Tenant is the name of the TenantControlPlane, which commands
                  such as `tenon rotate` and `tenon backup` take.
                type: string
              upToDateReplicas:
                description: UpToDateReplicas is the number of those pods that have
                  the current version, configuration and keys.
                format: int32
                type: integer
              version:
                description: Version is the Kubernetes version that the tenant runs.
                  During an upgrade, it stays at the old version until the last old
                  pod has gone.
                type: string
              versions:
                description: Versions counts the control plane's pods by their Kubernetes
                  version, oldest first.
                items:
                  description: VersionCount counts the control plane pods of one Kubernetes
                    version.
                  properties:
                    replicas:
                      description: Replicas is the number of pods, including those
                        that are terminating.
                      format: int32
                      type: integer
                    version:
                      description: Version is a Kubernetes release.
                      type: string
                  required:
                  - version
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - version
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name is also the value of a label: use at most 63 characters'
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
