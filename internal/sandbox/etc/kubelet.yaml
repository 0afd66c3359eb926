apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://{{.ContainerdSocket}}
tlsCertFile: {{.Etc}}/server.crt
tlsPrivateKeyFile: {{.Etc}}/server.key
authentication:
  x509:
    clientCAFile: {{.Etc}}/ca.crt
clusterDomain: cluster.local
clusterDNS: [{{.NodeIP}}]
maxPods: 250
kubeAPIQPS: 500
kubeAPIBurst: 1000

# There is no systemd here, and the machine's resources aren't this node's to divide.
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failCgroupV1: false
failSwapOn: false

# Leave the host as it is.
oomScoreAdj: 0
protectKernelDefaults: true
volumePluginDir: /var/lib/kubelet/volume-plugins

# The host's disk may well be nearly full, and a collected image could not be pulled again.
evictionHard:
  nodefs.available: 0%
imageGCHighThresholdPercent: 100
