# Prometheus alert rules for Regretless. docs/operations.md describes each metric.
groups:
  - name: regretless-service
    rules:
      - alert: RegretlessStoreDown
        expr: regretless_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its store."
      - alert: RegretlessRefusingCalls
        expr: >
          sum(rate(regretless_requests_total{status=~"5.."}[5m]))
          / sum(rate(regretless_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls fail: an outage, or overload."
      - alert: RegretlessLearningLags
        expr: >
          max by (model) (regretless_lag_entries)
          > 10 * max by (model) (rate(regretless_log_entries_total[5m])) + 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} gets more traffic than a worker can learn."
      - alert: RegretlessCheckpointsFail
        expr: max by (model) (regretless_checkpoint_lag_entries) > 1000000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} has had no checkpoint for long, so its log grows."
  - name: regretless-models
    rules:
      - alert: RegretlessModelStopped
        expr: max by (model) (regretless_stopped) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} did worse than its holdout. Everyone gets the baseline."
      - alert: RegretlessModelWorse
        expr: max by (model, outcome) (regretless_verdict{verdict="worse"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} does worse than its baseline on {{ $labels.outcome }}."
      - alert: RegretlessOverBudget
        expr: max by (model, outcome) (regretless_budget_spending / regretless_budget_limit) > 1.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} spends {{ $value | humanizePercentage }} of its budget."
      - alert: RegretlessOverCap
        expr: max by (model, action) (regretless_action_share / regretless_action_max_share) > 1.2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} shows {{ $labels.action }} more than its cap allows."
      - alert: RegretlessHint
        expr: max by (model, code) (regretless_hint{code!="stopped"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} has the hint {{ $labels.code }}. Its dashboard has the remedy."
