# Validation rules for the types in ../work.go. README.md describes the format.

Values:
  - rule: |
      self.all(name, name.matches('^[A-Za-z_][-._A-Za-z0-9]{0,62}$'))
    message: a name must begin with a letter or _, and have at most 63 letters, digits, dots, dashes and underscores

  - rule: |
      self.all(name, size(self[name]) <= 4096)
    message: a value may have at most 4096 characters
