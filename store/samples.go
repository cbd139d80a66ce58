package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"thrum/model"
)

// polled is a row of a poll.
type polled[T any] struct {
	at  time.Time
	row T
}

func gather[T any](polls []model.Batch, rows func(*model.Poll) []T) (all []polled[T]) {
	for _, batch := range polls {
		for _, row := range rows(batch.Poll) {
			all = append(all, polled[T]{batch.At, row})
		}
	}
	return all
}

func copyPolled[T any](ctx context.Context, tx pgx.Tx, c *Cluster, table string, rows []polled[T], describe func(*T) columns) error {
	return copyRows(ctx, tx, table, rows, func(p *polled[T]) columns {
		return append(describe(&p.row), columns{{"cluster_id", c.id}, {"at", &p.at}}...)
	})
}

func (c *Cluster) insertSamples(ctx context.Context, tx pgx.Tx, polls []model.Batch) error {
	if err := c.insertQueues(ctx, tx, polls); err != nil {
		return err
	}
	if err := c.insertAppSamples(ctx, tx, polls); err != nil {
		return err
	}
	if err := c.addWaits(ctx, tx, polls); err != nil {
		return err
	}
	partitions := gather(polls, func(p *model.Poll) []model.PartitionSample { return p.Partitions })
	if err := copyPolled(ctx, tx, c, "partition_samples", partitions, func(p *model.PartitionSample) columns {
		return columns{{"partition", &p.Partition}, {"nodes", &p.Nodes}, {"containers", &p.Containers}, {"total_mb", &p.TotalMB},
			{"total_vcores", &p.TotalVcores}, {"allocated_mb", &p.AllocatedMB}, {"allocated_vcores", &p.AllocatedVcores},
			{"unusable_nodes", &p.UnusableNodes}, {"unmet_mb", &p.UnmetMB},
			{"measured_mb", &p.MeasuredMB}, {"used_mb", &p.UsedMB}, {"used_vcores", &p.UsedVcores}}
	}); err != nil {
		return err
	}
	return c.insertNodes(ctx, tx, gather(polls, func(p *model.Poll) []model.Node { return p.Nodes }))
}

// reference is a column that holds the database's id for the key in a field.
type reference[K comparable] struct {
	ids map[K]int64
	key *K
}

func (r reference[K]) Int64Value() (pgtype.Int8, error) {
	id, ok := r.ids[*r.key]
	if !ok {
		return pgtype.Int8{}, errors.New("a sample belongs to nothing that is stored")
	}
	return pgtype.Int8{Int64: id, Valid: true}, nil
}

// selectIDs reads rows of a text key and an id.
func selectIDs(ctx context.Context, db querier, sql string, args ...any) (map[string]int64, error) {
	var (
		key string
		id  int64
	)
	ids := map[string]int64{}
	rows, _ := db.Query(ctx, sql, args...)
	_, err := pgx.ForEachRow(rows, []any{&key, &id}, func() error { ids[key] = id; return nil })
	return ids, err
}

// queueIDs adds the polls' new queues, and gives the ids of all that they name.
func (c *Cluster) queueIDs(ctx context.Context, tx pgx.Tx, polls []model.Batch) (map[model.QueueKey]int64, error) {
	ids := map[model.QueueKey]int64{}
	for _, batch := range polls {
		for _, sample := range batch.Poll.QueueSettings.Samples {
			ids[sample.Key] = 0
		}
		for _, sample := range batch.Poll.Queues.Samples {
			ids[sample.Key] = 0
		}
		for _, sample := range batch.Poll.QueueUsers.Samples {
			ids[sample.Key.Queue] = 0
		}
	}
	var paths, partitions []string
	for key := range ids {
		paths, partitions = append(paths, key.Path), append(partitions, key.Partition)
	}
	var (
		key model.QueueKey
		id  int64
	)
	rows, _ := tx.Query(ctx, `WITH named AS (SELECT * FROM unnest($2::text[], $3::text[]) AS named (path, partition)),
		known AS (SELECT path, partition, id FROM named JOIN queues USING (path, partition) WHERE cluster_id = $1),
		added AS (INSERT INTO queues (cluster_id, path, partition)
			SELECT $1, * FROM (TABLE named EXCEPT SELECT path, partition FROM known) AS new RETURNING path, partition, id)
		TABLE known UNION ALL TABLE added`, c.id, paths, partitions)
	_, err := pgx.ForEachRow(rows, []any{&key.Path, &key.Partition, &id}, func() error { ids[key] = id; return nil })
	return ids, err
}

type (
	settingsSample = model.Sample[model.QueueKey, model.QueueSettings]
	queueSample    = model.Sample[model.QueueKey, model.QueueSample]
	userSample     = model.Sample[model.QueueUserKey, model.QueueUserSample]
	appSample      = model.Sample[model.AppKey, model.AppSample]
)

func settingsColumns(s *settingsSample) columns {
	v := &s.Value
	return columns{{"gone", &s.Gone}, {"leaf", &v.Leaf}, {"dynamic", &v.Dynamic}, {"state", &v.State}, {"mode", &v.Mode},
		{"capacity_percent", &v.CapacityPercent}, {"max_capacity_percent", &v.MaxCapacityPercent}, {"weight", &v.Weight},
		{"capacity_vector", &v.CapacityVector}, {"min_mb", &v.MinMB}, {"max_mb", &v.MaxMB}, {"min_vcores", &v.MinVcores},
		{"max_vcores", &v.MaxVcores}, {"user_limit_factor", &v.UserLimitFactor},
		{"min_user_limit_percent", &v.MinUserLimitPercent}, {"am_share", &v.AMShare}, {"max_apps", &v.MaxApps},
		{"max_apps_per_user", &v.MaxAppsPerUser}, {"max_running_apps", &v.MaxRunningApps}, {"max_container_mb", &v.MaxContainerMB},
		{"priority", &v.Priority}, {"ordering", &v.Ordering}, {"preemption_disabled", &v.PreemptionDisabled}}
}

func queueColumns(s *queueSample) columns {
	v := &s.Value
	return columns{{"gone", &s.Gone}, {"guaranteed_mb", &v.GuaranteedMB}, {"guaranteed_vcores", &v.GuaranteedVcores},
		{"max_mb", &v.MaxMB}, {"allocated_mb", &v.AllocatedMB}, {"allocated_vcores", &v.AllocatedVcores}, {"reserved_mb", &v.ReservedMB},
		{"pending_mb", &v.PendingMB}, {"pending_vcores", &v.PendingVcores}, {"am_used_mb", &v.AMUsedMB}, {"am_limit_mb", &v.AMLimitMB},
		{"user_am_limit_mb", &v.UserAMLimitMB}, {"active_apps", &v.ActiveApps}, {"pending_apps", &v.PendingApps}, {"containers", &v.Containers},
		{"cause", &v.Cause}}
}

func (c *Cluster) insertQueues(ctx context.Context, tx pgx.Tx, polls []model.Batch) error {
	ids, err := c.queueIDs(ctx, tx, polls)
	if err != nil {
		return err
	}
	queue := func(key *model.QueueKey) column { return column{"queue_id", reference[model.QueueKey]{ids, key}} }
	settings := gather(polls, func(p *model.Poll) []settingsSample { return p.QueueSettings.Samples })
	if err := copyPolled(ctx, tx, c, "queue_settings", settings, func(s *settingsSample) columns { return append(settingsColumns(s), queue(&s.Key)) }); err != nil {
		return err
	}
	samples := gather(polls, func(p *model.Poll) []queueSample { return p.Queues.Samples })
	if err := copyPolled(ctx, tx, c, "queue_samples", samples, func(s *queueSample) columns { return append(queueColumns(s), queue(&s.Key)) }); err != nil {
		return err
	}
	users := gather(polls, func(p *model.Poll) []userSample { return p.QueueUsers.Samples })
	return copyPolled(ctx, tx, c, "queue_user_samples", users, func(s *userSample) columns {
		v := &s.Value
		return columns{queue(&s.Key.Queue), {"user_name", &s.Key.User}, {"gone", &s.Gone}, {"allocated_mb", &v.AllocatedMB},
			{"limit_mb", &v.LimitMB}, {"am_used_mb", &v.AMUsedMB}, {"am_limit_mb", &v.AMLimitMB},
			{"active_apps", &v.ActiveApps}, {"pending_apps", &v.PendingApps}}
	})
}

func (c *Cluster) appKeys(ctx context.Context, tx pgx.Tx, ids []string) (map[string]int64, error) {
	slices.Sort(ids)
	return selectIDs(ctx, tx, `SELECT id, key FROM unnest($2::text[]) AS wanted (id),
		LATERAL (SELECT key FROM apps WHERE cluster_id = $1 AND app_id = id LIMIT 1) AS found`, c.id, slices.Compact(ids))
}

func (c *Cluster) insertAppSamples(ctx context.Context, tx pgx.Tx, polls []model.Batch) error {
	samples := gather(polls, func(p *model.Poll) []appSample { return p.LiveApps.Samples })
	ids := make([]string, len(samples))
	for i, sample := range samples {
		ids[i] = sample.row.Key.ID
	}
	keys, err := c.appKeys(ctx, tx, ids)
	if err != nil {
		return err
	}
	// Out of order, an application's end can come before the application. The next full poll implies it.
	samples = slices.DeleteFunc(samples, func(s polled[appSample]) bool { return keys[s.row.Key.ID] == 0 })
	return copyPolled(ctx, tx, c, "app_samples", samples, func(s *appSample) columns {
		v := &s.Value
		return columns{{"app_key", reference[string]{keys, &s.Key.ID}}, {"partition", &s.Key.Partition}, {"gone", &s.Gone},
			{"state", &v.State}, {"queue", &v.Queue}, {"allocated_mb", &v.AllocatedMB}, {"allocated_vcores", &v.AllocatedVcores},
			{"reserved_mb", &v.ReservedMB}, {"pending_mb", &v.PendingMB}, {"pending_vcores", &v.PendingVcores}, {"am_mb", &v.AMMB},
			{"containers", &v.Containers}, {"cause", &v.Cause}}
	})
}

func (c *Cluster) insertNodes(ctx context.Context, tx pgx.Tx, nodes []polled[model.Node]) error {
	if len(nodes) == 0 {
		return nil
	}
	latest, at := map[string]*polled[model.Node]{}, time.Time{}
	for i, node := range nodes {
		if other := latest[node.row.ID]; other == nil || node.at.After(other.at) {
			latest[node.row.ID], at = &nodes[i], model.Later(at, node.at)
		}
	}
	var ids, hosts, racks, addresses, versions []string
	for _, node := range latest {
		n := &node.row
		ids, hosts, racks = append(ids, n.ID), append(hosts, n.Host), append(racks, n.Rack)
		addresses, versions = append(addresses, n.HTTPAddress), append(versions, n.Version)
	}
	// Unchanged nodes are left out first, since each conflict would use up an id.
	if _, err := tx.Exec(ctx, `INSERT INTO nodes (cluster_id, changed_at, node_id, host, rack, http_address, version)
		SELECT $1, $2, * FROM (SELECT * FROM unnest($3::text[], $4::text[], $5::text[], $6::text[], $7::text[])
			EXCEPT SELECT node_id, host, rack, http_address, version FROM nodes WHERE cluster_id = $1) AS changed
		ON CONFLICT (cluster_id, node_id) DO UPDATE SET host = excluded.host, rack = excluded.rack, http_address = excluded.http_address,
			version = excluded.version, changed_at = excluded.changed_at WHERE excluded.changed_at > nodes.changed_at`,
		c.id, at, ids, hosts, racks, addresses, versions); err != nil {
		return err
	}
	keys, err := selectIDs(ctx, tx, "SELECT node_id, id FROM nodes WHERE cluster_id = $1 AND node_id = ANY($2)", c.id, ids)
	if err != nil {
		return err
	}
	return copyPolled(ctx, tx, c, "node_samples", nodes, func(n *model.Node) columns {
		return columns{{"node_key", reference[string]{keys, &n.ID}}, {"state", &n.State}, {"partition", &n.Partition},
			{"containers", &n.Containers}, {"total_mb", &n.TotalMB}, {"total_vcores", &n.TotalVcores}, {"allocated_mb", &n.AllocatedMB},
			{"allocated_vcores", &n.AllocatedVcores}, {"used_mb", &n.UsedMB}, {"used_vcores", &n.UsedVcores}, {"host_used_mb", &n.HostUsedMB}}
	})
}
