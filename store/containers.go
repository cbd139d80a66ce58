package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"thrum/model"
)

// samplesLapseAfter is the longest silence across which containers count as watched.
const samplesLapseAfter = 20 * time.Minute

func containerColumns(of *ofApp[model.ContainerSet]) columns {
	s := &of.row
	return append(lossColumns(&s.Losses), columns{{"app_key", &of.key}, {"attempt", &s.Attempt}, {"am", &s.AM}, {"limit_mb", &s.LimitMB},
		{"vcores", &s.Vcores}, {"containers", &s.Containers}, {"live", &s.Live}, {"seconds", &s.Seconds}, {"sampled_seconds", &s.SampledSeconds},
		{"samples", &s.Samples}, {"used_mb_seconds", &s.UsedMBSeconds}, {"cpu_seconds", &s.CPUSeconds}, {"peak_mb", &s.PeakMB}}...)
}

// addContainersSQL takes containerColumns, the time, whether they were busy, and samplesLapseAfter.
func addContainersSQL(row columns) string {
	argument := func(n int) string { return "$" + strconv.Itoa(len(row)+n) }
	sql := "INSERT INTO app_containers AS c (" + row.list() + ", seen_at, quiet_since) VALUES (" + row.placeholders() + ", " + argument(1) + ", " + argument(1) + `)
		ON CONFLICT (app_key, attempt, am, limit_mb) DO UPDATE SET seen_at = excluded.seen_at, live = excluded.live,
		containers = greatest(c.containers + excluded.containers, excluded.live), peak_mb = greatest(c.peak_mb, excluded.peak_mb),
		killed_at_mb = greatest(c.killed_at_mb, excluded.killed_at_mb), kill = coalesce(nullif(c.kill, ''), excluded.kill),
		quiet_since = CASE WHEN ` + argument(2) + " OR excluded.seen_at - c.seen_at > " + argument(3) + " THEN excluded.seen_at ELSE c.quiet_since END"
	for _, sum := range []string{"seconds", "sampled_seconds", "samples", "used_mb_seconds", "cpu_seconds", "memory_kills", "unexplained"} {
		sql += fmt.Sprintf(", %s = c.%[1]s + excluded.%[1]s", sum)
	}
	return sql + " WHERE excluded.seen_at <> c.seen_at"
}

// AddSamples adds what one round of the NodeManagers measured since the last, and judges those
// applications again. Repeating it changes nothing. It gives back the sets of applications that are not stored yet.
func (c *Cluster) AddSamples(ctx context.Context, term int64, at time.Time, sets []model.ContainerSet) (unknown []model.ContainerSet, err error) {
	var ids []string
	for _, set := range sets {
		ids = append(ids, set.AppID)
	}
	slices.Sort(ids)
	err = c.write(ctx, func(tx pgx.Tx, stale staleHours) error {
		if outlived, err := c.outlived(ctx, tx, term, at); err != nil || outlived {
			return err
		}
		apps, err := c.loadApps(ctx, tx, slices.Compact(ids)...)
		if err != nil {
			return err
		}
		byID := map[string]*App{}
		for i := range apps {
			byID[apps[i].ID] = &apps[i]
		}
		var (
			batch   pgx.Batch
			running []int64
			ended   []*App
		)
		sql := addContainersSQL(containerColumns(&ofApp[model.ContainerSet]{}))
		for _, set := range sets {
			app := byID[set.AppID]
			if app == nil {
				unknown = append(unknown, set)
				continue
			}
			batch.Queue(sql, append(containerColumns(&ofApp[model.ContainerSet]{key: app.key, row: set}).fields(), at, set.Busy, samplesLapseAfter)...)
			if !app.Sampled && (set.SampledSeconds > 0 || set.MemoryKills > 0) {
				app.Sampled = true
				batch.Queue("UPDATE apps SET sampled = true WHERE key = $1", app.key)
			}
		}
		for i, app := range apps {
			if app.Sampled && app.Ended() {
				ended = append(ended, &apps[i])
			} else if app.Sampled {
				running = append(running, app.key)
			}
		}
		if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		if err := c.reassess(ctx, tx, stale, ended); err != nil {
			return err
		}
		return c.judgeRunning(ctx, tx, running)
	})
	if err != nil {
		return nil, fmt.Errorf("store container samples of cluster %s: %w", c.Name, err)
	}
	return unknown, nil
}

// judgeRunning leaves the rollups of earlier hours as they are. Each has the share that was used
// as of its own time, until the application ends.
func (c *Cluster) judgeRunning(ctx context.Context, tx pgx.Tx, keys []int64) error {
	runs, err := c.loadRuns(ctx, tx, "SELECT %s FROM (SELECT *, true AS judged FROM apps WHERE key = ANY($1)) AS running", keys)
	if err != nil {
		return err
	}
	var updates pgx.Batch
	for i := range runs {
		c.judge(&updates, runs[i:i+1])
	}
	return tx.SendBatch(ctx, &updates).Close()
}

// Session is a running application, with the signs of whether it works.
type Session struct {
	AppID, Type string
	Started     time.Time
	// SampledMB is the size of its containers that the NodeManagers are reporting, and QuietSince
	// when any of its containers last used CPU in earnest.
	SampledMB  int64
	QuietSince time.Time
	// Flat is set if its allocation was seen, and did not change, through all of the time asked about.
	Flat bool
}

// Sessions gives the applications that have been running since before a time, by id.
func (c *Cluster) Sessions(ctx context.Context, startedBefore, flatSince, now time.Time) (map[string]Session, error) {
	sessions, err := selectRows(ctx, c.store.pool, func(s *Session) columns {
		return columns{{"app_id", &s.AppID}, {"type", &s.Type}, {"starts_at", &s.Started}, {"coalesce(sampled_mb, 0)", &s.SampledMB},
			{"quiet_since", nullable(&s.QuietSince)}, {"coalesce(flat, false)", &s.Flat}}
	}, `SELECT %s FROM apps AS a
		LEFT JOIN LATERAL (SELECT sum(limit_mb * live) FILTER (WHERE seen_at > $4)::bigint AS sampled_mb, max(quiet_since) AS quiet_since
			FROM app_containers WHERE app_key = a.key) AS containers ON true
		LEFT JOIN (SELECT app_key, bool_and(flat) AND min(first_at) <= $3 AS flat FROM (
				SELECT app_key, min(at) AS first_at, count(DISTINCT allocated_mb) FILTER (WHERE at >= $3) <= 1 AS flat FROM app_samples
				WHERE cluster_id = $1 AND at >= $3::timestamptz - interval '1 hour'
				  AND app_key IN (SELECT key FROM apps WHERE cluster_id = $1 AND ends_at IS NULL AND starts_at < $3)
				GROUP BY app_key, partition) AS by_partition GROUP BY app_key) AS held ON held.app_key = a.key
		WHERE cluster_id = $1 AND ends_at IS NULL AND state = 'RUNNING' AND starts_at < $2`, c.id, startedBefore, flatSince, now.Add(-samplesLapseAfter))
	byID := make(map[string]Session, len(sessions))
	for _, session := range sessions {
		byID[session.AppID] = session
	}
	return byID, err
}
