# Bind these in a namespace, with a RoleBinding. None is aggregated into edit or admin: docs/security.md says what each is worth.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-viewer
  labels:
    app.kubernetes.io/name: tenon
  annotations:
    kubernetes.io/description: Reads Tenon's objects, and with them the manifests that are written in a Work.
rules:
  - apiGroups: [tenon.dev]
    resources: [tenantcontrolplanes, memberclusters, jointokens, works]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-tenant-editor
  labels:
    app.kubernetes.io/name: tenon
  annotations:
    kubernetes.io/description: Writes tenants. This is as strong as creating Pods and Services in the namespace, and so as reading its Secrets.
rules:
  - apiGroups: [tenon.dev]
    resources: [tenantcontrolplanes, tenantcontrolplanes/scale]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-fleet-editor
  labels:
    app.kubernetes.io/name: tenon
  annotations:
    kubernetes.io/description: Writes members, join tokens and Works. This is as strong as reading the namespace's Secrets, writing its tenants, and being an admin of its members.
rules:
  - apiGroups: [tenon.dev]
    resources: [memberclusters, jointokens, works]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch]
---
# This one takes a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-metrics-reader
  labels:
    app.kubernetes.io/name: tenon
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
