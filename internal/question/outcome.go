package question

import (
	"context"
	"slices"
	"time"

	"thrum/analyzer/plan"
	"thrum/analyzer/scheduler"
	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

const outcomeAfter = 7 * 24 * time.Hour

func outcomeQuestion() Question {
	return Question{ignores: planIgnores, answer: answerOutcome, replays: true, Question: answer.Question{Name: "outcome",
		Summary: "Compare what a plan predicted with the week after it was applied", Parameters: parameters(entire, planParameter)}}
}

type outcome struct {
	plan.Row
	id                int64
	applied           time.Time
	observed, without *plan.Delay
}

func answerOutcome(ctx context.Context, r *request) (*answer.Answer, error) {
	rows, err := gather(ctx, r, "", func(span store.Range) ([]outcome, error) {
		const latest = 100
		plans, err := r.plans(ctx, span, latest)
		if len(plans) == 0 {
			return nil, err
		}
		history, _, err := configurations(ctx, store.Range{Cluster: span.Cluster, From: plans[len(plans)-1].Asked, To: r.now})
		if err != nil {
			return nil, r.orNote(span, err)
		}
		for _, p := range plans {
			if from, to := inForce(p, history, r.now); !from.IsZero() {
				return r.review(ctx, p, store.Range{Cluster: span.Cluster, From: from, To: to})
			}
		}
		r.noteOn(span, "The settings history does not show that plan %d, or an earlier one, was applied.", plans[0].ID)
		return nil, nil
	})
	return tabulate(r, []answer.Field[outcome]{
		field("plan", answer.Count, "Plan", 0, func(o *outcome) any { return o.id }),
		field("applied_at", answer.Time, "Applied", 0, func(o *outcome) any { return o.applied }),
		field("partition", answer.Text, "Label", 0, func(o *outcome) any { return o.Partition }),
		elastic(field("queue", answer.Text, "Queue", 1, func(o *outcome) any { return o.Queue })),
		field("apps", answer.Count, "Apps", 2, func(o *outcome) any { return model.Or(o.observed, plan.Delay{}).Apps }),
		field("before_delay_seconds", answer.Seconds, "Before", 1, func(o *outcome) any { return of(o.Before, meanOf) }),
		field("predicted_delay_seconds", answer.Seconds, "Predicted", 1, func(o *outcome) any { return of(o.After, meanOf) }),
		field("observed_delay_seconds", answer.Seconds, "Observed", 1, func(o *outcome) any { return of(o.observed, meanOf) }),
		field("unchanged_delay_seconds", answer.Seconds, "Without it", 2, func(o *outcome) any { return of(o.without, meanOf) }),
		field("predicted_p95_delay_seconds", answer.Seconds, "Predicted p95", 3, func(o *outcome) any { return of(o.After, p95Of) }),
		field("observed_p95_delay_seconds", answer.Seconds, "Observed p95", 3, func(o *outcome) any { return of(o.observed, p95Of) }),
	}, rows), err
}

// inForce finds the first week, or less, for which the scheduler ran with all of a plan's edits, however they got there.
func inForce(p store.Plan, history []configuration, now time.Time) (from, to time.Time) {
	keys, wanted := map[string]bool{}, p.Result.Basis.With(p.Result.Edits)
	for _, edit := range p.Result.Edits {
		keys[edit.Key] = true
	}
	showed := true
	for _, c := range history {
		shows := scheduler.Agree(wanted, c.Properties, keys)
		if shows && !showed && len(keys) > 0 && c.since.After(p.Asked) {
			from = c.since
		} else if !shows && !from.IsZero() {
			now = c.since
			break
		}
		showed = shows
	}
	return from, slices.MinFunc([]time.Time{now, from.Add(outcomeAfter)}, time.Time.Compare)
}

func (r *request) review(ctx context.Context, p store.Plan, span store.Range) (rows []outcome, err error) {
	r.noteOn(span, "Plan %d was applied at %s.", p.ID, clock(span.From, span.Cluster.Zone))
	if length := span.To.Sub(span.From); length < outcomeAfter {
		r.noteOn(span, "It has been in force for only %s, and a fair comparison takes a week.", model.Duration(length.Seconds()))
	}
	var observed, without map[model.QueueKey]plan.Delay
	c, _, err := loadCase(ctx, span, span.From)
	if err == nil {
		observed, without, err = c.Review()
		r.noteOn(span, `Delays are means. "Without it" replays that same time under the old settings.`)
	}
	known := func(delays map[model.QueueKey]plan.Delay, row plan.Row) *plan.Delay {
		if delay, has := delays[model.QueueKey{Path: row.Queue, Partition: row.Partition}]; has {
			return &delay
		}
		return nil
	}
	for _, row := range p.Result.Queues {
		if o := (outcome{row, p.ID, span.From, known(observed, row), known(without, row)}); o.Before != nil || o.observed != nil {
			rows = append(rows, o)
		}
	}
	return rows, r.orNote(span, err)
}
