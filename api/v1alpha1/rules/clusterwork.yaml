# Validation rules for the types in ../clusterwork.go. README.md describes the format.

ClusterWorkSpec:
  - rule: |
      !has(self.dependsOn) || self.dependsOn.all(other, !has(other.kind) || other.kind == 'ClusterWork')
    fieldPath: .dependsOn
    message: a ClusterWork can depend only on other ClusterWorks

  - rule: |
      !has(self.removeFrom) || self.removeFrom.all(member, member.contains('/'))
    fieldPath: .removeFrom
    message: name each member as NAMESPACE/NAME
