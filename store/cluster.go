package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"thrum/model"
)

// Cluster is one cluster's part of the store.
type Cluster struct {
	Name      string
	Zone      *time.Location
	Simulated bool
	// UID tells it from a cluster of the same name in another database. Only Register sets it.
	UID string

	store  *Store
	id     int32
	saving factsQueue
}

// Register adds a cluster, or finds it. A new time zone has its rollups cut again. Simulated and
// real clusters never share a database.
func (s *Store) Register(ctx context.Context, name string, zone *time.Location, simulated bool) (*Cluster, error) {
	c := &Cluster{Name: name, Zone: zone, Simulated: simulated, store: s}
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if err := refuseOther(ctx, tx, simulated); err != nil {
			return err
		}
		var oldZone string
		if err := tx.QueryRow(ctx, `INSERT INTO clusters (name, time_zone, simulated) VALUES ($1, $2, $3)
			ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING id, uid::text, time_zone`, name, zone.String(), simulated).Scan(&c.id, &c.UID, &oldZone); err != nil {
			return err
		}
		if oldZone == zone.String() {
			return nil
		}
		if _, err := tx.Exec(ctx, "UPDATE clusters SET time_zone = $2 WHERE id = $1", c.id, zone.String()); err != nil {
			return err
		}
		return c.recutRollups(ctx, tx)
	})
	if err != nil {
		return nil, fmt.Errorf("register cluster %s: %w", name, err)
	}
	return c, nil
}

func refuseOther(ctx context.Context, tx pgx.Tx, simulated bool) error {
	var other bool
	err := tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM clusters WHERE simulated <> $1)", simulated).Scan(&other)
	if other && simulated {
		return errors.New("this database holds a real cluster's data, and the demo needs its own")
	} else if other {
		return errors.New("this database holds the demo's simulated data: use another")
	}
	return err
}

// DropSimulated empties a database that holds nothing but the demo.
func (s *Store) DropSimulated(ctx context.Context) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if err := refuseOther(ctx, tx, true); err != nil {
			return err
		}
		tables := "clusters, queue_settings, apps, app_marks, app_facts, app_settings, app_groups, app_containers, app_waits, job_spans, stale_hours, river_job"
		for _, table := range timeTables {
			tables += ", " + table.name
		}
		_, err := tx.Exec(ctx, "TRUNCATE "+tables+" RESTART IDENTITY CASCADE; UPDATE horizons SET kept_from = DEFAULT")
		return err
	})
}

// Clusters lists every cluster that was ever registered, by name.
func (s *Store) Clusters(ctx context.Context) ([]*Cluster, error) {
	rows, _ := s.pool.Query(ctx, "SELECT id, name, time_zone, simulated FROM clusters ORDER BY name")
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (*Cluster, error) {
		c := &Cluster{store: s}
		var zone string
		err := row.Scan(&c.id, &c.Name, &zone, &c.Simulated)
		if err == nil {
			c.Zone, err = time.LoadLocation(zone)
		}
		return c, err
	})
}

// write runs a transaction as the cluster's only writer. Polls and lookups change the same rows,
// and taking turns keeps derived figures in step with what they derive from.
func (c *Cluster) write(ctx context.Context, change func(tx pgx.Tx, stale staleHours) error) error {
	return pgx.BeginFunc(ctx, c.store.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SELECT FROM clusters WHERE id = $1 FOR NO KEY UPDATE", c.id); err != nil {
			return err
		}
		stale := c.newStaleHours()
		if err := change(tx, stale); err != nil {
			return err
		}
		return stale.save(ctx, tx)
	})
}

// Info gives what the polls have learned. Rounding is zero until the configuration has been read.
func (c *Cluster) Info(ctx context.Context) (model.ClusterInfo, error) {
	return c.info(ctx, c.store.pool)
}

func (c *Cluster) info(ctx context.Context, db querier) (info model.ClusterInfo, err error) {
	err = db.QueryRow(ctx, `SELECT version, scheduler, coalesce(min_allocation_mb, 0), coalesce(allocation_step_mb, 0),
		coalesce(max_allocation_mb, 0), cpu_scheduled FROM clusters WHERE id = $1`, c.id).Scan(&info.Version, &info.Scheduler, &info.Rounding.MinMB, &info.Rounding.StepMB, &info.Rounding.MaxMB, &info.CPUScheduled)
	return info, err
}

// Progress gives where the next poll starts from.
func (c *Cluster) Progress(ctx context.Context, now time.Time) (p model.Progress, err error) {
	err = c.store.pool.QueryRow(ctx, `SELECT rm_started, finished_cursor, ended_apps,
		greatest((SELECT max(at) FROM polls WHERE cluster_id = $1 AND at BETWEEN $2::timestamptz - interval '1 day' AND $2),
			(SELECT max(covers_from) FROM leases WHERE cluster_id = $1 AND covers_from <= $2)),
		coalesce((SELECT make_interval(secs => clock_skew_seconds) FROM polls WHERE cluster_id = $1 AND at BETWEEN $2::timestamptz - interval '1 day' AND $2 ORDER BY at DESC LIMIT 1), '0'),
		ARRAY(SELECT app_id FROM apps WHERE cluster_id = $1 AND ends_at IS NULL) FROM clusters WHERE id = $1`,
		c.id, now).Scan(&p.RMStarted, nullable(&p.Cursor), &p.Ended, nullable(&p.LastPoll), &p.ClockSkew, &p.Unfinished)
	return p, err
}

// QueuePaths lists every queue that the cluster has had.
func (c *Cluster) QueuePaths(ctx context.Context) ([]string, error) {
	rows, _ := c.store.pool.Query(ctx, "SELECT DISTINCT path FROM queues WHERE cluster_id = $1 ORDER BY path", c.id)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
