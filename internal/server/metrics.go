package server

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"thrum/internal/question"
)

// metrics serves the process's own figures, and those of status.
func (a api) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), a.sources.Collector, statusMetrics{a.sources})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type statusMetrics struct{ sources question.Sources }

func (statusMetrics) Describe(chan<- *prometheus.Desc) {}

func (s statusMetrics) Collect(metrics chan<- prometheus.Metric) {
	const patience = 5 * time.Second // within Prometheus's own 10
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	labels := []string{"cluster", "source", "address"}
	for _, row := range question.LastDay(ctx, s.sources, time.Now()) {
		gauge := func(name, help string, value int64, labels []string, values ...string) {
			metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, labels, nil), prometheus.GaugeValue, float64(value), values...)
		}
		gauge("thrum_source_severity", "As in status: 0 is ok, 1 degraded and 2 down.", row.Severity(), labels, row.Cluster, row.Source, row.Address)
		if row.Lag != nil {
			gauge("thrum_source_lag_seconds", "Since its last success; for applications, the oldest pending lookup's age.", *row.Lag, labels, row.Cluster, row.Source, row.Address)
		}
		for _, c := range row.Coverage {
			byReason := slices.Concat(labels[:1], []string{"reason"})
			gauge("thrum_applications", "Those of the last day, by evidence_reason.", c.Apps, byReason, row.Cluster, string(c.Reason))
			gauge("thrum_measured_applications", "Those of them that were measured.", c.Measured, byReason, row.Cluster, string(c.Reason))
		}
		if row.Backlog != nil {
			gauge("thrum_lookup_backlog", "Applications of any age that wait for a history server.", *row.Backlog, labels[:1], row.Cluster)
		}
	}
}
