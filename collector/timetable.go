package collector

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/robfig/cron/v3"
)

// timetable runs jobs at intervals, each of them one at a time.
type timetable struct {
	*cron.Cron
	ctx    context.Context
	me     *instance
	log    *slog.Logger
	logger cron.Logger
	extra  sync.WaitGroup // runs outside the intervals
}

func (t *timetable) always(name string, interval time.Duration, work func(context.Context) error) cron.Job {
	// With Recover on the outside, one panic would leave the job marked as running for good.
	job := cron.NewChain(cron.SkipIfStillRunning(t.logger), cron.Recover(t.logger)).Then(cron.FuncJob(func() {
		if err := work(t.ctx); err != nil && t.ctx.Err() == nil {
			t.log.Error(name+" failed", "error", err)
		}
	}))
	t.Schedule(every(interval), job)
	return job
}

// online is always for work that is of no use while the database is down.
func (t *timetable) online(name string, interval time.Duration, work func(context.Context) error) cron.Job {
	return t.always(name, interval, func(context.Context) error {
		if t.me.isOffline() {
			return nil
		}
		ctx := t.me.online()
		if err := work(ctx); ctx.Err() == nil {
			return err
		}
		return nil
	})
}

func (t *timetable) now(jobs ...cron.Job) {
	t.extra.Go(func() {
		for _, job := range jobs {
			job.Run()
		}
	})
}

// every is cron.Every without its rounding to whole seconds.
type every time.Duration

func (e every) Next(t time.Time) time.Time { return t.Add(time.Duration(e)) }
