# A PostgreSQL that you run, with TLS. For MySQL or MariaDB, set the driver to MySQL.
apiVersion: tenon.dev/v1alpha1
kind: DataStore
metadata:
  name: postgres
spec:
  driver: PostgreSQL
  endpoints:
    - postgres.example:5432
  # The operator's login, which creates a database and a user for each tenant.
  basicAuth:
    username:
      secretReference: {namespace: tenon-system, name: postgres, keyPath: username}
    password:
      secretReference: {namespace: tenon-system, name: postgres, keyPath: password}
  tlsConfig:
    certificateAuthority:
      certificate:
        secretReference: {namespace: tenon-system, name: postgres, keyPath: ca.crt}
