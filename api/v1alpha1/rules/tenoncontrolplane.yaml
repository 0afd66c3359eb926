# Validation rules for the types in ../../controlplane/v1alpha1/tenoncontrolplane.go. README.md describes the format.

TenonControlPlane:
  - rule: |
      size(self.metadata.name) <= 63
    message: "metadata.name is also the value of a label: use at most 63 characters"

TenonControlPlaneSpec.Version:
  # The tenant's own rules say which releases are supported, and which changes are allowed.
  - rule: |
      self.matches('^v?1[.][1-9][0-9][.](0|[1-9][0-9]{0,2})$')
    message: must be a Kubernetes release, written in full, such as v1.34.3
