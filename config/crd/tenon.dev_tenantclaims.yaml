---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: tenantclaims.tenon.dev
spec:
  group: tenon.dev
  names:
    categories:
    - tenon
    kind: TenantClaim
    listKind: TenantClaimList
    plural: tenantclaims
    singular: tenantclaim
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pool
      name: Pool
      type: string
    - jsonPath: .status.tenant
      name: Tenant
      type: string
    - jsonPath: .spec.claimedBy.username
      name: Claimed by
      type: string
    - jsonPath: .status.expiresAt
      name: Expires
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
        description: TenantClaim is one job's exclusive use of a tenant from a TenantPool.
          `tenon claim` creates these objects, and users don't need to. Deleting the
          claim deletes its tenant, with all of the tenant's data.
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
            description: Spec says who wants a tenant, from which pool and for how
              long. It can't be changed.
            properties:
              claimedBy:
                description: ClaimedBy is whoever has created the claim, as the API
                  server knows them. Nobody else can change or delete the claim, except
                  for those who may delete the namespace's tenants.
                properties:
                  podUID:
                    description: PodUID is the UID of the job's pod, if the job uses
                      that pod's service-account token. It tells apart the jobs that
                      share a ServiceAccount.
                    maxLength: 128
                    type: string
                  username:
                    description: Username is the job's user in the management cluster.
                    maxLength: 1024
                    type: string
                required:
                - username
                type: object
              pool:
                description: Pool is the name of a TenantPool in the claim's namespace.
                maxLength: 54
                minLength: 1
                pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                type: string
              publicKey:
                description: PublicKey is an X25519 public key, in base64. The tenant's
                  kubeconfig is encrypted for it.
                maxLength: 44
                pattern: ^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=$
                type: string
              ttl:
                default: 1h
                description: TTL is how long the claim lasts once it has its tenant,
                  up to 168h.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be from 1s to 168h, in hours, minutes and seconds
                  rule: self.matches('^([0-9]{1,6}[hms]){1,3}$') && duration(self)
                    >= duration('1s') && duration(self) <= duration('168h')
            required:
            - claimedBy
            - pool
            - publicKey
            type: object
            x-kubernetes-validations:
            - message: can't change
              rule: self == oldSelf
          status:
            default:
              observedGeneration: 0
            description: Status names the tenant, and holds its kubeconfig.
            properties:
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
              expiresAt:
                description: ExpiresAt is the time at which the claim and its tenant
                  are deleted.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the `metadata.generation` that
                  this status describes.
                format: int64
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
              sealedKubeconfig:
                description: SealedKubeconfig is the tenant's admin kubeconfig. It
                  is encrypted, so that only the private half of `spec.publicKey`
                  can open it.
                format: byte
                type: string
              tenant:
                description: Tenant is the name of the claimed TenantControlPlane.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name may have at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
