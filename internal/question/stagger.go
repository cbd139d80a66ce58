package question

import (
	"context"
	"fmt"
	"slices"
	"time"

	"thrum/analyzer/plan"
	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

func staggerQuestion() Question {
	return Question{ignores: planIgnores, answer: answerStagger, replays: true, Question: answer.Question{
		Name: "stagger", Summary: "Find the scheduled jobs that start in the peak, and a quieter start for each", Parameters: parameters(ranking,
			answer.Parameter{Name: "movable", Help: "a queue, job or workflow that may start later, besides those that the config marks", Repeats: true},
			answer.Parameter{Name: "max_delay", Help: "how much later a job may start, up to 23h", Default: "4h"})}}
}

func answerStagger(ctx context.Context, r *request) (*answer.Answer, error) {
	maxDelay, err := answer.ParseDuration(r.values.Get("max_delay"))
	if err != nil || maxDelay < 15*time.Minute || maxDelay > 23*time.Hour {
		return nil, refuse("max_delay", "%q is not a duration from 15m to 23h", r.values.Get("max_delay"))
	}
	var last *plan.Staggering
	rows, err := gather(ctx, r, "", func(span store.Range) ([]*plan.Start, error) {
		c, _, err := loadCase(ctx, span, r.now)
		if err != nil {
			return nil, r.orNote(span, err)
		}
		marked, named := r.Movable[span.Cluster.Name], r.values["movable"]
		movable := plan.Movable{Queues: slices.Concat(marked.Queues, named), Jobs: slices.Concat(marked.Jobs, named), MaxDelay: maxDelay}
		if last, err = c.Stagger(movable); err != nil {
			return nil, err
		}
		r.noteOn(span, "%s", describeStaggering(last, span.Cluster.Zone))
		moves := func(s *plan.Start) int { return int(min(s.Later, 1)) }
		return slices.SortedStableFunc(slices.Values(last.Starts), func(a, b *plan.Start) int { return moves(b) - moves(a) }), nil
	})
	type start = *plan.Start
	a := tabulate(r, []answer.Field[start]{
		elastic(field("job", answer.Text, "Job or workflow", 1, func(s *start) any { return (*s).Name })),
		field("partition", answer.Text, "Label", 0, func(s *start) any { return (*s).Partition }),
		field("queue", answer.Text, "Queue", 4, func(s *start) any { return (*s).Queue }),
		field("runs", answer.Count, "Runs", 5, func(s *start) any { return (*s).Runs }),
		field("peak_demand_mb", answer.MB, "Wants", 2, func(s *start) any { return whole(&(*s).PeakMB) }),
		field("movable", answer.Flag, "Movable", 3, func(s *start) any { return (*s).Movable }),
		field("cron", answer.Text, "Starts", 1, func(s *start) any { return (*s).Cron }),
		field("new_cron", answer.Text, "Move to", 1, func(s *start) any { return (*s).NewCron }),
		field("later_seconds", answer.Seconds, "Later", 3, func(s *start) any { return (*s).Later.Seconds() }),
	}, rows)
	if len(r.ranges) == 1 && last != nil && last.Delays != nil {
		a.Totals = answer.Row{"peak_demand_mb": *whole(&last.PeakMB[0]), "new_peak_demand_mb": *whole(&last.PeakMB[1]),
			"mean_delay_seconds": *rounded(&last.Delays[0].MeanSeconds), "new_mean_delay_seconds": *rounded(&last.Delays[1].MeanSeconds)}
	}
	return a, err
}

func describeStaggering(s *plan.Staggering, zone *time.Location) string {
	switch {
	case len(s.Starts) == 0:
		return "Nothing that starts by the clock starts in a peak. A daily job shows after three runs, and a weekly one after two."
	case !slices.ContainsFunc(s.Starts, func(start *plan.Start) bool { return start.Movable }):
		return "These are candidates: none is marked as movable. Name queues or jobs with --movable, or under movable in the config."
	case s.Delays == nil:
		return "No later start within the largest delay is quieter."
	}
	return fmt.Sprintf("The new starts, in %s, take the peak demand from %s to %s (%s less). Replayed, the mean delay goes from %s to %s, counted from each job's own start.",
		zone, model.Size(s.PeakMB[0]), model.Size(s.PeakMB[1]), model.Percent(s.PeakMB[0]-s.PeakMB[1], s.PeakMB[0]), model.Duration(s.Delays[0].MeanSeconds), model.Duration(s.Delays[1].MeanSeconds))
}
