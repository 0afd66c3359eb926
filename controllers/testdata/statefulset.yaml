spec:
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Retain
    whenScaled: Retain
  podManagementPolicy: Parallel
  replicas: 3
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app.kubernetes.io/managed-by: tenon
      tenon.dev/kind: DataStore
      tenon.dev/name: pinned
      tenon.dev/resource: members
  serviceName: etcd-pinned-peers
  template:
    metadata:
      annotations:
        tenon.dev/content-checksum: CHECKSUM
      labels:
        app.kubernetes.io/managed-by: tenon
        tenon.dev/kind: DataStore
        tenon.dev/name: pinned
        tenon.dev/resource: members
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/managed-by: tenon
                  tenon.dev/kind: DataStore
                  tenon.dev/name: pinned
                  tenon.dev/resource: members
              topologyKey: kubernetes.io/hostname
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/managed-by: tenon
                  tenon.dev/kind: DataStore
                  tenon.dev/name: pinned
                  tenon.dev/resource: members
              topologyKey: topology.kubernetes.io/zone
            weight: 50
      automountServiceAccountToken: false
      containers:
      - args:
        - --name=$(POD_NAME)
        - --data-dir=/var/lib/etcd/data
        - --listen-client-urls=https://0.0.0.0:2379
        - --listen-client-http-urls=unix:///var/lib/etcd/http.sock
        - --listen-peer-urls=https://0.0.0.0:2380
        - --listen-metrics-urls=http://0.0.0.0:2381
        - --advertise-client-urls=https://$(POD_NAME).etcd-pinned-peers.pinned.svc:2379
        - --initial-advertise-peer-urls=https://$(POD_NAME).etcd-pinned-peers.pinned.svc:2380
        - --client-cert-auth
        - --trusted-ca-file=/etc/etcd/ca.crt
        - --cert-file=/etc/etcd/server.crt
        - --key-file=/etc/etcd/server.key
        - --peer-client-cert-auth
        - --peer-trusted-ca-file=/etc/etcd/peer-ca.crt
        - --peer-cert-file=/etc/etcd/peer.crt
        - --peer-key-file=/etc/etcd/peer.key
        - --peer-skip-client-san-verification
        - --enable-grpc-gateway=false
        - --auto-compaction-mode=periodic
        - --auto-compaction-retention=5m
        - --quota-backend-bytes=3435973836
        - --watch-progress-notify-interval=30s
        - --feature-gates=StopGRPCServiceOnDefrag=true
        command:
        - /usr/local/bin/etcd
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.name
        - name: ETCD_INITIAL_CLUSTER
          valueFrom:
            configMapKeyRef:
              key: initial-cluster
              name: etcd-pinned-roster
        - name: ETCD_INITIAL_CLUSTER_STATE
          valueFrom:
            configMapKeyRef:
              key: initial-cluster-state
              name: etcd-pinned-roster
        image: gcr.io/etcd-development/etcd:v3.6.17
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 30
          httpGet:
            path: /livez
            port: 2381
            scheme: HTTP
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 5
        name: etcd
        ports:
        - containerPort: 2379
          name: client
          protocol: TCP
        - containerPort: 2380
          name: peer
          protocol: TCP
        - containerPort: 2381
          name: metrics
          protocol: TCP
        readinessProbe:
          failureThreshold: 5
          httpGet:
            path: /readyz
            port: 2381
            scheme: HTTP
          periodSeconds: 1
          successThreshold: 1
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 100m
            memory: 583Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 1800
          httpGet:
            path: /livez
            port: 2381
            scheme: HTTP
          periodSeconds: 1
          successThreshold: 1
          timeoutSeconds: 5
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/etcd
          name: keys
          readOnly: true
        - mountPath: /var/lib/etcd
          name: data
      dnsPolicy: ClusterFirst
      enableServiceLinks: false
      priorityClassName: tenon-datastore
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/managed-by: tenon
            tenon.dev/kind: DataStore
            tenon.dev/name: pinned
            tenon.dev/resource: members
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      - labelSelector:
          matchLabels:
            app.kubernetes.io/managed-by: tenon
            tenon.dev/kind: DataStore
            tenon.dev/name: pinned
            tenon.dev/resource: members
        maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - name: keys
        projected:
          defaultMode: 288
          sources:
          - secret:
              items:
              - key: bundle.crt
                path: ca.crt
              name: etcd-pinned-ca
          - secret:
              items:
              - key: tls.crt
                path: server.crt
              - key: tls.key
                path: server.key
              name: etcd-pinned-server-certificate
          - secret:
              items:
              - key: bundle.crt
                path: peer-ca.crt
              name: etcd-pinned-peer-ca
          - secret:
              items:
              - key: tls.crt
                path: peer.crt
              - key: tls.key
                path: peer.key
              name: etcd-pinned-peer-certificate
  updateStrategy:
    rollingUpdate:
      partition: 0
    type: RollingUpdate
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 8Gi
      volumeMode: Filesystem
    status:
      phase: Pending
