# These expect /metrics to be scraped as the job "thrum", from every instance.
groups:
  - name: thrum
    rules:
      - alert: ThrumIsDown
        expr: up{job="thrum"} == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Thrum at {{ $labels.instance }} does not answer."}
      - alert: ThrumHasNoPoller
        expr: max by (cluster) (thrum_poller) == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No instance polls {{ $labels.cluster }}."}
      - alert: ThrumSourceIsDown
        expr: max by (cluster, source, address) (thrum_source_severity) == 2
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.source }} {{ $labels.address }} is down. thrum status says why."}
      - alert: ThrumIsLosingPolls
        expr: thrum_losing_polls == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Polls of {{ $labels.cluster }} go neither to the database nor to the spool."}
      - alert: ThrumLookupsFallBehind
        expr: max by (cluster) (thrum_lookup_backlog) > 1000 and max by (cluster) (deriv(thrum_lookup_backlog[2h])) > 0
        for: 2h
        labels: {severity: warning}
        annotations: {summary: "Applications of {{ $labels.cluster }} end faster than the history servers give them."}
      - alert: ThrumMeasuresLittle
        expr: sum by (instance, cluster) (thrum_measured_applications) / sum by (instance, cluster) (thrum_applications) < 0.2
        for: 6h
        labels: {severity: info}
        annotations: {summary: "Under a fifth of the applications of {{ $labels.cluster }} are measured. thrum status gives the reasons."}
