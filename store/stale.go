package store

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"thrum/model"
)

// The kinds of rollup: of samples, of applications over their lives, and of jobs' runs by their ends.
const (
	samplesKind = "samples"
	usageKind   = "usage"
	jobsKind    = "jobs"
)

// staleHours collects the hours that a transaction changes.
type staleHours struct {
	cluster *Cluster
	hours   map[staleHour]struct{}
}

type staleHour struct {
	kind string
	at   time.Time
}

func (c *Cluster) newStaleHours() staleHours { return staleHours{c, map[staleHour]struct{}{}} }

// add marks the hours from one time to another, both included.
func (s staleHours) add(kind string, from, to time.Time) {
	zone := s.cluster.Zone
	for hour := model.HourOf(from, zone); !hour.After(to); hour = model.NextHour(hour, zone) {
		s.hours[staleHour{kind, hour}] = struct{}{}
	}
}

func (s staleHours) addApp(app *App) { s.addSince(app, app.Starts) }

// addSince marks an application's hours from a time on.
func (s staleHours) addSince(app *App, since time.Time) {
	s.add(usageKind, since, cmp.Or(app.Ends, model.Later(since, app.seen)))
	if !app.Ends.IsZero() {
		s.add(jobsKind, app.Ends, app.Ends)
	}
}

func (s staleHours) save(ctx context.Context, tx pgx.Tx) error {
	if len(s.hours) == 0 {
		return nil
	}
	var (
		kinds []string
		hours []time.Time
	)
	for hour := range s.hours {
		kinds, hours = append(kinds, hour.kind), append(hours, hour.at)
	}
	_, err := tx.Exec(ctx, `INSERT INTO stale_hours (cluster_id, kind, at) SELECT $1, * FROM unnest($2::text[], $3::timestamptz[])
		ON CONFLICT (cluster_id, kind, at) DO UPDATE SET version = stale_hours.version + 1`, s.cluster.id, kinds, hours)
	return err
}

// recutRollups drops the days, and marks every hour that has data as the new time zone cuts it.
func (c *Cluster) recutRollups(ctx context.Context, tx pgx.Tx) error {
	stale := c.newStaleHours()
	var hour staleHour
	mark := func(sql string, args ...any) error {
		rows, _ := tx.Query(ctx, sql, args...)
		_, err := pgx.ForEachRow(rows, []any{&hour.kind, &hour.at}, func() error {
			stale.add(hour.kind, hour.at, hour.at.Add(time.Hour-time.Microsecond))
			return nil
		})
		return err
	}
	if err := mark("DELETE FROM stale_hours WHERE cluster_id = $1 RETURNING kind, at", c.id); err != nil {
		return err
	}
	for _, r := range rollups {
		if err := mark("SELECT DISTINCT $2::text, at FROM "+r.table(hourGrain)+" WHERE cluster_id = $1", c.id, r.kind); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "DELETE FROM "+r.table(dayGrain)+" WHERE cluster_id = $1", c.id); err != nil {
			return err
		}
	}
	if err := mark("SELECT DISTINCT $2::text, date_trunc('hour', ends_at) FROM apps WHERE cluster_id = $1 AND ends_at IS NOT NULL", c.id, jobsKind); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, "DELETE FROM job_spans WHERE cluster_id = $1", c.id); err != nil {
		return err
	}
	return stale.save(ctx, tx)
}

// staleMark is a stale hour as it was read.
type staleMark struct {
	staleHour
	version int64
	hasRaw  bool
}

// staleMarks gives the marks of jobs, or else the others, from one time until another.
func (c *Cluster) staleMarks(ctx context.Context, tx pgx.Tx, ofJobs bool, from, until time.Time) ([]staleMark, error) {
	return selectRows(ctx, tx, func(m *staleMark) columns {
		return columns{{"kind", &m.kind}, {"at", &m.at}, {"version", &m.version}, {"at >= kept_from", &m.hasRaw}}
	}, "SELECT %s FROM stale_hours JOIN horizons USING (kind) WHERE cluster_id = $1 AND at >= $2 AND at < $3 AND (kind = $4) = $5", c.id, from, until, jobsKind, ofJobs)
}

// clearMarks leaves those that a commit has touched since they were read, for the next round.
func (c *Cluster) clearMarks(batch *pgx.Batch, marks []staleMark) {
	for _, m := range marks {
		batch.Queue(`DELETE FROM stale_hours WHERE (cluster_id, kind, at) IN (SELECT cluster_id, kind, at FROM stale_hours
			WHERE cluster_id = $1 AND kind = $2 AND at = $3 AND version = $4 FOR UPDATE SKIP LOCKED)`, c.id, m.kind, m.at, m.version)
	}
}
