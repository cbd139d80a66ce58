package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"thrum/model"
)

const (
	freshFor       = time.Hour
	largeMBSeconds = 10 * 1024 * 3600
	// retryFor matches how long the JobHistory server keeps jobs by default.
	retryFor      = 7 * 24 * time.Hour
	lookupTimeout = 55 * time.Minute
)

// lookupArgs is the durable job that finds out what one application used.
type lookupArgs struct {
	AppID string `json:"app"`
}

func (lookupArgs) Kind() string { return "lookup" }

// Each cluster and engine has its own queue, so that one slow server holds up no other.
func (c *Cluster) lookupQueue(engine model.Engine) string { return fmt.Sprintf("%s_%d", engine, c.id) }

// lookupPriority puts fresh applications before a backlog, and large ones first within each.
func lookupPriority(app *App, now time.Time) int {
	priority := 1
	if now.Sub(app.Ends) > freshFor {
		priority += 2
	}
	if model.Or(app.MBSeconds, 0) < largeMBSeconds {
		priority++
	}
	return priority
}

func (c *Cluster) enqueue(ctx context.Context, tx pgx.Tx, now time.Time, apps []*App) error {
	if len(apps) == 0 {
		return nil
	}
	slices.SortStableFunc(apps, func(a, b *App) int { return cmp.Compare(model.Or(b.MBSeconds, 0), model.Or(a.MBSeconds, 0)) })
	jobs := make([]river.InsertManyParams, len(apps))
	for i, app := range apps {
		jobs[i] = river.InsertManyParams{Args: lookupArgs{app.ID},
			InsertOpts: &river.InsertOpts{Queue: c.lookupQueue(app.Engine()), Priority: lookupPriority(app, now)}}
	}
	_, err := c.store.jobs.InsertManyFastTx(ctx, tx, jobs)
	return err
}

// RetryLookups queues again the last week's applications that no server would give, for when
// the servers or the credentials may have changed.
func (c *Cluster) RetryLookups(ctx context.Context, engine model.Engine, now time.Time) error {
	return c.write(ctx, func(tx pgx.Tx, stale staleHours) error {
		missing, err := selectRows(ctx, tx, (*App).keyedColumns, `SELECT %s FROM apps WHERE cluster_id = $1 AND ends_at > $2
			AND evidence_reason IN ('no-history-server', 'not-in-history', 'history-denied')`, c.id, now.Add(-retryFor))
		if err != nil {
			return err
		}
		var (
			apps []*App
			keys []int64
		)
		for i := range missing {
			if missing[i].Engine() == engine {
				apps, keys = append(apps, &missing[i]), append(keys, missing[i].key)
				stale.addApp(&missing[i])
			}
		}
		if _, err := tx.Exec(ctx, "UPDATE apps SET evidence_reason = $2 WHERE key = ANY($1)", keys, model.ReasonPending); err != nil {
			return err
		}
		return c.enqueue(ctx, tx, now, apps)
	})
}

// Lookups is one queue of applications to look up.
type Lookups struct {
	Cluster *Cluster
	Engine  model.Engine
	Workers int
	// Look saves what it finds, and gives how long to wait before looking again, or 0 when it is
	// done. waited is the time since the application was queued, and looks the number before this one.
	Look func(ctx context.Context, app *App, waited time.Duration, looks int) (again time.Duration, err error)
}

type lookupWorker struct {
	river.WorkerDefaults[lookupArgs]
	queues map[string]Lookups
}

func (w *lookupWorker) Work(ctx context.Context, job *river.Job[lookupArgs]) error {
	queue := w.queues[job.Queue]
	c := queue.Cluster
	found, err := c.loadApps(ctx, c.store.pool, job.Args.AppID)
	if err != nil || len(found) == 0 {
		return err
	}
	app, now := &found[0], time.Now()
	if app.Reason != model.ReasonPending && app.Reason != model.ReasonPartialLog {
		return nil
	}
	// When arrivals outpace lookups, what has grown old steps aside for what is fresh.
	if lookupPriority(app, now) > job.Priority {
		return pgx.BeginFunc(ctx, c.store.pool, func(tx pgx.Tx) error { return c.enqueue(ctx, tx, now, []*App{app}) })
	}
	var kept struct{ Snoozes int }
	_ = json.Unmarshal(job.Metadata, &kept) // River's own
	again, err := queue.Look(ctx, app, now.Sub(job.CreatedAt), kept.Snoozes)
	if err == nil && again > 0 {
		return river.JobSnooze(again)
	}
	return err
}
