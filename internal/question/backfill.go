package question

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

// BackfillQuestion describes a backfill's parameters.
func BackfillQuestion() answer.Question {
	return answer.Question{Name: "backfill", Summary: "Load the applications of a range from the history servers", Parameters: []answer.Parameter{
		{Name: "from", Help: "start of the range: RFC 3339, a date in the cluster's zone, or a time ago (default 7 days before its end)"},
		{Name: "to", Help: "end of the range, not included (default now)"}, {Name: "cluster", Help: "cluster name"},
		answer.Switch("any_id", "also take applications whose ids do not show that they ran here, where no other cluster shares the servers")}}
}

// AskForBackfill queues one.
func AskForBackfill(ctx context.Context, sources Sources, parameters url.Values, now time.Time) (*store.Backfill, error) {
	const longest = 1096 * 24 * time.Hour
	r, err := parse(BackfillQuestion(), parameters, now)
	if err != nil {
		return nil, err
	}
	r.Sources = sources
	span, err := r.oneRange(ctx)
	if err != nil {
		return nil, err
	} else if span.To.Sub(span.From) > longest {
		return nil, refuse("from", "a backfill takes three years at most")
	}
	id, err := span.Cluster.AskForBackfill(ctx, model.Backfill{From: span.From, To: span.To, Cause: model.BackfillAsked, AnyID: r.values.Get("any_id") == answer.Yes})
	if err != nil {
		return nil, err
	}
	return sources.Store.Backfill(ctx, id)
}

// backfillStatus has a row while there is something to tell.
func backfillStatus(ctx context.Context, cluster *store.Cluster) ([]Status, error) {
	b, err := cluster.LastBackfill(ctx)
	if b == nil || (b.State == store.Done && b.Listed == 0) {
		return nil, err
	}
	row := Status{Cluster: cluster.Name, SourceStatus: model.SourceStatus{Source: model.SourceBackfill, State: model.OK,
		Detail: fmt.Sprintf("%s, %s: %s", b.State, during(store.Range{Cluster: cluster, From: b.From, To: b.To}), b.Detail)}}
	if b.State == store.Failed {
		row.State, row.Fix = model.Degraded, "mend that server, and run thrum backfill"
	}
	return []Status{row}, nil
}
