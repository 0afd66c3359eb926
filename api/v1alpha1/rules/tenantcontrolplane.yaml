# Validation rules for the types in ../tenantcontrolplane.go. README.md describes the format.

TenantControlPlane:
  - rule: |
      self.metadata.name.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')
    message: >-
      metadata.name also names a Service: use at most 63 lower-case letters, digits and hyphens, and start with a letter

  # The rule compares with the version in status, so that an upgrade which has not run yet can be taken back.
  # find() returns the minor version as text, such as ".34.". That sorts correctly, as each supported one has two digits.
  - rule: |
      self.spec.kubernetes.version == oldSelf.spec.kubernetes.version
      || !has(oldSelf.status)
      || !has(oldSelf.status.version)
      || self.spec.kubernetes.version.find('[.][0-9]+[.]') >= oldSelf.status.version.find('[.][0-9]+[.]')
    fieldPath: .spec.kubernetes.version
    message: can't go back to an earlier minor version than the one that has run

  - rule: |
      !has(self.spec.certificates.caSecretRef)
      || self.spec.certificates.caSecretRef.name != self.metadata.name + '-ca'
    fieldPath: .spec.certificates.caSecretRef.name
    message: "is the name of the Secret in which Tenon keeps its copy: use another"

# A field's own rule, self == oldSelf, runs only when the field is set both before and after an update.
# So each optional field that can't change also has a rule here, against adding or removing it.
TenantControlPlaneSpec:
  - rule: |
      has(self.dataStoreSchema) == has(oldSelf.dataStoreSchema)
    fieldPath: .dataStoreSchema
    message: "can't be added or removed: the tenant's data is stored under it"

  # An absent list and an empty list count as the same.
  - rule: |
      (has(self.dataStoreOverrides) && size(self.dataStoreOverrides) > 0)
      == (has(oldSelf.dataStoreOverrides) && size(oldSelf.dataStoreOverrides) > 0)
    fieldPath: .dataStoreOverrides
    message: "can't be added or removed: the tenant's data is stored there"

  - rule: |
      !has(self.dataStoreOverrides)
      || has(self.dataStoreSelector)
      || self.dataStoreOverrides.all(o, o.dataStore != self.?dataStore.orValue('default'))
    fieldPath: .dataStoreOverrides
    message: can't name the same DataStore as dataStore

  # Earlier releases stored "dataStore: default" in a tenant that named no DataStore, so its manifest may lack the field.
  - rule: |
      !has(self.dataStore) || !has(self.dataStoreSelector)
    fieldPath: .dataStoreSelector
    message: >-
      can't be set together with dataStore: remove one of them. To remove a stored value that your manifest lacks,
      patch it to null

  - rule: |
      has(self.dataStoreUsername) == has(oldSelf.dataStoreUsername)
    fieldPath: .dataStoreUsername
    message: can't be added or removed

  - rule: |
      !has(self.networkProfile.loadBalancerClass)
      || self.controlPlane.service.serviceType == 'LoadBalancer'
    fieldPath: .networkProfile.loadBalancerClass
    message: needs the serviceType LoadBalancer

  - rule: |
      !has(self.networkProfile.loadBalancerSourceRanges)
      || size(self.networkProfile.loadBalancerSourceRanges) == 0
      || self.controlPlane.service.serviceType == 'LoadBalancer'
    fieldPath: .networkProfile.loadBalancerSourceRanges
    message: needs the serviceType LoadBalancer

  # Kubernetes has the same rule for a Service, so the operator could not apply such a change.
  - rule: |
      self.controlPlane.service.serviceType != 'LoadBalancer'
      || oldSelf.controlPlane.service.serviceType != 'LoadBalancer'
      || (
        has(self.networkProfile.loadBalancerClass) && has(oldSelf.networkProfile.loadBalancerClass)
          ? self.networkProfile.loadBalancerClass == oldSelf.networkProfile.loadBalancerClass
          : !has(self.networkProfile.loadBalancerClass) && !has(oldSelf.networkProfile.loadBalancerClass)
      )
    fieldPath: .networkProfile.loadBalancerClass
    message: can't change while the serviceType is LoadBalancer

  # The API server, konnectivity and the additional ports all share the tenant's one Service.
  - rule: |
      !self.?addons.konnectivity.hasValue()
      || self.addons.konnectivity.server.port != self.networkProfile.port
    fieldPath: .networkProfile.port
    message: is also konnectivity's port

  - rule: |
      !has(self.controlPlane.service.additionalPorts)
      || self.controlPlane.service.additionalPorts.all(p,
        p.protocol != 'TCP'
        || p.port != self.networkProfile.port && p.port != self.?addons.konnectivity.server.port.orValue(0)
      )
    fieldPath: .controlPlane.service.additionalPorts
    message: can't use the port of the API server or of konnectivity
