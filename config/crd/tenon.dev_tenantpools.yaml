---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: tenantpools.tenon.dev
spec:
  group: tenon.dev
  names:
    categories:
    - tenon
    kind: TenantPool
    listKind: TenantPoolList
    plural: tenantpools
    singular: tenantpool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.size
      name: Size
      type: integer
    - jsonPath: .status.available
      name: Available
      type: integer
    - jsonPath: .status.claimed
      name: Claimed
      type: integer
    - jsonPath: .status.waiting
      name: Waiting
      type: integer
    - jsonPath: .spec.max
      name: Max
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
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
        description: TenantPool keeps tenants ready for CI jobs and member clusters
          to claim. Each tenant is handed out once, and is never reused. Deleting
          the pool deletes only its unclaimed tenants.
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
            description: Spec says how many tenants to keep, and what they are like.
            properties:
              max:
                default: 100
                description: Max is the most tenants that the pool may have, including
                  those that are claimed or being deleted. Claims wait while the pool
                  is at this limit. Lowering it never deletes a claimed tenant.
                format: int32
                maximum: 1000
                minimum: 1
                type: integer
              size:
                default: 1
                description: Size is how many tenants are kept Ready and unclaimed.
                  `kubectl scale` changes it. With 0, a tenant is created only when
                  a claim asks for one.
                format: int32
                minimum: 0
                type: integer
              template:
                description: Template is the spec of each TenantControlPlane. Changing
                  it replaces the unclaimed tenants, and leaves the claimed ones as
                  they are. It can't have a field that tenants can't share, such as
                  a hostname or a CA.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - template
            type: object
            x-kubernetes-validations:
            - fieldPath: .size
              message: 'can''t be more than spec.max: raise that too'
              rule: self.size <= self.max
          status:
            default:
              observedGeneration: 0
            description: Status counts the pool's tenants. The pool is Ready while
              it is full.
            properties:
              available:
                description: Available is the number of tenants that are Ready and
                  unclaimed.
                format: int32
                type: integer
              claimed:
                description: Claimed is the number of tenants that have been handed
                  out, and are not being deleted yet.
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
              starting:
                description: Starting is the number of unclaimed tenants that are
                  not Ready.
                format: int32
                type: integer
              waiting:
                description: Waiting is the number of TenantClaims that have no tenant
                  yet.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name also starts the names of tenants: use at most 54
            lower-case letters, digits and hyphens, and start with a letter'
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,52}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.size
        statusReplicasPath: .status.available
      status: {}
