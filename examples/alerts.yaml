# Prometheus rules for the metrics that cronjob.yaml pushes. In a PrometheusRule, they go under `spec`.
groups:
  - name: kdoctor
    rules:
      - alert: KdoctorErrors
        expr: kdoctor_findings{severity="error"} > 0
        labels: {severity: warning}
        annotations:
          summary: "kdoctor finds {{ $labels.code }} in {{ $labels.cluster }} ({{ $value }} in all)."
          description: "Run `kdoctor check {{ $labels.check }}` there."
      - alert: KdoctorIncomplete
        expr: kdoctor_complete == 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "kdoctor cannot read all of {{ $labels.cluster }}, so it may miss faults."
      - alert: KdoctorNotRunning
        expr: >-
          time() - kdoctor_last_run_timestamp_seconds > 3 * 3600
          or absent(kdoctor_last_run_timestamp_seconds)
        for: 90m
        labels: {severity: warning}
        annotations:
          summary: "kdoctor has stopped reporting. Read the log of its last Job."
