package store

import (
	"context"
	"fmt"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"
)

// Work works the queues, and makes the plans that are asked for, until ctx ends.
func (s *Store) Work(ctx context.Context, lookups []Lookups, backfills []Backfills) error {
	looker, filler := &lookupWorker{queues: map[string]Lookups{}}, &backfillWorker{queues: map[string]Backfills{}}
	config := &river.Config{ID: s.session, Logger: s.log, Workers: river.NewWorkers(), Queues: map[string]river.QueueConfig{},
		FetchCooldown: 2 * time.Millisecond, JobTimeout: lookupTimeout, CompletedJobRetentionPeriod: time.Minute,
		Middleware: []rivertype.Middleware{river.WorkerMiddlewareFunc(func(ctx context.Context, job *rivertype.JobRow, work func(context.Context) error) error {
			s.working.Store(job.ID, nil)
			defer s.working.Delete(job.ID)
			return work(ctx)
		})}}
	for _, queue := range lookups {
		name := queue.Cluster.lookupQueue(queue.Engine)
		looker.queues[name], config.Queues[name] = queue, river.QueueConfig{MaxWorkers: queue.Workers}
	}
	for _, queue := range backfills {
		name := queue.Cluster.backfillQueue()
		filler.queues[name], config.Queues[name] = queue, river.QueueConfig{MaxWorkers: 2}
	}
	river.AddWorker(config.Workers, looker)
	river.AddWorker(config.Workers, filler)
	if river.AddWorker(config.Workers, &planWorker{store: s}); s.Planner != nil {
		config.Queues[planQueue] = river.QueueConfig{MaxWorkers: 1}
	}
	client, err := river.NewClient(riverpgxv5.New(s.pool), config)
	if err == nil {
		err = client.Start(ctx)
	}
	if err != nil {
		return fmt.Errorf("start the work queue: %w", err)
	}
	<-client.Stopped()
	return nil
}

// repeatInterrupted queues again the jobs that are marked as running and are not: those of a dead
// instance, and our own whose end an outage kept from being saved. River would wait for hours to be
// sure, but all of our jobs are harmless to repeat.
func (s *Store) repeatInterrupted(ctx context.Context) error {
	working := []int64{}
	for id := range s.working.Range {
		working = append(working, id.(int64))
	}
	_, err := s.pulse.Exec(ctx, `UPDATE river_job SET state = 'available', attempt = attempt - 1 WHERE id IN (
		SELECT id FROM river_job, LATERAL (SELECT attempted_by[cardinality(attempted_by)]) AS last (worker) WHERE state = 'running' AND CASE
			WHEN worker = $1 THEN id <> ALL($2) AND attempted_at < now() - interval '5 seconds'
			ELSE NOT EXISTS (SELECT FROM instances WHERE session = worker AND alive @> now()) END
		FOR UPDATE OF river_job SKIP LOCKED)`, s.session, working)
	return err
}

// The states of a plan or a backfill that has been worked on to its end.
const (
	Done   = "done"
	Failed = "failed"
)
