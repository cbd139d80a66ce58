package store_test

import (
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"thrum/analyzer/queues"
	"thrum/model"
	"thrum/store"
)

var etl = model.QueueKey{Path: "root.etl"}

// queuePoll is a poll of five minutes that has a sample of one queue, unless allocatedMB is nil.
func queuePoll(at time.Time, extent model.Extent, allocatedMB *int64) model.Batch {
	poll := &model.Poll{Covers: 5 * time.Minute, Partitions: []model.PartitionSample{{TotalMB: 1000}}}
	poll.Queues.Extent = extent
	if allocatedMB != nil {
		poll.Queues.Samples = []model.Sample[model.QueueKey, model.QueueSample]{{Key: etl,
			Value: model.QueueSample{GuaranteedMB: new(int64(50_000)), AllocatedMB: allocatedMB, PendingMB: new(int64(10))}}}
	}
	return model.Batch{At: at, Poll: poll}
}

func TestQueueRollupsEqualThePollsAndTakeLateData(t *testing.T) {
	f := newFixture(t)
	c := f.cluster("Asia/Kolkata") // its hours start between two full polls
	random := seeded(1)
	start, _ := model.DayOf(day0, c.Zone)
	var (
		batches []model.Batch
		values  []float64
		value   int64
		frame   time.Time
	)
	for at := start; at.Before(start.Add(day)); at = at.Add(5 * time.Minute) {
		extent, sample := model.Changes, (*int64)(nil)
		switch hour := at.Sub(start).Hours(); {
		case hour > 5 && hour < 9: // a gap
			continue
		case random.IntN(20) == 0: // the scheduler did not answer
			batches = append(batches, queuePoll(at, model.Unread, nil))
			continue
		case random.IntN(3) == 0:
			value = random.Int64N(100_000)
			sample = new(value)
		}
		if !at.Truncate(time.Hour).Equal(frame) {
			extent, sample, frame = model.Full, new(value), at.Truncate(time.Hour)
		}
		batches, values = append(batches, queuePoll(at, extent, sample)), append(values, float64(value))
	}
	batches = shuffled(random, batches)
	for chunk := range slices.Chunk(batches, len(batches)/2+1) {
		f.commit(c, chunk...)
		must(t, c.RollUp(t.Context(), start.Add(2*day)))
	}

	var sum, borrowing, starved float64
	for _, value := range values {
		if sum += 300 * value; value > 50_000 {
			borrowing += 300
		} else if value < 47_500 {
			starved += 300
		}
	}
	observed := 300 * float64(len(values))
	expect(t, "the day", []float64{observed, sum, borrowing, starved, slices.Max(values), slices.Max(values) + 10}, f.numbers(`SELECT unnest(ARRAY[
		observed_seconds, allocated_mb_seconds, borrowing_seconds, starved_seconds, peak_allocated_mb, peak_demand_mb]) FROM queue_days`))
	expect(t, "the partition", []float64{300_000 * float64(len(batches))}, f.numbers("SELECT total_mb_seconds FROM partition_days WHERE used_mb_seconds IS NULL"))
	whole := store.Range{Cluster: c, From: start, To: start.Add(day)}
	days, err := whole.QueueDays(t.Context(), store.Filter{}, true)
	must(t, err)
	slices.Sort(values)
	for _, quantile := range []float64{0.05, 0.5, 0.95, 0.99} {
		expect(t, "percentile", values[int(math.Ceil(quantile*float64(len(values))))-1], *slices.Collect(maps.Values(days))[0][0].Allocated.Quantile(quantile), cmpopts.EquateApprox(0.01, 0))
	}

	// A range that starts and ends inside an hour gives the same from rollups as from single samples.
	part := store.Range{Cluster: c, From: start.Add(100 * time.Minute), To: start.Add(1000 * time.Minute)}
	hours, err := part.QueueSteps(t.Context(), store.Filter{}, nil, time.Hour)
	must(t, err)
	steps, err := part.QueueSteps(t.Context(), store.Filter{}, nil, 10*time.Minute)
	must(t, err)
	total := func(loads []queues.Load) []any {
		all := queues.Merge(loads, func(time.Time) time.Time { return start })[0]
		return []any{all.Seconds, *all.AllocatedMBSeconds, *all.PendingMBSeconds, *all.PeakDemandMB}
	}
	expect(t, "hours and steps", total(hours), total(steps))
}

func TestAQueueThatGoesIsNotCountedAsIdle(t *testing.T) {
	f := newFixture(t)
	c := f.cluster("UTC")
	at := func(poll int) time.Time { return day0.Add(time.Duration(poll) * 5 * time.Minute) }
	gone := queuePoll(at(2), model.Changes, nil)
	gone.Poll.Queues.Samples = []model.Sample[model.QueueKey, model.QueueSample]{{Key: etl, Gone: true}}
	f.commit(c, queuePoll(at(0), model.Full, new(int64(7))), queuePoll(at(1), model.Changes, nil), gone,
		queuePoll(at(3), model.Changes, new(int64(7))), queuePoll(at(4), model.Full, nil), queuePoll(at(5), model.Changes, nil))
	must(t, c.RollUp(t.Context(), day0.Add(day)))
	expect(t, "observed", []float64{900}, f.numbers("SELECT observed_seconds FROM queue_hours"))
}

func TestRetention(t *testing.T) {
	f := newFixture(t)
	c := f.cluster("UTC")
	keep := store.Retention{Nodes: 7 * day, Samples: 35 * day, Apps: 60 * day, Rollups: 1096 * day}
	now := day0.Add(100 * day)
	old := queuePoll(day0, model.Full, new(int64(7)))
	old.Poll.Nodes = []model.Node{{ID: "n"}}
	old.Apps = []model.App{finished(1, day0.Add(-time.Hour), time.Minute, 9_000_000), running(finished(2, day0.Add(-time.Hour), 0, 0), 1000)}
	f.commit(c, old)
	must(t, c.SaveFacts(t.Context(), old.Apps[0].ID, factsPeakingAt(500)))
	expire := func(why string, nodes, samples, apps float64) {
		t.Helper()
		must(t, f.Expire(t.Context(), keep, now))
		expect(t, why, []float64{nodes, samples, apps, apps - 1}, f.numbers(`SELECT unnest(ARRAY[(SELECT count(*) FROM node_samples),
			(SELECT count(*) FROM queue_samples), (SELECT count(*) FROM apps), (SELECT count(*) FROM app_groups)])::float8`))
	}
	expire("with no newer poll", 1, 1, 2)
	f.commit(c, queuePoll(now, model.Full, nil))
	expire("just after the clock leapt", 1, 1, 2)
	now = now.Add(25 * time.Hour)
	skewed := queuePoll(now, model.Full, nil)
	skewed.Poll.ClockSkew = -100 * day
	f.commit(c, queuePoll(now.Add(-12*time.Hour), model.Full, nil), skewed)
	expire("while the ResourceManager's clock disagrees", 1, 1, 2)
	now = now.Add(time.Minute)
	f.commit(c, queuePoll(now, model.Full, nil))
	expire("before the rollups", 0, 1, 2)
	must(t, c.RollUp(t.Context(), now))
	expire("after them: only the running application stays", 0, 0, 1)

	// Late data for an expired hour must not rebuild its rollup from what is left.
	f.commit(c, model.Batch{At: now, Apps: []model.App{finished(3, day0.Add(-time.Hour), time.Minute, 5)}})
	must(t, c.RollUp(t.Context(), now))
	expect(t, "the totals", 9_001_000.0, *f.totals(always(c)).AllocatedMBSeconds)
	expect(t, "the queue's day", []float64{300}, f.numbers("SELECT observed_seconds FROM queue_days"))
}
