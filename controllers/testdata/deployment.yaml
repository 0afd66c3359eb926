spec:
  progressDeadlineSeconds: 600
  replicas: 2
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      app.kubernetes.io/managed-by: tenon
      tenon.dev/kind: TenantControlPlane
      tenon.dev/name: demo
      tenon.dev/resource: deployment
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      annotations:
        kubectl.kubernetes.io/default-container: kube-apiserver
        tenon.dev/content-checksum: CHECKSUM
        tenon.dev/storage-proxy: "true"
        tenon.dev/template: CHECKSUM
        tenon.dev/version: v1.34.3
      labels:
        app.kubernetes.io/managed-by: tenon
        tenon.dev/kind: TenantControlPlane
        tenon.dev/name: demo
        tenon.dev/resource: deployment
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/managed-by: tenon
                  tenon.dev/kind: TenantControlPlane
                  tenon.dev/name: demo
                  tenon.dev/resource: deployment
              matchLabelKeys:
              - pod-template-hash
              topologyKey: kubernetes.io/hostname
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/managed-by: tenon
                  tenon.dev/kind: TenantControlPlane
                  tenon.dev/name: demo
                  tenon.dev/resource: deployment
              matchLabelKeys:
              - pod-template-hash
              topologyKey: topology.kubernetes.io/zone
            weight: 50
      automountServiceAccountToken: false
      containers:
      - args:
        - --prefix=/t_demo_af1e845e29a9
        - --limits-file=/etc/tenon/limits.json
        - --ca-file=/etc/tenon/datastore-ca.crt
        - --cert-file=/etc/tenon/datastore.crt
        - --key-file=/etc/tenon/datastore.key
        - --probe-address=:10268
        - --api-server-address=127.0.0.1:6443
        - --datastore={"socket":"/run/tenon-storage/0.sock","endpoints":["etcd.test:2379"]}
        command:
        - /bin/tenon-supervisor
        - install
        - /tenon-bin
        - /bin/tenon-storage-proxy
        env:
        - name: GOMEMLIMIT
          valueFrom:
            resourceFieldRef:
              divisor: "1"
              resource: limits.memory
        image: localhost/tenon
        imagePullPolicy: IfNotPresent
        lifecycle:
          postStart:
            exec:
              command:
              - /bin/tenon-supervisor
              - await
              - /tenon-bin
        name: tenon-storage-proxy
        resources:
          requests:
            cpu: 5m
            memory: 32Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/tenon
          name: tenon-storage-proxy-files
          readOnly: true
        - mountPath: /run/tenon-storage
          name: tenon-storage-sockets
        - mountPath: /tenon-bin
          name: tenon-supervisor
      - args:
        - --secure-port=6443
        - --advertise-address=10.0.0.100
        - --service-cluster-ip-range=10.96.0.0/16
        - --allow-privileged=true
        - --authorization-mode=Node,RBAC
        - --enable-admission-plugins=NodeRestriction
        - --enable-bootstrap-token-auth=true
        - --profiling=false
        - --encryption-provider-config=/etc/kubernetes/pki/encryption.yaml
        - --client-ca-file=/etc/kubernetes/pki/bundle.crt
        - --tls-cert-file=/etc/kubernetes/pki/apiserver.crt
        - --tls-private-key-file=/etc/kubernetes/pki/apiserver.key
        - --kubelet-client-certificate=/etc/kubernetes/pki/apiserver-kubelet-client.crt
        - --kubelet-client-key=/etc/kubernetes/pki/apiserver-kubelet-client.key
        - --kubelet-preferred-address-types=InternalIP,ExternalIP,Hostname
        - --proxy-client-cert-file=/etc/kubernetes/pki/front-proxy-client.crt
        - --proxy-client-key-file=/etc/kubernetes/pki/front-proxy-client.key
        - --service-account-issuer=https://kubernetes.default.svc.cluster.local
        - --service-account-jwks-uri=https://kubernetes.default.svc.cluster.local/openid/v1/jwks
        - --service-account-key-file=/etc/kubernetes/pki/sa.pub
        - --service-account-signing-key-file=/etc/kubernetes/pki/sa.key
        - --endpoint-reconciler-type=none
        - --shutdown-delay-duration=5s
        - --shutdown-watch-termination-grace-period=2s
        - --shutdown-send-retry-after=true
        - --goaway-chance=0.001
        - --requestheader-client-ca-file=/etc/kubernetes/pki/front-proxy-bundle.crt
        - --requestheader-allowed-names=front-proxy-client
        - --requestheader-username-headers=X-Remote-User
        - --requestheader-group-headers=X-Remote-Group
        - --requestheader-extra-headers-prefix=X-Remote-Extra-
        - --etcd-servers=unix:///run/tenon-storage/0.sock
        - --etcd-prefix=/t_demo_af1e845e29a9
        command:
        - /tenon-bin/tenon-supervisor
        - exec
        - kube-apiserver
        env:
        - name: GOGC
          value: "25"
        - name: GODEBUG
          value: memprofilerate=0
        image: registry.k8s.io/kube-apiserver:v1.34.3
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 8
          httpGet:
            path: /livez?exclude=etcd
            port: 6443
            scheme: HTTPS
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 5
        name: kube-apiserver
        ports:
        - containerPort: 6443
          name: kube-apiserver
          protocol: TCP
        readinessProbe:
          failureThreshold: 1
          httpGet:
            path: /readyz
            port: 10268
            scheme: HTTP
          periodSeconds: 2
          successThreshold: 1
          timeoutSeconds: 13
        resources:
          requests:
            cpu: 15m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            add:
            - NET_BIND_SERVICE
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 300
          httpGet:
            path: /livez
            port: 10268
            scheme: HTTP
          periodSeconds: 1
          successThreshold: 1
          timeoutSeconds: 5
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/kubernetes/pki
          name: kube-apiserver-keys
          readOnly: true
        - mountPath: /run/tenon-storage
          name: tenon-storage-sockets
        - mountPath: /tenon-bin
          name: tenon-supervisor
          readOnly: true
      - args:
        - --kubeconfig=/etc/kubernetes/pki/controller-manager.conf
        - --leader-elect=true
        - --profiling=false
        - --authentication-kubeconfig=/etc/kubernetes/pki/controller-manager.conf
        - --authorization-kubeconfig=/etc/kubernetes/pki/controller-manager.conf
        - --authentication-skip-lookup=true
        - --client-ca-file=/etc/kubernetes/pki/bundle.crt
        - --requestheader-client-ca-file=/etc/kubernetes/pki/front-proxy-bundle.crt
        - --requestheader-allowed-names=front-proxy-client
        - --requestheader-username-headers=X-Remote-User
        - --requestheader-group-headers=X-Remote-Group
        - --requestheader-extra-headers-prefix=X-Remote-Extra-
        - --controllers=*,bootstrapsigner,tokencleaner
        - --use-service-account-credentials=true
        - --kube-api-qps=500
        - --kube-api-burst=1000
        - --cluster-name=demo
        - --allocate-node-cidrs=true
        - --cluster-cidr=10.244.0.0/16
        - --service-cluster-ip-range=10.96.0.0/16
        - --root-ca-file=/etc/kubernetes/pki/bundle.crt
        - --cluster-signing-cert-file=/etc/kubernetes/pki/ca.crt
        - --cluster-signing-key-file=/etc/kubernetes/pki/ca.key
        - --cluster-signing-duration=8760h0m0s
        - --service-account-private-key-file=/etc/kubernetes/pki/sa.key
        command:
        - /tenon-bin/tenon-supervisor
        - run
        - --health-port=10257
        - --liveness=delay=10s,timeout=5s,period=10s,success=1,failure=8
        - --
        - kube-controller-manager
        env:
        - name: GOGC
          value: "25"
        - name: GODEBUG
          value: memprofilerate=0
        image: registry.k8s.io/kube-controller-manager:v1.34.3
        imagePullPolicy: IfNotPresent
        name: kube-controller-manager
        resources:
          requests:
            cpu: 5m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/kubernetes/pki
          name: kube-controller-manager-keys
          readOnly: true
        - mountPath: /tenon-bin
          name: tenon-supervisor
          readOnly: true
      - args:
        - --kubeconfig=/etc/kubernetes/pki/scheduler.conf
        - --leader-elect=true
        - --profiling=false
        - --authentication-kubeconfig=/etc/kubernetes/pki/scheduler.conf
        - --authorization-kubeconfig=/etc/kubernetes/pki/scheduler.conf
        - --authentication-skip-lookup=true
        - --client-ca-file=/etc/kubernetes/pki/bundle.crt
        - --requestheader-client-ca-file=/etc/kubernetes/pki/front-proxy-bundle.crt
        - --requestheader-allowed-names=front-proxy-client
        - --requestheader-username-headers=X-Remote-User
        - --requestheader-group-headers=X-Remote-Group
        - --requestheader-extra-headers-prefix=X-Remote-Extra-
        command:
        - /tenon-bin/tenon-supervisor
        - run
        - --health-port=10259
        - --liveness=delay=10s,timeout=5s,period=10s,success=1,failure=8
        - --
        - kube-scheduler
        env:
        - name: GOGC
          value: "25"
        - name: GODEBUG
          value: memprofilerate=0
        image: registry.k8s.io/kube-scheduler:v1.34.3
        imagePullPolicy: IfNotPresent
        name: kube-scheduler
        resources:
          requests:
            cpu: 2m
            memory: 32Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/kubernetes/pki
          name: kube-scheduler-keys
          readOnly: true
        - mountPath: /tenon-bin
          name: tenon-supervisor
          readOnly: true
      dnsPolicy: ClusterFirst
      enableServiceLinks: false
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext:
        fsGroup: 65532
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
            tenon.dev/kind: TenantControlPlane
            tenon.dev/name: demo
            tenon.dev/resource: deployment
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      - labelSelector:
          matchLabels:
            app.kubernetes.io/managed-by: tenon
            tenon.dev/kind: TenantControlPlane
            tenon.dev/name: demo
            tenon.dev/resource: deployment
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - emptyDir:
          medium: Memory
        name: tenon-storage-sockets
      - emptyDir:
          medium: Memory
        name: tenon-supervisor
      - name: tenon-storage-proxy-files
        projected:
          defaultMode: 288
          sources:
          - configMap:
              items:
              - key: limits.json
                path: limits.json
              name: demo-storage-limits
              optional: true
          - secret:
              items:
              - key: ca.crt
                path: datastore-ca.crt
              - key: tls.crt
                path: datastore.crt
              - key: tls.key
                path: datastore.key
              name: demo-datastore-certificate
      - name: kube-apiserver-keys
        projected:
          defaultMode: 288
          sources:
          - secret:
              items:
              - key: encryption.yaml
                path: encryption.yaml
              name: demo-encryption-key
          - secret:
              items:
              - key: bundle.crt
                path: bundle.crt
              name: demo-ca
          - secret:
              items:
              - key: apiserver.crt
                path: apiserver.crt
              - key: apiserver.key
                path: apiserver.key
              name: demo-api-server-certificate
          - secret:
              items:
              - key: apiserver-kubelet-client.crt
                path: apiserver-kubelet-client.crt
              - key: apiserver-kubelet-client.key
                path: apiserver-kubelet-client.key
              name: demo-api-server-kubelet-client-certificate
          - secret:
              items:
              - key: front-proxy-client.crt
                path: front-proxy-client.crt
              - key: front-proxy-client.key
                path: front-proxy-client.key
              name: demo-front-proxy-client-certificate
          - secret:
              items:
              - key: sa.pub
                path: sa.pub
              - key: sa.key
                path: sa.key
              name: demo-sa-certificate
          - secret:
              items:
              - key: bundle.crt
                path: front-proxy-bundle.crt
              name: demo-front-proxy-ca-certificate
      - name: kube-controller-manager-keys
        projected:
          defaultMode: 288
          sources:
          - secret:
              items:
              - key: controller-manager.conf
                path: controller-manager.conf
              name: demo-controller-manager-kubeconfig
          - secret:
              items:
              - key: bundle.crt
                path: bundle.crt
              - key: ca.crt
                path: ca.crt
              - key: ca.key
                path: ca.key
              name: demo-ca
          - secret:
              items:
              - key: bundle.crt
                path: front-proxy-bundle.crt
              name: demo-front-proxy-ca-certificate
          - secret:
              items:
              - key: sa.key
                path: sa.key
              name: demo-sa-certificate
      - name: kube-scheduler-keys
        projected:
          defaultMode: 288
          sources:
          - secret:
              items:
              - key: scheduler.conf
                path: scheduler.conf
              name: demo-scheduler-kubeconfig
          - secret:
              items:
              - key: bundle.crt
                path: bundle.crt
              name: demo-ca
          - secret:
              items:
              - key: bundle.crt
                path: front-proxy-bundle.crt
              name: demo-front-proxy-ca-certificate
