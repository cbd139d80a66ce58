package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"thrum/analyzer/audit"
	"thrum/model"
)

// NodeUse is a node's samples over a range. Its size, state and partition are the last seen.
type NodeUse struct {
	model.Node
	Seen                                 time.Time
	MeanAllocatedMB, MeanAllocatedVcores *float64
	MeanUsedMB, MeanUsedVcores           *float64
	PeakAllocatedMB, PeakUsedMB          *int64
	// Stranded is what was free on average but could not be granted, for want of the other resource.
	StrandedMB, StrandedVcores *float64
}

// Nodes gives each node that was sampled in the range, by id.
func (r Range) Nodes(ctx context.Context, partitions []string) ([]NodeUse, error) {
	mean := func(name string, field **float64) column {
		return column{name + " / nullif(" + name + "_count, 0)", field}
	}
	return readRows(ctx, r, nodeRollup, Daily, func(n *NodeUse) columns {
		return columns{{"node_id", &n.ID}, {"host", &n.Host}, {"rack", &n.Rack}, {"state", &n.State}, {"partition", &n.Partition}, {"seen_at", &n.Seen},
			{"total_mb", &n.TotalMB}, {"total_vcores", &n.TotalVcores}, {"peak_allocated_mb", &n.PeakAllocatedMB}, {"peak_used_mb", &n.PeakUsedMB},
			mean("allocated_mb", &n.MeanAllocatedMB), mean("allocated_vcores", &n.MeanAllocatedVcores), mean("used_mb", &n.MeanUsedMB),
			mean("used_vcores", &n.MeanUsedVcores), mean("stranded_mb", &n.StrandedMB), mean("stranded_vcores", &n.StrandedVcores)}
	}, func(args *parameters) string {
		var sums []string
		for _, sum := range nodeRollup.sums {
			sums = append(sums, sum.column)
		}
		return "SELECT %s FROM (SELECT node_key, max(seen_at) AS seen_at, max(peak_allocated_mb) AS peak_allocated_mb, max(peak_used_mb) AS peak_used_mb, " +
			summed(sums) + " FROM rows" + Filter{Partitions: partitions}.where(args) + ` GROUP BY node_key) AS sums JOIN nodes ON id = node_key,
			LATERAL (SELECT state, partition, total_mb, total_vcores FROM node_samples AS s
				WHERE s.cluster_id = nodes.cluster_id AND s.at = seen_at AND s.node_key = id LIMIT 1) AS last ORDER BY partition, node_id`
	})
}

// SaveNodeSettings stores the settings that were read, by address, and forgets the nodes that are not present.
func (c *Cluster) SaveNodeSettings(ctx context.Context, read map[string]map[string]string, present []string) error {
	var batch pgx.Batch
	batch.Queue("DELETE FROM node_settings WHERE cluster_id = $1 AND address NOT IN (SELECT unnest($2::text[]))", c.id, present)
	for address, settings := range read {
		batch.Queue(`INSERT INTO node_settings VALUES ($1, $2, $3, $4) ON CONFLICT (cluster_id, address)
			DO UPDATE SET strict_cpu = excluded.strict_cpu, settings = excluded.settings`, c.id, address, audit.IsStrict(settings), settings)
	}
	return c.store.pool.SendBatch(ctx, &batch).Close()
}

// NodeSettings gives each node's settings as last read, by address.
func (c *Cluster) NodeSettings(ctx context.Context) (all map[string]map[string]string, err error) {
	err = c.store.pool.QueryRow(ctx, "SELECT coalesce(jsonb_object_agg(address, settings), '{}') FROM node_settings WHERE cluster_id = $1", c.id).Scan(&all)
	return all, err
}
