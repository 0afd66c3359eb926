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
