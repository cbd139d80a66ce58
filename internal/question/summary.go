package question

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"thrum/analyzer/queues"
	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

func summaryQuestion() Question {
	return Question{ignores: append([]string{"queue"}, appFilters...), answer: answerSummary, Question: answer.Question{
		Name: "summary", Summary: "Show where the capacity goes, and what to look at first", Parameters: parameters(ranking)}}
}

// overview is one partition.
type overview struct {
	store.Capacity
	apps, before store.Totals
	root         queues.Use
	// peakReclaimableMB is the mean over the busiest tenth of the hours.
	peakReclaimableMB *float64
}

func answerSummary(ctx context.Context, r *request) (*answer.Answer, error) {
	r.filter = store.Filter{Partitions: r.filter.Partitions}
	all, err := gather(ctx, r, "No partition matches", func(span store.Range) ([]overview, error) {
		var (
			all   []*queue
			rows  []overview
			first []finding
		)
		withFindings := len(r.values["column"]) == 0
		if err := together(
			func() (err error) {
				all, err = loadQueues(ctx, r, span, r.filter, percentiles{ofLoad: withFindings})
				return err
			},
			func() (err error) { rows, err = overviews(ctx, r, span); return err },
			func() (err error) {
				if withFindings {
					first, err = r.clusterFindings(ctx, span)
				}
				return err
			}); err != nil {
			return nil, err
		}
		for i := range rows {
			if at := slices.IndexFunc(all, func(q *queue) bool { return q.Queue == model.QueueKey{Path: "root", Partition: rows[i].Partition} }); at >= 0 {
				rows[i].root = all[at].Use
			}
		}
		if !withFindings {
			return rows, nil
		}
		more, err := queueFindings(ctx, span, all)
		for _, f := range append(first, more...) {
			r.noteOn(span, "* %s (thrum %s)", f.text, f.see)
		}
		return rows, err
	})
	mean := func(o *overview, sum float64) *float64 { return queues.Ratio(&sum, &o.Seconds) }
	return tabulate(r, []answer.Field[overview]{
		field("partition", answer.Text, "Label", 0, func(o *overview) any { return o.Partition }),
		field("observed_seconds", answer.Seconds, "Observed", 0, func(o *overview) any { return whole(&o.Seconds) }),
		field("nodes", answer.Number, "Nodes", 2, func(o *overview) any { return rounded(mean(o, o.NodeSeconds)) }),
		field("unusable_nodes", answer.Number, "Unusable", 6, func(o *overview) any { return rounded(mean(o, o.UnusableNodeSeconds)) }),
		field("capacity_mb_seconds", answer.MBSeconds, "Capacity", 1, func(o *overview) any { return whole(&o.TotalMBSeconds) }),
		field("unallocated_mb_seconds", answer.MBSeconds, "Unallocated", 1, func(o *overview) any { return whole(new(max(0, o.TotalMBSeconds-o.AllocatedMBSeconds))) }),
		field("allocated_mb_seconds", answer.MBSeconds, "Allocated", 0, func(o *overview) any { return whole(&o.AllocatedMBSeconds) }),
		field("unused_mb_seconds", answer.MBSeconds, "Unused", 1, func(o *overview) any { return whole(o.unused()) }),
		field("node_measured_share", answer.Share, "Nodes measured", 0, func(o *overview) any { return rounded(queues.Ratio(&o.MeasuredMBSeconds, &o.AllocatedMBSeconds)) }),
		field("reclaimable_mb_seconds", answer.MBSeconds, "Reclaim", 1, func(o *overview) any { return whole(o.apps.ReclaimableMBSeconds) }),
		field("previous_reclaimable_mb_seconds", answer.MBSeconds, "Before", 3, func(o *overview) any { return whole(o.before.ReclaimableMBSeconds) }),
		field("measured_share", answer.Share, "Measured", 2, func(o *overview) any {
			return rounded(queues.Ratio(new(model.Or(o.apps.MeasuredMBSeconds, 0)), o.apps.AllocatedMBSeconds))
		}),
		field("capacity_mb", answer.MB, "Size", 5, func(o *overview) any { return whole(mean(o, o.TotalMBSeconds)) }),
		field("daily_peak_demand_mb", answer.MB, "Peak demand", 4, func(o *overview) any { return whole(o.root.DailyPeakDemandMB) }),
		field("weekly_peak_trend_mb", answer.MB, "Per week", 5, func(o *overview) any { return whole(o.root.PeakTrendMB) }),
		field("recoverable_nodes", answer.Number, "Peak nodes", 1, func(o *overview) any {
			return rounded(queues.Ratio(o.peakReclaimableMB, queues.Ratio(&o.TotalMBSeconds, &o.NodeSeconds)))
		}),
	}, all), err
}

// unused is allocated memory that the nodes saw untouched.
func (o *overview) unused() *float64 {
	if o.UsedMBSeconds == nil {
		return nil
	}
	return new(max(0, o.MeasuredMBSeconds-*o.UsedMBSeconds))
}

func overviews(ctx context.Context, r *request, span store.Range) (rows []overview, err error) {
	capacities, err := span.Capacities(ctx, r.filter.Partitions)
	if err != nil {
		return nil, err
	}
	totals, err := r.Store.Totals(ctx, store.Selection{Ranges: []store.Range{span}, Filter: r.filter}, store.PerPartition, store.Page{})
	if err != nil {
		return nil, err
	}
	loads, err := span.QueueSteps(ctx, r.filter, []string{"root"}, time.Hour)
	if err != nil {
		return nil, err
	}
	hours := groupByQueue(queues.Merge(loads, hourIn(span.Cluster.Zone)))
	earlier := store.Range{Cluster: span.Cluster, From: span.From.Add(-span.To.Sub(span.From)), To: span.From}
	observedBefore, err := earlier.Capacities(ctx, r.filter.Partitions)
	if err != nil {
		return nil, err
	}
	var totalsBefore []store.Totals
	if len(observedBefore) > 0 {
		if totalsBefore, err = r.Store.Totals(ctx, store.Selection{Ranges: []store.Range{earlier}, Filter: r.filter}, store.PerPartition, store.Page{}); err != nil {
			return nil, err
		}
	}
	for _, capacity := range capacities {
		own := func(all []store.Totals) (totals store.Totals) {
			if i := slices.IndexFunc(all, func(t store.Totals) bool { return t.Partition == capacity.Partition }); i >= 0 {
				totals = all[i]
			}
			return totals
		}
		o := overview{Capacity: capacity, apps: own(totals)}
		root := model.QueueKey{Path: "root", Partition: capacity.Partition}
		if peak := busiestTenth(hours[root]); peak != nil {
			sum, err := span.ReclaimableIn(ctx, capacity.Partition, peak)
			if err != nil {
				return nil, err
			}
			o.peakReclaimableMB = queues.Ratio(sum, new(3600*float64(len(peak))))
		}
		// A time before that was mostly not observed would make any waste look like growth.
		if slices.ContainsFunc(observedBefore, func(c store.Capacity) bool {
			return c.Partition == capacity.Partition && c.Seconds >= 0.9*capacity.Seconds
		}) {
			o.before = own(totalsBefore)
		}
		rows = append(rows, o)
	}
	return rows, nil
}

// busiestTenth gives the starts of the observed hours with most demand.
func busiestTenth(hours []*queues.Load) (starts []time.Time) {
	demand := func(l *queues.Load) float64 {
		return model.Or(cmp.Or(l.MeanDemandMB(), l.Mean(l.AllocatedMBSeconds)), 0)
	}
	hours = slices.DeleteFunc(slices.Clone(hours), func(l *queues.Load) bool { return l.Seconds < 3000 })
	slices.SortFunc(hours, func(a, b *queues.Load) int { return cmp.Compare(demand(b), demand(a)) })
	for _, hour := range hours[:(len(hours)+9)/10] {
		starts = append(starts, hour.At)
	}
	return starts
}

// finding is what another question would show first.
type finding struct{ see, text string }

func (r *request) clusterFindings(ctx context.Context, span store.Range) (found []finding, err error) {
	weeks, err := heatMaps(ctx, span, r.filter)
	if err != nil {
		return nil, err
	}
	for _, h := range weeks {
		if windows := queues.Windows(h.week); len(windows) > 0 && windows[0].Peak {
			found = append(found, finding{"contention", h.describe()})
		}
	}
	top, err := r.Store.Apps(ctx, store.Selection{Ranges: []store.Range{span}, Filter: r.filter}, store.Page{Order: store.ByReclaimable, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(top) > 0 && model.Or(top[0].ReclaimableMBSeconds, 0) > 0 && top[0].PeakMB != nil {
		found = append(found, finding{"apps", fmt.Sprintf("%q of %s asks for %s GiB a container and peaks at %s MiB: %s GiB-hours are reclaimable in one run.", top[0].Name, top[0].Owner,
			answer.MB.Format(float64(*top[0].RequestedMB)), answer.Count.Format(float64(*top[0].PeakMB)), answer.MBSeconds.Format(float64(*top[0].ReclaimableMBSeconds)))})
	}
	return found, nil
}

func queueFindings(ctx context.Context, span store.Range, all []*queue) (found []finding, err error) {
	const mostOfAKind = 3
	bySize := slices.SortedStableFunc(slices.Values(all), func(a, b *queue) int {
		return cmp.Compare(model.Or(b.GuaranteedMBSeconds, 0), model.Or(a.GuaranteedMBSeconds, 0))
	})
	for _, verdict := range []string{queues.OverUsed, queues.Limited, queues.UnderUsed} {
		count := 0
		for _, q := range bySize {
			if q.settings.Leaf && q.last != nil && q.Verdict == verdict && count < mostOfAKind {
				found = append(found, finding{"queues", fmt.Sprintf("%s is %s: %s.", strings.TrimSuffix(q.Queue.Path+" under the label "+q.Queue.Partition, " under the label "), verdict, q.Reason)})
				count++
			}
		}
	}
	shares, err := sharesFromHistory(ctx, span, all)
	shares = slices.DeleteFunc(shares, func(s amShare) bool { return s.current == nil || s.setting == "" })
	for _, s := range shares[:min(len(shares), mostOfAKind)] {
		found = append(found, finding{"am-share", fmt.Sprintf("Give the AMs of %s a share of %g, not %g: %s.", s.queue.Path, s.advised.Share, s.current.Share, s.reason)})
	}
	return found, err
}
