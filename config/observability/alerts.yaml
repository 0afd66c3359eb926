# Prometheus rules. Each alert has an entry of its name in docs/alerts.md.
groups:
  - name: tenon
    rules:
      - alert: TenonOperatorDown
        expr: absent(leader_election_master_status{name="tenon"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Tenon operator leads, or none is scraped
      - alert: TenonTenantUnavailable
        expr: max by (namespace, name) (tenon_condition{kind="TenantControlPlane", condition="Available", reason!="Sleeping"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Tenant {{ $labels.namespace }}/{{ $labels.name }} serves no API
      - alert: TenonTenantNotReady
        expr: >-
          max by (namespace, name) (tenon_ready{kind="TenantControlPlane"}) == 0
          and on (namespace, name) tenon_condition{kind="TenantControlPlane", condition="Available"} == 1
          unless on (namespace, name) tenon_condition{kind="TenantControlPlane", condition="Stalled"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Tenant {{ $labels.namespace }}/{{ $labels.name }} serves its API, but is not Ready
      - alert: TenonDataStoreNotReady
        expr: max by (name) (tenon_ready{kind="DataStore"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: DataStore {{ $labels.name }} is unreachable, full or stalled
      - alert: TenonStalled
        expr: >-
          max by (kind, namespace, name, reason) (tenon_condition{
            kind=~"TenantControlPlane|TenonControlPlane|TenantPool|Work|ClusterWork|JoinToken", condition="Stalled", reason!="RolloutStopped"
          }) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has stalled with the reason {{ $labels.reason }}, and needs a person"
      - alert: TenonRolloutStopped
        expr: max by (kind, namespace, name) (tenon_work_rollout_stopped) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The rollout of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has stopped at a batch that is not healthy
      - alert: TenonMemberNotReady
        expr: >-
          max by (namespace, name) (tenon_ready{kind="MemberCluster"}) == 0
          unless on (namespace, name) tenon_condition{kind="MemberCluster", condition="Joined", reason="Revoked"}
          unless on (namespace, name) tenon_condition{kind="MemberCluster", condition="Ready", reason="TenantSleeping"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Member {{ $labels.namespace }}/{{ $labels.name }} is not Ready
      - alert: TenonPoolEmpty
        expr: >-
          max by (namespace, name) (tenon_pool_tenants{state="available"}) == 0
          and on (namespace, name) (tenon_pool_size > 0 or tenon_pool_waiting_claims > 0)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.namespace }}/{{ $labels.name }} has no tenant to hand out
      - alert: TenonRootExpiring
        expr: max by (kind, namespace, name) (tenon_condition{condition="RootExpiring"}) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A CA or a bridge of {{ $labels.kind }} {{ $labels.name }} nears its end
      - alert: TenonCredentialExpiring
        expr: >-
          max by (kind, namespace, name, resource) (tenon_credential_expiry_timestamp_seconds) - time() < 7 * 86400
          unless on (kind, namespace, name) tenon_condition{kind="MemberCluster", condition="Ready", reason="TenantSleeping"}
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.resource }} of {{ $labels.kind }} {{ $labels.name }} expires within a week"
      - alert: TenonBackupFailing
        expr: max by (namespace, name) (max_over_time(tenon_condition{condition="BackupFailing", reason!="NotRunning"}[10m])) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A scheduled backup of tenant {{ $labels.namespace }}/{{ $labels.name }} has failed, and none has succeeded since
      - alert: TenonBackupNotRunning
        expr: max by (namespace, name) (max_over_time(tenon_condition{condition="BackupFailing", reason="NotRunning"}[10m])) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The backup schedule of tenant {{ $labels.namespace }}/{{ $labels.name }} starts no Job
      - alert: TenonHandlerErrors
        expr: sum by (kind, resource) (rate(tenon_resource_duration_seconds_count{result="error"}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The handler {{ $labels.resource }} of {{ $labels.kind }} keeps failing
      - alert: TenonTenantStorageFull
        expr: max by (namespace, name, reason) (tenon_condition{condition="StorageFull"}) == 1
        for: 2m
        # A tenant at its quota drops below it for a moment whenever an Event expires.
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: Tenant {{ $labels.namespace }}/{{ $labels.name }} has reached its storage quota, and can't add data
      - alert: TenonTenantNearQuota
        expr: max by (datastore, namespace, name) (tenon_tenant_storage_bytes / tenon_tenant_storage_quota_bytes) > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            Tenant {{ $labels.namespace }}/{{ $labels.name }} has used {{ $value | humanizePercentage }}
            of its quota in DataStore {{ $labels.datastore }}
      - alert: TenonTenantLarge
        expr: >-
          max by (datastore, namespace, name) (tenon_tenant_storage_bytes)
          / on (datastore) group_left max by (datastore) (tenon_datastore_capacity_bytes) > 0.25
          and on (datastore) count by (datastore) (max by (datastore, namespace, name) (tenon_tenant_storage_bytes)) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            Tenant {{ $labels.namespace }}/{{ $labels.name }} takes {{ $value | humanizePercentage }}
            of the shared DataStore {{ $labels.datastore }}
      - alert: TenonTenantBusy
        expr: >-
          max by (datastore, namespace, name)
          (rate(tenon_tenant_storage_written_bytes_total[5m]) / tenon_tenant_storage_write_limit_bytes_per_second) > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Tenant {{ $labels.namespace }}/{{ $labels.name }} writes to DataStore {{ $labels.datastore }} about as fast as it may
      - alert: TenonDataStoreFilling
        expr: >-
          sum by (datastore) (max by (datastore, namespace, name) (tenon_tenant_storage_bytes))
          / max by (datastore) (tenon_datastore_capacity_bytes) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The tenants of DataStore {{ $labels.datastore }} store {{ $value | humanizePercentage }} of its capacity
