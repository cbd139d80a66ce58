package store_test

import (
	"fmt"
	"testing"
	"time"

	"thrum/model"
	"thrum/store"
)

func TestJobsAndCoverageAreRightForAnyRangeWhateverIsRolledUp(t *testing.T) {
	f := newFixture(t)
	random, c := seeded(1), f.cluster("Europe/Berlin")
	instant := func() time.Time {
		return day0.Add(time.Duration(random.Int64N(int64(150 * day)))).Truncate([]time.Duration{time.Second, time.Hour, day}[random.IntN(3)])
	}
	var apps []model.App
	measured := map[string]bool{}
	add := func() {
		batch := model.Batch{At: day0.Add(160 * day), Facts: map[string]model.Facts{}}
		for range 40 {
			app := finished(len(apps), instant(), []time.Duration{0, time.Minute, time.Hour, 30 * time.Hour}[random.IntN(4)], 1e7+random.Int64N(1e7))
			app.Owner = []string{"alice", "bob"}[random.IntN(2)]
			if app.JobKey = app.Owner + " root.etl load"; random.IntN(2) == 0 {
				batch.Facts[app.ID], measured[app.ID] = factsPeakingAt(500), true
			}
			apps, batch.Apps = append(apps, app), append(batch.Apps, app)
		}
		f.commit(c, batch)
	}
	check := func(stage string) {
		for i := range 15 {
			from, to := instant(), instant()
			span, filter := store.Range{Cluster: c, From: model.Earlier(from, to), To: model.Later(from, to).Add(time.Hour)}, store.Filter{}
			if i%3 == 0 {
				filter.Owners = []string{"bob"}
			}
			wantJobs, gotJobs := map[string][3]int64{}, map[string][3]int64{}
			var wantCoverage, gotCoverage [2]int64
			for _, app := range apps {
				if filter.Owners != nil && app.Owner != "bob" {
					continue
				}
				isMeasured := map[bool]int64{true: 1}[measured[app.ID]]
				if sums := wantJobs[app.JobKey]; !app.Finished.Before(span.From) && app.Finished.Before(span.To) {
					wantJobs[app.JobKey] = [3]int64{sums[0] + 1, sums[1] + isMeasured, sums[2] + *app.MBSeconds}
				}
				overlaps, _ := overlap([]model.App{app}, span.From, span.To)
				wantCoverage = [2]int64{wantCoverage[0] + overlaps, wantCoverage[1] + overlaps*isMeasured}
			}
			jobs, err := span.Jobs(t.Context(), filter, "", store.Page{})
			must(t, err)
			for _, job := range jobs {
				gotJobs[job.Key] = [3]int64{job.Runs, job.MeasuredRuns, int64(*job.AllocatedMBSeconds)}
			}
			reasons, err := span.Coverage(t.Context(), filter)
			must(t, err)
			for _, reason := range reasons {
				measuredIfCounters := map[bool]int64{true: reason.Apps}[reason.Reason == model.ReasonCounters]
				expect(t, string(reason.Reason), measuredIfCounters, reason.Measured)
				gotCoverage = [2]int64{gotCoverage[0] + reason.Apps, gotCoverage[1] + reason.Measured}
			}
			what := fmt.Sprint(stage, ", ", span.From, " to ", span.To)
			expect(t, what, wantJobs, gotJobs)
			expect(t, what, wantCoverage, gotCoverage)
		}
	}
	check("empty")
	add()
	check("raw")
	must(t, c.RollUp(t.Context(), day0.Add(160*day)))
	check("rolled up")
	add()
	for _, app := range apps[:20] {
		must(t, c.SaveFacts(t.Context(), app.ID, factsPeakingAt(500)))
		measured[app.ID] = true
	}
	check("with late data")
	c = f.register(c.Name, "Asia/Kolkata")
	check("in a new time zone")
	must(t, c.RollUp(t.Context(), day0.Add(160*day)))
	check("rolled up again")
}

func TestTheResourceManagersRecordOutranksAnEstimateInEitherOrder(t *testing.T) {
	f := newFixture(t)
	reported, estimate := finished(1, day0, time.Hour, 9_000_000), finished(1, day0, time.Hour-time.Second, 12_000_000)
	estimate.Estimated = true
	for _, order := range [][]model.App{{reported, estimate}, {estimate, reported}, {running(reported, 5), estimate, reported}, {estimate, running(reported, 5), reported, estimate}} {
		c := f.cluster("UTC")
		for _, app := range order {
			f.commit(c, model.Batch{At: day0.Add(day), Apps: []model.App{app}})
		}
		totals := f.totals(always(c))
		expect(t, "allocated and estimated", []*float64{new(9e6), nil}, []*float64{totals.AllocatedMBSeconds, totals.EstimatedMBSeconds})
	}
}

func TestAPollerThatLostItsLeaseAddsItsApplicationsAndNoSamples(t *testing.T) {
	f := newFixture(t)
	c := f.cluster("UTC")
	at := func(seconds int) time.Time { return day0.Add(time.Duration(seconds) * time.Second) }
	poll := func(term int64, seconds int) model.Batch {
		return model.Batch{At: at(seconds), Term: term, Poll: &model.Poll{Covers: 30 * time.Second}, Apps: []model.App{finished(seconds, day0, time.Second, 1)}}
	}
	for _, seconds := range []int{0, 600} { // nobody is alive, so each call begins a term
		_, err := c.TakeOver(t.Context(), fmt.Sprint("seat", seconds), at(seconds-90), at(seconds-30), at(seconds))
		must(t, err)
	}
	f.commit(c, poll(2, 600), poll(1, 570), poll(1, 590), poll(1, 620))
	expect(t, "polls", []float64{570, 600}, f.numbers("SELECT date_part('epoch', at - $1) FROM polls ORDER BY at", day0))
	expect(t, "applications", 4, f.totals(always(c)).Apps)
}
