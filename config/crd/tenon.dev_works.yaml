---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: works.tenon.dev
spec:
  group: tenon.dev
  names:
    categories:
    - tenon
    kind: Work
    listKind: WorkList
    plural: works
    singular: work
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.matched
      name: Matched
      type: integer
    - jsonPath: .status.applied
      name: Applied
      type: integer
    - jsonPath: .status.healthy
      name: Healthy
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Work delivers manifests to the MemberClusters that it selects
          in its own namespace, and keeps them applied. Anyone who can write a Work
          can in effect read the Secrets of that namespace.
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
            description: Spec says which manifests go to which member clusters.
            properties:
              clusterSelector:
                description: ClusterSelector selects the MemberClusters that get the
                  manifests, by their labels. An empty selector selects every member
                  in the namespace.
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              deletionPolicy:
                default: Delete
                description: 'DeletionPolicy says what happens to the delivered objects
                  when the Work is deleted, or is removed from a member. Orphan leaves
                  them, and Delete deletes them. Even with Delete, an object that
                  holds data stays unless its manifest had the annotation `tenon.dev/prune:
                  "true"`. Examples are a Namespace, a CustomResourceDefinition and
                  a PersistentVolumeClaim.'
                enum:
                - Delete
                - Orphan
                type: string
              dependsOn:
                description: DependsOn names other Works that must be healthy on a
                  member before that member gets a version of this one.
                items:
                  description: WorkReference names a Work or a ClusterWork.
                  properties:
                    kind:
                      description: Kind is Work or ClusterWork. By default, it is
                        the kind of the object that has this reference.
                      enum:
                      - Work
                      - ClusterWork
                      type: string
                    name:
                      description: Name is the name of a ClusterWork, or of a Work
                        in the same namespace.
                      maxLength: 63
                      minLength: 1
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              helm:
                description: Helm adds the objects of a Helm chart, which the hub
                  renders for each member. The chart's hooks are not run.
                properties:
                  chart:
                    description: Chart is the chart's address, such as oci://registry.example.com/charts/shop.
                      The registry must serve HTTPS.
                    maxLength: 512
                    type: string
                    x-kubernetes-validations:
                    - message: must begin with oci://
                      rule: self.startsWith('oci://')
                  pullSecretRef:
                    description: PullSecretRef names a Secret with the registry's
                      login in the key `.dockerconfigjson`, the registry's CA in the
                      key `ca.crt`, or both.
                    properties:
                      name:
                        description: Name is the name of a Secret in the same namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  values:
                    description: Values override the chart's own values, as a file
                      for `helm --values` does. If the Work has `spec.values`, their
                      strings may contain placeholders.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  version:
                    description: Version is the chart's exact version, such as 1.4.2.
                      It can't be a range.
                    maxLength: 128
                    pattern: ^[0-9A-Za-z][-+._0-9A-Za-z]*$
                    type: string
                required:
                - chart
                - version
                type: object
              manifests:
                description: Manifests are the Kubernetes objects to apply on each
                  selected member.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 500
                type: array
                x-kubernetes-list-type: atomic
              removeFrom:
                description: RemoveFrom names the members from which to delete the
                  Work's objects. It applies only to members that `clusterSelector`
                  does not select. A member that stops matching the selector keeps
                  the objects until it is named here. A ClusterWork names a member
                  as NAMESPACE/NAME.
                items:
                  maxLength: 127
                  type: string
                maxItems: 1000
                type: array
                x-kubernetes-list-type: set
              rollout:
                description: Rollout gives a new version to one batch of members at
                  a time. The next batch starts when the last one is healthy. Without
                  it, all members get a new version at once.
                properties:
                  batchSize:
                    description: BatchSize is the most members that get a new version
                      at a time. Without it, a batch has all members with the same
                      value of `byLabel`.
                    format: int32
                    minimum: 1
                    type: integer
                  byLabel:
                    description: ByLabel is the key of a label on the members. They
                      get a new version in the alphabetical order of its values, and
                      a batch never mixes two values. Members that lack the label
                      come last.
                    maxLength: 317
                    pattern: ^([a-z0-9][-.a-z0-9]*/)?[A-Za-z0-9][-._A-Za-z0-9]*$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set batchSize, byLabel or both
                  rule: has(self.batchSize) || has(self.byLabel)
              secretRefs:
                description: SecretRefs name Secrets with more manifests to apply.
                  Every key of such a Secret must hold manifests, in YAML or JSON.
                items:
                  description: LocalSecret names a Secret in the namespace of the
                    object that refers to it.
                  properties:
                    name:
                      description: Name is the name of a Secret in the same namespace.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              targetNamespace:
                description: TargetNamespace is the namespace of each object whose
                  manifest names none, and of the Helm release. The Work doesn't create
                  it.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              values:
                additionalProperties:
                  type: string
                description: Values replace the placeholders in the strings of the
                  manifests, and of `helm.values`. A placeholder is a dollar sign,
                  followed by a value's name in braces. A member's own `spec.values`
                  take precedence. Without this field, nothing is replaced. Set it
                  to `{}` to take every value from the members.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: a name must begin with a letter or _, and have at most
                    63 letters, digits, dots, dashes and underscores
                  rule: self.all(name, name.matches('^[A-Za-z_][-._A-Za-z0-9]{0,62}$'))
                - message: a value may have at most 4096 characters
                  rule: self.all(name, size(self[name]) <= 4096)
            required:
            - clusterSelector
            type: object
          status:
            default:
              observedGeneration: 0
            description: Status sums up what the member clusters last reported.
            properties:
              applied:
                description: Applied is the number of matched members that have applied
                  all of the current manifests.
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
              failures:
                description: Failures lists the objects that a member could not apply
                  or delete. It shows the first 20.
                items:
                  description: WorkFailure is an object that a member could not apply
                    or delete.
                  properties:
                    cluster:
                      description: Cluster is the name of the MemberCluster on which
                        the failure happened.
                      type: string
                    message:
                      description: Message says why it failed.
                      type: string
                    object:
                      description: Object identifies the object.
                      type: string
                  required:
                  - cluster
                  - message
                  - object
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              healthy:
                description: Healthy is the number of matched members that have the
                  current version, and on which all objects are healthy.
                format: int32
                type: integer
              leftBehind:
                description: LeftBehind lists the objects that the Work has stopped
                  delivering, but has not deleted. It shows the first 50.
                items:
                  description: WorkLeftBehind is an object that a Work has stopped
                    delivering to a member, but has not deleted.
                  properties:
                    cluster:
                      description: Cluster is the name of the MemberCluster that has
                        the object.
                      type: string
                    message:
                      description: Message says why the object stays, and how to delete
                        it.
                      type: string
                    object:
                      description: Object identifies the object. For a member that
                        has stopped matching the selector, it is "all objects".
                      type: string
                    reason:
                      description: 'Reason says in one word why the object stays:
                        Protected, HoldsObjects, ManifestFailed, UnknownToHub or NotSelected.'
                      type: string
                  required:
                  - cluster
                  - message
                  - object
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              matched:
                description: Matched is the number of accepted members that `clusterSelector`
                  selects.
                format: int32
                type: integer
              members:
                description: Members lists every matched member. Those with the same
                  version, health and message share an entry.
                items:
                  description: WorkMembers says how a Work stands on one or more members.
                  properties:
                    health:
                      description: Health is Healthy, Unhealthy, Failed, Conflict,
                        Pending, Offline, Asleep or Unknown.
                      type: string
                    message:
                      description: Message says why that object is failing, or what
                        these members wait for.
                      type: string
                    names:
                      description: Names are the names of the MemberClusters. In a
                        ClusterWork, each has the form NAMESPACE/NAME.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    object:
                      description: Object identifies the first object that is failing.
                      type: string
                    version:
                      description: Version is the version of the Work that these members
                        have. It is empty if they have none.
                      type: string
                  required:
                  - health
                  - names
                  type: object
                type: array
                x-kubernetes-list-type: atomic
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
              skippedHooks:
                description: SkippedHooks lists the hooks of the Helm chart, none
                  of which is run. It shows the first 20.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              version:
                description: Version identifies the current manifests, values and
                  chart. It is empty while they can't be used.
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
