package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"thrum/model"
)

// Commit stores batches, their position and their follow-up work in one transaction. Repeating one
// changes nothing, and they may come in any order.
func (c *Cluster) Commit(ctx context.Context, batches ...model.Batch) error {
	batches = slices.Clone(batches)
	for i := range batches {
		batches[i].At = batches[i].At.Truncate(time.Microsecond) // as the database keeps it
	}
	err := c.write(ctx, func(tx pgx.Tx, stale staleHours) error {
		if err := c.mergeApps(ctx, tx, stale, batches); err != nil {
			return err
		}
		if err := c.fence(ctx, tx, batches); err != nil {
			return err
		}
		fresh, err := c.insertPolls(ctx, tx, batches)
		if err != nil || len(fresh) == 0 {
			return err
		}
		var updates pgx.Batch
		for _, batch := range fresh {
			stale.add(samplesKind, batch.At, batch.At)
			if c.advance(&updates, batch.At, batch.Poll); batch.Poll.Backfill != nil {
				if _, err := c.queueBackfill(ctx, tx, *batch.Poll.Backfill); err != nil {
					return err
				}
			}
		}
		if err := tx.SendBatch(ctx, &updates).Close(); err != nil {
			return err
		}
		return c.insertSamples(ctx, tx, fresh)
	})
	if err != nil {
		return fmt.Errorf("store a poll of cluster %s: %w", c.Name, err)
	}
	return nil
}

// insertPolls gives the batches whose polls were not stored already.
func (c *Cluster) insertPolls(ctx context.Context, tx pgx.Tx, batches []model.Batch) (fresh []model.Batch, err error) {
	var inserts pgx.Batch
	for _, batch := range batches {
		if batch.Poll == nil {
			continue
		}
		row := c.pollColumns(batch.At, batch.Poll)
		inserts.Queue("INSERT INTO polls ("+row.list()+") VALUES ("+row.placeholders()+") ON CONFLICT DO NOTHING", row.fields()...).
			Exec(func(tag pgconn.CommandTag) error {
				if tag.RowsAffected() == 1 {
					fresh = append(fresh, batch)
				}
				return nil
			})
	}
	err = tx.SendBatch(ctx, &inserts).Close()
	return fresh, err
}

func (c *Cluster) pollColumns(at time.Time, poll *model.Poll) columns {
	row := columns{{"cluster_id", c.id}, {"at", at}, {"covers_seconds", poll.Covers.Seconds()}, {"clock_skew_seconds", poll.ClockSkew.Seconds()},
		{"queues_extent", poll.Queues.Extent}, {"apps_extent", poll.LiveApps.Extent}, {"rejected", poll.Rejected}}
	if m := poll.Metrics; m != nil {
		row = append(row, columns{{"apps_submitted", m.AppsSubmitted}, {"apps_ended", m.AppsEnded}, {"apps_running", m.AppsRunning},
			{"apps_pending", m.AppsPending}, {"containers_pending", m.ContainersPending}}...)
	}
	return row
}

// advance records the gap, and what the poll learned unless a later poll is stored already. A
// poll from the future came from a clock that has since been put right, and does not count.
func (c *Cluster) advance(batch *pgx.Batch, at time.Time, poll *model.Poll) {
	const latest = " WHERE id = $1 AND NOT EXISTS (SELECT FROM polls WHERE cluster_id = $1 AND at > $2 AND at <= now())"
	info := poll.Info
	batch.Queue(`UPDATE clusters SET version = coalesce(nullif($3, ''), version), scheduler = coalesce(nullif($4, ''), scheduler),
		min_allocation_mb = CASE WHEN $6::bigint > 0 THEN $5 ELSE min_allocation_mb END, allocation_step_mb = coalesce(nullif($6, 0), allocation_step_mb),
		max_allocation_mb = CASE WHEN $6::bigint > 0 THEN $8 ELSE max_allocation_mb END, cpu_scheduled = coalesce($7, cpu_scheduled)`+latest,
		c.id, at, info.Version, info.Scheduler, info.Rounding.MinMB, info.Rounding.StepMB, info.CPUScheduled, info.Rounding.MaxMB)
	if p := poll.Position; p != nil {
		batch.Queue("UPDATE clusters SET rm_started = $3, finished_cursor = $4, ended_apps = $5"+latest, c.id, at, p.RMStarted, nullable(&p.Cursor), p.Ended)
	}
	if gap := poll.Gap; gap != nil {
		batch.Queue(`INSERT INTO gaps VALUES ($1, $2, $3, $4) ON CONFLICT (cluster_id, from_at)
			DO UPDATE SET to_at = excluded.to_at, apps = excluded.apps WHERE excluded.to_at > gaps.to_at`, c.id, gap.From, gap.To, gap.Apps)
	}
}
