package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"thrum/model"
)

// RollUp brings the rollups up to date, the newest day first. The hour that now is in stays stale,
// and for jobs the day: readers take it from the raw rows.
func (c *Cluster) RollUp(ctx context.Context, now time.Time) error {
	today, _ := model.DayOf(now, c.Zone)
	err := c.eachStale(ctx, false, model.HourOf(now, c.Zone), func(t time.Time) (start, end time.Time) { return model.DayOf(t, c.Zone) }, c.rollUpDay)
	if err != nil {
		return err
	}
	return c.eachStale(ctx, true, today, func(t time.Time) (start, end time.Time) { return c.spanOf(t, jobSpanDays[0]) }, c.rollUpJobs)
}

// eachStale rolls up each span that has stale hours before a time, in a transaction of its own.
func (c *Cluster) eachStale(ctx context.Context, ofJobs bool, before time.Time, spanOf func(time.Time) (start, end time.Time),
	rollUp func(batch *pgx.Batch, marks []staleMark, start, end time.Time)) error {
	for {
		var newest *time.Time
		if err := c.store.pool.QueryRow(ctx, "SELECT max(at) FROM stale_hours WHERE cluster_id = $1 AND at < $2 AND (kind = $3) = $4",
			c.id, before, jobsKind, ofJobs).Scan(&newest); err != nil || newest == nil {
			return err
		}
		start, end := spanOf(*newest)
		if err := c.store.maintain(ctx, func(tx pgx.Tx) error {
			marks, err := c.staleMarks(ctx, tx, ofJobs, start, model.Earlier(end, before))
			if err != nil {
				return err
			}
			var batch pgx.Batch
			rollUp(&batch, marks, start, end)
			c.clearMarks(&batch, marks)
			return tx.SendBatch(ctx, &batch).Close()
		}); err != nil {
			return fmt.Errorf("roll up %s of cluster %s: %w", start.In(c.Zone).Format(time.DateOnly), c.Name, err)
		}
		before = start
	}
}

// maintain runs rollups and retention one at a time, across instances. It holds up no poll.
func (s *Store) maintain(ctx context.Context, work func(pgx.Tx) error) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", maintenanceLock); err != nil {
			return err
		}
		return work(tx)
	})
}

func (c *Cluster) rollUpDay(batch *pgx.Batch, marks []staleMark, start, end time.Time) {
	replace := func(r rollup, g grain, rows string, over *spans) {
		batch.Queue("DELETE FROM "+r.table(g)+` AS t USING unnest($4::timestamptz[], $5::timestamptz[]) AS piece (since, until)
			WHERE cluster_id = $1 AND at >= $2 AND at < $3 AND at >= since AND at < until`, c.id, start, end.Add(time.Hour), over.from, over.to)
		var args parameters
		insert := "INSERT INTO " + r.table(g) + " (" + r.columns() + ") " + over.each(c, &args, rows)
		batch.Queue(insert, args...)
	}
	for _, r := range rollups {
		hours, changed := &spans{}, false
		for _, m := range marks {
			if m.kind == r.kind && m.hasRaw {
				hours.add(m.at, model.NextHour(m.at, c.Zone))
			}
			changed = changed || m.kind == r.kind
		}
		if changed {
			replace(r, hourGrain, r.fromRaw(), hours)
			replace(r, dayGrain, r.fromHours(), &spans{[]time.Time{start}, []time.Time{end}})
		}
	}
}
