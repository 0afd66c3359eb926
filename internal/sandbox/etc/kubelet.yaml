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
