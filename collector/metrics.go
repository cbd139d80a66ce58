package collector

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// meters count what this process asks of its sources.
type meters struct {
	seconds *prometheus.HistogramVec
	errors  *prometheus.CounterVec
}

func newMeters() *meters {
	labels := []string{"cluster", "source"}
	return &meters{
		prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "thrum_source_duration_seconds", Buckets: prometheus.ExponentialBuckets(0.016, 4, 8),
			Help: "Time of a poll with its commit, of a lookup, or of a round of the nodes."}, labels),
		prometheus.NewCounterVec(prometheus.CounterOpts{Name: "thrum_source_errors_total", Help: "Those of them in which the source failed, in whole or in part."}, labels),
	}
}

func (m *meters) observe(cluster, source string, started time.Time, failed bool) {
	m.seconds.WithLabelValues(cluster, source).Observe(time.Since(started).Seconds())
	if errors := m.errors.WithLabelValues(cluster, source); failed {
		errors.Inc()
	}
}

// Describe and Collect make the collector a source of Prometheus metrics.
func (c *Collector) Describe(chan<- *prometheus.Desc) {}

// Collect gives what this process knows without the database.
func (c *Collector) Collect(metrics chan<- prometheus.Metric) {
	c.meters.seconds.Collect(metrics)
	c.meters.errors.Collect(metrics)
	gauge := func(name, help, cluster string, value float64) {
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, []string{"cluster"}, nil), prometheus.GaugeValue, value, cluster)
	}
	one := map[bool]float64{true: 1}
	for i, spool := range c.Spools() {
		gauge("thrum_poller", "1 if this instance polls the cluster.", spool.Cluster, one[c.pollers[i].leads()])
		gauge("thrum_spool_bytes", "Polls that wait on disk for the database.", spool.Cluster, float64(spool.Bytes))
		gauge("thrum_losing_polls", "1 if the last poll went neither to the database nor to the spool.", spool.Cluster, one[spool.Losing])
	}
}
