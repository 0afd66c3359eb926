# Validation rules for the types in ../tenantpool.go. README.md describes the format.

TenantPool:
  - rule: |
      self.metadata.name.matches('^[a-z]([-a-z0-9]{0,52}[a-z0-9])?$')
    message: >-
      metadata.name also starts the names of tenants: use at most 54 lower-case letters, digits and hyphens, and start
      with a letter
