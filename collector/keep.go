package collector

import (
	"context"
	"fmt"
	"time"

	"thrum/model"
	"thrum/store"
)

// resume finds where the poll starts from: in the database, or while that is down or behind the
// spool, in what this process remembers.
func (p *poller) resume() error {
	waiting, _, _ := p.spool.Size() // adding to it tells of a fault
	if p.spooling = waiting > 0; p.spooling && p.progress != nil {
		return nil
	}
	stored, err := p.cluster.Progress(p.me.online(), time.Now())
	if err == nil {
		p.progress = &stored
	} else if p.progress == nil {
		return err
	}
	p.spooling = p.spooling || err != nil
	return nil
}

// keep commits a batch, or spools it. Once one is spooled the next are too, so that they stay in order.
func (p *poller) keep(ctx context.Context, batch *model.Batch) (err error) {
	if batch.Term = p.polledTerm; batch.Poll != nil && p.reader.cluster.Backfill {
		batch.Poll.Backfill = wantedBackfill(batch.Poll, *p.progress, batch.At)
	}
	if !p.spooling {
		err = p.cluster.Commit(p.me.online(), *batch)
		if p.spooling = err != nil && !store.Refused(err) && ctx.Err() == nil; p.spooling && !p.me.isOffline() {
			p.log.Warn("a poll is spooled", "error", err)
		}
	}
	if p.spooling && ctx.Err() == nil {
		if err = p.spool.Add(batch); err != nil {
			err = fmt.Errorf("the database does not take the poll, nor does the spool: %w", err)
		}
	}
	if p.losing.Store(err != nil); err == nil {
		p.progress = new(p.progress.After(batch))
	}
	return err
}

// drain stores what was spooled, whoever polls now.
func (p *poller) drain(ctx context.Context) error {
	stored, err := p.spool.Drain(func(batches ...model.Batch) error { return p.cluster.Commit(ctx, batches...) }, store.Refused)
	if stored > 0 {
		p.log.Info("stored spooled polls", "batches", stored)
	}
	return err
}

// Spooled is how one cluster's spool stands.
type Spooled struct {
	Cluster string
	Batches int
	Bytes   int64
	// Losing is set if the last poll went neither to the database nor to the spool.
	Losing bool
}

// Spools gives each cluster's.
func (c *Collector) Spools() (all []Spooled) {
	for _, p := range c.pollers {
		batches, size, err := p.spool.Size()
		all = append(all, Spooled{p.cluster.Name, batches, size, err != nil || (p.leads() && p.losing.Load())})
	}
	return all
}
