// Package collector runs the cron jobs that poll clusters, and the workers that look up what
// applications used. A poll never waits for a history server, and one source never stops another.
package collector

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/robfig/cron/v3"

	"thrum/analyzer/waste"
	"thrum/collector/hadoop"
	"thrum/collector/mapreduce"
	"thrum/model"
	"thrum/store"
)

// Options say what to collect.
type Options struct {
	Clusters  []Cluster
	Poll      time.Duration
	Retention store.Retention
	// SpoolDir holds event logs as they are read, and up to SpoolBytes of each cluster's polls while the database is down.
	SpoolDir   string
	SpoolBytes int64
}

// Cluster says how to reach one cluster.
type Cluster struct {
	Name      string
	Zone      *time.Location
	Simulated bool
	RM        []string // one, or the members of an HA group
	// History servers of a kind that is not listed are found from the ResourceManager's configuration.
	History map[model.Engine][]string
	// Folders hold the engines' own files, and are tried before its servers.
	Folders map[model.Engine][]hadoop.Folder
	Access  hadoop.Access
	Owners  waste.Owners
	// Backfill has the history servers fill each gap, and the week before the first start.
	Backfill bool

	RMTimeout, HistoryTimeout time.Duration
	HistoryRequests           int // in flight at one server
	NodeRequests              int // in flight over all NodeManagers; with 0, none is asked
	JobLimits                 mapreduce.Limits
}

const (
	rollUpEvery = time.Minute
	expireEvery = time.Hour
	// Rules change only with a restart, so this is for trying again after a failure.
	applyRulesEvery = 10 * time.Minute
)

// Collector collects into one store.
type Collector struct {
	store   *store.Store
	options Options
	log     *slog.Logger
	me      *instance
	meters  *meters
	pollers []*poller
}

// New registers the clusters. It contacts none of them.
func New(ctx context.Context, db *store.Store, options Options, log *slog.Logger) (*Collector, error) {
	me, err := newInstance(ctx, db, options, log)
	if err != nil {
		return nil, err
	}
	c := &Collector{store: db, options: options, log: log, me: me, meters: newMeters()}
	for _, cluster := range options.Clusters {
		p, err := c.newPoller(ctx, cluster)
		if err != nil {
			return nil, fmt.Errorf("cluster %s: %w", cluster.Name, err)
		}
		c.pollers, me.Clusters = append(c.pollers, p), append(me.Clusters, p.cluster)
	}
	return c, nil
}

// Run collects until ctx ends.
func (c *Collector) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	logger := cron.PrintfLogger(slog.NewLogLogger(c.log.Handler(), slog.LevelError))
	jobs := &timetable{Cron: cron.New(cron.WithLogger(logger)), ctx: ctx, me: c.me, log: c.log, logger: logger}
	jobs.always("heartbeat", c.me.Lasts/beatsInALease, func(ctx context.Context) error {
		c.me.beat(ctx)
		return nil
	}).Run()
	var (
		lookups   []store.Lookups
		backfills []store.Backfills
	)
	for _, p := range c.pollers {
		defer p.reader.close()
		p.schedule(jobs)
		for _, h := range p.histories {
			lookups = append(lookups, store.Lookups{Cluster: p.cluster, Engine: h.engine, Workers: h.workers(), Look: h.look})
		}
		backfills = append(backfills, store.Backfills{Cluster: p.cluster, Fill: p.backfill})
	}
	jobs.online("retention", expireEvery, func(ctx context.Context) error { return c.store.Expire(ctx, c.options.Retention, time.Now()) })
	jobs.Start()

	err := c.store.Work(ctx, lookups, backfills)
	if ctx.Err() != nil {
		err = nil
	}
	cancel()
	c.me.hangUp()
	<-jobs.Stop().Done()
	jobs.extra.Wait()
	c.me.leave(ctx)
	return err
}

func (p *poller) schedule(jobs *timetable) {
	often := p.me.Lasts / beatsInALease
	drain := jobs.online("storing the spool", often, p.drain)
	starts := [][]cron.Job{{drain, jobs.always("poll", p.interval, p.poll)}, {jobs.online("rules", applyRulesEvery, p.applyRules)}}
	jobs.online("rollup", rollUpEvery, func(ctx context.Context) error { return p.cluster.RollUp(ctx, time.Now()) })
	if p.reader.cluster.NodeRequests > 0 {
		starts = append(starts, []cron.Job{jobs.always("node samples", p.interval, (&nodeSampler{reader: p.reader, poller: p}).sample)})
	} else if err := p.cluster.SaveSources(jobs.ctx, model.SourceNodes); err != nil {
		p.log.Error("clearing the nodes' status failed", "error", err)
	}
	for _, h := range p.histories {
		starts = append(starts, []cron.Job{jobs.online("history check", min(p.interval, historyCheckEvery), h.check)})
	}
	// Nothing waits for its interval at the start, or when a term begins.
	started := false
	jobs.now(jobs.online("lease", often, func(ctx context.Context) error {
		began, err := p.keepLease(ctx)
		if began || (!started && err == nil) {
			started = true
			for _, sequence := range starts {
				jobs.now(sequence...)
			}
		}
		return err
	}))
}
