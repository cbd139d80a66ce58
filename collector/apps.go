package collector

import (
	"context"
	"errors"
	"slices"
	"time"

	"thrum/analyzer/waste"
	"thrum/collector/hadoop"
	"thrum/collector/yarn"
	"thrum/model"
)

const (
	// overlap covers a final state that is slow to be saved, and the ResourceManager's reply cache.
	overlap = 2 * time.Minute
	// sweepEvery is how often all finished applications are read again, which mends whatever the overlap missed.
	sweepEvery = time.Hour
	chunkApps  = 5000
	// maxChecks bounds the requests of one poll for applications that have left the lists.
	maxChecks = 200
)

// readApps reads the unfinished list first: an application that ends in between is then in both
// lists, not in neither. It gives the samples of the unfinished ones, or nil if they were not all read.
func (p *poll) readApps(ctx context.Context) map[model.AppKey]model.AppSample {
	missing := make(map[string]bool, len(p.before.Unfinished))
	for _, id := range p.before.Unfinished {
		missing[id] = true
	}
	samples, partitions := make(map[model.AppKey]model.AppSample, len(missing)), make(map[string][]string, len(missing))
	p.Apps = make([]model.App, 0, min(2*len(missing), chunkApps))
	p.placing = make(map[string]placement, len(p.placed))
	defer func() { p.placed = p.placing }()
	ahead := pipeline{commit: p.commit}
	add := func(sighting yarn.Sighting) error {
		app := p.describe(sighting.App)
		delete(missing, app.ID)
		if app.Ended() { // since the first list
			for _, partition := range partitions[app.ID] {
				delete(samples, model.AppKey{ID: app.ID, Partition: partition})
			}
		}
		for partition, sample := range sighting.Samples {
			sample.Queue, partitions[app.ID] = app.Queue, append(partitions[app.ID], partition)
			samples[model.AppKey{ID: app.ID, Partition: partition}] = sample
		}
		if p.Apps = append(p.Apps, app); len(p.Apps) < chunkApps {
			return nil
		}
		chunk := &model.Batch{At: p.At, Apps: p.Apps}
		p.Apps = make([]model.App, 0, chunkApps)
		return ahead.send(chunk)
	}

	unfinishedRead := p.check(unfinishedPart, p.rm.UnfinishedApps(ctx, &p.rejects, func(sighting yarn.Sighting) error {
		if !sighting.App.Ended() {
			p.counts.unfinished++
		}
		return add(sighting)
	}))
	oldest, finishedRead := p.readFinished(ctx, add)
	if finishedRead {
		p.Poll.Gap = p.gap(oldest, len(missing) < len(p.before.Unfinished))
	}
	if unfinishedRead && finishedRead {
		p.checkMissing(ctx, missing, add)
	}
	if ahead.wait() != nil {
		p.Poll.Position = nil
	}
	if !unfinishedRead {
		return nil
	}
	return samples
}

// describe adds what only we know about an application.
func (p *poll) describe(app model.App) model.App {
	p.shared.see(app.Engine())
	if app.Hidden {
		p.counts.hidden++
	}
	// Finding a job's key costs more than decoding the record did.
	last, known := p.placed[app.ID]
	if app.Queue = p.paths.resolve(app.Queue); known && last.name == app.Name && last.queue == app.Queue && last.user == app.User && slices.Equal(last.tags, app.Tags) {
		app.Owner, app.JobKey = last.owner, last.jobKey
	} else {
		app = place(app, p.paths.resolve, p.cluster.Owners)
	}
	if !app.Ended() {
		p.placing[app.ID] = placement{app.Name, app.User, app.Queue, app.Owner, app.JobKey, app.Tags}
	}
	return app
}

// placement is an unfinished application's owner and job, with what they follow from.
type placement struct {
	name, user, queue, owner, jobKey string
	tags                             []string
}

func place(app model.App, fullPath func(queue string) string, owners waste.Owners) model.App {
	app.Queue = fullPath(app.Queue)
	app.Owner = owners.Of(&app)
	app.JobKey = waste.JobKey(&app, nil)
	return app
}

// readFinished gives the earliest finish that was listed.
func (p *poll) readFinished(ctx context.Context, add func(yarn.Sighting) error) (oldest time.Time, ok bool) {
	// The ResourceManager's clock may have been put back.
	cursor := model.Earlier(p.before.Cursor, p.rm.Now.Add(time.Second))
	since, sweep := cursor.Add(-overlap), p.At.Sub(p.swept) >= sweepEvery || p.rm.Started != p.before.RMStarted ||
		p.Poll.ClockSkew-p.before.ClockSkew < -notableSkew
	if sweep {
		since = time.Time{}
	}
	if !p.check(finishedPart, p.rm.FinishedApps(ctx, since, &p.rejects, func(sighting yarn.Sighting) error {
		if sighting.App.Ended() {
			p.counts.finished++
		}
		if finished := sighting.App.Finished; !finished.IsZero() {
			if p.rm.Now.Sub(finished) < time.Minute {
				p.counts.justFinished++
			}
			if oldest.IsZero() || finished.Before(oldest) {
				oldest = finished
			}
			if finished.After(cursor) && finished.Before(p.rm.Now.Add(overlap)) {
				cursor = finished
			}
		}
		return add(sighting)
	})) {
		return oldest, false
	}
	if sweep {
		p.swept = p.At
	}
	p.Poll.Position = &model.Position{RMStarted: p.rm.Started, Cursor: cursor}
	if p.Poll.Metrics != nil {
		p.Poll.Position.Ended = &p.Poll.Metrics.AppsEnded
		// One that ended since the counters were read would be counted as lost in a gap that follows.
		if !cursor.Before(p.rm.Now) {
			if later, err := p.rm.Metrics(ctx); err == nil {
				p.Poll.Position.Ended = &later.AppsEnded
			}
		}
	}
	return oldest, true
}

// gap looks for what the ResourceManager forgot. It forgets the oldest first, so nothing is
// missing as long as it still lists a finished application that we had already. knowsOurs is set
// if it lists one that we last saw unfinished.
func (p *poll) gap(oldestListed time.Time, knowsOurs bool) *model.Gap {
	before, now := p.before, p.Poll.Position
	if before.RMStarted == 0 || (!oldestListed.IsZero() && !oldestListed.After(before.Cursor)) {
		return nil
	}
	gap := &model.Gap{From: model.Later(before.Cursor, time.UnixMilli(before.RMStarted)), To: oldestListed}
	switch restarted := now.RMStarted != before.RMStarted; {
	case restarted && before.Cursor.IsZero() && (knowsOurs || len(before.Unfinished) == 0):
		return nil // it has recovered what there was
	case restarted:
		gap.To = model.Later(time.UnixMilli(now.RMStarted), oldestListed)
	case now.Ended != nil && before.Ended != nil:
		if gap.Apps = new(p.Poll.Metrics.AppsEnded - *before.Ended - int64(p.counts.finished+p.rejects.Count)); *gap.Apps <= 0 {
			return nil
		}
	case before.Cursor.IsZero():
		return nil
	}
	if !gap.From.Before(gap.To) {
		return nil
	}
	return gap
}

// checkMissing asks for the applications that were unfinished and are now in neither list.
func (p *poll) checkMissing(ctx context.Context, missing map[string]bool, add func(yarn.Sighting) error) {
	checks := 0
	for id := range missing {
		if checks++; checks > maxChecks {
			return
		}
		sighting, err := p.rm.App(ctx, id)
		// One whose record stays unreadable would else seem to run for ever.
		if errors.Is(err, hadoop.ErrNotFound) || errors.Is(err, yarn.ErrBadRecord) {
			p.Forgotten = append(p.Forgotten, id)
		} else if !p.check(id, err) || add(sighting) != nil {
			return
		}
	}
}

// pipeline commits one batch while the next is being read.
type pipeline struct {
	commit func(*model.Batch) error
	done   chan error
	err    error
}

func (p *pipeline) send(batch *model.Batch) error {
	if err := p.wait(); err != nil {
		return err
	}
	p.done = make(chan error, 1)
	go func(done chan<- error) { done <- p.commit(batch) }(p.done)
	return nil
}

func (p *pipeline) wait() error {
	if p.done != nil {
		p.err, p.done = <-p.done, nil
	}
	return p.err
}
