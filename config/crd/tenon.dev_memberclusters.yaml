---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: memberclusters.tenon.dev
spec:
  group: tenon.dev
  names:
    categories:
    - tenon
    kind: MemberCluster
    listKind: MemberClusterList
    plural: memberclusters
    shortNames:
    - member
    singular: membercluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.kubeconfigSecret
      name: Kubeconfig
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
        description: 'MemberCluster is a cluster in the hub''s inventory. The hub
          is the management cluster: it checks each member''s health, and delivers
          Works to it. Anyone who can write a MemberCluster can in effect read the
          Secrets of its namespace.'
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
            description: Spec says where the cluster comes from. Set exactly one of
              `hosted`, `referenced`, `imported` and `agent`. The choice can't be
              changed.
            properties:
              accepted:
                default: true
                description: Accepted is false while the member awaits approval, and
                  can be set to false to cut the member off. The hub then revokes
                  the agent's credential and the member's kubeconfig, and delivers
                  no Work. If the member is deleted in that state, its cluster needs
                  approval to register again.
                type: boolean
              agent:
                description: Agent is set, to `{}`, for a cluster whose agent joins
                  by itself with a JoinToken.
                type: object
              clusterID:
                description: ClusterID identifies the cluster, usually by the UID
                  of its namespace kube-system. The hub sets it at first contact,
                  and then refuses a cluster with another ID. Remove it to accept
                  a cluster that was rebuilt.
                maxLength: 128
                type: string
              deletionPolicy:
                default: Delete
                description: DeletionPolicy says what happens when the MemberCluster
                  is deleted. Delete removes the hub's accounts or agent from the
                  cluster, and deletes a tenant that the member created or claimed.
                  Orphan leaves all of those in place.
                enum:
                - Delete
                - Orphan
                type: string
              description:
                description: Description is free text for people. A tenant that is
                  created from `hosted.template` gets it as the annotation `tenon.dev/description`.
                maxLength: 1024
                type: string
              hosted:
                description: Hosted makes a tenant in this namespace the member. It
                  either creates the tenant from a template, or names an existing
                  one.
                properties:
                  mode:
                    default: Direct
                    description: Mode says how Works reach the tenant. With Direct,
                      the hub calls its API server. With Agent, they go through the
                      agent that the tenant's `spec.registration` installs. A `template`
                      needs Direct.
                    enum:
                    - Direct
                    - Agent
                    type: string
                  name:
                    description: Name is the name of an existing tenant, and can't
                      be changed. Deleting the member leaves that tenant in place.
                    maxLength: 63
                    minLength: 1
                    pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  template:
                    description: Template is the spec of a TenantControlPlane to create.
                      That tenant gets the member's name and labels. Set either `template`
                      or `name`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-validations:
                - message: set either template or name
                  rule: has(self.template) != has(self.name)
                - fieldPath: .name
                  message: can't change
                  rule: has(self.name) == has(oldSelf.name) && (!has(self.name) ||
                    self.name == oldSelf.name)
                - fieldPath: .mode
                  message: must be Direct with a template
                  rule: has(self.name) || self.mode == 'Direct'
              imported:
                description: Imported makes an existing cluster the member, using
                  a kubeconfig that you supply.
                properties:
                  dryRun:
                    description: DryRun writes nothing on the member, and lists in
                      `status.plan` what the join would write.
                    type: boolean
                  insecureSkipTLSVerify:
                    description: InsecureSkipTLSVerify turns off the check of the
                      member's server certificate. The operator must run with `--allow-insecure-members`.
                    type: boolean
                  mode:
                    default: Direct
                    description: Mode says how the hub and the cluster connect, and
                      can't be changed. With Direct, the hub calls the cluster's API
                      server. With Agent, the hub installs an agent there, which calls
                      the hub.
                    enum:
                    - Direct
                    - Agent
                    type: string
                  namespace:
                    description: Namespace is the namespace on the member to which
                      the hub is confined. Set it only with the scope Namespace, which
                      requires it. It can't be changed.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                    x-kubernetes-validations:
                    - message: can't change
                      rule: self == oldSelf
                  onExisting:
                    default: Adopt
                    description: OnExisting says what to do if the hub needs to create
                      an object on the member, and one with that name already exists.
                      Adopt takes the object over, unless another hub created it.
                      Fail stops the join.
                    enum:
                    - Adopt
                    - Fail
                    type: string
                  scope:
                    default: Cluster
                    description: 'Scope says where the hub gets full rights: in the
                      whole cluster, or only in `namespace`. It can''t be changed.'
                    enum:
                    - Cluster
                    - Namespace
                    type: string
                  secretRef:
                    description: SecretRef names the Secret with a kubeconfig for
                      the cluster, whose credentials must be inline. After the join,
                      the hub needs that kubeconfig only to repair its access, and
                      to remove an agent.
                    properties:
                      key:
                        default: value
                        description: Key is the key of the kubeconfig in the Secret's
                          data.
                        maxLength: 253
                        type: string
                      name:
                        description: Name is the name of a Secret in the same namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
                x-kubernetes-validations:
                - message: namespace is required with the scope Namespace, and not
                    allowed without
                  rule: (self.scope == 'Namespace') == has(self.__namespace__)
                - message: 'mode and scope can''t change: delete the member, and import
                    the cluster again'
                  rule: self.mode == oldSelf.mode && self.scope == oldSelf.scope
              publicKey:
                description: PublicKey is the public key that identifies the member's
                  agent. The hub sets it when the agent joins, and then accepts no
                  other agent. Remove it to let another agent take that one's place.
                maxLength: 44
                pattern: ^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=$
                type: string
              referenced:
                description: Referenced claims a tenant from a pool. The pool is the
                  Ready tenants in this namespace that have the label `tenon.dev/pool`.
                properties:
                  selector:
                    description: Selector limits which tenants of the pool may be
                      claimed, by their labels. Changing it has no effect once a tenant
                      is claimed.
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
                type: object
              values:
                additionalProperties:
                  type: string
                description: Values replace the placeholders in the Works that have
                  `spec.values`, and take precedence over a Work's own values.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: a name must begin with a letter or _, and have at most
                    63 letters, digits, dots, dashes and underscores
                  rule: self.all(name, name.matches('^[A-Za-z_][-._A-Za-z0-9]{0,62}$'))
                - message: a value may have at most 4096 characters
                  rule: self.all(name, size(self[name]) <= 4096)
            type: object
            x-kubernetes-validations:
            - message: set exactly one of hosted, referenced, imported and agent
              rule: '[has(self.hosted), has(self.referenced), has(self.imported),
                has(self.agent)].filter(set, set).size() == 1'
            - message: the source can't change
              rule: has(self.hosted) == has(oldSelf.hosted) && has(self.referenced)
                == has(oldSelf.referenced) && has(self.imported) == has(oldSelf.imported)
          status:
            default:
              observedGeneration: 0
            description: Status is what the hub last observed.
            properties:
              clusterID:
                description: ClusterID is the ID that the cluster last reported.
                type: string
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
              confinedTo:
                description: ConfinedTo is the namespace to which the member's agent
                  says that it is confined.
                type: string
              endpoint:
                description: Endpoint is the URL of the member's API server, if the
                  hub knows it.
                type: string
              kubeconfigSecret:
                description: KubeconfigSecret is the name of a Secret with a kubeconfig
                  for the member, under the key `value`.
                type: string
              nodes:
                description: Nodes is the number of the member's nodes.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the `metadata.generation` that
                  this status describes.
                format: int64
                type: integer
              plan:
                description: Plan lists what the join would write on the member, while
                  `spec.imported.dryRun` is set.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              provisioned:
                description: Provisioned becomes true when the member is first usable.
                  It stays true through an outage.
                type: boolean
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
              tenant:
                description: Tenant is the name of the TenantControlPlane of a `hosted`
                  or `referenced` member.
                type: string
              version:
                description: Version is the member's Kubernetes version.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name may have at most 63 characters
          rule: size(self.metadata.name) <= 63
    selectableFields:
    - jsonPath: .spec.publicKey
    - jsonPath: .spec.clusterID
    served: true
    storage: true
    subresources:
      status: {}
