---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: datastores.tenon.dev
spec:
  group: tenon.dev
  names:
    categories:
    - tenon
    kind: DataStore
    listKind: DataStoreList
    plural: datastores
    singular: datastore
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.driver
      name: Driver
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DataStore is a database in which tenants store their Kubernetes
          objects. It is either an etcd cluster that Tenon runs, or an external etcd,
          PostgreSQL or MySQL. Many tenants can share one DataStore. Each tenant is
          confined to its own part of it, which is called a schema.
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
            description: Spec says which database this is, and which tenants may use
              it.
            properties:
              adopt:
                description: Adopt lets tenants take over schemas that the datastore
                  does not record as theirs, such as a deleted tenant's retained data.
                  Retained data comes with its keys. Remove an entry once its tenant
                  is Ready.
                items:
                  description: Adoption lets one tenant take over one schema.
                  properties:
                    name:
                      description: Name is the name of the tenant that may take the
                        schema over.
                      maxLength: 63
                      minLength: 1
                      type: string
                    namespace:
                      description: Namespace is the namespace of the tenant that may
                        take the schema over.
                      maxLength: 63
                      minLength: 1
                      type: string
                    previousLogin:
                      description: PreviousLogin is the datastore user with which
                        another program has been using the schema. It keeps its access
                        until the tenant runs on the schema, and any takeover from
                        Kamaji has finished. The operator then deletes that user.
                        `tenon adopt` sets this field.
                      maxLength: 128
                      type: string
                    schema:
                      description: Schema is the name of the schema to take over.
                        For retained data, `tenon datastore list` shows it.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - name
                  - namespace
                  - schema
                  type: object
                maxItems: 1024
                type: array
                x-kubernetes-list-map-keys:
                - schema
                x-kubernetes-list-type: map
              basicAuth:
                description: BasicAuth is the operator's login to a SQL database.
                  The user must be able to create databases and users. It is required
                  for a SQL database, and not allowed for etcd.
                properties:
                  password:
                    description: Password is the password of the database user.
                    properties:
                      content:
                        description: Content is the value itself, encoded in base64.
                          Anyone who can read the DataStore can read it. Set either
                          `content` or `secretReference`.
                        format: byte
                        maxLength: 131072
                        type: string
                      secretReference:
                        description: SecretReference names the key of a Secret that
                          holds the value.
                        properties:
                          keyPath:
                            description: KeyPath is the key in the Secret's data.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: Name is the name of the Secret.
                            maxLength: 253
                            minLength: 1
                            type: string
                          namespace:
                            description: Namespace is the namespace of the Secret.
                            maxLength: 63
                            minLength: 1
                            type: string
                        required:
                        - keyPath
                        - name
                        - namespace
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set either content or secretReference
                      rule: has(self.content) != has(self.secretReference)
                  username:
                    description: Username is the name of the database user.
                    properties:
                      content:
                        description: Content is the value itself, encoded in base64.
                          Anyone who can read the DataStore can read it. Set either
                          `content` or `secretReference`.
                        format: byte
                        maxLength: 131072
                        type: string
                      secretReference:
                        description: SecretReference names the key of a Secret that
                          holds the value.
                        properties:
                          keyPath:
                            description: KeyPath is the key in the Secret's data.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: Name is the name of the Secret.
                            maxLength: 253
                            minLength: 1
                            type: string
                          namespace:
                            description: Namespace is the namespace of the Secret.
                            maxLength: 63
                            minLength: 1
                            type: string
                        required:
                        - keyPath
                        - name
                        - namespace
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set either content or secretReference
                      rule: has(self.content) != has(self.secretReference)
                required:
                - password
                - username
                type: object
              closed:
                description: Closed refuses new tenants, and migrations to this DataStore.
                  The tenants that already use it stay.
                type: boolean
              draining:
                description: Draining closes the DataStore, and migrates each tenant
                  that has a `dataStoreSelector` to another DataStore that matches.
                  `tenon datastore drain` also migrates the other tenants.
                type: boolean
              driver:
                default: etcd
                description: Driver is the kind of database. MySQL also covers MariaDB.
                  The driver can't be changed.
                enum:
                - etcd
                - PostgreSQL
                - MySQL
                type: string
                x-kubernetes-validations:
                - message: can't change
                  rule: self == oldSelf
              endpoints:
                description: Endpoints are the addresses of an external datastore,
                  each written as host:port. For etcd, list every member. For a SQL
                  database, give the one address that leads to its primary.
                items:
                  maxLength: 260
                  type: string
                  x-kubernetes-validations:
                  - message: must be host:port, with no scheme, and an IPv6 address
                      in brackets
                    rule: self.matches('^([a-zA-Z0-9][-_.a-zA-Z0-9]*|[[][0-9a-fA-F:.]+[]]):[1-9][0-9]{0,4}$')
                      && int(self.find('[0-9]+$')) <= 65535
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              managed:
                description: Managed asks Tenon to run an etcd cluster in the operator's
                  namespace. Set either `managed` or `endpoints`. The choice can't
                  be changed.
                properties:
                  disableNetworkPolicy:
                    description: DisableNetworkPolicy removes the NetworkPolicy that
                      lets only Tenon's own pods reach the members. To let in another
                      client, add a NetworkPolicy of your own instead.
                    type: boolean
                  image:
                    description: Image replaces the default etcd image. It must contain
                      etcd 3.6 or later, at /usr/local/bin/etcd.
                    maxLength: 512
                    type: string
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: NodeSelector limits the members to those nodes of
                      the management cluster that have these labels.
                    maxProperties: 64
                    type: object
                  priorityClassName:
                    description: PriorityClassName is the PriorityClass of the members.
                      The default is `tenon-datastore`, which the operator creates.
                      With an empty string, the members name no class.
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                    type: string
                  replicas:
                    default: 3
                    description: Replicas is the number of etcd members. It can be
                      raised from 1 to 3, but not lowered.
                    enum:
                    - 1
                    - 3
                    format: int32
                    type: integer
                    x-kubernetes-validations:
                    - message: can grow from 1 to 3, but not shrink
                      rule: self >= oldSelf
                  resources:
                    description: Resources replace the default resource requests of
                      each member. Those are 100m of CPU, and 256Mi of memory plus
                      a tenth of etcd's storage quota.
                    properties:
                      claims:
                        items:
                          properties:
                            name:
                              type: string
                            request:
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
                          maxLength: 64
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          maxLength: 64
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  size:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 8Gi
                    description: Size is the size of each member's volume. It must
                      be at least 1Gi. etcd's storage quota is 40% of the size, and
                      at most 8Gi. The size can grow if the StorageClass can expand
                      volumes. It can't go below `status.volumeSize`.
                    maxLength: 64
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be at least 1Gi
                      rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('1Gi'))
                  storageClassName:
                    description: StorageClassName is the StorageClass of the members'
                      volumes, and can't be changed. By default, the management cluster's
                      default StorageClass applies.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: can't change
                      rule: self == oldSelf
                  tolerations:
                    description: Tolerations let the members run on tainted nodes
                      of the management cluster.
                    items:
                      description: The pod this Toleration is attached to tolerates
                        any taint that matches the triple <key,value,effect> using
                        the matching operator <operator>.
                      properties:
                        effect:
                          type: string
                        key:
                          type: string
                        operator:
                          type: string
                        tolerationSeconds:
                          format: int64
                          type: integer
                        value:
                          type: string
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
                x-kubernetes-validations:
                - fieldPath: .storageClassName
                  message: can't be added or removed
                  rule: has(self.storageClassName) == has(oldSelf.storageClassName)
              maxConnections:
                description: MaxConnections is how many connections to a SQL database
                  the operator and all tenants may have together. The default is the
                  server's own limit. Set it if other programs use the server too,
                  or if a pooler is in between.
                format: int32
                minimum: 1
                type: integer
              namespaceSelector:
                description: NamespaceSelector selects the namespaces whose tenants
                  may use this DataStore. By default, tenants in every namespace may
                  use it.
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
              tenantQuota:
                anyOf:
                - type: integer
                - type: string
                description: TenantQuota is the quota of each tenant that doesn't
                  set `storage.quota`. The default is an eighth of the DataStore's
                  capacity.
                maxLength: 64
                pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be from 4Mi to 1Ti
                  rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('4Mi'))
                    && !quantity(string(self)).isGreaterThan(quantity('1Ti'))
              tlsConfig:
                description: TLSConfig holds the certificates for connecting to an
                  external datastore. It is required with `endpoints`.
                properties:
                  certificateAuthority:
                    description: CertificateAuthority is the CA that verifies the
                      server. Tenon signs each tenant's client certificate with its
                      private key. etcd requires that key, and a SQL database needs
                      it only if it asks for client certificates. etcd's peer port
                      must not trust this CA, because that port checks no permissions.
                    properties:
                      certificate:
                        description: Certificate is the certificate, in PEM format.
                        properties:
                          content:
                            description: Content is the value itself, encoded in base64.
                              Anyone who can read the DataStore can read it. Set either
                              `content` or `secretReference`.
                            format: byte
                            maxLength: 131072
                            type: string
                          secretReference:
                            description: SecretReference names the key of a Secret
                              that holds the value.
                            properties:
                              keyPath:
                                description: KeyPath is the key in the Secret's data.
                                maxLength: 253
                                minLength: 1
                                type: string
                              name:
                                description: Name is the name of the Secret.
                                maxLength: 253
                                minLength: 1
                                type: string
                              namespace:
                                description: Namespace is the namespace of the Secret.
                                maxLength: 63
                                minLength: 1
                                type: string
                            required:
                            - keyPath
                            - name
                            - namespace
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: set either content or secretReference
                          rule: has(self.content) != has(self.secretReference)
                      privateKey:
                        description: PrivateKey is the certificate's private key,
                          in PEM format.
                        properties:
                          content:
                            description: Content is the value itself, encoded in base64.
                              Anyone who can read the DataStore can read it. Set either
                              `content` or `secretReference`.
                            format: byte
                            maxLength: 131072
                            type: string
                          secretReference:
                            description: SecretReference names the key of a Secret
                              that holds the value.
                            properties:
                              keyPath:
                                description: KeyPath is the key in the Secret's data.
                                maxLength: 253
                                minLength: 1
                                type: string
                              name:
                                description: Name is the name of the Secret.
                                maxLength: 253
                                minLength: 1
                                type: string
                              namespace:
                                description: Namespace is the namespace of the Secret.
                                maxLength: 63
                                minLength: 1
                                type: string
                            required:
                            - keyPath
                            - name
                            - namespace
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: set either content or secretReference
                          rule: has(self.content) != has(self.secretReference)
                    required:
                    - certificate
                    type: object
                  clientCertificate:
                    description: ClientCertificate is the certificate and private
                      key with which the operator logs in. etcd requires it, and its
                      etcd user needs the `root` role.
                    properties:
                      certificate:
                        description: Certificate is the certificate, in PEM format.
                        properties:
                          content:
                            description: Content is the value itself, encoded in base64.
                              Anyone who can read the DataStore can read it. Set either
                              `content` or `secretReference`.
                            format: byte
                            maxLength: 131072
                            type: string
                          secretReference:
                            description: SecretReference names the key of a Secret
                              that holds the value.
                            properties:
                              keyPath:
                                description: KeyPath is the key in the Secret's data.
                                maxLength: 253
                                minLength: 1
                                type: string
                              name:
                                description: Name is the name of the Secret.
                                maxLength: 253
                                minLength: 1
                                type: string
                              namespace:
                                description: Namespace is the namespace of the Secret.
                                maxLength: 63
                                minLength: 1
                                type: string
                            required:
                            - keyPath
                            - name
                            - namespace
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: set either content or secretReference
                          rule: has(self.content) != has(self.secretReference)
                      privateKey:
                        description: PrivateKey is the certificate's private key,
                          in PEM format.
                        properties:
                          content:
                            description: Content is the value itself, encoded in base64.
                              Anyone who can read the DataStore can read it. Set either
                              `content` or `secretReference`.
                            format: byte
                            maxLength: 131072
                            type: string
                          secretReference:
                            description: SecretReference names the key of a Secret
                              that holds the value.
                            properties:
                              keyPath:
                                description: KeyPath is the key in the Secret's data.
                                maxLength: 253
                                minLength: 1
                                type: string
                              name:
                                description: Name is the name of the Secret.
                                maxLength: 253
                                minLength: 1
                                type: string
                              namespace:
                                description: Namespace is the namespace of the Secret.
                                maxLength: 63
                                minLength: 1
                                type: string
                            required:
                            - keyPath
                            - name
                            - namespace
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: set either content or secretReference
                          rule: has(self.content) != has(self.secretReference)
                    required:
                    - certificate
                    type: object
                    x-kubernetes-validations:
                    - message: needs privateKey
                      rule: has(self.privateKey)
                required:
                - certificateAuthority
                type: object
            type: object
            x-kubernetes-validations:
            - message: set either managed or endpoints
              rule: has(self.managed) != has(self.endpoints)
            - fieldPath: .tlsConfig
              message: is required with endpoints, and not allowed with managed
              rule: has(self.tlsConfig) == has(self.endpoints)
            - fieldPath: .managed
              message: 'can''t be added or removed: the data would stay behind'
              rule: has(self.managed) == has(oldSelf.managed)
            - fieldPath: .endpoints
              message: 'must have exactly one for a SQL database: the address that
                leads to its primary'
              rule: self.driver == 'etcd' || has(self.endpoints) && size(self.endpoints)
                == 1
            - fieldPath: .basicAuth
              message: is required for a SQL database, and not allowed for etcd
              rule: has(self.basicAuth) == (self.driver != 'etcd')
            - fieldPath: .maxConnections
              message: is only for a SQL database
              rule: self.driver != 'etcd' || !has(self.maxConnections)
            - fieldPath: .tlsConfig
              message: needs clientCertificate and certificateAuthority.privateKey
                for etcd
              rule: self.driver != 'etcd' || !has(self.tlsConfig) || has(self.tlsConfig.clientCertificate)
                && has(self.tlsConfig.certificateAuthority.privateKey)
          status:
            default:
              observedGeneration: 0
            description: Status is what the operator last observed.
            properties:
              capacity:
                anyOf:
                - type: integer
                - type: string
                description: Capacity is how much the datastore can store, rounded
                  down to whole mebibytes. For etcd, that is etcd's own quota.
                maxLength: 64
                pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                x-kubernetes-int-or-string: true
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
              retained:
                description: Retained lists the schemas that deleted tenants have
                  left in this DataStore. It shows up to 2,000.
                items:
                  description: RetainedData is a schema whose tenant no longer exists.
                  properties:
                    content:
                      description: Content says what the schema holds. Whole is the
                        data that the tenant last ran on. Override is the resources
                        of its `dataStoreOverrides`. OldCopy is what a migration left
                        behind. UnfinishedRestore is part of an archive.
                      type: string
                    id:
                      description: ID identifies the deleted tenant. Another tenant
                        with the same name has a different ID.
                      type: string
                    name:
                      description: Name is the name of the deleted tenant.
                      type: string
                    namespace:
                      description: Namespace is the namespace of the deleted tenant.
                      type: string
                    schema:
                      description: Schema is the name of the schema that holds the
                        data.
                      type: string
                  required:
                  - content
                  - id
                  - name
                  - namespace
                  - schema
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              used:
                anyOf:
                - type: integer
                - type: string
                description: Used is the total size of the objects that tenants store
                  in this DataStore. It leaves out their history.
                maxLength: 64
                pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                x-kubernetes-int-or-string: true
              volumeSize:
                anyOf:
                - type: integer
                - type: string
                description: VolumeSize is the size from which a managed etcd's quota
                  is derived. It follows `spec.managed.size` once every member's volume
                  has that size.
                maxLength: 64
                pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                x-kubernetes-int-or-string: true
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name may have at most 63 characters
          rule: size(self.metadata.name) <= 63
        - message: 'metadata.name of a managed DataStore also names a StatefulSet:
            use at most 47 characters, and no dots'
          rule: '!has(self.spec.managed) || self.metadata.name.matches(''^[-a-z0-9]{1,47}$'')'
        - fieldPath: .spec.managed.size
          message: 'can''t shrink: it can be lowered only as far as status.volumeSize'
          rule: '!has(self.spec.managed) || !has(oldSelf.spec.managed) || !quantity(string(self.spec.managed.size)).isLessThan(quantity(string(oldSelf.spec.managed.size)))
            || has(oldSelf.status) && has(oldSelf.status.volumeSize) && !quantity(string(self.spec.managed.size)).isLessThan(quantity(string(oldSelf.status.volumeSize)))'
    served: true
    storage: true
    subresources:
      status: {}
