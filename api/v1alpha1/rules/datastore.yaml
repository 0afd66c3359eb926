# Validation rules for the types in ../datastore.go. README.md describes the format.

DataStore:
  # The name becomes the value of a label.
  - rule: |
      size(self.metadata.name) <= 63
    message: metadata.name may have at most 63 characters

  - rule: |
      !has(self.spec.managed) || self.metadata.name.matches('^[-a-z0-9]{1,47}$')
    message: "metadata.name of a managed DataStore also names a StatefulSet: use at most 47 characters, and no dots"

  # A size that the volumes never reached can be taken back. The rule compares quantities, so 8Gi may be rewritten as 8192Mi.
  - rule: |
      !has(self.spec.managed) || !has(oldSelf.spec.managed)
      || !quantity(string(self.spec.managed.size)).isLessThan(quantity(string(oldSelf.spec.managed.size)))
      || has(oldSelf.status) && has(oldSelf.status.volumeSize)
      && !quantity(string(self.spec.managed.size)).isLessThan(quantity(string(oldSelf.status.volumeSize)))
    fieldPath: .spec.managed.size
    message: "can't shrink: it can be lowered only as far as status.volumeSize"

DataStoreSpec:
  - rule: |
      has(self.managed) != has(self.endpoints)
    message: set either managed or endpoints

  - rule: |
      has(self.tlsConfig) == has(self.endpoints)
    fieldPath: .tlsConfig
    message: is required with endpoints, and not allowed with managed

  - rule: |
      has(self.managed) == has(oldSelf.managed)
    fieldPath: .managed
    message: "can't be added or removed: the data would stay behind"

  - rule: |
      self.driver == 'etcd'
      || has(self.endpoints) && size(self.endpoints) == 1
    fieldPath: .endpoints
    message: "must have exactly one for a SQL database: the address that leads to its primary"

  - rule: |
      has(self.basicAuth) == (self.driver != 'etcd')
    fieldPath: .basicAuth
    message: is required for a SQL database, and not allowed for etcd

  - rule: |
      self.driver != 'etcd' || !has(self.maxConnections)
    fieldPath: .maxConnections
    message: is only for a SQL database

  # An etcd login is a client certificate. The operator needs its own, and the CA's key to sign each tenant's.
  - rule: |
      self.driver != 'etcd'
      || !has(self.tlsConfig)
      || has(self.tlsConfig.clientCertificate) && has(self.tlsConfig.certificateAuthority.privateKey)
    fieldPath: .tlsConfig
    message: needs clientCertificate and certificateAuthority.privateKey for etcd

DataStoreSpec.Endpoints[]:
  - rule: |
      self.matches('^([a-zA-Z0-9][-_.a-zA-Z0-9]*|[[][0-9a-fA-F:.]+[]]):[1-9][0-9]{0,4}$')
      && int(self.find('[0-9]+$')) <= 65535
    message: must be host:port, with no scheme, and an IPv6 address in brackets

DataStoreSpec.TenantQuota:
  - rule: |
      isQuantity(string(self))
      && !quantity(string(self)).isLessThan(quantity('4Mi')) && !quantity(string(self)).isGreaterThan(quantity('1Ti'))
    message: must be from 4Mi to 1Ti

ManagedEtcd:
  # The field's own rule, self == oldSelf, runs only when the field is set both before and after an update.
  - rule: |
      has(self.storageClassName) == has(oldSelf.storageClassName)
    fieldPath: .storageClassName
    message: can't be added or removed

# A quantity may be written as a number or as a string, so each rule converts it to a string first.
ManagedEtcd.Size:
  - rule: |
      isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('1Gi'))
    message: must be at least 1Gi
