package question

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"thrum/analyzer/queues"
	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

const (
	day = 24 * time.Hour
	// A step under an hour reads every sample, so its range is bounded.
	longestFineRange = 8 * day
	mostQueuePolls   = 600_000
	maxPoints        = 10_000
	maxCells         = 2_000_000
	wantedPoints     = 300
)

var steps = []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, day}

func queueSeriesQuestion() Question {
	return Question{ignores: appFilters, answer: answerSeries, Question: answer.Question{Name: "queue-series", Summary: "Show queues over time",
		Parameters: parameters(entire, stepParameter, levelParameter)}}
}

var stepParameter = answer.Parameter{Name: "step", Help: "time between rows, rounded up to 1m, 5m, 15m, 1h or 1d (default: to fit the range)"}

func answerSeries(ctx context.Context, r *request) (*answer.Answer, error) {
	points, err := gather(ctx, r, "No queue matches", func(span store.Range) ([]queues.Load, error) {
		step, err := r.step(ctx, span)
		if err != nil {
			return nil, err
		}
		if step < time.Hour {
			if count, err := span.QueuePolls(ctx, r.filter, r.namedQueues()); err != nil {
				return nil, err
			} else if count > mostQueuePolls {
				step = time.Hour
			}
		}
		points, err := series(ctx, span, r.filter, r.namedQueues(), step)
		return atLevel(r, points, func(l queues.Load) model.QueueKey { return l.Queue }), err
	})
	type load = queues.Load
	a := tabulate(r, []answer.Field[load]{
		field("partition", answer.Text, "Label", 0, func(l *load) any { return l.Queue.Partition }),
		elastic(field("queue", answer.Text, "Queue", 1, func(l *load) any { return l.Queue.Path })),
		field("time", answer.Time, "Time", 1, func(l *load) any { return l.At }),
		field("observed_seconds", answer.Seconds, "Observed", 0, func(l *load) any { return rounded(&l.Seconds) }),
		field("guaranteed_mb", answer.MB, "Guarantee", 1, func(l *load) any { return whole(l.Mean(l.GuaranteedMBSeconds)) }),
		field("max_mb", answer.MB, "Max", 4, func(l *load) any { return whole(l.Mean(l.MaxMBSeconds)) }),
		field("allocated_mb", answer.MB, "Alloc", 1, func(l *load) any { return whole(l.Mean(l.AllocatedMBSeconds)) }),
		field("peak_allocated_mb", answer.MB, "Peak", 2, func(l *load) any { return l.PeakAllocatedMB }),
		field("pending_mb", answer.MB, "Pending", 1, func(l *load) any { return whole(l.MeanPendingMB()) }),
		field("peak_demand_mb", answer.MB, "Peak demand", 0, func(l *load) any { return l.PeakDemandMB }),
		field("demand_share", answer.Share, "Demand", 0, func(l *load) any { return demandShare(l) }),
		field("am_used_mb", answer.MB, "AMs", 3, func(l *load) any { return whole(l.Mean(l.AMUsedMBSeconds)) }),
		field("am_limit_mb", answer.MB, "AM limit", 3, func(l *load) any { return whole(l.Mean(l.AMLimitMBSeconds)) }),
		field("am_limit_share", answer.Share, "Of AM limit", 0, func(l *load) any { return rounded(queues.Ratio(l.AMUsedMBSeconds, l.AMLimitMBSeconds)) }),
		field("active_apps", answer.Number, "Active", 2, func(l *load) any { return rounded(l.Mean(l.ActiveAppSeconds)) }),
		field("pending_apps", answer.Number, "Waiting", 2, func(l *load) any { return rounded(l.Mean(l.PendingAppSeconds)) }),
	}, points)
	a.Series = &answer.Series{Time: "time", Keys: []string{"cluster", "partition", "queue"}}
	return a, err
}

// demandShare is of the guarantee. Where pending memory is unknown, demand is at least the allocation.
func demandShare(l *queues.Load) *float64 {
	return rounded(queues.Ratio(cmp.Or(l.MeanDemandMB(), l.Mean(l.AllocatedMBSeconds)), l.Mean(l.GuaranteedMBSeconds)))
}

// step gives the finest step that is no finer than asked for, and that the range allows.
func (r *request) step(ctx context.Context, span store.Range) (time.Duration, error) {
	length := span.To.Sub(span.From)
	wanted := length / wantedPoints
	if text := r.values.Get("step"); text != "" {
		var err error
		if wanted, err = answer.ParseDuration(text); err != nil {
			return 0, refuse("step", "%q is %v", text, err)
		}
	}
	hasSamples, err := span.HasSamples(ctx)
	if err != nil {
		return 0, err
	}
	for _, step := range steps {
		if step >= wanted && length/step <= maxPoints && (step >= time.Hour || (hasSamples && length <= longestFineRange)) {
			return step, nil
		}
	}
	return day, nil
}

// stepsIn gives the start of the step that a time is in, and of the step after a start.
func stepsIn(zone *time.Location, step time.Duration) (start, next func(time.Time) time.Time) {
	switch step {
	case day:
		return func(t time.Time) time.Time { from, _ := model.DayOf(t, zone); return from }, func(t time.Time) time.Time { _, to := model.DayOf(t, zone); return to }
	case time.Hour:
		return hourIn(zone), func(t time.Time) time.Time { return model.NextHour(t, zone) }
	}
	return func(t time.Time) time.Time { return t.Truncate(step) }, func(t time.Time) time.Time { return t.Add(step) }
}

// series gives each queue a load at every step from its first to its last. In a gap it is empty, not zero.
func series(ctx context.Context, span store.Range, filter store.Filter, exact []string, step time.Duration) (points []queues.Load, err error) {
	start, next := stepsIn(span.Cluster.Zone, step)
	loads, err := span.QueueSteps(ctx, filter, exact, step)
	byQueue := groupByQueue(queues.Merge(loads, start))
	for _, key := range slices.SortedFunc(maps.Keys(byQueue), model.CompareQueues) {
		var expected time.Time
		for _, load := range byQueue[key] {
			// A step shorter than the time between polls is no gap: the poll covers the steps before it.
			for ; !expected.IsZero() && expected.Before(load.At); expected = next(expected) {
				if load.At.Sub(expected).Seconds() >= load.Seconds {
					points = append(points, queues.Load{Queue: key, At: expected})
				}
			}
			if points, expected = append(points, *load), next(load.At); len(points) > maxCells {
				return nil, refuse("step", "that is over %d points: choose fewer queues, a shorter range or a longer step", maxCells)
			}
		}
	}
	return points, err
}

func hourIn(zone *time.Location) func(time.Time) time.Time {
	return func(t time.Time) time.Time { return model.HourOf(t, zone) }
}

func groupByQueue(loads []*queues.Load) map[model.QueueKey][]*queues.Load {
	byQueue := map[model.QueueKey][]*queues.Load{}
	for _, load := range loads {
		byQueue[load.Queue] = append(byQueue[load.Queue], load)
	}
	return byQueue
}
