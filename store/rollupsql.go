package store

import (
	"fmt"
	"slices"
	"strings"

	"thrum/model"
)

// rollup describes a pair of tables, NAME_hours and NAME_days. Its queries are about the
// cluster piece.cluster, from piece.since to piece.until.
type rollup struct {
	name, kind string
	keys       string
	raw        string // the rows that an hour is made from
	only       string // a further condition on stored rows
	// Each measure is a column and its value in a raw row. Days merge hours in the same way.
	sums, peaks, lows, histograms []measure
}

type measure struct{ column, value string }

// usageSums are the columns of usage_hours that add up.
var usageSums = []string{"apps", "measured_apps", "allocated_mb_seconds", "allocated_vcore_seconds", "measured_mb_seconds",
	"used_mb_seconds", "reclaimable_mb_seconds", "requested_core_seconds", "used_cpu_seconds", "unused_core_seconds", "estimated_mb_seconds"}

// queueSampleWeights gives each queue sample the seconds that the hour's polls cover while it
// holds: until the queue's next sample, or the next full poll. Time that no poll covers counts for nothing.
func queueSampleWeights(only string) string {
	return `
	WITH frame AS (
		SELECT coalesce(max(at), piece.since) AS since FROM polls
		WHERE cluster_id = piece.cluster AND queues_extent = 'full' AND at > piece.since - interval '2 hours'
		  AND at <= (SELECT min(at) FROM polls WHERE cluster_id = piece.cluster AND at >= piece.since AND at < piece.until AND queues_extent <> '')
	), covered AS (
		SELECT at, seconds, sum(seconds) OVER (ORDER BY at) AS through, count(*) FILTER (WHERE queues_extent = 'full') OVER (ORDER BY at) AS frame
		FROM polls, LATERAL (SELECT CASE WHEN at >= piece.since THEN covers_seconds::numeric ELSE 0 END) AS weight (seconds)
		WHERE cluster_id = piece.cluster AND at >= (TABLE frame) AND at < piece.until AND queues_extent <> ''
	), bounds AS (
		SELECT at, (through - seconds)::float8 AS before, max(through) OVER (PARTITION BY frame)::float8 AS frame_end FROM covered
	), weighted AS (
		SELECT s.*, least(lead(before) OVER (PARTITION BY queue_id ORDER BY at), frame_end) - before AS seconds
		FROM queue_samples AS s JOIN bounds USING (at)
		WHERE cluster_id = piece.cluster AND at > piece.since - interval '2 hours' AND at >= (TABLE frame) AND at < piece.until` + only + `
	)
	SELECT * FROM weighted WHERE seconds > 0 AND NOT gone`
}

var rollups = []rollup{queueRollup, partitionRollup, nodeRollup, usageRollup, launchRollup, startRollup, reasonRollup}

var queueRollup = rollup{
	name: "queue", kind: samplesKind, keys: "queue_id", raw: queueSampleWeights(""),
	sums: []measure{
		{"observed_seconds", "seconds"},
		{"demand_known_seconds", "seconds * (pending_mb IS NOT NULL)::integer"},
		{"borrowing_seconds", "seconds * (allocated_mb > guaranteed_mb)::integer"},
		// A queue that one of its own limits holds back is not starved, nor one that is a container short.
		{"starved_seconds", "seconds * (pending_mb > 0 AND allocated_mb < 0.95::float8 * guaranteed_mb AND cause IN ('', 'cluster-full'))::integer"},
		timeWith(model.CauseClusterFull), timeWith(model.CauseQueueAMLimit), timeWith(model.CauseUserAMLimit), timeWith(model.CauseUserLimit),
		timeWith(model.CauseQueueMaximum), timeWith(model.CauseAppLimit), timeWith(model.CauseLabel),
		{"container_seconds", "seconds * containers"},
		{"guaranteed_mb_seconds", "seconds * guaranteed_mb"}, {"max_mb_seconds", "seconds * max_mb"},
		{"allocated_mb_seconds", "seconds * allocated_mb"}, {"allocated_vcore_seconds", "seconds * allocated_vcores"},
		{"pending_mb_seconds", "seconds * pending_mb"},
		{"am_used_mb_seconds", "seconds * am_used_mb"}, {"am_limit_mb_seconds", "seconds * am_limit_mb"},
		{"active_app_seconds", "seconds * active_apps"}, {"pending_app_seconds", "seconds * pending_apps"}},
	peaks: []measure{
		{"peak_allocated_mb", "allocated_mb"}, {"peak_allocated_vcores", "allocated_vcores"}, {"peak_demand_mb", "allocated_mb + pending_mb"},
		{"peak_am_used_mb", "am_used_mb"}, {"peak_active_apps", "active_apps"}, {"peak_wanted_apps", "active_apps + pending_apps"}},
	histograms: []measure{{"allocated", "allocated_mb"}, {"demand", "allocated_mb + pending_mb"}},
}

var partitionRollup = rollup{
	name: "partition", kind: samplesKind, keys: "partition",
	raw: `SELECT s.*, covers_seconds AS seconds FROM partition_samples AS s JOIN polls AS p USING (cluster_id, at)
		WHERE cluster_id = piece.cluster AND s.at >= piece.since AND s.at < piece.until AND p.at >= piece.since AND p.at < piece.until`,
	sums: []measure{
		{"observed_seconds", "seconds"}, {"node_seconds", "seconds * nodes"}, {"unusable_node_seconds", "seconds * unusable_nodes"},
		{"total_mb_seconds", "seconds * total_mb"}, {"total_vcore_seconds", "seconds * total_vcores"},
		{"allocated_mb_seconds", "seconds * allocated_mb"}, {"allocated_vcore_seconds", "seconds * allocated_vcores"},
		{"measured_mb_seconds", "seconds * measured_mb"}, {"used_mb_seconds", "seconds * used_mb"}, {"used_vcore_seconds", "seconds * used_vcores"}},
	peaks: []measure{{"peak_allocated_mb", "allocated_mb"}, {"peak_used_mb", "used_mb"}},
}

var usageRollup = rollup{
	name: "usage", kind: usageKind, keys: "queue, partition, user_name, owner",
	raw: "SELECT * FROM usage_during(piece.cluster, piece.since, piece.until)", sums: asStored(usageSums),
}

var launchRollup = rollup{
	name: "launch", kind: usageKind, keys: "queue, partition",
	raw: `SELECT queue, partition, 1::float8 AS seconds, (1000 * date_part('epoch', launched_at - submitted_at))::bigint AS wait_ms
		FROM apps_during(piece.cluster, piece.since, piece.until) WHERE starts_at >= piece.since`,
	sums: []measure{{"apps", "seconds"}}, histograms: []measure{{"wait", "wait_ms"}},
}

// startRollup is launchRollup's count over all queues.
var startRollup = rollup{name: "start", kind: usageKind, keys: "partition", raw: launchRollup.raw, sums: launchRollup.sums}

var reasonRollup = rollup{
	name: "reason", kind: usageKind, keys: "evidence_reason",
	raw:  "SELECT * FROM apps_during(piece.cluster, piece.since, piece.until) WHERE ends_at <= piece.until",
	sums: []measure{{"apps", "1"}, {"measured_apps", "(measured_mb_seconds IS NOT NULL)::integer"}}, lows: []measure{{"first_end", "ends_at"}},
}

// nodeRollup calls stranded what is free but cannot be granted, for want of the other resource.
var nodeRollup = rollup{
	name: "node", kind: samplesKind, keys: "node_key, partition",
	raw: fmt.Sprintf(`SELECT s.*, state IN ('RUNNING', 'DECOMMISSIONING') AS works,
			CASE WHEN free_mb < least_mb OR (cpu_scheduled AND free_vcores < 1) THEN free_mb ELSE 0 END AS stranded_mb,
			CASE WHEN cpu_scheduled THEN CASE WHEN free_mb < least_mb THEN free_vcores ELSE 0 END END AS stranded_vcores
		FROM (SELECT coalesce(min_allocation_mb, %d) AS least_mb, cpu_scheduled FROM clusters WHERE id = piece.cluster) AS c, node_samples AS s,
			LATERAL (SELECT greatest(0, total_mb - allocated_mb), greatest(0, total_vcores - allocated_vcores)) AS free (free_mb, free_vcores)
		WHERE cluster_id = piece.cluster AND at >= piece.since AND at < piece.until`, model.DefaultRounding().MinMB),
	sums:  whileWorking("allocated_mb", "allocated_vcores", "used_mb", "used_vcores", "stranded_mb", "stranded_vcores"),
	peaks: []measure{{"seen_at", "at"}, {"peak_allocated_mb", "allocated_mb"}, {"peak_used_mb", "used_mb"}},
}

func whileWorking(columns ...string) (sums []measure) {
	for _, column := range columns {
		sums = append(sums, measure{column, "CASE WHEN works THEN " + column + "::float8 END"},
			measure{column + "_count", "(works AND " + column + " IS NOT NULL)::integer::real"})
	}
	return sums
}

func timeWith(cause string) measure {
	return measure{causeColumn(cause), "seconds * (cause = '" + cause + "')::integer"}
}

func causeColumn(cause string) string { return strings.ReplaceAll(cause, "-", "_") + "_seconds" }

func asStored(columns []string) []measure {
	measures := make([]measure, len(columns))
	for i, column := range columns {
		measures[i] = measure{column, column}
	}
	return measures
}

// columns lists the tables' columns.
func (r rollup) columns() string {
	names := []string{"cluster_id", "at", r.keys}
	for _, m := range slices.Concat(r.sums, r.peaks, r.lows) {
		names = append(names, m.column)
	}
	for _, m := range r.histograms {
		names = append(names, m.column+"_bins", m.column+"_bin_weights")
	}
	return strings.Join(names, ", ")
}

// withHistograms can leave them out, as they are most of the work.
func (r rollup) withHistograms(with bool) rollup {
	if !with {
		r.histograms = nil
	}
	return r
}

// fromRaw gives one row for each key, from the raw rows of a piece of time.
func (r rollup) fromRaw() string {
	return r.merge(r.raw, func(m measure) string { return m.value }, func(m measure) string {
		return fmt.Sprintf("LATERAL (SELECT histogram_bin(%s), seconds WHERE %[1]s IS NOT NULL)", m.value)
	})
}

// fromHours is fromRaw for the hours of a day.
func (r rollup) fromHours() string {
	return r.merge(r.stored(hourGrain), func(m measure) string { return m.column },
		func(m measure) string { return fmt.Sprintf("unnest(%s_bins, %[1]s_bin_weights)", m.column) })
}

// stored gives the hours or days of a piece as they are.
func (r rollup) stored(g grain) string {
	return fmt.Sprintf("SELECT %s FROM %s WHERE cluster_id = piece.cluster AND at >= piece.since AND at < piece.until%s OFFSET 0", r.columns(), r.table(g), r.only)
}

func (r rollup) table(g grain) string { return r.name + "_" + string(g) }

// merge merges the source's rows by key. bins gives a row's part of a histogram, as bin and weight.
func (r rollup) merge(source string, value, bins func(measure) string) string {
	var merged, joins []string
	for _, m := range r.sums {
		merged = append(merged, fmt.Sprintf("sum(%s) AS %s", value(m), m.column))
	}
	for _, m := range r.peaks {
		merged = append(merged, fmt.Sprintf("max(%s) AS %s", value(m), m.column))
	}
	for _, m := range r.lows {
		merged = append(merged, fmt.Sprintf("min(%s) AS %s", value(m), m.column))
	}
	// A full join is never a nested loop, which the planner would pick for rows it cannot count.
	for _, m := range r.histograms {
		joins = append(joins, fmt.Sprintf(`FULL JOIN (
			SELECT %[1]s, array_agg(bin ORDER BY bin) AS %[2]s_bins, array_agg(total::real ORDER BY bin) AS %[2]s_bin_weights
			FROM (SELECT %[1]s, bin, sum(weight) AS total FROM source, %[3]s AS part (bin, weight) GROUP BY %[1]s, bin) AS bins
			GROUP BY %[1]s) AS %[2]s USING (%[1]s)`, r.keys, m.column, bins(m)))
	}
	return fmt.Sprintf(`WITH source AS (%s) SELECT %s FROM (SELECT piece.cluster AS cluster_id, piece.since AS at) AS stamp,
		(SELECT %s, %s FROM source GROUP BY %[3]s) AS merged %[5]s`, source, r.columns(), r.keys, strings.Join(merged, ", "), strings.Join(joins, " "))
}
