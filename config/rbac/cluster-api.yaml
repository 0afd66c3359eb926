# Cluster API's manager gets these rights through the label. Without Cluster API, nobody has this role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-cluster-api
  labels:
    app.kubernetes.io/name: tenon
    cluster.x-k8s.io/aggregate-to-manager: "true"
rules:
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [tenoncontrolplanes, tenoncontrolplanetemplates]
    verbs: [get, list, watch, create, update, patch, delete]
---
# The kubeadm bootstrap provider of Cluster API v1.14 reads a control plane's version before it lets any Machine join.
# Its own role covers only KubeadmControlPlanes, and has no label for aggregation.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-kubeadm-bootstrap
  labels:
    app.kubernetes.io/name: tenon
rules:
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [tenoncontrolplanes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenon-kubeadm-bootstrap
  labels:
    app.kubernetes.io/name: tenon
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tenon-kubeadm-bootstrap
subjects:
  # The ServiceAccount is named as a user, because clusterctl moves each subject of the kind ServiceAccount into Tenon's namespace.
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: system:serviceaccount:capi-kubeadm-bootstrap-system:capi-kubeadm-bootstrap-manager
