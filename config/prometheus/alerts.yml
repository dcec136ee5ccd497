groups:
  - name: sparsefeed
    rules:
      - alert: SparsefeedDown
        expr: up{job="sparsefeed"} == 0 or sparsefeed_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or all of its roots are empty"

      - alert: SparsefeedFilesystemHangs
        expr: sparsefeed_workers_stalled > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} waits for a filesystem; its log names the file"

      - alert: SparsefeedServerFault
        expr: increase(sparsefeed_failed_calls_total{code=~"INTERNAL|ABORTED|DATA_LOSS"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "A call to {{ $labels.instance }} failed with {{ $labels.code }}; see its log"

      - alert: SparsefeedCallRefused
        expr: increase(sparsefeed_failed_calls_total{code=~"RESOURCE_EXHAUSTED|UNAUTHENTICATED"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused a call with {{ $labels.code }}; see its log"

      - alert: SparsefeedTrainerWaits
        expr: avg_over_time(sparsefeed_stream_trainer_waits[5m]) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_name }} of {{ $labels.user }} waits for data; `sparsefeed status` says why"

      - alert: SparsefeedMemoryReserved
        expr: sparsefeed_memory_reserved_bytes / sparsefeed_memory_budget_bytes > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has little memory left for new streams"

      - alert: SparsefeedDamagedFile
        expr: delta(sparsefeed_damaged_files[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has found a damaged file; `sparsefeed status` names it"

      - alert: SparsefeedReloadFailed
        expr: sparsefeed_last_reload_failed == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs on its old settings; `sparsefeed config` says why"

      - alert: SparsefeedCertificateExpires
        expr: sparsefeed_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires within two weeks"
