# An etcd cluster that you run. It needs client-certificate authentication, auth enabled,
# and auto-compaction, as a tenant's confined login can't compact. Its peer port must trust another CA.
apiVersion: tenon.dev/v1alpha1
kind: DataStore
metadata:
  name: external
spec:
  driver: etcd
  endpoints:
    - etcd-0.etcd.example:2379
    - etcd-1.etcd.example:2379
    - etcd-2.etcd.example:2379
  tlsConfig:
    # Verifies etcd, and signs each tenant's login.
    certificateAuthority:
      certificate:
        secretReference: {namespace: tenon-system, name: external-etcd-ca, keyPath: tls.crt}
      privateKey:
        secretReference: {namespace: tenon-system, name: external-etcd-ca, keyPath: tls.key}
    # The operator's login. The user that its common name gives needs etcd's root role.
    clientCertificate:
      certificate:
        secretReference: {namespace: tenon-system, name: external-etcd-root, keyPath: tls.crt}
      privateKey:
        secretReference: {namespace: tenon-system, name: external-etcd-root, keyPath: tls.key}
