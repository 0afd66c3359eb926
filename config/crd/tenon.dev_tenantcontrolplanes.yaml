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
    - jsonPath: .status.data.dataStore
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
        description: TenantControlPlane is the control plane of one Kubernetes cluster,
          which is called a tenant. Its API server, controller manager and scheduler
          run as pods in the management cluster, and its data is in a DataStore. Nodes
          join it as they would join any kubeadm cluster.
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
            description: Spec describes the control plane to run. Only `kubernetes.version`
              is required.
            properties:
              addons:
                description: Addons are the components that Tenon installs in the
                  tenant. Set an addon's field to switch it on, to `{}` if its defaults
                  will do. Removing the field removes only the objects that Tenon
                  made for the addon.
                properties:
                  coreDNS:
                    description: CoreDNS installs CoreDNS, which serves DNS to the
                      tenant's pods.
                    properties:
                      corefile:
                        description: Corefile replaces the CoreDNS configuration that
                          kubeadm would write. It must keep the `health` and `ready`
                          plugins, because the pods' probes call them.
                        maxLength: 65536
                        type: string
                      imageRepository:
                        description: ImageRepository is where the addon's image is
                          pulled from, such as registry.example.com/mirror. Tenon
                          appends the last part of the image's name.
                        maxLength: 255
                        pattern: ^([a-zA-Z0-9][-_.:/a-zA-Z0-9]*)?$
                        type: string
                      imageTag:
                        description: ImageTag pins the image's tag. By default, kube-proxy
                          follows the tenant's Kubernetes version, and CoreDNS has
                          the version that comes with the operator.
                        maxLength: 200
                        pattern: ^[-_.a-zA-Z0-9]*(@sha256:[0-9a-f]{64})?$
                        type: string
                      resources:
                        description: Resources replace the default requests and limits
                          of the addon's container.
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
                    type: object
                  konnectivity:
                    description: Konnectivity lets the API server reach the tenant's
                      nodes, pods and Services when it has no route to them. Its calls
                      go through tunnels that agents on the nodes open.
                    properties:
                      agent:
                        default: {}
                        description: Agent configures konnectivity's agents, which
                          run on the tenant's nodes.
                        properties:
                          extraArgs:
                            description: ExtraArgs are more flags for the container,
                              each written `--name` or `--name=value`. A flag replaces
                              Tenon's flag of the same name. Variables in a value
                              are not expanded.
                            items:
                              maxLength: 4096
                              pattern: ^--?[a-zA-Z0-9][-_.a-zA-Z0-9]*(=|$)
                              type: string
                            maxItems: 128
                            type: array
                            x-kubernetes-list-type: atomic
                          hostNetwork:
                            description: HostNetwork runs the agents in their nodes'
                              network, so that they can start before the network plugin
                              does.
                            type: boolean
                          image:
                            description: Image is the name of the container's image,
                              without a tag. The default is the upstream image.
                            maxLength: 255
                            pattern: ^([a-zA-Z0-9][-_.:/a-zA-Z0-9]*)?$
                            type: string
                          mode:
                            default: DaemonSet
                            description: Mode says whether the agents run as a DaemonSet
                              or as a Deployment.
                            enum:
                            - DaemonSet
                            - Deployment
                            type: string
                          replicas:
                            description: Replicas is the number of agents in the mode
                              Deployment, where the default is 2. Leave it out for
                              a DaemonSet.
                            format: int32
                            maximum: 1000
                            minimum: 0
                            type: integer
                          resources:
                            description: Resources replace the container's default
                              resource requests.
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
                          tolerations:
                            description: Tolerations replace the agents' default toleration,
                              which is for the taint CriticalAddonsOnly.
                            items:
                              description: The pod this Toleration is attached to
                                tolerates any taint that matches the triple <key,value,effect>
                                using the matching operator <operator>.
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
                          version:
                            description: Version is the image's tag, which must be
                              v0.32.0 or later. The default is v0.36.0.
                            maxLength: 200
                            pattern: ^[-_.a-zA-Z0-9]*(@sha256:[0-9a-f]{64})?$
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be v0.32.0 or later, which counts servers
                                by their Leases: raise or remove it'
                              rule: '!self.matches(''^v?0[.]([0-9]|[12][0-9]|3[01])[.]'')'
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .replicas
                          message: must be absent or 0 for a DaemonSet, and absent
                            or above 0 for a Deployment
                          rule: '!has(self.replicas) || (self.replicas > 0) == (self.mode
                            == ''Deployment'')'
                      server:
                        default: {}
                        description: Server configures konnectivity's server, which
                          runs beside each API server in the control plane's pods.
                        properties:
                          extraArgs:
                            description: ExtraArgs are more flags for the container,
                              each written `--name` or `--name=value`. A flag replaces
                              Tenon's flag of the same name. Variables in a value
                              are not expanded.
                            items:
                              maxLength: 4096
                              pattern: ^--?[a-zA-Z0-9][-_.a-zA-Z0-9]*(=|$)
                              type: string
                            maxItems: 128
                            type: array
                            x-kubernetes-list-type: atomic
                          image:
                            description: Image is the name of the container's image,
                              without a tag. The default is the upstream image.
                            maxLength: 255
                            pattern: ^([a-zA-Z0-9][-_.:/a-zA-Z0-9]*)?$
                            type: string
                          port:
                            default: 8132
                            description: Port is the port of the tenant's Service
                              that the agents connect to. With the service type NodePort,
                              it is also the node port.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                          resources:
                            description: Resources replace the container's default
                              resource requests.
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
                          securityContext:
                            description: SecurityContext replaces the container's
                              default security context.
                            properties:
                              allowPrivilegeEscalation:
                                type: boolean
                              appArmorProfile:
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                                required:
                                - type
                                type: object
                              capabilities:
                                properties:
                                  add:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  drop:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                type: object
                              privileged:
                                type: boolean
                              procMount:
                                type: string
                              readOnlyRootFilesystem:
                                type: boolean
                              runAsGroup:
                                format: int64
                                type: integer
                              runAsNonRoot:
                                type: boolean
                              runAsUser:
                                format: int64
                                type: integer
                              seLinuxOptions:
                                properties:
                                  level:
                                    type: string
                                  role:
                                    type: string
                                  type:
                                    type: string
                                  user:
                                    type: string
                                type: object
                              seccompProfile:
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                                required:
                                - type
                                type: object
                              windowsOptions:
                                properties:
                                  gmsaCredentialSpec:
                                    type: string
                                  gmsaCredentialSpecName:
                                    type: string
                                  hostProcess:
                                    type: boolean
                                  runAsUserName:
                                    type: string
                                type: object
                            type: object
                          version:
                            description: Version is the image's tag, which must be
                              v0.32.0 or later. The default is v0.36.0.
                            maxLength: 200
                            pattern: ^[-_.a-zA-Z0-9]*(@sha256:[0-9a-f]{64})?$
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be v0.32.0 or later, which counts servers
                                by their Leases: raise or remove it'
                              rule: '!self.matches(''^v?0[.]([0-9]|[12][0-9]|3[01])[.]'')'
                        type: object
                    type: object
                  kubeProxy:
                    description: KubeProxy installs kube-proxy, which makes Services
                      work on the tenant's nodes.
                    properties:
                      imageRepository:
                        description: ImageRepository is where the addon's image is
                          pulled from, such as registry.example.com/mirror. Tenon
                          appends the last part of the image's name.
                        maxLength: 255
                        pattern: ^([a-zA-Z0-9][-_.:/a-zA-Z0-9]*)?$
                        type: string
                      imageTag:
                        description: ImageTag pins the image's tag. By default, kube-proxy
                          follows the tenant's Kubernetes version, and CoreDNS has
                          the version that comes with the operator.
                        maxLength: 200
                        pattern: ^[-_.a-zA-Z0-9]*(@sha256:[0-9a-f]{64})?$
                        type: string
                      resources:
                        description: Resources replace the default requests and limits
                          of the addon's container.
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
                    type: object
                type: object
              admins:
                description: Admins are the users and groups that get the role cluster-admin
                  in the tenant. Write each name as the tenant's API server sees it,
                  including any prefix such as `oidc:`.
                properties:
                  groups:
                    description: Groups are the names of the groups.
                    items:
                      maxLength: 512
                      minLength: 1
                      type: string
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: set
                  users:
                    description: Users are the names of the users.
                    items:
                      maxLength: 512
                      minLength: 1
                      type: string
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: set
                type: object
              backup:
                description: Backup writes encrypted archives of the tenant to S3-compatible
                  storage, on a schedule.
                properties:
                  recipient:
                    description: Recipient is the age public key that the archives
                      are encrypted to. The private key stays outside the cluster,
                      and a restore needs it.
                    maxLength: 62
                    pattern: ^age1[a-z0-9]{58}$
                    type: string
                  retention:
                    default: 7
                    description: Retention is how many of this tenant's archives to
                      keep in the folder. Older ones are deleted after a backup succeeds.
                    format: int32
                    maximum: 1000
                    minimum: 1
                    type: integer
                  schedule:
                    description: Schedule says when backups run. It has the format
                      of a CronJob's schedule, and is in UTC.
                    maxLength: 128
                    minLength: 1
                    type: string
                  secretRef:
                    description: SecretRef names a Secret with the credentials for
                      the bucket, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
                      Each key becomes an environment variable of the backup Job.
                    properties:
                      name:
                        default: ""
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-validations:
                    - message: needs a name
                      rule: has(self.name) && size(self.name) > 0
                  to:
                    description: To is the URL of the bucket and folder that get the
                      archives, such as `s3://backups/tenants?region=eu-west-1`.
                    maxLength: 1024
                    pattern: ^s3://[^/?#@\s]+(/[^?#\s]*)?([?][^#\s]*)?$
                    type: string
                required:
                - recipient
                - schedule
                - secretRef
                - to
                type: object
              certificates:
                default: {}
                description: Certificates sets the key algorithm and the lifetimes
                  of the tenant's certificates, and can name a CA of your own.
                properties:
                  caSecretRef:
                    description: CASecretRef names a Secret with your own CA for the
                      tenant, under the keys `tls.crt` and `tls.key`. The CA may be
                      an intermediate. Changing the CA in that Secret starts a rotation.
                    properties:
                      name:
                        description: Name is the name of a Secret in the same namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  caValidity:
                    default: 87600h
                    description: CAValidity is the lifetime of a CA that Tenon generates,
                      from 1h to 876000h. A change takes effect when the CA is next
                      rotated.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be from 1h to 876000h, in hours, minutes and seconds
                      rule: self.matches('^([0-9]{1,6}[hms]){1,3}$') && duration(self)
                        >= duration('1h') && duration(self) <= duration('876000h')
                  keyAlgorithm:
                    default: ECDSA-P256
                    description: KeyAlgorithm is the algorithm of each certificate's
                      key. An existing CA keeps its key until it is rotated. The service-account
                      key is always RSA-2048.
                    enum:
                    - ECDSA-P256
                    - ECDSA-P384
                    - RSA-2048
                    - RSA-3072
                    - RSA-4096
                    type: string
                  metricsClient:
                    description: MetricsClient adds the Secret `<tenant>-metrics-certificate`.
                      Its client certificate can read the metrics of the control plane's
                      components, and nothing else.
                    type: boolean
                  nodeValidity:
                    default: 8760h
                    description: NodeValidity is the lifetime of the certificates
                      that the tenant signs for its kubelets, from 2m to 87600h. It
                      also applies to every other CertificateSigningRequest in the
                      tenant.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be from 2m to 87600h, in hours, minutes and seconds
                      rule: self.matches('^([0-9]{1,6}[hms]){1,3}$') && duration(self)
                        >= duration('2m') && duration(self) <= duration('87600h')
                  serviceAccountOverlap:
                    default: 24h
                    description: ServiceAccountOverlap is the least time for which
                      old tokens stay valid when the service-account key is rotated,
                      from 0s to 8760h. With less than an hour, pods may not have
                      new tokens in time.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be from 0s to 8760h, in hours, minutes and seconds
                      rule: self.matches('^([0-9]{1,6}[hms]){1,3}$') && duration(self)
                        >= duration('0s') && duration(self) <= duration('8760h')
                  validity:
                    default: 8760h
                    description: Validity is the lifetime of the control plane's certificates
                      and kubeconfigs, from 10m to 87600h. Tenon renews each one after
                      two thirds of its lifetime. CAs and nodes have their own settings.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be from 10m to 87600h, in hours, minutes and seconds
                      rule: self.matches('^([0-9]{1,6}[hms]){1,3}$') && duration(self)
                        >= duration('10m') && duration(self) <= duration('87600h')
                type: object
              controlPlane:
                default: {}
                description: ControlPlane configures the control plane's pods, and
                  how clients reach them.
                properties:
                  deployment:
                    default: {}
                    description: Deployment configures the pods that run the API server,
                      the controller manager and the scheduler.
                    properties:
                      additionalContainers:
                        description: AdditionalContainers are added to each pod, beside
                          the control plane's containers.
                        items:
                          description: A single application container that you want
                            to run within a pod.
                          properties:
                            args:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            command:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                  valueFrom:
                                    properties:
                                      configMapKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fileKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          optional:
                                            default: false
                                            type: boolean
                                          path:
                                            type: string
                                          volumeName:
                                            type: string
                                        required:
                                        - key
                                        - path
                                        - volumeName
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            maxLength: 64
                                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                            x-kubernetes-int-or-string: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      secretKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                    type: object
                                required:
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
                            envFrom:
                              items:
                                properties:
                                  configMapRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  prefix:
                                    type: string
                                  secretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            image:
                              type: string
                            imagePullPolicy:
                              type: string
                            lifecycle:
                              properties:
                                postStart:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          maximum: 2147483647
                                          minimum: 0
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          maximum: 2147483647
                                          minimum: 0
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                preStop:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          maximum: 2147483647
                                          minimum: 0
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          maximum: 2147483647
                                          minimum: 0
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                stopSignal:
                                  type: string
                              type: object
                            livenessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maximum: 2147483647
                                      minimum: 0
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maximum: 2147483647
                                      minimum: 0
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            name:
                              type: string
                            ports:
                              items:
                                properties:
                                  containerPort:
                                    format: int32
                                    type: integer
                                  hostIP:
                                    type: string
                                  hostPort:
                                    format: int32
                                    type: integer
                                  name:
                                    type: string
                                  protocol:
                                    default: TCP
                                    type: string
                                required:
                                - containerPort
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - containerPort
                              - protocol
                              x-kubernetes-list-type: map
                            readinessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maximum: 2147483647
                                      minimum: 0
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maximum: 2147483647
                                      minimum: 0
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            resizePolicy:
                              items:
                                properties:
                                  resourceName:
                                    type: string
                                  restartPolicy:
                                    type: string
                                required:
                                - resourceName
                                - restartPolicy
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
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
                            restartPolicy:
                              type: string
                            restartPolicyRules:
                              items:
                                properties:
                                  action:
                                    type: string
                                  exitCodes:
                                    properties:
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          format: int32
                                          type: integer
                                        type: array
                                        x-kubernetes-list-type: set
                                    required:
                                    - operator
                                    type: object
                                required:
                                - action
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            securityContext:
                              properties:
                                allowPrivilegeEscalation:
                                  type: boolean
                                appArmorProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                capabilities:
                                  properties:
                                    add:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    drop:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                privileged:
                                  type: boolean
                                procMount:
                                  type: string
                                readOnlyRootFilesystem:
                                  type: boolean
                                runAsGroup:
                                  format: int64
                                  type: integer
                                runAsNonRoot:
                                  type: boolean
                                runAsUser:
                                  format: int64
                                  type: integer
                                seLinuxOptions:
                                  properties:
                                    level:
                                      type: string
                                    role:
                                      type: string
                                    type:
                                      type: string
                                    user:
                                      type: string
                                  type: object
                                seccompProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                windowsOptions:
                                  properties:
                                    gmsaCredentialSpec:
                                      type: string
                                    gmsaCredentialSpecName:
                                      type: string
                                    hostProcess:
                                      type: boolean
                                    runAsUserName:
                                      type: string
                                  type: object
                              type: object
                            startupProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maximum: 2147483647
                                      minimum: 0
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maximum: 2147483647
                                      minimum: 0
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            stdin:
                              type: boolean
                            stdinOnce:
                              type: boolean
                            terminationMessagePath:
                              type: string
                            terminationMessagePolicy:
                              type: string
                            tty:
                              type: boolean
                            volumeDevices:
                              items:
                                properties:
                                  devicePath:
                                    type: string
                                  name:
                                    type: string
                                required:
                                - devicePath
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - devicePath
                              x-kubernetes-list-type: map
                            volumeMounts:
                              items:
                                properties:
                                  bindMountOptions:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: set
                                  mountPath:
                                    type: string
                                  mountPropagation:
                                    type: string
                                  name:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  recursiveReadOnly:
                                    type: string
                                  subPath:
                                    type: string
                                  subPathExpr:
                                    type: string
                                required:
                                - mountPath
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - mountPath
                              x-kubernetes-list-type: map
                            workingDir:
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      additionalInitContainers:
                        description: AdditionalInitContainers are added to each pod,
                          and run before the control plane starts.
                        items:
                          description: A single application container that you want
                            to run within a pod.
                          properties:
                            args:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            command:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                  valueFrom:
                                    properties:
                                      configMapKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fileKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          optional:
                                            default: false
                                            type: boolean
                                          path:
                                            type: string
                                          volumeName:
                                            type: string
                                        required:
                                        - key
                                        - path
                                        - volumeName
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            maxLength: 64
                                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                            x-kubernetes-int-or-string: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      secretKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                    type: object
                                required:
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
                            envFrom:
                              items:
                                properties:
                                  configMapRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  prefix:
                                    type: string
                                  secretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            image:
                              type: string
                            imagePullPolicy:
                              type: string
                            lifecycle:
                              properties:
                                postStart:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          maximum: 2147483647
                                          minimum: 0
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          maximum: 2147483647
                                          minimum: 0
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                preStop:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          maximum: 2147483647
                                          minimum: 0
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          maximum: 2147483647
                                          minimum: 0
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                stopSignal:
                                  type: string
                              type: object
                            livenessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maximum: 2147483647
                                      minimum: 0
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maximum: 2147483647
                                      minimum: 0
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            name:
                              type: string
                            ports:
                              items:
                                properties:
                                  containerPort:
                                    format: int32
                                    type: integer
                                  hostIP:
                                    type: string
                                  hostPort:
                                    format: int32
                                    type: integer
                                  name:
                                    type: string
                                  protocol:
                                    default: TCP
                                    type: string
                                required:
                                - containerPort
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - containerPort
                              - protocol
                              x-kubernetes-list-type: map
                            readinessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maximum: 2147483647
                                      minimum: 0
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maximum: 2147483647
                                      minimum: 0
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            resizePolicy:
                              items:
                                properties:
                                  resourceName:
                                    type: string
                                  restartPolicy:
                                    type: string
                                required:
                                - resourceName
                                - restartPolicy
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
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
                            restartPolicy:
                              type: string
                            restartPolicyRules:
                              items:
                                properties:
                                  action:
                                    type: string
                                  exitCodes:
                                    properties:
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          format: int32
                                          type: integer
                                        type: array
                                        x-kubernetes-list-type: set
                                    required:
                                    - operator
                                    type: object
                                required:
                                - action
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            securityContext:
                              properties:
                                allowPrivilegeEscalation:
                                  type: boolean
                                appArmorProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                capabilities:
                                  properties:
                                    add:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    drop:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                privileged:
                                  type: boolean
                                procMount:
                                  type: string
                                readOnlyRootFilesystem:
                                  type: boolean
                                runAsGroup:
                                  format: int64
                                  type: integer
                                runAsNonRoot:
                                  type: boolean
                                runAsUser:
                                  format: int64
                                  type: integer
                                seLinuxOptions:
                                  properties:
                                    level:
                                      type: string
                                    role:
                                      type: string
                                    type:
                                      type: string
                                    user:
                                      type: string
                                  type: object
                                seccompProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                windowsOptions:
                                  properties:
                                    gmsaCredentialSpec:
                                      type: string
                                    gmsaCredentialSpecName:
                                      type: string
                                    hostProcess:
                                      type: boolean
                                    runAsUserName:
                                      type: string
                                  type: object
                              type: object
                            startupProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maximum: 2147483647
                                      minimum: 0
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maximum: 2147483647
                                      minimum: 0
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            stdin:
                              type: boolean
                            stdinOnce:
                              type: boolean
                            terminationMessagePath:
                              type: string
                            terminationMessagePolicy:
                              type: string
                            tty:
                              type: boolean
                            volumeDevices:
                              items:
                                properties:
                                  devicePath:
                                    type: string
                                  name:
                                    type: string
                                required:
                                - devicePath
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - devicePath
                              x-kubernetes-list-type: map
                            volumeMounts:
                              items:
                                properties:
                                  bindMountOptions:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: set
                                  mountPath:
                                    type: string
                                  mountPropagation:
                                    type: string
                                  name:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  recursiveReadOnly:
                                    type: string
                                  subPath:
                                    type: string
                                  subPathExpr:
                                    type: string
                                required:
                                - mountPath
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - mountPath
                              x-kubernetes-list-type: map
                            workingDir:
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      additionalMetadata:
                        description: AdditionalMetadata adds labels and annotations
                          to the Deployment.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations are added to the object. If Tenon
                              sets an annotation with the same key, Tenon's value
                              wins.
                            maxProperties: 64
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels are added to the object. If Tenon
                              sets a label with the same key, Tenon's value wins.
                            maxProperties: 64
                            type: object
                        type: object
                      additionalVolumeMounts:
                        description: AdditionalVolumeMounts mount the `additionalVolumes`
                          in the control plane's containers.
                        properties:
                          apiServer:
                            description: APIServer lists additional volume mounts
                              for kube-apiserver.
                            items:
                              description: VolumeMount describes a mounting of a Volume
                                within a container.
                              properties:
                                bindMountOptions:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: set
                                mountPath:
                                  type: string
                                mountPropagation:
                                  type: string
                                name:
                                  type: string
                                readOnly:
                                  type: boolean
                                recursiveReadOnly:
                                  type: string
                                subPath:
                                  type: string
                                subPathExpr:
                                  type: string
                              required:
                              - mountPath
                              - name
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-map-keys:
                            - mountPath
                            x-kubernetes-list-type: map
                          controllerManager:
                            description: ControllerManager lists additional volume
                              mounts for kube-controller-manager.
                            items:
                              description: VolumeMount describes a mounting of a Volume
                                within a container.
                              properties:
                                bindMountOptions:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: set
                                mountPath:
                                  type: string
                                mountPropagation:
                                  type: string
                                name:
                                  type: string
                                readOnly:
                                  type: boolean
                                recursiveReadOnly:
                                  type: string
                                subPath:
                                  type: string
                                subPathExpr:
                                  type: string
                              required:
                              - mountPath
                              - name
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-map-keys:
                            - mountPath
                            x-kubernetes-list-type: map
                          scheduler:
                            description: Scheduler lists additional volume mounts
                              for kube-scheduler.
                            items:
                              description: VolumeMount describes a mounting of a Volume
                                within a container.
                              properties:
                                bindMountOptions:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: set
                                mountPath:
                                  type: string
                                mountPropagation:
                                  type: string
                                name:
                                  type: string
                                readOnly:
                                  type: boolean
                                recursiveReadOnly:
                                  type: string
                                subPath:
                                  type: string
                                subPathExpr:
                                  type: string
                              required:
                              - mountPath
                              - name
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-map-keys:
                            - mountPath
                            x-kubernetes-list-type: map
                        type: object
                      additionalVolumes:
                        description: AdditionalVolumes are added to each pod. The
                          pods read a copy of each ConfigMap and Secret, so changing
                          one rolls them.
                        items:
                          description: Volume represents a named volume in a pod that
                            may be accessed by any container in the pod.
                          properties:
                            awsElasticBlockStore:
                              properties:
                                fsType:
                                  type: string
                                partition:
                                  format: int32
                                  type: integer
                                readOnly:
                                  type: boolean
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            azureDisk:
                              properties:
                                cachingMode:
                                  type: string
                                diskName:
                                  type: string
                                diskURI:
                                  type: string
                                fsType:
                                  default: ext4
                                  type: string
                                kind:
                                  type: string
                                readOnly:
                                  default: false
                                  type: boolean
                              required:
                              - diskName
                              - diskURI
                              type: object
                            azureFile:
                              properties:
                                readOnly:
                                  type: boolean
                                secretName:
                                  type: string
                                shareName:
                                  type: string
                              required:
                              - secretName
                              - shareName
                              type: object
                            cephfs:
                              properties:
                                monitors:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretFile:
                                  type: string
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                user:
                                  type: string
                              required:
                              - monitors
                              type: object
                            cinder:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            configMap:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                name:
                                  default: ""
                                  type: string
                                optional:
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                            csi:
                              properties:
                                driver:
                                  type: string
                                fsType:
                                  type: string
                                nodePublishSecretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                readOnly:
                                  type: boolean
                                volumeAttributes:
                                  additionalProperties:
                                    type: string
                                  type: object
                              required:
                              - driver
                              type: object
                            downwardAPI:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            maxLength: 64
                                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                            x-kubernetes-int-or-string: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            emptyDir:
                              properties:
                                medium:
                                  type: string
                                mode:
                                  format: int32
                                  type: integer
                                sizeLimit:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                              type: object
                            ephemeral:
                              properties:
                                volumeClaimTemplate:
                                  properties:
                                    metadata:
                                      type: object
                                    spec:
                                      properties:
                                        accessModes:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        dataSource:
                                          properties:
                                            apiGroup:
                                              type: string
                                            kind:
                                              type: string
                                            name:
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        dataSourceRef:
                                          properties:
                                            apiGroup:
                                              type: string
                                            kind:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                        resources:
                                          properties:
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
                                        selector:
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
                                        storageClassName:
                                          type: string
                                        volumeAttributesClassName:
                                          type: string
                                        volumeMode:
                                          type: string
                                        volumeName:
                                          type: string
                                      type: object
                                  required:
                                  - spec
                                  type: object
                              type: object
                            fc:
                              properties:
                                fsType:
                                  type: string
                                lun:
                                  format: int32
                                  type: integer
                                readOnly:
                                  type: boolean
                                targetWWNs:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                wwids:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            flexVolume:
                              properties:
                                driver:
                                  type: string
                                fsType:
                                  type: string
                                options:
                                  additionalProperties:
                                    type: string
                                  type: object
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                              required:
                              - driver
                              type: object
                            flocker:
                              properties:
                                datasetName:
                                  type: string
                                datasetUUID:
                                  type: string
                              type: object
                            gcePersistentDisk:
                              properties:
                                fsType:
                                  type: string
                                partition:
                                  format: int32
                                  type: integer
                                pdName:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - pdName
                              type: object
                            gitRepo:
                              properties:
                                directory:
                                  type: string
                                repository:
                                  type: string
                                revision:
                                  type: string
                              required:
                              - repository
                              type: object
                            glusterfs:
                              properties:
                                endpoints:
                                  type: string
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - endpoints
                              - path
                              type: object
                            hostPath:
                              properties:
                                path:
                                  type: string
                                type:
                                  type: string
                              required:
                              - path
                              type: object
                            image:
                              properties:
                                pullPolicy:
                                  type: string
                                reference:
                                  type: string
                              type: object
                            iscsi:
                              properties:
                                chapAuthDiscovery:
                                  type: boolean
                                chapAuthSession:
                                  type: boolean
                                fsType:
                                  type: string
                                initiatorName:
                                  type: string
                                iqn:
                                  type: string
                                iscsiInterface:
                                  default: default
                                  type: string
                                lun:
                                  format: int32
                                  type: integer
                                portals:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                targetPortal:
                                  type: string
                              required:
                              - iqn
                              - lun
                              - targetPortal
                              type: object
                            name:
                              type: string
                            nfs:
                              properties:
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                                server:
                                  type: string
                              required:
                              - path
                              - server
                              type: object
                            persistentVolumeClaim:
                              properties:
                                claimName:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - claimName
                              type: object
                            photonPersistentDisk:
                              properties:
                                fsType:
                                  type: string
                                pdID:
                                  type: string
                              required:
                              - pdID
                              type: object
                            portworxVolume:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            projected:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                sources:
                                  items:
                                    properties:
                                      clusterTrustBundle:
                                        properties:
                                          labelSelector:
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
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                          path:
                                            type: string
                                          signerName:
                                            type: string
                                          user:
                                            format: int64
                                            type: integer
                                        required:
                                        - path
                                        type: object
                                      configMap:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      downwardAPI:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                fieldRef:
                                                  properties:
                                                    apiVersion:
                                                      type: string
                                                    fieldPath:
                                                      type: string
                                                  required:
                                                  - fieldPath
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                                resourceFieldRef:
                                                  properties:
                                                    containerName:
                                                      type: string
                                                    divisor:
                                                      anyOf:
                                                      - type: integer
                                                      - type: string
                                                      maxLength: 64
                                                      pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                                      x-kubernetes-int-or-string: true
                                                    resource:
                                                      type: string
                                                  required:
                                                  - resource
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        type: object
                                      podCertificate:
                                        properties:
                                          certificateChainPath:
                                            type: string
                                          credentialBundlePath:
                                            type: string
                                          keyPath:
                                            type: string
                                          keyType:
                                            type: string
                                          maxExpirationSeconds:
                                            format: int32
                                            type: integer
                                          signerName:
                                            type: string
                                          user:
                                            format: int64
                                            type: integer
                                          userAnnotations:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        required:
                                        - keyType
                                        - signerName
                                        type: object
                                      secret:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      serviceAccountToken:
                                        properties:
                                          audience:
                                            type: string
                                          expirationSeconds:
                                            format: int64
                                            type: integer
                                          path:
                                            type: string
                                          user:
                                            format: int64
                                            type: integer
                                        required:
                                        - path
                                        type: object
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            quobyte:
                              properties:
                                group:
                                  type: string
                                readOnly:
                                  type: boolean
                                registry:
                                  type: string
                                tenant:
                                  type: string
                                user:
                                  type: string
                                volume:
                                  type: string
                              required:
                              - registry
                              - volume
                              type: object
                            rbd:
                              properties:
                                fsType:
                                  type: string
                                image:
                                  type: string
                                keyring:
                                  default: /etc/ceph/keyring
                                  type: string
                                monitors:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                pool:
                                  default: rbd
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                user:
                                  default: admin
                                  type: string
                              required:
                              - image
                              - monitors
                              type: object
                            scaleIO:
                              properties:
                                fsType:
                                  default: xfs
                                  type: string
                                gateway:
                                  type: string
                                protectionDomain:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                sslEnabled:
                                  type: boolean
                                storageMode:
                                  default: ThinProvisioned
                                  type: string
                                storagePool:
                                  type: string
                                system:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - gateway
                              - secretRef
                              - system
                              type: object
                            secret:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                optional:
                                  type: boolean
                                secretName:
                                  type: string
                              type: object
                            storageos:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                volumeName:
                                  type: string
                                volumeNamespace:
                                  type: string
                              type: object
                            vsphereVolume:
                              properties:
                                fsType:
                                  type: string
                                storagePolicyID:
                                  type: string
                                storagePolicyName:
                                  type: string
                                volumePath:
                                  type: string
                              required:
                              - volumePath
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      affinity:
                        description: Affinity sets the pods' affinity and anti-affinity
                          rules. By default, the operator adds a podAntiAffinity that
                          prefers different nodes and zones. It adds none if you set
                          podAntiAffinity or topologySpreadConstraints.
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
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
                                        matchFields:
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
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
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
                                        matchFields:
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
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - nodeSelectorTerms
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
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
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        namespaceSelector:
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
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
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
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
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
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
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
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        namespaceSelector:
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
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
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
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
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
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                        type: object
                      automountServiceAccountToken:
                        description: AutomountServiceAccountToken gives the pods a
                          token for the management cluster's API. By default, they
                          have none.
                        type: boolean
                      containerSecurityContexts:
                        description: ContainerSecurityContexts replace the default
                          security contexts, container by container. The API server
                          always keeps the capability NET_BIND_SERVICE.
                        properties:
                          apiServer:
                            description: APIServer is the security context of kube-apiserver.
                            properties:
                              allowPrivilegeEscalation:
                                type: boolean
                              appArmorProfile:
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                                required:
                                - type
                                type: object
                              capabilities:
                                properties:
                                  add:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  drop:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                type: object
                              privileged:
                                type: boolean
                              procMount:
                                type: string
                              readOnlyRootFilesystem:
                                type: boolean
                              runAsGroup:
                                format: int64
                                type: integer
                              runAsNonRoot:
                                type: boolean
                              runAsUser:
                                format: int64
                                type: integer
                              seLinuxOptions:
                                properties:
                                  level:
                                    type: string
                                  role:
                                    type: string
                                  type:
                                    type: string
                                  user:
                                    type: string
                                type: object
                              seccompProfile:
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                                required:
                                - type
                                type: object
                              windowsOptions:
                                properties:
                                  gmsaCredentialSpec:
                                    type: string
                                  gmsaCredentialSpecName:
                                    type: string
                                  hostProcess:
                                    type: boolean
                                  runAsUserName:
                                    type: string
                                type: object
                            type: object
                          controllerManager:
                            description: ControllerManager is the security context
                              of kube-controller-manager.
                            properties:
                              allowPrivilegeEscalation:
                                type: boolean
                              appArmorProfile:
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                                required:
                                - type
                                type: object
                              capabilities:
                                properties:
                                  add:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  drop:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                type: object
                              privileged:
                                type: boolean
                              procMount:
                                type: string
                              readOnlyRootFilesystem:
                                type: boolean
                              runAsGroup:
                                format: int64
                                type: integer
                              runAsNonRoot:
                                type: boolean
                              runAsUser:
                                format: int64
                                type: integer
                              seLinuxOptions:
                                properties:
                                  level:
                                    type: string
                                  role:
                                    type: string
                                  type:
                                    type: string
                                  user:
                                    type: string
                                type: object
                              seccompProfile:
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                                required:
                                - type
                                type: object
                              windowsOptions:
                                properties:
                                  gmsaCredentialSpec:
                                    type: string
                                  gmsaCredentialSpecName:
                                    type: string
                                  hostProcess:
                                    type: boolean
                                  runAsUserName:
                                    type: string
                                type: object
                            type: object
                          scheduler:
                            description: Scheduler is the security context of kube-scheduler.
                            properties:
                              allowPrivilegeEscalation:
                                type: boolean
                              appArmorProfile:
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                                required:
                                - type
                                type: object
                              capabilities:
                                properties:
                                  add:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  drop:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                type: object
                              privileged:
                                type: boolean
                              procMount:
                                type: string
                              readOnlyRootFilesystem:
                                type: boolean
                              runAsGroup:
                                format: int64
                                type: integer
                              runAsNonRoot:
                                type: boolean
                              runAsUser:
                                format: int64
                                type: integer
                              seLinuxOptions:
                                properties:
                                  level:
                                    type: string
                                  role:
                                    type: string
                                  type:
                                    type: string
                                  user:
                                    type: string
                                type: object
                              seccompProfile:
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                                required:
                                - type
                                type: object
                              windowsOptions:
                                properties:
                                  gmsaCredentialSpec:
                                    type: string
                                  gmsaCredentialSpecName:
                                    type: string
                                  hostProcess:
                                    type: boolean
                                  runAsUserName:
                                    type: string
                                type: object
                            type: object
                        type: object
                      extraArgs:
                        description: ExtraArgs are more flags for the containers,
                          each written `--name` or `--name=value`. A flag replaces
                          Tenon's flag of the same name. Variables in a value are
                          not expanded. A flag that would override what Tenon must
                          control, such as a port, a key or the datastore, stalls
                          the tenant with the reason FlagRefused.
                        properties:
                          apiServer:
                            description: APIServer lists extra flags for kube-apiserver.
                            items:
                              maxLength: 4096
                              pattern: ^--?[a-zA-Z0-9][-_.a-zA-Z0-9]*(=|$)
                              type: string
                            maxItems: 128
                            type: array
                            x-kubernetes-list-type: atomic
                          controllerManager:
                            description: ControllerManager lists extra flags for kube-controller-manager.
                            items:
                              maxLength: 4096
                              pattern: ^--?[a-zA-Z0-9][-_.a-zA-Z0-9]*(=|$)
                              type: string
                            maxItems: 128
                            type: array
                            x-kubernetes-list-type: atomic
                          kine:
                            description: Kine lists extra flags for kine, the sidecar
                              through which a tenant reaches a SQL DataStore.
                            items:
                              maxLength: 4096
                              pattern: ^--?[a-zA-Z0-9][-_.a-zA-Z0-9]*(=|$)
                              type: string
                            maxItems: 128
                            type: array
                            x-kubernetes-list-type: atomic
                          scheduler:
                            description: Scheduler lists extra flags for kube-scheduler.
                            items:
                              maxLength: 4096
                              pattern: ^--?[a-zA-Z0-9][-_.a-zA-Z0-9]*(=|$)
                              type: string
                            maxItems: 128
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      imagePullPolicy:
                        description: ImagePullPolicy is the pull policy of the containers
                          that Tenon defines. The default is IfNotPresent, which the
                          containers tenon-storage-proxy and konnectivity-gate always
                          have.
                        enum:
                        - Always
                        - IfNotPresent
                        - Never
                        type: string
                      imagePullSecrets:
                        description: ImagePullSecrets name the Secrets with the credentials
                          for pulling the pods' images.
                        items:
                          description: LocalObjectReference contains enough information
                            to let you locate the referenced object inside the same
                            namespace.
                          properties:
                            name:
                              default: ""
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        maxItems: 16
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: NodeSelector limits the pods to those nodes of
                          the management cluster that have these labels.
                        maxProperties: 64
                        type: object
                      podAdditionalMetadata:
                        description: PodAdditionalMetadata adds labels and annotations
                          to the pods.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations are added to the object. If Tenon
                              sets an annotation with the same key, Tenon's value
                              wins.
                            maxProperties: 64
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels are added to the object. If Tenon
                              sets a label with the same key, Tenon's value wins.
                            maxProperties: 64
                            type: object
                        type: object
                      podSecurityContext:
                        description: PodSecurityContext replaces the pods' default
                          security context, which meets the `restricted` Pod Security
                          Standard.
                        properties:
                          appArmorProfile:
                            properties:
                              localhostProfile:
                                type: string
                              type:
                                type: string
                            required:
                            - type
                            type: object
                          fsGroup:
                            format: int64
                            type: integer
                          fsGroupChangePolicy:
                            type: string
                          runAsGroup:
                            format: int64
                            type: integer
                          runAsNonRoot:
                            type: boolean
                          runAsUser:
                            format: int64
                            type: integer
                          seLinuxChangePolicy:
                            type: string
                          seLinuxOptions:
                            properties:
                              level:
                                type: string
                              role:
                                type: string
                              type:
                                type: string
                              user:
                                type: string
                            type: object
                          seccompProfile:
                            properties:
                              localhostProfile:
                                type: string
                              type:
                                type: string
                            required:
                            - type
                            type: object
                          supplementalGroups:
                            items:
                              format: int64
                              type: integer
                            type: array
                            x-kubernetes-list-type: atomic
                          supplementalGroupsPolicy:
                            type: string
                          sysctls:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          windowsOptions:
                            properties:
                              gmsaCredentialSpec:
                                type: string
                              gmsaCredentialSpecName:
                                type: string
                              hostProcess:
                                type: boolean
                              runAsUserName:
                                type: string
                            type: object
                        type: object
                      probes:
                        description: Probes change the timing of the probes of the
                          API server, the controller manager and the scheduler. `liveness`,
                          `readiness` and `startup` apply to all three. A container's
                          own setting overrides those, field by field.
                        properties:
                          apiServer:
                            description: APIServer overrides the shared timings for
                              kube-apiserver.
                            properties:
                              liveness:
                                description: Liveness changes the timing of the liveness
                                  probe. Its `successThreshold` must be 1.
                                properties:
                                  failureThreshold:
                                    description: FailureThreshold is how many probes
                                      in a row must fail before the container counts
                                      as unhealthy.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  initialDelaySeconds:
                                    description: InitialDelaySeconds is the time from
                                      the container's start to the first probe.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  periodSeconds:
                                    description: PeriodSeconds is the time between
                                      probes.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  successThreshold:
                                    description: SuccessThreshold is how many probes
                                      in a row must succeed before the container counts
                                      as healthy again.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  timeoutSeconds:
                                    description: TimeoutSeconds is how long a probe
                                      may take before it fails.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                type: object
                                x-kubernetes-validations:
                                - fieldPath: .successThreshold
                                  message: must be 1
                                  rule: self.?successThreshold.orValue(1) == 1
                              readiness:
                                description: Readiness changes the timing of the readiness
                                  probe. By default, only the API server has that
                                  probe. The controller manager or the scheduler gets
                                  one only if its own `readiness` is set. Its result
                                  then goes to the container's log, and decides when
                                  the program has recovered from a failure. For the
                                  API server, setting this field replaces Tenon's
                                  cheaper probe with an ordinary one, whose defaults
                                  are a period of 1, a timeout of 5 and a failure
                                  threshold of 3.
                                properties:
                                  failureThreshold:
                                    description: FailureThreshold is how many probes
                                      in a row must fail before the container counts
                                      as unhealthy.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  initialDelaySeconds:
                                    description: InitialDelaySeconds is the time from
                                      the container's start to the first probe.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  periodSeconds:
                                    description: PeriodSeconds is the time between
                                      probes.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  successThreshold:
                                    description: SuccessThreshold is how many probes
                                      in a row must succeed before the container counts
                                      as healthy again.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  timeoutSeconds:
                                    description: TimeoutSeconds is how long a probe
                                      may take before it fails.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                type: object
                              startup:
                                description: Startup changes the timing of the startup
                                  probe. Its `successThreshold` must be 1. By default,
                                  only the API server has that probe. Setting this
                                  field adds it to a container that has none.
                                properties:
                                  failureThreshold:
                                    description: FailureThreshold is how many probes
                                      in a row must fail before the container counts
                                      as unhealthy.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  initialDelaySeconds:
                                    description: InitialDelaySeconds is the time from
                                      the container's start to the first probe.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  periodSeconds:
                                    description: PeriodSeconds is the time between
                                      probes.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  successThreshold:
                                    description: SuccessThreshold is how many probes
                                      in a row must succeed before the container counts
                                      as healthy again.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  timeoutSeconds:
                                    description: TimeoutSeconds is how long a probe
                                      may take before it fails.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                type: object
                                x-kubernetes-validations:
                                - fieldPath: .successThreshold
                                  message: must be 1
                                  rule: self.?successThreshold.orValue(1) == 1
                            type: object
                          controllerManager:
                            description: ControllerManager overrides the shared timings
                              for kube-controller-manager.
                            properties:
                              liveness:
                                description: Liveness changes the timing of the liveness
                                  probe. Its `successThreshold` must be 1.
                                properties:
                                  failureThreshold:
                                    description: FailureThreshold is how many probes
                                      in a row must fail before the container counts
                                      as unhealthy.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  initialDelaySeconds:
                                    description: InitialDelaySeconds is the time from
                                      the container's start to the first probe.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  periodSeconds:
                                    description: PeriodSeconds is the time between
                                      probes.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  successThreshold:
                                    description: SuccessThreshold is how many probes
                                      in a row must succeed before the container counts
                                      as healthy again.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  timeoutSeconds:
                                    description: TimeoutSeconds is how long a probe
                                      may take before it fails.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                type: object
                                x-kubernetes-validations:
                                - fieldPath: .successThreshold
                                  message: must be 1
                                  rule: self.?successThreshold.orValue(1) == 1
                              readiness:
                                description: Readiness changes the timing of the readiness
                                  probe. By default, only the API server has that
                                  probe. The controller manager or the scheduler gets
                                  one only if its own `readiness` is set. Its result
                                  then goes to the container's log, and decides when
                                  the program has recovered from a failure. For the
                                  API server, setting this field replaces Tenon's
                                  cheaper probe with an ordinary one, whose defaults
                                  are a period of 1, a timeout of 5 and a failure
                                  threshold of 3.
                                properties:
                                  failureThreshold:
                                    description: FailureThreshold is how many probes
                                      in a row must fail before the container counts
                                      as unhealthy.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  initialDelaySeconds:
                                    description: InitialDelaySeconds is the time from
                                      the container's start to the first probe.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  periodSeconds:
                                    description: PeriodSeconds is the time between
                                      probes.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  successThreshold:
                                    description: SuccessThreshold is how many probes
                                      in a row must succeed before the container counts
                                      as healthy again.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  timeoutSeconds:
                                    description: TimeoutSeconds is how long a probe
                                      may take before it fails.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                type: object
                              startup:
                                description: Startup changes the timing of the startup
                                  probe. Its `successThreshold` must be 1. By default,
                                  only the API server has that probe. Setting this
                                  field adds it to a container that has none.
                                properties:
                                  failureThreshold:
                                    description: FailureThreshold is how many probes
                                      in a row must fail before the container counts
                                      as unhealthy.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  initialDelaySeconds:
                                    description: InitialDelaySeconds is the time from
                                      the container's start to the first probe.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  periodSeconds:
                                    description: PeriodSeconds is the time between
                                      probes.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  successThreshold:
                                    description: SuccessThreshold is how many probes
                                      in a row must succeed before the container counts
                                      as healthy again.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  timeoutSeconds:
                                    description: TimeoutSeconds is how long a probe
                                      may take before it fails.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                type: object
                                x-kubernetes-validations:
                                - fieldPath: .successThreshold
                                  message: must be 1
                                  rule: self.?successThreshold.orValue(1) == 1
                            type: object
                          liveness:
                            description: Liveness changes the timing of the liveness
                              probe. Its `successThreshold` must be 1.
                            properties:
                              failureThreshold:
                                description: FailureThreshold is how many probes in
                                  a row must fail before the container counts as unhealthy.
                                format: int32
                                minimum: 1
                                type: integer
                              initialDelaySeconds:
                                description: InitialDelaySeconds is the time from
                                  the container's start to the first probe.
                                format: int32
                                minimum: 0
                                type: integer
                              periodSeconds:
                                description: PeriodSeconds is the time between probes.
                                format: int32
                                minimum: 1
                                type: integer
                              successThreshold:
                                description: SuccessThreshold is how many probes in
                                  a row must succeed before the container counts as
                                  healthy again.
                                format: int32
                                minimum: 1
                                type: integer
                              timeoutSeconds:
                                description: TimeoutSeconds is how long a probe may
                                  take before it fails.
                                format: int32
                                minimum: 1
                                type: integer
                            type: object
                            x-kubernetes-validations:
                            - fieldPath: .successThreshold
                              message: must be 1
                              rule: self.?successThreshold.orValue(1) == 1
                          readiness:
                            description: Readiness changes the timing of the readiness
                              probe. By default, only the API server has that probe.
                              The controller manager or the scheduler gets one only
                              if its own `readiness` is set. Its result then goes
                              to the container's log, and decides when the program
                              has recovered from a failure. For the API server, setting
                              this field replaces Tenon's cheaper probe with an ordinary
                              one, whose defaults are a period of 1, a timeout of
                              5 and a failure threshold of 3.
                            properties:
                              failureThreshold:
                                description: FailureThreshold is how many probes in
                                  a row must fail before the container counts as unhealthy.
                                format: int32
                                minimum: 1
                                type: integer
                              initialDelaySeconds:
                                description: InitialDelaySeconds is the time from
                                  the container's start to the first probe.
                                format: int32
                                minimum: 0
                                type: integer
                              periodSeconds:
                                description: PeriodSeconds is the time between probes.
                                format: int32
                                minimum: 1
                                type: integer
                              successThreshold:
                                description: SuccessThreshold is how many probes in
                                  a row must succeed before the container counts as
                                  healthy again.
                                format: int32
                                minimum: 1
                                type: integer
                              timeoutSeconds:
                                description: TimeoutSeconds is how long a probe may
                                  take before it fails.
                                format: int32
                                minimum: 1
                                type: integer
                            type: object
                          scheduler:
                            description: Scheduler overrides the shared timings for
                              kube-scheduler.
                            properties:
                              liveness:
                                description: Liveness changes the timing of the liveness
                                  probe. Its `successThreshold` must be 1.
                                properties:
                                  failureThreshold:
                                    description: FailureThreshold is how many probes
                                      in a row must fail before the container counts
                                      as unhealthy.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  initialDelaySeconds:
                                    description: InitialDelaySeconds is the time from
                                      the container's start to the first probe.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  periodSeconds:
                                    description: PeriodSeconds is the time between
                                      probes.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  successThreshold:
                                    description: SuccessThreshold is how many probes
                                      in a row must succeed before the container counts
                                      as healthy again.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  timeoutSeconds:
                                    description: TimeoutSeconds is how long a probe
                                      may take before it fails.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                type: object
                                x-kubernetes-validations:
                                - fieldPath: .successThreshold
                                  message: must be 1
                                  rule: self.?successThreshold.orValue(1) == 1
                              readiness:
                                description: Readiness changes the timing of the readiness
                                  probe. By default, only the API server has that
                                  probe. The controller manager or the scheduler gets
                                  one only if its own `readiness` is set. Its result
                                  then goes to the container's log, and decides when
                                  the program has recovered from a failure. For the
                                  API server, setting this field replaces Tenon's
                                  cheaper probe with an ordinary one, whose defaults
                                  are a period of 1, a timeout of 5 and a failure
                                  threshold of 3.
                                properties:
                                  failureThreshold:
                                    description: FailureThreshold is how many probes
                                      in a row must fail before the container counts
                                      as unhealthy.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  initialDelaySeconds:
                                    description: InitialDelaySeconds is the time from
                                      the container's start to the first probe.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  periodSeconds:
                                    description: PeriodSeconds is the time between
                                      probes.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  successThreshold:
                                    description: SuccessThreshold is how many probes
                                      in a row must succeed before the container counts
                                      as healthy again.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  timeoutSeconds:
                                    description: TimeoutSeconds is how long a probe
                                      may take before it fails.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                type: object
                              startup:
                                description: Startup changes the timing of the startup
                                  probe. Its `successThreshold` must be 1. By default,
                                  only the API server has that probe. Setting this
                                  field adds it to a container that has none.
                                properties:
                                  failureThreshold:
                                    description: FailureThreshold is how many probes
                                      in a row must fail before the container counts
                                      as unhealthy.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  initialDelaySeconds:
                                    description: InitialDelaySeconds is the time from
                                      the container's start to the first probe.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  periodSeconds:
                                    description: PeriodSeconds is the time between
                                      probes.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  successThreshold:
                                    description: SuccessThreshold is how many probes
                                      in a row must succeed before the container counts
                                      as healthy again.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  timeoutSeconds:
                                    description: TimeoutSeconds is how long a probe
                                      may take before it fails.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                type: object
                                x-kubernetes-validations:
                                - fieldPath: .successThreshold
                                  message: must be 1
                                  rule: self.?successThreshold.orValue(1) == 1
                            type: object
                          startup:
                            description: Startup changes the timing of the startup
                              probe. Its `successThreshold` must be 1. By default,
                              only the API server has that probe. Setting this field
                              adds it to a container that has none.
                            properties:
                              failureThreshold:
                                description: FailureThreshold is how many probes in
                                  a row must fail before the container counts as unhealthy.
                                format: int32
                                minimum: 1
                                type: integer
                              initialDelaySeconds:
                                description: InitialDelaySeconds is the time from
                                  the container's start to the first probe.
                                format: int32
                                minimum: 0
                                type: integer
                              periodSeconds:
                                description: PeriodSeconds is the time between probes.
                                format: int32
                                minimum: 1
                                type: integer
                              successThreshold:
                                description: SuccessThreshold is how many probes in
                                  a row must succeed before the container counts as
                                  healthy again.
                                format: int32
                                minimum: 1
                                type: integer
                              timeoutSeconds:
                                description: TimeoutSeconds is how long a probe may
                                  take before it fails.
                                format: int32
                                minimum: 1
                                type: integer
                            type: object
                            x-kubernetes-validations:
                            - fieldPath: .successThreshold
                              message: must be 1
                              rule: self.?successThreshold.orValue(1) == 1
                        type: object
                      registrySettings:
                        description: RegistrySettings change where the control plane's
                          images come from. An image's full name is `<registry>/<image>:<version><tagSuffix>`.
                        properties:
                          apiServerImage:
                            description: APIServerImage is the name of the API server's
                              image in the registry. The default is kube-apiserver.
                            maxLength: 255
                            pattern: ^([a-zA-Z0-9][-_.:/a-zA-Z0-9]*)?$
                            type: string
                          controllerManagerImage:
                            description: ControllerManagerImage is the name of the
                              controller manager's image in the registry. The default
                              is kube-controller-manager.
                            maxLength: 255
                            pattern: ^([a-zA-Z0-9][-_.:/a-zA-Z0-9]*)?$
                            type: string
                          kineImage:
                            description: KineImage is the full name of kine's image,
                              with its registry and its tag. Only a tenant on a SQL
                              DataStore runs kine.
                            maxLength: 512
                            pattern: ^[a-zA-Z0-9][-_./:@a-zA-Z0-9]*$
                            type: string
                          registry:
                            description: Registry is the registry of the three Kubernetes
                              images. The default is the Kubernetes project's registry.
                            maxLength: 255
                            pattern: ^([a-zA-Z0-9][-_.:/a-zA-Z0-9]*)?$
                            type: string
                          schedulerImage:
                            description: SchedulerImage is the name of the scheduler's
                              image in the registry. The default is kube-scheduler.
                            maxLength: 255
                            pattern: ^([a-zA-Z0-9][-_.:/a-zA-Z0-9]*)?$
                            type: string
                          tagSuffix:
                            description: TagSuffix is appended to the Kubernetes version
                              in the tags of the three Kubernetes images.
                            maxLength: 200
                            pattern: ^[-_.a-zA-Z0-9]*(@sha256:[0-9a-f]{64})?$
                            type: string
                        type: object
                      replicas:
                        default: 2
                        description: 'Replicas is the number of control plane pods.
                          With 0, the tenant sleeps: its API is down, and it keeps
                          its data.'
                        format: int32
                        maximum: 32
                        minimum: 0
                        type: integer
                      resources:
                        description: Resources replace the default resource requests,
                          container by container.
                        properties:
                          apiServer:
                            description: APIServer holds the requests and limits of
                              kube-apiserver.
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
                          controllerManager:
                            description: ControllerManager holds the requests and
                              limits of kube-controller-manager.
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
                          kine:
                            description: Kine holds the requests and limits of kine,
                              the sidecar through which a tenant reaches a SQL DataStore.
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
                          konnectivityGate:
                            description: KonnectivityGate holds the requests and limits
                              of the container konnectivity-gate, which is nearly
                              idle once the pod has started. Set them if a LimitRange
                              refuses the small defaults.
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
                          scheduler:
                            description: Scheduler holds the requests and limits of
                              kube-scheduler.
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
                          storageProxy:
                            description: StorageProxy holds the requests and limits
                              of the container tenon-storage-proxy, through which
                              the API server reaches the datastore. If the API server
                              has a limit, the default limit is half of it.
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
                        type: object
                      runtimeClassName:
                        description: RuntimeClassName is the RuntimeClass that the
                          pods run with.
                        maxLength: 253
                        type: string
                      serviceAccountName:
                        description: ServiceAccountName is the ServiceAccount in the
                          tenant's namespace that the pods run as.
                        maxLength: 253
                        type: string
                      shutdownDelay:
                        description: ShutdownDelay is how long a terminating pod's
                          API server goes on serving, so that proxies and load balancers
                          can stop sending it connections. It is from 0s to 10m. The
                          default is 2m10s if the service type is LoadBalancer, and
                          5s otherwise. The pod's termination grace period is 25 seconds
                          longer. If this field is set, `extraArgs` may not set `--shutdown-delay-duration`.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be from 0s to 10m, in minutes and seconds
                          rule: self.matches('^([0-9]{1,6}[hms]){1,3}$') && duration(self)
                            <= duration('10m')
                      strategy:
                        description: Strategy is the Deployment's update strategy.
                          The default starts a new pod before it stops an old one.
                        properties:
                          rollingUpdate:
                            properties:
                              maxSurge:
                                anyOf:
                                - type: integer
                                - type: string
                                maximum: 2147483647
                                minimum: 0
                                x-kubernetes-int-or-string: true
                              maxUnavailable:
                                anyOf:
                                - type: integer
                                - type: string
                                maximum: 2147483647
                                minimum: 0
                                x-kubernetes-int-or-string: true
                            type: object
                          type:
                            type: string
                        type: object
                      tolerations:
                        description: Tolerations let the pods run on tainted nodes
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
                      topologySpreadConstraints:
                        description: TopologySpreadConstraints replace the default
                          constraints, which spread the pods over nodes and zones.
                          A constraint with no label selector applies to this tenant's
                          pods.
                        items:
                          description: TopologySpreadConstraint specifies how to spread
                            matching pods among the given topology.
                          properties:
                            labelSelector:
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
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-map-keys:
                        - topologyKey
                        - whenUnsatisfiable
                        x-kubernetes-list-type: map
                    type: object
                  gateway:
                    description: Gateway exposes the API server through a TLSRoute
                      of the Gateway API. The Gateway's listener must pass TLS through.
                      Set at most one of `ingress` and `gateway`.
                    properties:
                      additionalMetadata:
                        description: AdditionalMetadata adds labels and annotations
                          to the TLSRoute.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations are added to the object. If Tenon
                              sets an annotation with the same key, Tenon's value
                              wins.
                            maxProperties: 64
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels are added to the object. If Tenon
                              sets a label with the same key, Tenon's value wins.
                            maxProperties: 64
                            type: object
                        type: object
                      hostname:
                        description: Hostname is the DNS name at which clients reach
                          the tenant, optionally followed by `:port`. The default
                          port is that of the first entry in `parentRefs` or, if that
                          has none, `networkProfile.port`.
                        maxLength: 259
                        type: string
                        x-kubernetes-validations:
                        - message: must be a DNS name, with no scheme, and optionally
                            with :port
                          rule: self.matches('^[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?([.][a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?)*(:[1-9][0-9]{0,4})?$')
                            && !self.matches('^[.:0-9]*$') && (!self.contains(':')
                            || int(self.find('[0-9]+$')) <= 65535)
                      parentRefs:
                        description: ParentRefs are the Gateways that the TLSRoute
                          attaches to.
                        items:
                          description: ParentReference names a Gateway. It has the
                            same fields as the Gateway API's ParentReference.
                          properties:
                            group:
                              description: Group is the API group of the parent. The
                                default is the Gateway API's group.
                              maxLength: 253
                              type: string
                            kind:
                              description: Kind is the kind of the parent. The default
                                is Gateway.
                              maxLength: 63
                              type: string
                            name:
                              description: Name is the name of the parent.
                              maxLength: 253
                              minLength: 1
                              type: string
                            namespace:
                              description: Namespace is the namespace of the parent.
                                The default is the tenant's namespace.
                              maxLength: 63
                              type: string
                            port:
                              description: Port selects the Gateway's listeners on
                                this port.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                            sectionName:
                              description: SectionName selects one of the Gateway's
                                listeners by its name.
                              maxLength: 253
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 32
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - hostname
                    - parentRefs
                    type: object
                  ingress:
                    description: Ingress exposes the API server through an Ingress.
                      The ingress controller must pass TLS through, because clients
                      log in with certificates. Set at most one of `ingress` and `gateway`.
                    properties:
                      additionalMetadata:
                        description: AdditionalMetadata adds labels and annotations
                          to the Ingress.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations are added to the object. If Tenon
                              sets an annotation with the same key, Tenon's value
                              wins.
                            maxProperties: 64
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels are added to the object. If Tenon
                              sets a label with the same key, Tenon's value wins.
                            maxProperties: 64
                            type: object
                        type: object
                      hostname:
                        description: Hostname is the DNS name at which clients reach
                          the tenant. Add `:port` if the ingress controller does not
                          listen on 443.
                        maxLength: 259
                        type: string
                        x-kubernetes-validations:
                        - message: must be a DNS name, with no scheme, and optionally
                            with :port
                          rule: self.matches('^[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?([.][a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?)*(:[1-9][0-9]{0,4})?$')
                            && !self.matches('^[.:0-9]*$') && (!self.contains(':')
                            || int(self.find('[0-9]+$')) <= 65535)
                      ingressClassName:
                        description: IngressClassName is the IngressClass, which selects
                          the ingress controller.
                        maxLength: 253
                        type: string
                    required:
                    - hostname
                    type: object
                  service:
                    default: {}
                    description: Service configures the Service in front of the API
                      server.
                    properties:
                      additionalMetadata:
                        description: AdditionalMetadata adds labels and annotations
                          to the Service.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations are added to the object. If Tenon
                              sets an annotation with the same key, Tenon's value
                              wins.
                            maxProperties: 64
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels are added to the object. If Tenon
                              sets a label with the same key, Tenon's value wins.
                            maxProperties: 64
                            type: object
                        type: object
                      additionalPorts:
                        description: AdditionalPorts are more ports for the Service,
                          which lead to `deployment.additionalContainers`.
                        items:
                          description: AdditionalPort is an extra port of a tenant's
                            Service.
                          properties:
                            appProtocol:
                              description: AppProtocol tells proxies which application
                                protocol the port serves.
                              maxLength: 317
                              type: string
                            name:
                              description: Name is the name of the port. Tenon reserves
                                the names `kube-apiserver` and `konnectivity-server`.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                              x-kubernetes-validations:
                              - message: is the name of one of Tenon's ports
                                rule: self != 'kube-apiserver' && self != 'konnectivity-server'
                            port:
                              description: Port is the number of the port on the Service.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                            protocol:
                              default: TCP
                              description: Protocol is the port's transport protocol.
                              enum:
                              - TCP
                              - UDP
                              - SCTP
                              type: string
                            targetPort:
                              anyOf:
                              - type: integer
                              - type: string
                              description: TargetPort is the number or the name of
                                the port on the pod. The default is the same number
                                as `port`.
                              maximum: 2147483647
                              minimum: 0
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations:
                              - message: must be a port's number or name
                                rule: 'type(self) == int ? self >= 0 && self <= 65535
                                  : size(self) <= 15'
                          required:
                          - name
                          - port
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                        x-kubernetes-validations:
                        - message: must each have a port of their own
                          rule: self.all(a, self.exists_one(b, a.port == b.port &&
                            a.protocol == b.protocol))
                      allocateLoadBalancerNodePorts:
                        description: AllocateLoadBalancerNodePorts can be set to false,
                          so that the Service gets no node ports. It is allowed only
                          with the service type LoadBalancer.
                        type: boolean
                      serviceType:
                        default: ClusterIP
                        description: ServiceType is the type of the Service. A ClusterIP
                          is reachable only from inside the management cluster.
                        enum:
                        - ClusterIP
                        - NodePort
                        - LoadBalancer
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .allocateLoadBalancerNodePorts
                      message: needs the serviceType LoadBalancer
                      rule: '!has(self.allocateLoadBalancerNodePorts) || self.serviceType
                        == ''LoadBalancer'''
                type: object
                x-kubernetes-validations:
                - fieldPath: .gateway
                  message: excludes ingress
                  rule: '!has(self.ingress) || !has(self.gateway)'
              dataStore:
                description: DataStore is the name of the DataStore that holds the
                  tenant's data. Changing it migrates the data. The tenant serves
                  while the data is copied, and its API then pauses for a few seconds.
                  A tenant that has neither `dataStore` nor `dataStoreSelector` uses
                  the DataStore named `default`.
                maxLength: 63
                minLength: 1
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              dataStoreOverrides:
                description: DataStoreOverrides store some resources, such as Events,
                  in other DataStores. Those DataStores and the tenant's main one
                  must all be etcd. The list can't be changed after the tenant is
                  created.
                items:
                  description: DataStoreOverride stores one of a tenant's resources
                    in another etcd than the rest of its data.
                  properties:
                    dataStore:
                      description: DataStore is the name of the DataStore that stores
                        the resource.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      type: string
                    resource:
                      description: Resource is a built-in resource, written as group/resource.
                        Examples are `/events` and `coordination.k8s.io/leases`.
                      maxLength: 128
                      pattern: ^(|apps|batch|policy|autoscaling|[a-z.]+[.]k8s[.]io)/[a-z]+$
                      type: string
                  required:
                  - dataStore
                  - resource
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - resource
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: 'can''t change: the tenant''s data is stored there'
                  rule: self == oldSelf
              dataStoreSchema:
                description: DataStoreSchema is the name of the tenant's schema, which
                  is its part of the datastore. On SQL, the schema is a database.
                  On etcd, it is a key prefix, written here without slashes. The default
                  is derived from the tenant's namespace and name. It can't be changed
                  after the tenant is created.
                maxLength: 63
                pattern: ^[a-zA-Z0-9][-_a-zA-Z0-9]*$
                type: string
                x-kubernetes-validations:
                - message: 'can''t change: the tenant''s data is stored under it'
                  rule: self == oldSelf
              dataStoreSelector:
                description: DataStoreSelector lets the operator choose the tenant's
                  DataStore. It places a new tenant on the matching DataStore that
                  has the most room, unless the tenant has retained data elsewhere.
                  Changing it migrates the data if the tenant's DataStore doesn't
                  match the new selector. Set either `dataStore` or `dataStoreSelector`.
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
              dataStoreUsername:
                description: DataStoreUsername is the prefix of the names of the tenant's
                  logins to the datastore. The default is derived from the tenant's
                  namespace and name. It can't be changed after the tenant is created.
                maxLength: 47
                pattern: ^[a-zA-Z0-9][-_a-zA-Z0-9]*$
                type: string
                x-kubernetes-validations:
                - message: can't change
                  rule: self == oldSelf
              deletionPolicy:
                default: Delete
                description: DeletionPolicy says what happens to the tenant's data
                  and Secrets when the tenant is deleted. Delete erases them. Retain
                  keeps them for a later tenant of the same name.
                enum:
                - Delete
                - Retain
                type: string
              kubernetes:
                description: Kubernetes sets the version of Kubernetes, and configures
                  admission, audit, authentication and the kubelets.
                properties:
                  admissionControllers:
                    description: AdmissionControllers are admission plugins to enable,
                      in addition to Kubernetes' defaults and NodeRestriction.
                    items:
                      maxLength: 64
                      pattern: ^[A-Z][a-zA-Z]*$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  audit:
                    description: Audit names a file with an audit policy, and turns
                      audit logging on. The API server writes the log to its standard
                      output.
                    properties:
                      configMapName:
                        description: ConfigMapName is the name of the ConfigMap that
                          holds the file, in the tenant's namespace. Changing the
                          file rolls the control plane's pods.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                      key:
                        description: Key is the file's key in the ConfigMap. It is
                          needed only if the ConfigMap has several keys.
                        maxLength: 253
                        type: string
                    required:
                    - configMapName
                    type: object
                  authentication:
                    description: Authentication names a file with an AuthenticationConfiguration
                      for the API server, such as one for OIDC.
                    properties:
                      configMapName:
                        description: ConfigMapName is the name of the ConfigMap that
                          holds the file, in the tenant's namespace. Changing the
                          file rolls the control plane's pods.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                      key:
                        description: Key is the file's key in the ConfigMap. It is
                          needed only if the ConfigMap has several keys.
                        maxLength: 253
                        type: string
                    required:
                    - configMapName
                    type: object
                  kubelet:
                    description: Kubelet configures the tenant's kubelets, and how
                      the API server reaches them. A node reads the kubelet configuration
                      when it joins, and when you run `kubeadm upgrade node` on it.
                    properties:
                      cgroupfs:
                        description: CgroupFS is the kubelets' cgroup driver, which
                          must match that of the container runtime. The default is
                          systemd.
                        enum:
                        - systemd
                        - cgroupfs
                        type: string
                      configurationJSONPatches:
                        description: ConfigurationJSONPatches are JSON Patch operations
                          that change the tenant's KubeletConfiguration. They are
                          applied in order.
                        items:
                          description: JSONPatch is one operation of a JSON Patch,
                            as RFC 6902 defines it.
                          properties:
                            from:
                              description: From is a JSON Pointer to the source field
                                of a `move` or a `copy`.
                              maxLength: 256
                              type: string
                            op:
                              description: Op is the operation to perform.
                              enum:
                              - add
                              - remove
                              - replace
                              - move
                              - copy
                              - test
                              type: string
                            path:
                              description: Path is a JSON Pointer to the field that
                                the operation acts on, such as `/maxPods`.
                              maxLength: 256
                              pattern: ^/
                              type: string
                            value:
                              description: Value is the value for an `add`, a `replace`
                                or a `test`.
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - op
                          - path
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      preferredAddressTypes:
                        description: PreferredAddressTypes are the types of node address
                          at which the API server tries to reach a kubelet, in order.
                          The default is InternalIP, ExternalIP, Hostname.
                        items:
                          enum:
                          - Hostname
                          - InternalIP
                          - ExternalIP
                          - InternalDNS
                          - ExternalDNS
                          type: string
                        maxItems: 5
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  version:
                    description: Version is a Kubernetes release from 1.33 to 1.37,
                      such as v1.34.3. The "v" is optional. Raising the version upgrades
                      the tenant, by at most one minor version at a time. It can't
                      go back to an earlier minor version than one that has run.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be a Kubernetes release from 1.33 to 1.37, written
                        in full, such as v1.34.3
                      rule: self.matches('^v?1[.]3[3-7][.](0|[1-9][0-9]{0,2})$')
                    - message: can go up only one minor version at a time
                      rule: '!self.matches(''^v?1[.]3[3-7][.]'') || int(self.split(''.'')[1])
                        <= int(oldSelf.split(''.'')[1]) + 1'
                required:
                - version
                type: object
              networkProfile:
                default: {}
                description: NetworkProfile sets the API server's addresses, and the
                  address ranges and DNS settings inside the tenant.
                properties:
                  address:
                    description: Address is the IP address or DNS name at which clients
                      outside the management cluster reach the tenant's Service. The
                      service type NodePort needs it. With the type LoadBalancer,
                      Tenon also asks the load balancer for an IP address that is
                      given here.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: must be an IP address or a DNS name, with no scheme
                        and no port
                      rule: 'self == '''' || (isIP(self) ? !ip(self).isUnspecified()
                        : self.matches(''^[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?([.][a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?)*$'')
                        && !self.matches(''^[.0-9]*$''))'
                  advertiseAddress:
                    description: AdvertiseAddress is the IP address at which the tenant's
                      nodes reach its Service. Set it only if that differs from `address`.
                      It must be in the IP family of the first service range.
                    maxLength: 45
                    type: string
                    x-kubernetes-validations:
                    - message: must be an IP address that nodes can reach
                      rule: self == '' || isIP(self) && ip(self).isGlobalUnicast()
                  allowAddressAsExternalIP:
                    description: AllowAddressAsExternalIP makes `address` an external
                      IP of the Service. The operator must run with `--allow-external-ips`.
                    type: boolean
                  certSANs:
                    description: CertSANs are more DNS names and IP addresses to put
                      in the API server's certificate.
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
                    description: ClusterDomain is the DNS domain of the tenant's Services.
                      It can't be changed.
                    maxLength: 200
                    pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?([.][a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$
                    type: string
                    x-kubernetes-validations:
                    - message: 'can''t change: issued tokens name it'
                      rule: self == oldSelf
                  dnsServiceIPs:
                    description: DNSServiceIPs are the addresses of the name servers
                      that the tenant's pods use. They can't be changed. The default
                      is the tenth address of the first service range. In each service
                      range, CoreDNS's Service gets the first of these addresses that
                      lies in it.
                    items:
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IP address
                        rule: isIP(self)
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  loadBalancerClass:
                    description: LoadBalancerClass selects the implementation of the
                      load balancer, if the management cluster has several. It needs
                      the service type LoadBalancer, and can't be changed while the
                      Service has that type.
                    maxLength: 317
                    minLength: 1
                    type: string
                  loadBalancerSourceRanges:
                    description: LoadBalancerSourceRanges are the only networks that
                      the load balancer accepts clients from, such as 192.0.2.0/24.
                      They need the service type LoadBalancer.
                    items:
                      maxLength: 49
                      type: string
                      x-kubernetes-validations:
                      - message: must be a network, such as 192.0.2.0/24
                        rule: isCIDR(self)
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  podCidr:
                    default: 10.244.0.0/16
                    description: PodCIDR is the range from which the tenant's pods
                      get their addresses. It can't be changed. An IPv4 range must
                      be from /8 to /24, and each node gets a /24 of it. An IPv6 range
                      must be from /48 to /112, and each node gets a /64 of it. If
                      the IPv6 range is a /64 or smaller, each node gets a 256th of
                      it.
                    maxLength: 43
                    type: string
                    x-kubernetes-validations:
                    - message: must be an IPv4 network from /8 to /24, such as 10.244.0.0/16,
                        or an IPv6 network from /48 to /112
                      rule: 'isCIDR(self) && cidr(self) == cidr(self).masked() &&
                        cidr(self).prefixLength() >= (self.contains('':'') ? 48 :
                        8) && cidr(self).prefixLength() <= (self.contains('':'') ?
                        112 : 24)'
                  podCidrs:
                    description: PodCIDRs lists one pod range for each IP family,
                      for a dual-stack tenant. If the list is set, `podCidr` is ignored.
                      The ranges can't be changed.
                    items:
                      description: PodRange is a range of addresses for pods, in CIDR
                        notation.
                      maxLength: 43
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IPv4 network from /8 to /24, such as 10.244.0.0/16,
                          or an IPv6 network from /48 to /112
                        rule: 'isCIDR(self) && cidr(self) == cidr(self).masked() &&
                          cidr(self).prefixLength() >= (self.contains('':'') ? 48
                          : 8) && cidr(self).prefixLength() <= (self.contains('':'')
                          ? 112 : 24)'
                    maxItems: 2
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: must be of different IP families
                      rule: size(self) < 2 || self[0].contains(':') != self[1].contains(':')
                  port:
                    default: 6443
                    description: Port is the port of the Service that leads to the
                      API server. With the service type NodePort, it is also the node
                      port.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  serviceCidr:
                    default: 10.96.0.0/16
                    description: ServiceCIDR is the range from which the tenant's
                      Services get their addresses. It can't be changed. An IPv4 range
                      must be from /12 to /28, and an IPv6 range from /64 to /124.
                    maxLength: 43
                    type: string
                    x-kubernetes-validations:
                    - message: must be an IPv4 network from /12 to /28, such as 10.96.0.0/16,
                        or an IPv6 network from /64 to /124
                      rule: 'isCIDR(self) && cidr(self) == cidr(self).masked() &&
                        cidr(self).prefixLength() >= (self.contains('':'') ? 64 :
                        12) && cidr(self).prefixLength() <= (self.contains('':'')
                        ? 124 : 28)'
                  serviceCidrs:
                    description: ServiceCIDRs lists one service range for each IP
                      family, for a dual-stack tenant. The first sets the primary
                      family. If the list is set, `serviceCidr` is ignored. The ranges
                      can't be changed.
                    items:
                      description: ServiceRange is a range of addresses for Services,
                        in CIDR notation.
                      maxLength: 43
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IPv4 network from /12 to /28, such as
                          10.96.0.0/16, or an IPv6 network from /64 to /124
                        rule: 'isCIDR(self) && cidr(self) == cidr(self).masked() &&
                          cidr(self).prefixLength() >= (self.contains('':'') ? 64
                          : 12) && cidr(self).prefixLength() <= (self.contains('':'')
                          ? 124 : 28)'
                    maxItems: 2
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: must be of different IP families
                      rule: size(self) < 2 || self[0].contains(':') != self[1].contains(':')
                type: object
                x-kubernetes-validations:
                - fieldPath: .allowAddressAsExternalIP
                  message: needs an IP address in networkProfile.address
                  rule: '!self.?allowAddressAsExternalIP.orValue(false) || has(self.address)
                    && isIP(self.address)'
                - fieldPath: .serviceCidr
                  message: 'can''t change: Services have addresses from it'
                  rule: '!has(self.serviceCidr) || (has(self.serviceCidrs) ? self.serviceCidrs
                    : [self.serviceCidr]) == (has(oldSelf.serviceCidrs) ? oldSelf.serviceCidrs
                    : [oldSelf.serviceCidr])'
                - fieldPath: .podCidr
                  message: 'can''t change: nodes have ranges from it'
                  rule: '!has(self.podCidr) || (has(self.podCidrs) ? self.podCidrs
                    : [self.podCidr]) == (has(oldSelf.podCidrs) ? oldSelf.podCidrs
                    : [oldSelf.podCidr])'
                - fieldPath: .dnsServiceIPs
                  message: 'can''t change: kubelets and pods hold them'
                  rule: 'has(self.dnsServiceIPs) && has(oldSelf.dnsServiceIPs) ? self.dnsServiceIPs
                    == oldSelf.dnsServiceIPs : (!has(self.dnsServiceIPs) || size(self.dnsServiceIPs)
                    == 0) && (!has(oldSelf.dnsServiceIPs) || size(oldSelf.dnsServiceIPs)
                    == 0)'
                - fieldPath: .podCidr
                  message: overlaps serviceCidr
                  rule: '!has(self.serviceCidr) || !has(self.podCidr) || (has(self.serviceCidrs)
                    ? self.serviceCidrs : [self.serviceCidr]).all(s, (has(self.podCidrs)
                    ? self.podCidrs : [self.podCidr]).all(p, !isCIDR(s) || !isCIDR(p)
                    || !(cidr(s).containsCIDR(p) || cidr(p).containsCIDR(s))))'
                - fieldPath: .podCidr
                  message: must have a range in each IP family that Services have
                  rule: '!has(self.serviceCidr) || !has(self.podCidr) || (has(self.serviceCidrs)
                    ? self.serviceCidrs : [self.serviceCidr]).all(s, (has(self.podCidrs)
                    ? self.podCidrs : [self.podCidr]).exists(p, p.contains('':'')
                    == s.contains('':'')))'
                - fieldPath: .advertiseAddress
                  message: must be of the IP family of the first service range
                  rule: '!has(self.serviceCidr) || !has(self.advertiseAddress) ||
                    !isIP(self.advertiseAddress) || self.advertiseAddress.contains('':'')
                    == (has(self.serviceCidrs) ? self.serviceCidrs[0] : self.serviceCidr).contains('':'')'
              registration:
                description: Registration makes the tenant a member cluster of a hub,
                  so that Works can deliver manifests to it. Its MemberCluster has
                  the tenant's name.
                properties:
                  hubSecretRef:
                    description: HubSecretRef makes the tenant join another hub instead
                      of this management cluster. It names a copy of that hub's bootstrap
                      Secret, and needs the mode Agent.
                    properties:
                      name:
                        description: Name is the name of a Secret in the same namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels are put on the tenant's MemberCluster. With
                      `hubSecretRef`, the other hub takes only the labels that its
                      JoinToken allows.
                    maxProperties: 32
                    type: object
                  mode:
                    default: Direct
                    description: Mode says how the hub and the tenant connect. With
                      Direct, the hub calls the tenant's API server. With Agent, Tenon
                      runs an agent on the tenant's nodes, which calls the hub.
                    enum:
                    - Direct
                    - Agent
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .hubSecretRef
                  message: needs the mode Agent
                  rule: '!has(self.hubSecretRef) || self.mode == ''Agent'''
              storage:
                description: Storage limits how much the tenant may store.
                properties:
                  quota:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Quota is the total size of the objects that the tenant
                      may store in its DataStore. At the quota, writes that add data
                      are refused. It must be from 4Mi to 1Ti. The default is the
                      DataStore's `tenantQuota`.
                    maxLength: 64
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 4Mi to 1Ti
                      rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('4Mi'))
                        && !quantity(string(self)).isGreaterThan(quantity('1Ti'))
                  writeBytesPerSecond:
                    anyOf:
                    - type: integer
                    - type: string
                    description: WriteBytesPerSecond is how fast the tenant may write
                      to its DataStore in the long run. A datastore keeps each write
                      for up to ten minutes, so a high rate lets the tenant fill the
                      DataStore for its neighbours. The default is an eighth of the
                      DataStore's capacity in ten minutes.
                    maxLength: 64
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 64Ki to 1Gi
                      rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('64Ki'))
                        && !quantity(string(self)).isGreaterThan(quantity('1Gi'))
                type: object
              writePermissions:
                description: WritePermissions make the tenant refuse its users' writes,
                  such as while its datastore is nearly full. Nodes and Kubernetes'
                  own controllers can still write.
                properties:
                  blockCreation:
                    description: BlockCreation refuses requests that create objects.
                    type: boolean
                  blockDeletion:
                    description: BlockDeletion refuses requests that delete objects
                      or evict pods.
                    type: boolean
                  blockUpdate:
                    description: BlockUpdate refuses requests that change objects.
                    type: boolean
                type: object
            required:
            - kubernetes
            type: object
            x-kubernetes-validations:
            - fieldPath: .dataStoreSchema
              message: 'can''t be added or removed: the tenant''s data is stored under
                it'
              rule: has(self.dataStoreSchema) == has(oldSelf.dataStoreSchema)
            - fieldPath: .dataStoreOverrides
              message: 'can''t be added or removed: the tenant''s data is stored there'
              rule: (has(self.dataStoreOverrides) && size(self.dataStoreOverrides)
                > 0) == (has(oldSelf.dataStoreOverrides) && size(oldSelf.dataStoreOverrides)
                > 0)
            - fieldPath: .dataStoreOverrides
              message: can't name the same DataStore as dataStore
              rule: '!has(self.dataStoreOverrides) || has(self.dataStoreSelector)
                || self.dataStoreOverrides.all(o, o.dataStore != self.?dataStore.orValue(''default''))'
            - fieldPath: .dataStoreSelector
              message: 'can''t be set together with dataStore: remove one of them.
                To remove a stored value that your manifest lacks, patch it to null'
              rule: '!has(self.dataStore) || !has(self.dataStoreSelector)'
            - fieldPath: .dataStoreUsername
              message: can't be added or removed
              rule: has(self.dataStoreUsername) == has(oldSelf.dataStoreUsername)
            - fieldPath: .networkProfile.loadBalancerClass
              message: needs the serviceType LoadBalancer
              rule: '!has(self.networkProfile.loadBalancerClass) || self.controlPlane.service.serviceType
                == ''LoadBalancer'''
            - fieldPath: .networkProfile.loadBalancerSourceRanges
              message: needs the serviceType LoadBalancer
              rule: '!has(self.networkProfile.loadBalancerSourceRanges) || size(self.networkProfile.loadBalancerSourceRanges)
                == 0 || self.controlPlane.service.serviceType == ''LoadBalancer'''
            - fieldPath: .networkProfile.loadBalancerClass
              message: can't change while the serviceType is LoadBalancer
              rule: 'self.controlPlane.service.serviceType != ''LoadBalancer'' ||
                oldSelf.controlPlane.service.serviceType != ''LoadBalancer'' || (has(self.networkProfile.loadBalancerClass)
                && has(oldSelf.networkProfile.loadBalancerClass) ? self.networkProfile.loadBalancerClass
                == oldSelf.networkProfile.loadBalancerClass : !has(self.networkProfile.loadBalancerClass)
                && !has(oldSelf.networkProfile.loadBalancerClass))'
            - fieldPath: .networkProfile.port
              message: is also konnectivity's port
              rule: '!self.?addons.konnectivity.hasValue() || self.addons.konnectivity.server.port
                != self.networkProfile.port'
            - fieldPath: .controlPlane.service.additionalPorts
              message: can't use the port of the API server or of konnectivity
              rule: '!has(self.controlPlane.service.additionalPorts) || self.controlPlane.service.additionalPorts.all(p,
                p.protocol != ''TCP'' || p.port != self.networkProfile.port && p.port
                != self.?addons.konnectivity.server.port.orValue(0))'
          status:
            default:
              observedGeneration: 0
            description: Status is what the operator last observed.
            properties:
              advertisedEndpoint:
                description: AdvertisedEndpoint is the address at which the tenant's
                  pods reach the API server. It bypasses any Ingress or Gateway, so
                  every node must be able to reach it directly.
                type: string
              bridgeNotAfter:
                description: BridgeNotAfter is when the oldest bridge certificate
                  expires. After a CA rotation, a bridge certificate lets nodes and
                  pods that know only an earlier CA verify the API server. They must
                  have the current CA by this time.
                format: date-time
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
              controlPlaneEndpoint:
                description: ControlPlaneEndpoint is the host and port at which users
                  and kubelets reach the API server.
                type: string
              data:
                description: Data reports which DataStores hold the tenant's data,
                  and the progress of a migration.
                properties:
                  dataStore:
                    description: DataStore is the DataStore that the tenant runs on.
                      During a migration, it differs from `spec.dataStore`.
                    type: string
                  kept:
                    description: Kept lists the DataStores that still hold the tenant's
                      data from before a migration or a `tenon restore --replace`.
                      The annotation `tenon.dev/release-source` erases that data.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  lastReplacement:
                    description: LastReplacement is the ID of the last run of `tenon
                      restore --replace` that replaced the tenant's data.
                    type: string
                  pause:
                    description: Pause is how long the tenant's API was stopped during
                      the last migration.
                    type: string
                  quota:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Quota is the size at which writes that add data are
                      refused. It is absent while the tenant has no quota yet.
                    maxLength: 64
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                    x-kubernetes-int-or-string: true
                  relayImage:
                    description: RelayImage is the image of the short-lived pod through
                      which `tenon backup` and `tenon restore` reach the datastore.
                      The pod runs in the tenant's namespace.
                    type: string
                  size:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Size is the total size of the objects that the tenant
                      stores in that DataStore. It leaves out their history. It is
                      accurate to a few percent.
                    maxLength: 64
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                    x-kubernetes-int-or-string: true
                  source:
                    description: Source is the DataStore that the tenant is migrating
                      from.
                    type: string
                  step:
                    description: 'Step is the current step of a migration: Prepare,
                      Copy, Verify, Stop, Switch, Resume or Failed.'
                    type: string
                  target:
                    description: Target is the DataStore that the tenant is migrating
                      to.
                    type: string
                type: object
              kubeconfig:
                description: Kubeconfig names the Secrets that hold the tenant's kubeconfigs.
                properties:
                  admin:
                    description: Admin names the Secret with the administrator's kubeconfig,
                      which is under the key `admin.conf`.
                    properties:
                      secretName:
                        description: SecretName is the name of the Secret, which is
                          in the tenant's namespace.
                        type: string
                    required:
                    - secretName
                    type: object
                  controllerManager:
                    description: ControllerManager names the Secret with the kubeconfig
                      of kube-controller-manager.
                    properties:
                      secretName:
                        description: SecretName is the name of the Secret, which is
                          in the tenant's namespace.
                        type: string
                    required:
                    - secretName
                    type: object
                  scheduler:
                    description: Scheduler names the Secret with the kubeconfig of
                      kube-scheduler.
                    properties:
                      secretName:
                        description: SecretName is the name of the Secret, which is
                          in the tenant's namespace.
                        type: string
                    required:
                    - secretName
                    type: object
                type: object
              lastBackup:
                description: LastBackup is when a scheduled backup last succeeded.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the `metadata.generation` that
                  this status describes.
                format: int64
                type: integer
              phase:
                description: 'Phase sums up the tenant''s state: Provisioning, Ready,
                  Upgrading, Migrating, Sleeping, NotReady or Deleting.'
                type: string
              replicas:
                description: Replicas is the current number of control plane pods.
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
              version:
                description: Version is the Kubernetes version that the tenant runs.
                  During an upgrade, it stays at the old version until the last old
                  pod has gone.
                type: string
              wakeBy:
                description: WakeBy is set while the tenant sleeps with 0 replicas,
                  when its kubelets can't renew their certificates. It is the earliest
                  time at which one of those certificates may expire, so scale the
                  tenant up before then.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name also names a Service: use at most 63 lower-case
            letters, digits and hyphens, and start with a letter'
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')
        - fieldPath: .spec.kubernetes.version
          message: can't go back to an earlier minor version than the one that has
            run
          rule: self.spec.kubernetes.version == oldSelf.spec.kubernetes.version ||
            !has(oldSelf.status) || !has(oldSelf.status.version) || self.spec.kubernetes.version.find('[.][0-9]+[.]')
            >= oldSelf.status.version.find('[.][0-9]+[.]')
        - fieldPath: .spec.certificates.caSecretRef.name
          message: 'is the name of the Secret in which Tenon keeps its copy: use another'
          rule: '!has(self.spec.certificates.caSecretRef) || self.spec.certificates.caSecretRef.name
            != self.metadata.name + ''-ca'''
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.controlPlane.deployment.replicas
        statusReplicasPath: .status.replicas
      status: {}
