# A quantity may be written as a number or as a string, so the rule converts it to a string first.
Storage.Quota:
  - rule: |
      isQuantity(string(self))
      && !quantity(string(self)).isLessThan(quantity('4Mi')) && !quantity(string(self)).isGreaterThan(quantity('1Ti'))
    message: must be from 4Mi to 1Ti

Storage.WriteBytesPerSecond:
  - rule: |
      isQuantity(string(self))
      && !quantity(string(self)).isLessThan(quantity('64Ki')) && !quantity(string(self)).isGreaterThan(quantity('1Gi'))
    message: must be from 64Ki to 1Gi
