# The objects that `tenon install` prints. Name your image in an overlay:
#
#   images:
#     - {name: localhost/tenon, newName: registry.example.com/tenon, newTag: v0.1.0}
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - manager/namespace.yaml
  - crd/controlplane.cluster.x-k8s.io_tenoncontrolplanes.yaml
  - crd/controlplane.cluster.x-k8s.io_tenoncontrolplanetemplates.yaml
  - crd/tenon.dev_clusterregistrations.yaml
  - crd/tenon.dev_clusterworks.yaml
  - crd/tenon.dev_datastores.yaml
  - crd/tenon.dev_jointokens.yaml
  - crd/tenon.dev_memberclusters.yaml
  - crd/tenon.dev_tenantclaims.yaml
  - crd/tenon.dev_tenantcontrolplanes.yaml
  - crd/tenon.dev_tenantpools.yaml
  - crd/tenon.dev_works.yaml
  - rbac/service-account.yaml
  - rbac/role.yaml
  - rbac/role-binding.yaml
  - rbac/claim-policy.yaml
  - rbac/user-roles.yaml
  - rbac/cluster-api.yaml
  - manager/flow-control.yaml
  - manager/service.yaml
  - manager/disruption-budget.yaml
  - manager/deployment.yaml
