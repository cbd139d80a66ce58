package collector

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"thrum/collector/hadoop"
	"thrum/model"
	"thrum/store"
)

const (
	historyCheckEvery = 5 * time.Second

	soonestRetry = 2 * time.Second
	latestRetry  = 30 * time.Minute
	// History servers lag behind the ResourceManager, on large clusters by hours.
	appearsWithin = 6 * time.Hour
	leastWait     = 30 * time.Second
	// A killed driver's log stays unfinished for ever.
	finishesWithin = 30 * time.Minute
	outlastsOutage = 7 * 24 * time.Hour
)

// history looks up one engine's applications for one cluster.
type history struct {
	*servers
	cluster *store.Cluster
	engine  model.Engine
	log     *slog.Logger
	leads   func() bool
	meters  *meters

	reported map[string]*model.SourceStatus // by address; only check uses it
}

// workers has some to spare for each server, so that reading a log and storing it overlap fetching the next.
func (h *history) workers() int {
	return (h.reader.cluster.HistoryRequests + 3) * (max(1, len(h.reader.cluster.History[h.engine])) + len(h.reader.cluster.Folders[h.engine]))
}

// check saves the servers' states. A server that is new to this process gets the applications that
// were given up on.
func (h *history) check(ctx context.Context) error {
	list, settled := h.list()
	if !settled {
		select {
		case <-h.reader.shared.firstPoll:
			list, _ = h.list()
		case <-ctx.Done():
			return nil
		}
	}
	var probes sync.WaitGroup
	for _, s := range list {
		probes.Go(func() { s.probe(ctx) })
	}
	if probes.Wait(); !h.leads() {
		return nil
	}

	now := time.Now()
	sources := []store.Source{{SourceStatus: h.absent(), Checked: now}}
	if len(list) > 0 {
		sources = nil
	}
	for _, s := range list {
		status, succeeded := s.status()
		sources = append(sources, store.Source{SourceStatus: status, Checked: now, Succeeded: succeeded,
			DueBy: now.Add(3*historyCheckEvery + probeTimeout + stallGrace)})
	}
	for _, source := range sources {
		if h.reported[source.Address] == nil {
			if source.Address != "" {
				if err := h.cluster.RetryLookups(ctx, h.engine, now); err != nil {
					return err
				}
			}
			h.reported[source.Address] = &model.SourceStatus{}
		}
		if ctx.Err() == nil {
			logChange(h.log, h.reported[source.Address], source.SourceStatus)
		}
	}
	return h.cluster.SaveSources(ctx, h.engine.Source(), sources...)
}

func (h *history) look(ctx context.Context, app *store.App, waited time.Duration, looks int) (again time.Duration, err error) {
	list, _ := h.list()
	if len(list) == 0 {
		if list, err = h.await(ctx); err != nil {
			return soonestRetry, nil //nolint:nilerr // the wait is no failed attempt
		}
	}
	age, rounding := time.Since(app.Ends), h.rounding()
	again = min(soonestRetry<<min(looks, 10), max(waited, soonestRetry), latestRetry)
	giveUp := func(reason model.Reason) (time.Duration, error) {
		return 0, h.cluster.SaveFacts(ctx, app.ID, model.Facts{Reason: reason})
	}
	if len(list) == 0 {
		return giveUp(model.ReasonNoServer)
	}

	started := time.Now()
	found, from, err := ask(ctx, list, &app.App, rounding)
	if !errors.Is(err, errBusy) && ctx.Err() == nil {
		h.meters.observe(h.cluster.Name, h.engine.Source(), started, serverFault(err))
	}
	switch {
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case err == nil:
		again = min(4*again, latestRetry) // each look is a whole download
		if !found.unfinished || (age > finishesWithin && waited > leastWait) {
			again = 0
		}
		if again > 0 && (found.doubtful || len(found.Groups) == 0) {
			return again, nil
		}
		return again, h.save(ctx, app.App, found.Facts)
	case errors.Is(err, errBusy) && waited < outlastsOutage:
		return min(again, maxPause), nil
	case errors.Is(err, hadoop.ErrTooLarge):
		return giveUp(model.ReasonTooLarge)
	case errors.Is(err, hadoop.ErrDenied):
		return giveUp(model.ReasonDenied)
	case errors.Is(err, hadoop.ErrNotFound):
		if age < appearsWithin || waited < leastWait {
			return again, nil
		}
		return giveUp(model.ReasonNotFound)
	}
	if status, _ := from.status(); waited < appearsWithin || (status.State == model.Down && waited < outlastsOutage) {
		return again, nil
	}
	h.log.Warn("gave up on a lookup", "app", app.ID, "server", from.address, "error", err)
	return giveUp(model.ReasonUnreadable)
}

// ask tries each server until one has the application. Of the errors it gives the one that leaves
// most hope: "not found" only if all said so.
func ask(ctx context.Context, list []*server, app *model.App, rounding model.Rounding) (found finding, from *server, err error) {
	// A first round passes over busy servers, so that a stalled one cannot take up every worker.
	patience := []time.Duration{0, time.Second}
	if len(list) == 1 {
		patience = []time.Duration{2 * maxPause}
	}
	for _, patience := range patience {
		var busy []*server
		for _, s := range list {
			found, failure := s.lookUp(ctx, patience, app, rounding)
			switch {
			case failure == nil:
				return found, s, nil
			case errors.Is(failure, errBusy):
				busy = append(busy, s)
			case err == nil || errors.Is(err, hadoop.ErrNotFound) || serverFault(failure):
				from, err = s, failure
			}
		}
		if list = busy; len(list) == 0 {
			return found, from, err
		}
	}
	return found, cmp.Or(from, list[0]), errBusy
}
