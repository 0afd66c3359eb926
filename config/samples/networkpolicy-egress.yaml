# A tenant's admin can make its API server call any address, by registering a webhook or an
# APIService. Applied in the tenants' namespace, this leaves their pods DNS and managed etcd only.
# It needs a network plugin that enforces NetworkPolicy.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tenant-control-plane-egress
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/managed-by: tenon
      tenon.dev/kind: TenantControlPlane
      # Add `tenon.dev/name: demo` to confine one tenant only.
  policyTypes:
    - Egress
  egress:
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
          podSelector:
            matchLabels:
              k8s-app: kube-dns
      ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: tenon-system
          podSelector:
            matchLabels:
              app.kubernetes.io/managed-by: tenon
              tenon.dev/kind: DataStore
      ports:
        - {protocol: TCP, port: 2379}
    # Add a rule like this for an outside etcd, and for the tenant's kubelets and webhooks:
    # - to:
    #     - ipBlock: {cidr: 192.0.2.0/24}
    #   ports:
    #     - {protocol: TCP, port: 10250}
