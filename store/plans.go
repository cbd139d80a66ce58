package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"thrum/analyzer/plan"
	"thrum/analyzer/scheduler"
)

// PlanRequest is what a plan is asked for with.
type PlanRequest struct {
	Parameters url.Values `json:"parameters"`
	// Scheduler is the asker's own file's settings, or nil.
	Scheduler scheduler.Properties `json:"scheduler,omitempty"`
}

// Plan is a plan that was asked for.
type Plan struct {
	ID      int64     `json:"id"`
	Cluster string    `json:"cluster"`
	Asked   time.Time `json:"asked_at"`
	State   string    `json:"state"`
	// Detail is its progress, or why it failed.
	Detail  string      `json:"detail"`
	Request PlanRequest `json:"-"`
	Result  *plan.Plan  `json:"plan,omitempty"`
}

// Planner makes a plan.
type Planner func(ctx context.Context, asked *Plan, progress func(string)) (*plan.Plan, error)

// ErrPlansWaiting refuses a plan while too many others wait.
var ErrPlansWaiting = errors.New("10 plans are waiting to be made: try again when they are done")

const (
	planQueue   = "plans"
	planTimeout = 30 * time.Minute
)

type planArgs struct {
	ID int64 `json:"plan"`
}

func (planArgs) Kind() string { return "plan" }

// AskForPlan queues a plan.
func (c *Cluster) AskForPlan(ctx context.Context, request PlanRequest) (id int64, err error) {
	err = pgx.BeginFunc(ctx, c.store.pool, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `INSERT INTO plans (cluster_id, state, detail, request) SELECT $1, 'waiting', 'Waiting for its turn', $2
			WHERE (SELECT count(*) FROM plans WHERE state = 'waiting') < 10 RETURNING id`, c.id, request).Scan(&id)
		if errors.Is(err, pgx.ErrNoRows) {
			return ErrPlansWaiting
		} else if err != nil {
			return err
		}
		_, err = c.store.jobs.InsertTx(ctx, tx, planArgs{id}, &river.InsertOpts{Queue: planQueue})
		return err
	})
	return id, err
}

func (s *Store) selectPlans(ctx context.Context, where string, args ...any) ([]Plan, error) {
	return selectRows(ctx, s.pool, func(p *Plan) columns {
		return columns{{"id", &p.ID}, {"(SELECT name FROM clusters WHERE id = cluster_id)", &p.Cluster}, {"asked_at", &p.Asked}, {"state", &p.State},
			{"detail", &p.Detail}, {"request", &p.Request}, {"result", &p.Result}}
	}, "SELECT %s FROM plans WHERE "+where, args...)
}

// Plan gives nil if there is none with that id.
func (s *Store) Plan(ctx context.Context, id int64) (*Plan, error) {
	found, err := s.selectPlans(ctx, "id = $1", id)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// Plans gives the last finished plans that are no mere what-if, newest first; or only that of an id other than 0.
func (c *Cluster) Plans(ctx context.Context, id int64, limit int) ([]Plan, error) {
	return c.store.selectPlans(ctx, "cluster_id = $1 AND state = 'done' AND (id = $2 OR ($2 = 0 AND NOT (result->'what_if')::boolean)) ORDER BY id DESC LIMIT $3", c.id, id, limit)
}

type planWorker struct {
	river.WorkerDefaults[planArgs]
	store *Store
}

func (*planWorker) Timeout(*river.Job[planArgs]) time.Duration { return planTimeout }

func (w *planWorker) Work(ctx context.Context, job *river.Job[planArgs]) (err error) {
	asked, err := w.store.Plan(ctx, job.Args.ID)
	if asked == nil || asked.State == Done || asked.State == Failed {
		return err
	}
	save := func(state, detail string, result *plan.Plan) error {
		_, err := w.store.pool.Exec(context.WithoutCancel(ctx), "UPDATE plans SET state = $2, detail = $3, result = $4 WHERE id = $1 AND state <> 'done'", asked.ID, state, detail, result)
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			w.store.log.Error("making a plan panicked", "plan", asked.ID, "cause", cause)
			err = save(Failed, fmt.Sprint("a fault in Thrum: ", cause), nil)
		}
	}()
	result, err := w.store.Planner(ctx, asked, func(progress string) { _ = save("running", progress, nil) }) // the next save tells of a fault
	switch {
	case errors.Is(ctx.Err(), context.Canceled): // it is made again after the restart
		return ctx.Err()
	case err != nil:
		return save(Failed, err.Error(), nil)
	}
	return save(Done, "", result)
}
