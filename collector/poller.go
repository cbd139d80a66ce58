package collector

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"time"

	"thrum/collector/spool"
	"thrum/model"
	"thrum/store"
)

const (
	maxSkippedPolls = 7
	maxPollBackOff  = 2 * time.Minute
)

// poller reads one cluster and commits what it read.
type poller struct {
	cluster   *store.Cluster
	reader    *reader
	histories []*history
	interval  time.Duration
	log       *slog.Logger
	me        *instance
	meters    *meters
	spool     spool.Spool

	term   atomic.Int64 // of our lease, or 0
	losing atomic.Bool

	// The rest is the polls' own.
	polledTerm     int64
	progress       *model.Progress // as of the last batch that was kept
	spooling       bool
	failures, skip int
	reported       model.SourceStatus
}

func (c *Collector) newPoller(ctx context.Context, cluster Cluster) (*poller, error) {
	p := &poller{reader: newReader(cluster, c.options.Poll), interval: c.options.Poll, log: c.log.With("cluster", cluster.Name), me: c.me, meters: c.meters}
	var err error
	if p.cluster, err = c.store.Register(ctx, cluster.Name, cluster.Zone, cluster.Simulated); err != nil {
		return nil, err
	}
	p.spool = spool.Spool{Dir: filepath.Join(c.options.SpoolDir, p.cluster.UID), MaxBytes: c.options.SpoolBytes}
	for _, engine := range model.Engines() {
		p.histories = append(p.histories, &history{servers: newServers(p.reader, engine, c.options.SpoolDir), cluster: p.cluster, engine: engine, log: p.log,
			leads: p.leads, meters: c.meters, reported: map[string]*model.SourceStatus{}})
	}
	if p.reader.paths.former, err = storedPaths(ctx, p.cluster); err != nil {
		return nil, err
	}
	info, err := p.cluster.Info(ctx)
	p.reader.shared.setRounding(info.Rounding)
	return p, err
}

func (p *poller) poll(ctx context.Context) error {
	term, started := p.term.Load(), time.Now()
	if term == 0 {
		p.reader.discover(ctx)
		return nil
	} else if term != p.polledTerm { // another has polled in between
		p.polledTerm, p.progress, p.skip, p.reader.configurationRead = term, nil, 0, time.Time{}
		p.reader.forget()
	}
	if p.skip > 0 {
		p.skip--
		return nil
	}
	if err := p.resume(); err != nil {
		return err
	}
	var commitErr error
	outcome := p.reader.read(ctx, *p.progress, func(batch *model.Batch) error {
		commitErr = errors.Join(commitErr, p.keep(ctx, batch))
		return commitErr
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	p.meters.observe(p.cluster.Name, model.SourceRM, started, outcome.failed)
	if p.backOff(outcome.rm.State); commitErr != nil {
		// What changed in a lost batch would not be seen to change again.
		p.reader.forget()
		outcome.rm.State, outcome.rm.Detail, outcome.rm.Fix = model.Down, "the last poll could not be stored", "see Thrum's log"
	}
	logChange(p.log, &p.reported, outcome.rm)
	if err := p.report(p.me.online(), outcome); !p.spooling {
		return errors.Join(commitErr, err)
	}
	return commitErr
}

// backOff skips polls while the ResourceManager is down.
func (p *poller) backOff(state model.Health) {
	if state != model.Down {
		p.failures = 0
		return
	}
	p.skip = min(1<<min(p.failures, 3)-1, maxSkippedPolls, max(0, int(maxPollBackOff/p.interval)-1))
	p.failures++
}

func (p *poller) report(ctx context.Context, outcome outcome) error {
	now := time.Now()
	source := store.Source{SourceStatus: outcome.rm, Checked: now}
	if outcome.rm.State != model.Down {
		source.Succeeded = now
	}
	source.DueBy = now.Add(time.Duration(p.skip+3)*p.interval + stallGrace)
	err := p.cluster.SaveSources(ctx, model.SourceRM, source)
	if outcome.configuration.Source != "" {
		source.SourceStatus, source.DueBy = outcome.configuration, time.Time{}
		if source.State != model.OK {
			source.Succeeded = time.Time{}
		}
		err = errors.Join(err, p.cluster.SaveSources(ctx, model.SourceConfiguration, source))
	}
	return err
}

func (p *poller) applyRules(ctx context.Context) error {
	if !p.leads() { // instances with different rules would undo each other's work
		return nil
	}
	judged, err := p.cluster.ApplyRules(ctx)
	if judged > 0 {
		p.log.Info("the rules have changed, and stored applications were judged again", "applications", judged)
	}
	return err
}

// stallGrace is how late a check may be before status calls it a stall.
const stallGrace = 10 * time.Second

func logChange(log *slog.Logger, last *model.SourceStatus, now model.SourceStatus) {
	if last.State != now.State || last.Address != now.Address {
		if now.State == model.OK {
			log.Info(now.Source+" is ok", "address", now.Address, "detail", now.Detail)
		} else {
			log.Warn(now.Source+" is "+string(now.State), "address", now.Address, "detail", now.Detail, "fix", now.Fix)
		}
	}
	*last = now
}
