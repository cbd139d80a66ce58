package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"thrum/model"
)

// Backfill is a backfill with how far it has come.
type Backfill struct {
	model.Backfill
	ID      int64     `json:"id"`
	Cluster string    `json:"cluster"`
	Asked   time.Time `json:"asked_at"`
	State   string    `json:"state"`
	// Detail is its progress, or what failed.
	Detail string `json:"detail"`
	// Listed counts the applications that the servers gave, and Strangers those of them that were left out for their ids.
	Listed    int64 `json:"listed_apps"`
	Strangers int64 `json:"skipped_apps"`
}

// Backfills is one cluster's queue of them.
type Backfills struct {
	Cluster *Cluster
	// Fill keeps the backfill's counts and detail up to date, and calls progress to have them saved.
	Fill func(ctx context.Context, backfill *Backfill, progress func()) error
}

type backfillArgs struct {
	ID int64 `json:"backfill"`
}

func (backfillArgs) Kind() string { return "backfill" }

func (c *Cluster) backfillQueue() string { return fmt.Sprint("backfill_", c.id) }

// AskForBackfill queues one.
func (c *Cluster) AskForBackfill(ctx context.Context, backfill model.Backfill) (id int64, err error) {
	err = pgx.BeginFunc(ctx, c.store.pool, func(tx pgx.Tx) error {
		id, err = c.queueBackfill(ctx, tx, backfill)
		return err
	})
	return id, err
}

func (c *Cluster) queueBackfill(ctx context.Context, tx pgx.Tx, b model.Backfill) (id int64, err error) {
	err = tx.QueryRow(ctx, "INSERT INTO backfills (cluster_id, from_at, to_at, any_id, cause) VALUES ($1, $2, $3, $4, $5) RETURNING id", c.id, b.From, b.To, b.AnyID, b.Cause).Scan(&id)
	if err == nil {
		_, err = c.store.jobs.InsertTx(ctx, tx, backfillArgs{id}, &river.InsertOpts{Queue: c.backfillQueue()})
	}
	return id, err
}

func (s *Store) firstBackfill(ctx context.Context, where string, args ...any) (*Backfill, error) {
	found, err := selectRows(ctx, s.pool, func(b *Backfill) columns {
		return columns{{"id", &b.ID}, {"(SELECT name FROM clusters WHERE id = cluster_id)", &b.Cluster}, {"asked_at", &b.Asked}, {"from_at", &b.From}, {"to_at", &b.To},
			{"any_id", &b.AnyID}, {"cause", &b.Cause}, {"state", &b.State}, {"detail", &b.Detail}, {"listed", &b.Listed}, {"strangers", &b.Strangers}}
	}, "SELECT %s FROM backfills WHERE "+where, args...)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// Backfill gives nil if there is none with that id.
func (s *Store) Backfill(ctx context.Context, id int64) (*Backfill, error) {
	return s.firstBackfill(ctx, "id = $1", id)
}

// LastBackfill gives the oldest that has not ended, or else the newest of the last day, or nil.
func (c *Cluster) LastBackfill(ctx context.Context) (*Backfill, error) {
	return c.store.firstBackfill(ctx, `cluster_id = $1 AND (state IN ('waiting', 'running') OR asked_at > now() - interval '1 day')
		ORDER BY CASE WHEN state IN ('waiting', 'running') THEN id END, id DESC LIMIT 1`, c.id)
}

// WithoutEnded leaves out the applications whose outcome is stored. Unlike a commit, it holds up no poll.
func (c *Cluster) WithoutEnded(ctx context.Context, apps []model.App) ([]model.App, error) {
	ids := make([]string, len(apps))
	for i := range apps {
		ids[i] = apps[i].ID
	}
	ended, err := selectIDs(ctx, c.store.pool, `SELECT id, key FROM unnest($2::text[]) AS wanted (id),
		LATERAL (SELECT key FROM apps WHERE cluster_id = $1 AND app_id = id AND state <> 'UNKNOWN' AND ends_at IS NOT NULL AND NOT hidden LIMIT 1) AS found`, c.id, ids)
	return slices.DeleteFunc(apps, func(app model.App) bool { return ended[app.ID] != 0 }), err
}

// KnowsEpoch reports whether the cluster's ResourceManagers have given out ids with this timestamp.
func (c *Cluster) KnowsEpoch(ctx context.Context, epoch string) (knows bool, err error) {
	err = c.store.pool.QueryRow(ctx, `SELECT rm_started::text = $2 OR EXISTS (SELECT FROM apps WHERE cluster_id = $1 AND NOT estimated
		AND app_id > 'application_' || $2 || '_' AND app_id < 'application_' || $2 || '_~') FROM clusters WHERE id = $1`, c.id, epoch).Scan(&knows)
	return knows, err
}

type backfillWorker struct {
	river.WorkerDefaults[backfillArgs]
	queues map[string]Backfills
}

// Work tries again for hours, unless somebody is waiting for the result.
func (w *backfillWorker) Work(ctx context.Context, job *river.Job[backfillArgs]) error {
	const retriesFor, serversLag = 6 * time.Hour, time.Hour
	queue := w.queues[job.Queue]
	b, err := queue.Cluster.store.Backfill(ctx, job.Args.ID)
	if b == nil {
		return err
	}
	save := func(state string) error {
		_, err := queue.Cluster.store.pool.Exec(ctx, "UPDATE backfills SET state = $2, detail = $3, listed = $4, strangers = $5 WHERE id = $1", b.ID, state, b.Detail, b.Listed, b.Strangers)
		return err
	}
	b.Listed, b.Strangers = 0, 0
	err = queue.Fill(ctx, b, func() { _ = save("running") }) // the next save tells of a fault
	age := time.Since(job.CreatedAt)
	again := river.JobSnooze(min(max(2*age, 2*time.Second), 30*time.Minute))
	switch {
	case errors.Is(ctx.Err(), context.Canceled): // it goes on after the restart
		return ctx.Err()
	case err != nil && b.Cause != model.BackfillAsked && age < retriesFor:
		b.Detail = "It will be tried again: " + err.Error()
		return errors.Join(save("waiting"), again)
	case err != nil:
		b.Detail = err.Error()
		return save(Failed)
	case b.Cause == model.BackfillGap && age < serversLag:
		return errors.Join(save(Done), again)
	}
	return save(Done)
}
