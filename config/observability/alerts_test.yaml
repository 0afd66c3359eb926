# For `promtool test rules`. Beside each series that must fire an alert stands one that must not.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'leader_election_master_status{name="tenon"}', values: 1x10 0x10}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 10m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="TenonOperatorDown"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'leader_election_master_status{name="tenon"}', values: 1x400}
      - {series: 'tenon_condition{kind="TenantControlPlane", name="bad", condition="Available", reason="NoPodReady"}', values: 0x400}
      - {series: 'tenon_condition{kind="TenantControlPlane", name="asleep", condition="Available", reason="Sleeping"}', values: 0x400}
      - {series: 'tenon_condition{kind="TenantControlPlane", name="good", condition="Available", reason="Serving"}', values: 1x400}
      - {series: 'tenon_ready{kind="DataStore", name="bad"}', values: 0x400}
      - {series: 'tenon_ready{kind="DataStore", name="good"}', values: 1x400}
      - {series: 'tenon_condition{kind="Work", name="bad", condition="Stalled"}', values: 1x400}
      - {series: 'tenon_condition{kind="Work", name="stopped", condition="Stalled", reason="RolloutStopped"}', values: 1x400}
      - {series: 'tenon_work_rollout_stopped{kind="Work", name="stopped"}', values: 1x400}
      - {series: 'tenon_work_rollout_stopped{kind="ClusterWork", name="good"}', values: 0x400}
      - {series: 'tenon_condition{kind="ClusterRegistration", name="refused", condition="Stalled"}', values: 1x400}
      - {series: 'tenon_ready{kind="MemberCluster", name="bad"}', values: 0x400}
      - {series: 'tenon_ready{kind="MemberCluster", name="revoked"}', values: 0x400}
      - {series: 'tenon_condition{kind="MemberCluster", name="revoked", condition="Joined", reason="Revoked"}', values: 0x400}
      - {series: 'tenon_ready{kind="MemberCluster", name="asleep"}', values: 0x400}
      - {series: 'tenon_condition{kind="MemberCluster", name="asleep", condition="Ready", reason="TenantSleeping"}', values: 0x400}
      - {series: 'tenon_credential_expiry_timestamp_seconds{kind="MemberCluster", name="asleep"}', values: 86400x400}
      - {series: 'tenon_condition{kind="DataStore", name="bad", condition="RootExpiring"}', values: 1x400}
      - {series: 'tenon_condition{kind="TenantControlPlane", name="bad", condition="BackupFailing"}', values: 1x400}
      - {series: 'tenon_credential_expiry_timestamp_seconds{name="bad"}', values: 86400x400}
      - {series: 'tenon_credential_expiry_timestamp_seconds{name="good"}', values: 8640000x400}
      - {series: 'tenon_resource_duration_seconds_count{resource="bad", result="error"}', values: 0+1x400}
      - {series: 'tenon_resource_duration_seconds_count{resource="good", result="error"}', values: 5x400}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 1m, exp_samples: []}
      - expr: count by (alertname, name, resource) (ALERTS{alertstate="firing"})
        eval_time: 390m
        exp_samples:
          - {labels: '{alertname="TenonTenantUnavailable", name="bad"}', value: 1}
          - {labels: '{alertname="TenonDataStoreNotReady", name="bad"}', value: 1}
          - {labels: '{alertname="TenonStalled", name="bad"}', value: 1}
          - {labels: '{alertname="TenonRolloutStopped", name="stopped"}', value: 1}
          - {labels: '{alertname="TenonMemberNotReady", name="bad"}', value: 1}
          - {labels: '{alertname="TenonRootExpiring", name="bad"}', value: 1}
          - {labels: '{alertname="TenonCredentialExpiring", name="bad"}', value: 1}
          - {labels: '{alertname="TenonBackupFailing", name="bad"}', value: 1}
          - {labels: '{alertname="TenonHandlerErrors", resource="bad"}', value: 1}
  # The operator's condition lasts from a failed or missed backup until one succeeds. A restart of the operator leaves a gap in it.
  - interval: 1m
    input_series:
      - {series: 'leader_election_master_status{name="tenon"}', values: 1x200}
      - {series: 'tenon_condition{name="always-fails", condition="BackupFailing", reason="JobFailed"}', values: 1x170 stale _x3 1x25}
      - {series: 'tenon_condition{name="never-runs", condition="BackupFailing", reason="NotRunning"}', values: 1x170 stale _x3 1x25}
      - {series: 'tenon_condition{name="failed-once", condition="BackupFailing", reason="JobFailed"}', values: 1x60 stale}
      - {series: 'tenon_condition{name="started-late", condition="BackupFailing", reason="NotRunning"}', values: _x170 1x2 stale}
    promql_expr_test:
      - expr: count by (alertname, name) (ALERTS{alertstate="firing"})
        eval_time: 180m
        exp_samples:
          - {labels: '{alertname="TenonBackupFailing", name="always-fails"}', value: 1}
          - {labels: '{alertname="TenonBackupNotRunning", name="never-runs"}', value: 1}
  # A tenant that serves and is not Ready has one alert. If it has stalled, the alert has the reason.
  - interval: 1m
    input_series:
      - {series: 'leader_election_master_status{name="tenon"}', values: 1x30}
      - {series: 'tenon_ready{kind="TenantControlPlane", name="leaderless"}', values: 0x30}
      - {series: 'tenon_condition{kind="TenantControlPlane", name="leaderless", condition="Available"}', values: 1x30}
      - {series: 'tenon_ready{kind="TenantControlPlane", name="rolling"}', values: 1x15 0x15}
      - {series: 'tenon_condition{kind="TenantControlPlane", name="rolling", condition="Available"}', values: 1x30}
      - {series: 'tenon_ready{kind="TenantControlPlane", name="down"}', values: 0x30}
      - {series: 'tenon_condition{kind="TenantControlPlane", name="down", condition="Available"}', values: 0x30}
      - {series: 'tenon_ready{kind="TenantControlPlane", namespace="team", name="edited"}', values: 0x30}
      - {series: 'tenon_condition{kind="TenantControlPlane", namespace="team", name="edited", condition="Available"}', values: 1x30}
      - series: 'tenon_condition{kind="TenantControlPlane", namespace="team", name="edited", condition="Stalled", reason="Invalid"}'
        values: 1x30
    promql_expr_test:
      - expr: count by (alertname, name) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="TenonTenantNotReady", name="leaderless"}', value: 1}
          - {labels: '{alertname="TenonTenantUnavailable", name="down"}', value: 1}
          - {labels: '{alertname="TenonStalled", name="edited"}', value: 1}
    alert_rule_test:
      - alertname: TenonStalled
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, kind: TenantControlPlane, namespace: team, name: edited, reason: Invalid}
            exp_annotations:
              summary: TenantControlPlane team/edited has stalled with the reason Invalid, and needs a person
  # Storage. The tenant "alone" has a DataStore to itself, and "unlimited" has no quota yet.
  - interval: 1m
    input_series:
      - {series: 'leader_election_master_status{name="tenon"}', values: 1x30}
      - {series: 'tenon_datastore_capacity_bytes{datastore="shared"}', values: 1000x30}
      - {series: 'tenon_datastore_capacity_bytes{datastore="own"}', values: 1000x30}
      - {series: 'tenon_tenant_storage_bytes{datastore="shared", namespace="team", name="large"}', values: 300x30}
      - {series: 'tenon_tenant_storage_quota_bytes{datastore="shared", namespace="team", name="large"}', values: 500x30}
      - {series: 'tenon_tenant_storage_bytes{datastore="shared", namespace="team", name="near"}', values: 90x30}
      - {series: 'tenon_tenant_storage_quota_bytes{datastore="shared", namespace="team", name="near"}', values: 100x30}
      - {series: 'tenon_tenant_storage_bytes{datastore="shared", name="unlimited"}', values: 200x30}
      - {series: 'tenon_tenant_storage_bytes{datastore="own", name="alone"}', values: 400x30}
      - {series: 'tenon_condition{name="full", condition="StorageFull", reason="QuotaReached"}', values: 1x23 stale 1x5}
      - {series: 'tenon_condition{name="was-full", condition="StorageFull", reason="QuotaReached"}', values: 1x10 stale}
      - {series: 'tenon_tenant_storage_written_bytes_total{datastore="shared", name="busy"}', values: 0+600x30}
      - {series: 'tenon_tenant_storage_write_limit_bytes_per_second{datastore="shared", name="busy"}', values: 10x30}
      - {series: 'tenon_tenant_storage_written_bytes_total{datastore="shared", name="bursty"}', values: 0+60x20 9000+60x9}
      - {series: 'tenon_tenant_storage_write_limit_bytes_per_second{datastore="shared", name="bursty"}', values: 10x30}
    promql_expr_test:
      - expr: count by (alertname, datastore, name) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="TenonTenantStorageFull", name="full"}', value: 1}
          - {labels: '{alertname="TenonTenantNearQuota", datastore="shared", name="near"}', value: 1}
          - {labels: '{alertname="TenonTenantLarge", datastore="shared", name="large"}', value: 1}
          - {labels: '{alertname="TenonTenantBusy", datastore="shared", name="busy"}', value: 1}
          - {labels: '{alertname="TenonDataStoreFilling", datastore="shared"}', value: 1}
    alert_rule_test:
      - alertname: TenonTenantLarge
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, datastore: shared, namespace: team, name: large}
            exp_annotations:
              summary: Tenant team/large takes 30% of the shared DataStore shared
  - interval: 1m
    input_series:
      - {series: 'leader_election_master_status{name="tenon"}', values: 1x20}
      - {series: 'tenon_pool_tenants{name="empty", state="available"}', values: 0x20}
      - {series: 'tenon_pool_size{name="empty"}', values: 5x20}
      - {series: 'tenon_pool_tenants{name="awaited", state="available"}', values: 0x20}
      - {series: 'tenon_pool_size{name="awaited"}', values: 0x20}
      - {series: 'tenon_pool_waiting_claims{name="awaited"}', values: 1x20}
      - {series: 'tenon_pool_tenants{name="scaled-to-zero", state="available"}', values: 0x20}
      - {series: 'tenon_pool_size{name="scaled-to-zero"}', values: 0x20}
      - {series: 'tenon_pool_waiting_claims{name="scaled-to-zero"}', values: 0x20}
      - {series: 'tenon_pool_tenants{name="refilled", state="available"}', values: 0 0 1 0 0 0 1 0 0 0 1}
      - {series: 'tenon_pool_tenants{name="refilled", state="starting"}', values: 0x20}
      - {series: 'tenon_pool_size{name="refilled"}', values: 5x20}
    promql_expr_test:
      - expr: count by (alertname, name) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="TenonPoolEmpty", name="empty"}', value: 1}
          - {labels: '{alertname="TenonPoolEmpty", name="awaited"}', value: 1}
