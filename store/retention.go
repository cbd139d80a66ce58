package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// Retention is how long each kind of data is kept.
type Retention struct {
	Nodes, Samples, Apps, Rollups time.Duration
}

type lifetime int

const (
	nodeLifetime lifetime = iota
	sampleLifetime
	appLifetime
	rollupLifetime
)

// timeTables are the hypertables. Each has its time in the column "at".
var timeTables = []struct {
	name      string
	chunkDays int
	lifetime  lifetime
}{
	{"node_samples", 1, nodeLifetime}, {"node_hours", 1, nodeLifetime}, {"node_days", 1, nodeLifetime},
	{"polls", 7, sampleLifetime}, {"partition_samples", 7, sampleLifetime}, {"queue_samples", 1, sampleLifetime},
	{"queue_user_samples", 1, sampleLifetime}, {"app_samples", 1, sampleLifetime}, {"app_stages", 7, sampleLifetime},
	{"queue_hours", 30, rollupLifetime}, {"partition_hours", 365, rollupLifetime}, {"usage_hours", 30, rollupLifetime},
	{"launch_hours", 30, rollupLifetime}, {"launch_days", 365, rollupLifetime}, {"start_hours", 365, rollupLifetime}, {"start_days", 365, rollupLifetime},
	{"reason_hours", 365, appLifetime}, {"reason_days", 365, appLifetime},
	{"queue_days", 365, rollupLifetime}, {"partition_days", 365, rollupLifetime}, {"usage_days", 365, rollupLifetime},
}

// Expire drops what is past its retention, counted back from the newest poll. It drops nothing
// that is still running or not yet rolled up, and nothing at all while the clock is in doubt.
func (s *Store) Expire(ctx context.Context, keep Retention, now time.Time) error {
	newest, trusted, err := s.newestPoll(ctx, now)
	if err != nil || !trusted {
		return err
	}
	var samplesFrom, appsFrom time.Time
	// The horizons move first and on their own, so that no rollup is rebuilt from half its rows.
	if err := s.maintain(ctx, func(tx pgx.Tx) error {
		const move = `UPDATE horizons AS h SET kept_from = greatest(kept_from,
			least($2, (SELECT min(at) FROM stale_hours WHERE kind = h.kind AND at >= h.kept_from))) WHERE kind = $1 RETURNING least(kept_from, $2)`
		if err := tx.QueryRow(ctx, move, samplesKind, newest.Add(-keep.Samples)).Scan(&samplesFrom); err != nil {
			return err
		}
		return tx.QueryRow(ctx, move, usageKind, newest.Add(-keep.Apps)).Scan(&appsFrom)
	}); err != nil {
		return err
	}
	cutoffs := map[lifetime]time.Time{
		nodeLifetime:   newest.Add(-keep.Nodes),
		sampleLifetime: samplesFrom.Add(-2 * time.Hour), // the full poll that the first hour builds on
		appLifetime:    appsFrom,
		rollupLifetime: newest.Add(-keep.Rollups),
	}
	for _, table := range timeTables {
		sql := "DELETE FROM " + table.name + " WHERE at < $1"
		if s.timescale {
			sql = "SELECT drop_chunks('" + table.name + "', older_than => $1::timestamptz)"
		}
		if _, err := s.pool.Exec(ctx, sql, cutoffs[table.lifetime]); err != nil {
			return fmt.Errorf("expire %s: %w", table.name, err)
		}
	}
	if _, err := s.pool.Exec(ctx, `WITH jobs AS (DELETE FROM job_spans WHERE at < $1), backfills AS (DELETE FROM backfills WHERE asked_at < $2),
			settings AS (DELETE FROM app_settings WHERE used_at < $1::timestamptz - interval '31 days')
		DELETE FROM leases AS l WHERE term < (SELECT max(term) FROM leases WHERE cluster_id = l.cluster_id AND covers_from < $2)`, appsFrom, samplesFrom); err != nil {
		return fmt.Errorf("expire the jobs' sums: %w", err)
	}
	return s.expireApps(ctx, appsFrom)
}

// newestPoll distrusts the clock for a day after it has leapt by more than one, as a jump and an
// outage look alike, and for as long as it is an hour away from the ResourceManager's.
func (s *Store) newestPoll(ctx context.Context, now time.Time) (newest time.Time, trusted bool, err error) {
	err = s.pool.QueryRow(ctx, `WITH newest AS (SELECT at, clock_skew_seconds FROM polls WHERE at <= $1 ORDER BY at DESC LIMIT 1)
		SELECT (SELECT at FROM newest), EXISTS (SELECT FROM newest WHERE abs(clock_skew_seconds) < 3600
			AND (SELECT min(at) FROM polls WHERE at > newest.at - interval '24 hours')
			  - (SELECT max(at) FROM polls WHERE at <= newest.at - interval '24 hours') <= interval '24 hours')`, now).Scan(nullable(&newest), &trusted)
	return newest, trusted, err
}

func (s *Store) expireApps(ctx context.Context, before time.Time) error {
	clusters, err := s.Clusters(ctx)
	if err != nil {
		return err
	}
	for _, c := range clusters {
		for more := true; more; {
			if err := c.write(ctx, func(tx pgx.Tx, _ staleHours) error {
				return tx.QueryRow(ctx, `WITH gone AS (
						DELETE FROM apps WHERE key IN (SELECT key FROM apps WHERE cluster_id = $1 AND ends_at < $2 LIMIT 5000) RETURNING key),
					marks AS (DELETE FROM app_marks WHERE app_key IN (TABLE gone)),
					waits AS (DELETE FROM app_waits WHERE app_key IN (TABLE gone)),
					facts AS (DELETE FROM app_facts WHERE app_key IN (TABLE gone)),
					containers AS (DELETE FROM app_containers WHERE app_key IN (TABLE gone)),
					groups AS (DELETE FROM app_groups WHERE app_key IN (TABLE gone))
					SELECT EXISTS (TABLE gone)`, c.id, before).Scan(&more)
			}); err != nil {
				return fmt.Errorf("expire the applications of cluster %s: %w", c.Name, err)
			}
		}
	}
	return nil
}
