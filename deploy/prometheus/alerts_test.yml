rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'thrum_poller{cluster="a",instance="1"}', values: 1x10 0x10}
      - {series: 'thrum_poller{cluster="a",instance="2"}', values: 0x21}
    alert_rule_test:
      - {eval_time: 10m, alertname: ThrumHasNoPoller}
      - eval_time: 20m
        alertname: ThrumHasNoPoller
        exp_alerts: [{exp_labels: {cluster: a, severity: critical}, exp_annotations: {summary: No instance polls a.}}]
