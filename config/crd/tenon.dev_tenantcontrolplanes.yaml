---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: tenantcontrolplanes.tenon.dev
spec:
  group: tenon.dev
  names:
    categories:
    - tenon
    kind: TenantControlPlane
    listKind: TenantControlPlaneList
    plural: tenantcontrolplanes
    shortNames:
    - tcp
    - tenant
    singular: tenantcontrolplane
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.kubernetes.version
      name: Version
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.controlPlaneEndpoint
      name: Endpoint
      type: string
    - jsonPath: .status.kubeconfig.admin.secretName
      name: Kubeconfig
      type: string
    - jsonPath: .spec.dataStore
      name: Datastore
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
        description: TenantControlPlane is a Kubernetes control plane that runs as
          pods.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: TenantControlPlaneSpec is the control plane that is asked
              for.
            properties:
              certificates:
                default: {}
                description: Certificates configures the tenant's certificates.
                properties:
                  validity:
                    default: 8760h
                    description: Validity is the lifetime of each certificate but
                      the CAs, such as 720h. They are renewed at two thirds of it.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be from 10m to 87600h, in hours, minutes and seconds
                      rule: self.matches('^([0-9]{1,6}[hms]){1,3}$') && duration(self)
                        >= duration('10m') && duration(self) <= duration('87600h')
                type: object
              controlPlane:
                default: {}
                description: ControlPlane says how to run it.
                properties:
                  deployment:
                    default: {}
                    description: Deployment configures its pods.
                    properties:
                      replicas:
                        default: 2
                        description: Replicas is the number of pods. At zero the tenant
                          sleeps and keeps its data.
                        format: int32
                        maximum: 32
                        minimum: 0
                        type: integer
                      resources:
                        description: Resources replace the default requests of each
                          container that they are given for.
                        properties:
                          apiServer:
                            description: ResourceRequirements describes the compute
                              resource requirements.
                            properties:
                              claims:
                                description: |-
                                  Claims lists the names of resources, defined in spec.resourceClaims,
                                  that are used by this container.

                                  This field depends on the
                                  DynamicResourceAllocation feature gate.

                                  This field is immutable. It can only be set for containers.
                                items:
                                  description: ResourceClaim references one entry
                                    in PodSpec.ResourceClaims.
                                  properties:
                                    name:
                                      description: |-
                                        Name must match the name of one entry in pod.spec.resourceClaims of
                                        the Pod where this field is used. It makes that resource available
                                        inside a container.
                                      type: string
                                    request:
                                      description: |-
                                        Request is the name chosen for a request in the referenced claim.
                                        If empty, everything from the claim is made available, otherwise
                                        only the result of this request.
                                      type: string
                                  required:
                                  - name
                                  type: object
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              limits:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: |-
                                  Limits describes the maximum amount of compute resources allowed.
                                  More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                                type: object
                              requests:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: |-
                                  Requests describes the minimum amount of compute resources required.
                                  If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                                  otherwise to an implementation-defined value. Requests cannot exceed Limits.
                                  More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                                type: object
                            type: object
                          controllerManager:
                            description: ResourceRequirements describes the compute
                              resource requirements.
                            properties:
                              claims:
                                description: |-
                                  Claims lists the names of resources, defined in spec.resourceClaims,
                                  that are used by this container.

                                  This field depends on the
                                  DynamicResourceAllocation feature gate.

                                  This field is immutable. It can only be set for containers.
                                items:
                                  description: ResourceClaim references one entry
                                    in PodSpec.ResourceClaims.
                                  properties:
                                    name:
                                      description: |-
                                        Name must match the name of one entry in pod.spec.resourceClaims of
                                        the Pod where this field is used. It makes that resource available
                                        inside a container.
                                      type: string
                                    request:
                                      description: |-
                                        Request is the name chosen for a request in the referenced claim.
                                        If empty, everything from the claim is made available, otherwise
                                        only the result of this request.
                                      type: string
                                  required:
                                  - name
                                  type: object
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              limits:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: |-
                                  Limits describes the maximum amount of compute resources allowed.
                                  More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                                type: object
                              requests:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: |-
                                  Requests describes the minimum amount of compute resources required.
                                  If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                                  otherwise to an implementation-defined value. Requests cannot exceed Limits.
                                  More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                                type: object
                            type: object
                          scheduler:
                            description: ResourceRequirements describes the compute
                              resource requirements.
                            properties:
                              claims:
                                description: |-
                                  Claims lists the names of resources, defined in spec.resourceClaims,
                                  that are used by this container.

                                  This field depends on the
                                  DynamicResourceAllocation feature gate.

                                  This field is immutable. It can only be set for containers.
                                items:
                                  description: ResourceClaim references one entry
                                    in PodSpec.ResourceClaims.
                                  properties:
                                    name:
                                      description: |-
                                        Name must match the name of one entry in pod.spec.resourceClaims of
                                        the Pod where this field is used. It makes that resource available
                                        inside a container.
                                      type: string
                                    request:
                                      description: |-
                                        Request is the name chosen for a request in the referenced claim.
                                        If empty, everything from the claim is made available, otherwise
                                        only the result of this request.
                                      type: string
                                  required:
                                  - name
                                  type: object
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              limits:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: |-
                                  Limits describes the maximum amount of compute resources allowed.
                                  More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                                type: object
                              requests:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: |-
                                  Requests describes the minimum amount of compute resources required.
                                  If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                                  otherwise to an implementation-defined value. Requests cannot exceed Limits.
                                  More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                                type: object
                            type: object
                        type: object
                    type: object
                type: object
              dataStore:
                default: default
                description: DataStore names the DataStore that holds the tenant's
                  data.
                maxLength: 63
                minLength: 1
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: 'can''t change: the tenant''s data is stored there'
                  rule: self == oldSelf
              dataStoreSchema:
                description: DataStoreSchema is the tenant's etcd prefix, without
                  the slash. The default is derived from its namespace and name.
                maxLength: 63
                pattern: ^[a-zA-Z0-9][-_a-zA-Z0-9]*$
                type: string
                x-kubernetes-validations:
                - message: 'can''t change: the tenant''s data is stored under it'
                  rule: self == oldSelf
              dataStoreUsername:
                description: DataStoreUsername starts the name of each of the tenant's
                  logins. The default is derived from its namespace and name.
                maxLength: 47
                pattern: ^[a-zA-Z0-9][-_a-zA-Z0-9]*$
                type: string
                x-kubernetes-validations:
                - message: can't change
                  rule: self == oldSelf
              deletionPolicy:
                default: Delete
                description: DeletionPolicy says whether deleting the tenant destroys
                  its data and Secrets.
                enum:
                - Delete
                - Retain
                type: string
              kubernetes:
                description: Kubernetes says what to run.
                properties:
                  version:
                    description: Version is a Kubernetes release from 1.33 to 1.37,
                      with or without the "v". Only its patch number can change.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be a Kubernetes release from 1.33 to 1.37, written
                        in full, such as v1.34.3
                      rule: self.matches('^v?1[.]3[3-7][.](0|[1-9][0-9]{0,2})$')
                    - message: 'only the patch number can change: moving to another
                        minor version is not supported'
                      rule: self.find('[.][0-9]+[.]') == oldSelf.find('[.][0-9]+[.]')
                required:
                - version
                type: object
              networkProfile:
                default: {}
                description: NetworkProfile holds the tenant's names and address ranges.
                properties:
                  certSANs:
                    description: CertSANs are further DNS names and IP addresses for
                      the API server's certificate.
                    items:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IP address or a DNS name, with no scheme
                          and no port
                        rule: isIP(self) || self.matches('^([*][.])?[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?([.][a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?)*$')
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  clusterDomain:
                    default: cluster.local
                    description: ClusterDomain is the tenant's DNS domain.
                    maxLength: 200
                    pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?([.][a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$
                    type: string
                    x-kubernetes-validations:
                    - message: 'can''t change: issued tokens name it'
                      rule: self == oldSelf
                  podCidr:
                    default: 10.244.0.0/16
                    description: PodCIDR is the IPv4 range of the tenant's pods. Each
                      node gets a /24 of it.
                    maxLength: 43
                    type: string
                    x-kubernetes-validations:
                    - message: must be an IPv4 network from /8 to /24, such as 10.244.0.0/16
                      rule: isCIDR(self) && cidr(self) == cidr(self).masked() && cidr(self).ip().family()
                        == 4 && cidr(self).prefixLength() >= 8 && cidr(self).prefixLength()
                        <= 24
                    - message: 'can''t change: nodes have ranges from it'
                      rule: self == oldSelf
                  serviceCidr:
                    default: 10.96.0.0/16
                    description: ServiceCIDR is the IPv4 range of the tenant's Services.
                    maxLength: 43
                    type: string
                    x-kubernetes-validations:
                    - message: must be an IPv4 network from /12 to /28, such as 10.96.0.0/16
                      rule: isCIDR(self) && cidr(self) == cidr(self).masked() && cidr(self).ip().family()
                        == 4 && cidr(self).prefixLength() >= 12 && cidr(self).prefixLength()
                        <= 28
                    - message: 'can''t change: Services have addresses from it'
                      rule: self == oldSelf
                type: object
                x-kubernetes-validations:
                - fieldPath: .podCidr
                  message: overlaps serviceCidr
                  rule: '!has(self.serviceCidr) || !has(self.podCidr) || !isCIDR(self.serviceCidr)
                    || !isCIDR(self.podCidr) || !(cidr(self.serviceCidr).containsCIDR(self.podCidr)
                    || cidr(self.podCidr).containsCIDR(self.serviceCidr))'
            required:
            - kubernetes
            type: object
            x-kubernetes-validations:
            - fieldPath: .dataStoreSchema
              message: 'can''t be added or removed: the tenant''s data is stored under
                it'
              rule: has(self.dataStoreSchema) == has(oldSelf.dataStoreSchema)
            - fieldPath: .dataStoreUsername
              message: can't be added or removed
              rule: has(self.dataStoreUsername) == has(oldSelf.dataStoreUsername)
          status:
            default:
              observedGeneration: 0
            description: TenantControlPlaneStatus is what the operator last saw.
            properties:
              conditions:
                description: Conditions are Ready, Available and, while they hold,
                  Reconciling, Stalled and Paused.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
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
              controlPlaneEndpoint:
                description: ControlPlaneEndpoint is the API server's host and port.
                type: string
              kubeconfig:
                description: Kubeconfig names the Secrets that hold the kubeconfigs.
                properties:
                  admin:
                    description: KubeconfigStatus names the Secret that holds a kubeconfig.
                    properties:
                      secretName:
                        description: SecretName is a Secret in the tenant's namespace.
                        type: string
                    required:
                    - secretName
                    type: object
                  controllerManager:
                    description: KubeconfigStatus names the Secret that holds a kubeconfig.
                    properties:
                      secretName:
                        description: SecretName is a Secret in the tenant's namespace.
                        type: string
                    required:
                    - secretName
                    type: object
                  scheduler:
                    description: KubeconfigStatus names the Secret that holds a kubeconfig.
                    properties:
                      secretName:
                        description: SecretName is a Secret in the tenant's namespace.
                        type: string
                    required:
                    - secretName
                    type: object
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              phase:
                description: Phase is Provisioning, Ready, Upgrading, Sleeping, NotReady
                  or Deleting.
                type: string
              replicas:
                description: Replicas is the number of pods.
                format: int32
                type: integer
              resources:
                description: Resources has a row for each handler, in the order in
                  which they run.
                items:
                  description: ResourceStatus is one handler's row.
                  properties:
                    checksum:
                      description: Checksum is the SHA-256 of the inputs of the handler's
                        last success.
                      type: string
                    lastUpdate:
                      description: LastUpdate is when this row last changed.
                      format: date-time
                      type: string
                    message:
                      description: Message says what is wrong and what to do about
                        it.
                      type: string
                    name:
                      description: Name is the handler's name.
                      type: string
                    notAfter:
                      description: NotAfter is when the credential expires.
                      format: date-time
                      type: string
                    reason:
                      description: Reason is why the handler is not ready or, for
                        a ready Secret, why its keys were last made.
                      type: string
                    state:
                      description: State is Ready, Progressing, Waiting, Blocked,
                        Failed, Stalled or Skipped.
                      type: string
                  required:
                  - lastUpdate
                  - name
                  - state
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              selector:
                description: Selector selects the pods.
                type: string
              version:
                description: 'Version is the Kubernetes version that runs: in a rollout,
                  the one that is being replaced.'
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name also names a Service: use at most 63 lower-case
            letters, digits and hyphens, and start with a letter'
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')
    selectableFields:
    - jsonPath: .spec.dataStore
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.controlPlane.deployment.replicas
        statusReplicasPath: .status.replicas
      status: {}
