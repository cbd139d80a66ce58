package question

import (
	"context"
	"maps"
	"slices"

	"thrum/analyzer/queues"
	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

var appFilters = []string{"user", "owner", "id"}

func queuesQuestion() Question {
	return Question{ignores: appFilters, Question: answer.Question{Name: "queues", Summary: "Find queues that are too big, too small or held back", Parameters: parameters(ranking, levelParameter)},
		answer: func(ctx context.Context, r *request) (*answer.Answer, error) {
			rows, err := gather(ctx, r, "No queue matches", func(span store.Range) ([]*queue, error) {
				all, err := loadQueues(ctx, r, span, r.filter, percentiles{ofLoad: true, ofWaits: true})
				return atLevel(r, all, func(q *queue) model.QueueKey { return q.Queue }), err
			})
			return tabulate(r, queueFields(), rows), err
		}}
}

// queue is all that is known of a queue within a partition, over a range.
type queue struct {
	queues.Use
	queues.Judgement
	settings model.QueueSettings
	// last is its sample as of the range's end. It is nil if it was gone by then.
	last *model.QueueSample

	submitted      float64
	waitMS         queues.Histogram
	measured, used *float64
	byUser         map[string]float64 // applications
}

// percentiles says which are wanted, as their histograms are most of what is read.
type percentiles struct{ ofLoad, ofWaits bool }

// loadQueues gives the queues by partition and path. In a labelled partition, it leaves out those
// that had neither a share nor a load.
func loadQueues(ctx context.Context, r *request, span store.Range, filter store.Filter, wanted percentiles) ([]*queue, error) {
	loads, err := span.QueueDays(ctx, filter, wanted.ofLoad)
	if err != nil {
		return nil, err
	}
	settings, err := span.Settings(ctx, filter)
	if err != nil {
		return nil, err
	}
	atEnd, err := span.QueuesAtEnd(ctx)
	if err != nil {
		return nil, err
	}
	byKey := map[model.QueueKey]*queue{}
	for key, days := range loads {
		q := &queue{Use: queues.Summarize(days), byUser: map[string]float64{}}
		if sample, exists := atEnd[key]; exists {
			q.last = &sample
		} else if day := days[len(days)-1]; atEnd == nil { // the samples have expired
			q.last = &model.QueueSample{GuaranteedMB: whole(day.Mean(day.GuaranteedMBSeconds)), MaxMB: whole(day.Mean(day.MaxMBSeconds))}
		}
		if key.Partition == "" || model.Or(q.GuaranteedMBSeconds, 0)+model.Or(q.AllocatedMBSeconds, 0)+model.Or(q.PendingMBSeconds, 0) > 0 {
			byKey[key] = q
		}
	}
	for _, row := range settings {
		if q := byKey[row.Key]; q != nil && !row.Gone {
			q.settings = row.Value
		}
	}
	for _, q := range byKey {
		q.Judgement = queues.Judge(q.Use, q.settings.Leaf)
	}
	err = addApplications(ctx, r, span, filter, byKey, wanted.ofWaits)
	return slices.SortedFunc(maps.Values(byKey), func(a, b *queue) int { return model.CompareQueues(a.Queue, b.Queue) }), err
}

// addApplications adds each application's figures to its queue and to those above.
func addApplications(ctx context.Context, r *request, span store.Range, filter store.Filter, byKey map[model.QueueKey]*queue, withWaits bool) error {
	above := func(key model.QueueKey, add func(*queue)) {
		for ; key.Path != ""; key.Path = model.ParentPath(key.Path) {
			if q := byKey[key]; q != nil {
				add(q)
			}
		}
	}
	launches, err := span.Launches(ctx, filter, withWaits)
	if err != nil {
		return err
	}
	for _, launch := range launches {
		above(launch.Queue, func(q *queue) {
			q.submitted += launch.Apps
			q.waitMS.Add(launch.WaitMS)
		})
	}
	filter = store.Filter{Queues: filter.Queues, Partitions: filter.Partitions}
	accounts, err := r.Store.Totals(ctx, store.Selection{Ranges: []store.Range{span}, Filter: filter}, store.PerAccount, store.Page{})
	for _, account := range accounts {
		above(model.QueueKey{Path: account.Queue, Partition: account.Partition}, func(q *queue) {
			model.Add(&q.measured, account.MeasuredMBSeconds)
			model.Add(&q.used, account.UsedMBSeconds)
			q.byUser[account.User] += float64(account.Apps)
		})
	}
	return err
}

func (q *queue) atEnd() model.QueueSample { return model.Or(q.last, model.QueueSample{}) }

func (q *queue) waitSeconds(quantile float64) *float64 {
	return rounded(queues.Ratio(q.waitMS.Quantile(quantile), new(1000.0)))
}

func (q *queue) limitedShare() *float64 {
	_, seconds := q.Limit()
	return rounded(q.Mean(&seconds))
}

func queueFields() []answer.Field[*queue] {
	of := func(name string, unit answer.Unit, title string, priority int, value func(*queue) any) answer.Field[*queue] {
		return field(name, unit, title, priority, func(q **queue) any { return value(*q) })
	}
	return []answer.Field[*queue]{
		of("partition", answer.Text, "Label", 0, func(q *queue) any { return q.Queue.Partition }),
		of("queue", answer.Text, "Queue", 1, func(q *queue) any { return q.Queue.Path }),
		of("leaf", answer.Flag, "Leaf", 0, func(q *queue) any { return q.settings.Leaf }),
		of("removed", answer.Flag, "Removed", 0, func(q *queue) any { return q.last == nil }),
		of("verdict", answer.Text, "Verdict", 1, func(q *queue) any { return q.Verdict }),
		of("provisional", answer.Flag, "Provisional", 0, func(q *queue) any { return q.Provisional }),
		of("observed_days", answer.Number, "Days", 6, func(q *queue) any { return rounded(&q.Days) }),
		of("guaranteed_mb", answer.MB, "Guarantee", 1, func(q *queue) any { return q.atEnd().GuaranteedMB }),
		of("max_mb", answer.MB, "Max", 8, func(q *queue) any { return q.atEnd().MaxMB }),
		of("mean_allocated_mb", answer.MB, "Mean", 1, func(q *queue) any { return whole(q.Mean(q.AllocatedMBSeconds)) }),
		of("p95_allocated_mb", answer.MB, "P95", 2, func(q *queue) any { return whole(q.P95AllocatedMB) }),
		of("daily_peak_allocated_mb", answer.MB, "Peak", 4, func(q *queue) any { return whole(q.DailyPeakAllocatedMB) }),
		of("mean_demand_mb", answer.MB, "Demand", 0, func(q *queue) any { return whole(q.MeanDemandMB()) }),
		of("p95_demand_mb", answer.MB, "P95 demand", 3, func(q *queue) any { return whole(q.P95DemandMB) }),
		of("daily_peak_demand_mb", answer.MB, "Peak demand", 0, func(q *queue) any { return whole(q.DailyPeakDemandMB) }),
		of("weekly_trend_mb", answer.MB, "Per week", 7, func(q *queue) any { return whole(q.WeeklyTrendMB) }),
		of("measured_mb_seconds", answer.MBSeconds, "Measured", 0, func(q *queue) any { return whole(q.measured) }),
		of("used_mb_seconds", answer.MBSeconds, "Used", 0, func(q *queue) any { return whole(q.used) }),
		of("used_share", answer.Share, "Used", 5, func(q *queue) any { return rounded(queues.Ratio(q.used, q.measured)) }),
		of("borrowing_share", answer.Share, "Borrows", 4, func(q *queue) any { return rounded(q.Mean(q.BorrowingSeconds)) }),
		of("starved_share", answer.Share, "Starved", 4, func(q *queue) any { return rounded(queues.Ratio(q.StarvedSeconds, &q.DemandSeconds)) }),
		of("limited_share", answer.Share, "Limited", 0, func(q *queue) any { return q.limitedShare() }),
		of("am_limited_share", answer.Share, "At AM limit", 0, func(q *queue) any { return rounded(q.Mean(new(q.AMLimitedSeconds()))) }),
		of("cause", answer.Text, "Cause", 0, func(q *queue) any { return q.Cause }),
		of("apps", answer.Count, "Apps", 0, func(q *queue) any { return whole(&q.submitted) }),
		of("p50_wait_seconds", answer.Seconds, "P50 wait", 0, func(q *queue) any { return q.waitSeconds(0.5) }),
		of("p95_wait_seconds", answer.Seconds, "P95 wait", 3, func(q *queue) any { return q.waitSeconds(0.95) }),
		prose("reason", "", func(q **queue) any { return (*q).Reason }),
	}
}
