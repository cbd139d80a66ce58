package collector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"thrum/analyzer/engine"
	"thrum/model"
	"thrum/store"
)

const (
	firstBackfill = 7 * 24 * time.Hour
	// historySlack covers a job's own end coming before its application's, and clocks that differ.
	historySlack = 10 * time.Minute
	// listedAtOnce bounds the time of one request, so that a reply stays short.
	listedAtOnce = 6 * time.Hour
)

// lister is a source that can say which applications ended in a range.
type lister interface {
	list(ctx context.Context, from, to time.Time) ([]model.App, error)
}

func wantedBackfill(poll *model.Poll, before model.Progress, at time.Time) *model.Backfill {
	around := func(from, to time.Time, cause string) *model.Backfill {
		return &model.Backfill{From: from.Add(-historySlack), To: to.Add(historySlack), Cause: cause}
	}
	switch now, jump := at.Add(poll.ClockSkew), poll.ClockSkew-before.ClockSkew; {
	case poll.Gap != nil:
		return around(poll.Gap.From, poll.Gap.To, model.BackfillGap)
	case before.RMStarted == 0 && poll.Position != nil && poll.Position.RMStarted != 0:
		return around(now.Add(-firstBackfill), now, model.BackfillFirst)
	case jump < -notableSkew && jump > -firstBackfill && !before.LastPoll.IsZero():
		// Once its clock is put back, the times no longer show whether it has forgotten any.
		return around(now.Add(-at.Sub(before.LastPoll)), now.Add(-jump), model.BackfillGap)
	}
	return nil
}

// backfill stores what the history servers list, newest first. Their lookups then estimate each allocation.
func (p *poller) backfill(ctx context.Context, b *store.Backfill, progress func()) error {
	var listing []*server
	b.Detail = "Finding the history servers"
	progress()
	for _, h := range p.histories {
		if h.engine == model.Tez { // the Timeline Server cannot list applications by their ends
			continue
		}
		list, err := h.await(ctx)
		if err != nil {
			return fmt.Errorf("the ResourceManager has not answered to name its history servers: %w", err)
		}
		listing = append(listing, slices.DeleteFunc(list, func(s *server) bool { _, lists := s.source.(lister); return !lists })...)
	}
	if len(listing) == 0 {
		if b.Detail = "No JobHistory or Spark History server is known."; b.Cause == model.BackfillAsked {
			return errors.New("no JobHistory or Spark History server is known: pass serve --mr-history or --spark-history")
		}
		return nil
	}
	var failures []error
	for _, s := range listing {
		for to := b.To; to.After(b.From); to = to.Add(-listedAtOnce) {
			b.Detail = fmt.Sprintf("Listing %s: at %s", s.address, to.In(p.cluster.Zone).Format("2006-01-02 15:04"))
			progress()
			if err := p.fill(ctx, s, b, model.Later(b.From, to.Add(-listedAtOnce)), to); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", s.address, err))
				break
			}
		}
	}
	if b.Detail = fmt.Sprintf("The history servers list %s.", model.Count(b.Listed, "application")); b.Strangers > 0 {
		b.Detail += fmt.Sprintf(" %d were left out, as their ids may be another cluster's: `thrum backfill --any-id` takes them.", b.Strangers)
	}
	return errors.Join(failures...)
}

func (p *poller) fill(ctx context.Context, s *server, b *store.Backfill, from, to time.Time) error {
	var listed []model.App
	if err := s.budget.spendLightly(ctx, time.Hour, func() (err error) {
		listed, err = s.source.(lister).list(ctx, from, to)
		return err
	}); err != nil {
		return err
	}
	paths, err := storedPaths(ctx, p.cluster)
	if err != nil {
		return err
	}
	// Clusters can share a history server. An id has the time at which its ResourceManager started.
	ours := map[string]bool{}
	var apps []model.App
	for _, app := range listed {
		if app.Finished.Before(from) || !app.Finished.Before(to) {
			continue
		}
		epoch := strings.Split(app.ID, "_")[1]
		if _, asked := ours[epoch]; !asked {
			if ours[epoch], err = p.cluster.KnowsEpoch(ctx, epoch); err != nil {
				return err
			}
		}
		if b.Listed++; ours[epoch] || b.AnyID {
			apps = append(apps, app)
		} else {
			b.Strangers++
		}
	}
	if apps, err = p.cluster.WithoutEnded(ctx, apps); err != nil {
		return err
	}
	for i, app := range apps {
		apps[i] = place(app, paths.Resolve, p.reader.cluster.Owners)
	}
	for chunk := range slices.Chunk(apps, chunkApps) {
		if err := p.cluster.Commit(ctx, model.Batch{At: time.Now(), Apps: chunk}); err != nil {
			return err
		}
	}
	return nil
}

func storedPaths(ctx context.Context, cluster *store.Cluster) (model.QueuePaths, error) {
	stored, err := cluster.QueuePaths(ctx)
	paths := model.QueuePaths{}
	for _, path := range stored {
		paths.Add(path)
	}
	return paths, err
}

// save stores what a lookup found. For a backfilled Spark application that includes its queue, which no list has.
func (h *history) save(ctx context.Context, app model.App, facts model.Facts) error {
	if !app.Estimated || app.Queue != "" || len(facts.Groups) == 0 {
		return h.cluster.SaveFacts(ctx, app.ID, facts)
	}
	paths, err := storedPaths(ctx, h.cluster)
	if err != nil {
		return err
	}
	app.Queue = engine.SparkQueue(facts.Settings)
	return h.cluster.Commit(ctx, model.Batch{At: time.Now(), Apps: []model.App{place(app, paths.Resolve, h.reader.cluster.Owners)}, Facts: map[string]model.Facts{app.ID: facts}})
}
