apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenon
  labels:
    app.kubernetes.io/name: tenon
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tenon
subjects:
  - kind: ServiceAccount
    name: tenon
    namespace: tenon-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenon
  namespace: tenon-system
  labels:
    app.kubernetes.io/name: tenon
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tenon
subjects:
  - kind: ServiceAccount
    name: tenon
    namespace: tenon-system
