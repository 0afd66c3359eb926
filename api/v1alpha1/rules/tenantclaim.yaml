# Validation rules for the types in ../tenantclaim.go. README.md describes the format.

TenantClaimSpec.TTL:
  # The pattern comes first, so that duration() is only given text that it can parse.
  - rule: |
      self.matches('^([0-9]{1,6}[hms]){1,3}$')
      && duration(self) >= duration('1s') && duration(self) <= duration('168h')
    message: must be from 1s to 168h, in hours, minutes and seconds
