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
    resources: [tenantcontrolplanes, tenantpools, tenantclaims, memberclusters, jointokens, works]
    verbs: [get, list, watch]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [tenoncontrolplanes, tenoncontrolplanetemplates]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-tenant-editor
  labels:
    app.kubernetes.io/name: tenon
  annotations:
    kubernetes.io/description: Writes tenants, pools and the control planes of Cluster API. This is as strong as creating Pods and Services in the namespace, and so as reading its Secrets.
rules:
  - apiGroups: [tenon.dev]
    resources: [tenantcontrolplanes, tenantcontrolplanes/scale, tenantpools, tenantpools/scale, tenantclaims]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [tenoncontrolplanes, tenoncontrolplanes/scale, tenoncontrolplanetemplates]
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
# The policy in claim-policy.yaml limits this role to its holder's own claims.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-claimer
  labels:
    app.kubernetes.io/name: tenon
  annotations:
    kubernetes.io/description: Claims tenants from the namespace's pools, and releases them. It can't use or release the tenant of another claim.
rules:
  - apiGroups: [tenon.dev]
    resources: [tenantclaims]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [tenon.dev]
    resources: [tenantpools]
    verbs: [get, list, watch]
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
