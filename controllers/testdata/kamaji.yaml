apiVersion: kamaji.clastix.io/v1alpha1
kind: TenantControlPlane
metadata:
  name: payments
  namespace: default
  labels: {team: payments}
spec:
  dataStore: default
  dataStoreSchema: default_payments
  dataStoreUsername: default_payments
  writePermissions: {}
  controlPlane:
    deployment:
      replicas: 3
      strategy:
        type: RollingUpdate
        rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
      serviceAccountName: default
      nodeSelector: {pool: control-planes}
      tolerations:
        - {key: dedicated, operator: Equal, value: control-planes, effect: NoSchedule}
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}
      additionalMetadata:
        labels: {team: payments}
      podAdditionalMetadata:
        annotations: {prometheus.io/scrape: "true"}
      registrySettings:
        registry: registry.k8s.io
        apiServerImage: kube-apiserver
        controllerManagerImage: kube-controller-manager
        schedulerImage: kube-scheduler
      extraArgs:
        apiServer: [--audit-policy-file=/etc/audit/policy.yaml, --audit-log-path=-]
        controllerManager: [--cloud-provider=external]
        scheduler: []
        kine: []
      resources:
        apiServer:
          requests: {cpu: 250m, memory: 512Mi}
          limits: {}
        controllerManager:
          requests: {cpu: 125m, memory: 256Mi}
        scheduler: {}
        kine: {}
      additionalVolumes:
        - name: audit
          configMap: {name: audit}
      additionalVolumeMounts:
        apiServer:
          - {name: audit, mountPath: /etc/audit, readOnly: true}
    service:
      serviceType: LoadBalancer
      additionalMetadata:
        annotations: {example.com/pool: public}
    ingress:
      hostname: payments.example.com:443
      ingressClassName: nginx
      additionalMetadata:
        annotations: {nginx.ingress.kubernetes.io/ssl-passthrough: "true"}
  kubernetes:
    version: v1.34.3
    admissionControllers: [LimitRanger, ResourceQuota]
    kubelet:
      cgroupfs: systemd
      preferredAddressTypes: [InternalIP, ExternalIP, Hostname]
      configurationJSONPatches:
        - op: add
          path: /featureGates
          value: {KubeletCrashLoopBackOffMax: false}
  networkProfile:
    address: 192.0.2.10
    port: 6443
    certSANs: [payments.example.com]
    clusterDomain: cluster.local
    serviceCidr: 10.96.0.0/16
    podCidr: 10.244.0.0/16
    dnsServiceIPs: [10.96.0.10]
    loadBalancerSourceRanges: [198.51.100.0/24]
  addons:
    coreDNS: {}
    kubeProxy: {}
    konnectivity:
      server:
        port: 8132
        image: registry.k8s.io/kas-network-proxy/proxy-server
        resources: {}
      agent:
        mode: DaemonSet
        image: registry.k8s.io/kas-network-proxy/proxy-agent
        tolerations:
          - {key: CriticalAddonsOnly, operator: Exists}
