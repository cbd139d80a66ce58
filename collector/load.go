package collector

import (
	"context"
	"fmt"
	"iter"
	"time"

	"golang.org/x/sync/errgroup"

	"thrum/model"
)

// loadChunk is how many polls one transaction takes.
const loadChunk = 500

// Load collects the history of the one cluster, as fast as it can, from servers whose clock the
// caller moves. It polls at each time, a step apart, and looks finished applications up at once.
// It ends with an ordinary poll.
func (c *Collector) Load(ctx context.Context, step time.Duration, times iter.Seq[time.Time]) error {
	p := c.pollers[0]
	group, loading := errgroup.WithContext(ctx)
	chunks := make(chan []model.Batch, 2)
	group.Go(func() error {
		defer close(chunks)
		return p.readHistory(loading, step, times, func(chunk []model.Batch) {
			select {
			case chunks <- chunk:
			case <-loading.Done():
			}
		})
	})
	group.Go(func() error {
		for chunk := range chunks {
			if err := p.cluster.Commit(loading, chunk...); err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if err := c.store.Analyze(ctx); err != nil {
		return err
	}
	if err := p.cluster.RollUp(ctx, time.Now()); err != nil {
		return err
	}
	c.me.beat(ctx)
	if _, err := p.keepLease(ctx); err != nil {
		return err
	}
	return p.poll(ctx)
}

func (p *poller) readHistory(ctx context.Context, step time.Duration, times iter.Seq[time.Time], send func([]model.Batch)) error {
	r := p.reader
	defer func(interval time.Duration) { r.interval, r.now = interval, time.Now }(r.interval)
	r.interval = step
	var (
		before model.Progress
		chunk  []model.Batch
	)
	lookedUp := map[string]bool{}
	for at := range times {
		// Nothing is forgotten here, and the configuration does not change.
		r.now, r.swept, r.configurationRead = func() time.Time { return at }, at, at
		var lookupErr error
		result := r.read(ctx, before, func(batch *model.Batch) error {
			lookupErr = p.lookUpNow(ctx, batch, lookedUp)
			if chunk = append(chunk, *batch); batch.Poll != nil && batch.Poll.Position != nil {
				before = model.Progress{Position: *batch.Poll.Position, LastPoll: at}
			}
			return lookupErr
		})
		if lookupErr != nil {
			return lookupErr
		} else if result.rm.State != model.OK {
			return fmt.Errorf("load the history: %s", result.rm.Detail)
		}
		if len(chunk) >= loadChunk {
			send(chunk)
			chunk = nil
		}
	}
	send(chunk)
	r.configurationRead = time.Time{}
	return nil
}

func (p *poller) lookUpNow(ctx context.Context, batch *model.Batch, lookedUp map[string]bool) error {
	batch.Facts = map[string]model.Facts{}
	for i := range batch.Apps {
		app := &batch.Apps[i]
		for _, h := range p.histories {
			if !app.Ended() || app.Engine() != h.engine || lookedUp[app.ID] {
				continue
			}
			list, _ := h.list()
			found, _, err := ask(ctx, list, app, h.rounding())
			if err != nil {
				return fmt.Errorf("look %s up: %w", app.ID, err)
			}
			batch.Facts[app.ID], lookedUp[app.ID] = found.Facts, true
		}
	}
	return nil
}
