// Package question answers every question that users can ask. The API, the CLI and whatever else
// shows an answer compute nothing themselves.
package question

import (
	"context"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"thrum/analyzer/plan"
	"thrum/collector"
	"thrum/internal/answer"
	"thrum/store"
)

// Sources are what questions are answered from.
type Sources struct {
	Store *store.Store
	// Collector is this instance's own, or nil.
	Collector *collector.Collector
	Billing   map[string]Billing // by cluster
	Movable   map[string]plan.Movable
	Reporting map[string]Reporting
	// Site is where people reach the pages, or "".
	Site string
	// Replaying, if set, has the questions that hold a whole workload in memory take turns.
	Replaying *semaphore.Weighted
}

func (s Sources) awaitReplay(ctx context.Context) (done func(), err error) {
	if s.Replaying == nil {
		return func() {}, nil
	}
	return func() { s.Replaying.Release(1) }, s.Replaying.Acquire(ctx, 1)
}

// Question is something that can be asked.
type Question struct {
	answer.Question
	answer func(context.Context, *request) (*answer.Answer, error)
	// Argument names the parameter that the command line takes without a flag.
	Argument string
	// Standalone is set if it can be answered with no Sources, from the defaults.
	Standalone bool
	// ignores lists the filters that mean nothing to it.
	ignores []string
	// offline names a parameter with which it needs no store.
	offline string
	replays bool
}

// All lists the questions.
func All() []Question {
	return []Question{appsQuestion(), appQuestion(), jobsQuestion(), jobQuestion(), idleQuestion(), rulesQuestion(), summaryQuestion(),
		queuesQuestion(), queueSeriesQuestion(), capacitySeriesQuestion(), queueSettingsQuestion(),
		contentionQuestion(), peaksQuestion(), episodesQuestion(), holdersQuestion(), waitingQuestion(), amShareQuestion(),
		planQueuesQuestion(), planChangesQuestion(), outcomeQuestion(), staggerQuestion(), auditQuestion(), changesQuestion(),
		reportQuestion(), reportsQuestion(), nodesQuestion(), chargebackQuestion(), statusQuestion(), gapsQuestion(), namesQuestion()}
}

// Named gives the question of a name that All has.
func Named(name string) Question {
	all := All()
	return all[slices.IndexFunc(all, func(q Question) bool { return q.Name == name })]
}

// IsOffline reports whether these parameters can be answered with no Sources.
func (q Question) IsOffline(parameters url.Values) bool {
	return q.offline != "" && parameters.Get(q.offline) != ""
}

// Ask answers the question as of now. A mistake in the parameters is an *answer.ParameterError.
func (q Question) Ask(ctx context.Context, sources Sources, parameters url.Values, now time.Time) (*answer.Answer, error) {
	r, err := parse(q.Question, parameters, now)
	if err != nil {
		return nil, err
	}
	r.Sources = sources
	for _, name := range q.ignores {
		if len(r.values[name]) > 0 {
			r.note("%s does not apply to %s, and was left out.", name, q.Name)
		}
	}
	if q.replays {
		done, err := sources.awaitReplay(ctx)
		if err != nil {
			return nil, err
		}
		defer done()
	}
	a, err := q.answer(ctx, r)
	if err != nil {
		return nil, err
	}
	a.Notes, a.Site = append(r.notes, a.Notes...), sources.Site
	r.describeClusters(a)
	return a, keepColumns(a, r.values["column"])
}
