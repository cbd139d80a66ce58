package store_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"thrum/model"
	"thrum/store"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func shuffled[T any](random *rand.Rand, items []T) []T {
	items = slices.Clone(items)
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func TestBatchesMayRepeatAndComeInAnyOrder(t *testing.T) {
	f := newFixture(t)
	var batches []model.Batch
	for poll := range 8 {
		at := day0.Add(time.Duration(poll) * 25 * time.Minute)
		batch := model.Batch{At: at, Poll: &model.Poll{Covers: time.Minute, Position: &model.Position{RMStarted: 1, Cursor: at},
			Partitions: []model.PartitionSample{{TotalMB: 100}}, Nodes: []model.Node{{ID: "n", Version: string(rune('a' + poll))}}}}
		for number := range 10 {
			app := finished(number, day0.Add(-time.Minute), time.Duration(number)*30*time.Minute, 9000)
			if app.Finished.After(at) {
				app = running(app, int64(poll)*1000)
			}
			batch.Apps = append(batch.Apps, app)
		}
		batches = append(batches, batch)
	}
	type state struct {
		Apps     []store.RankedApp
		Totals   store.Totals
		Position model.Position
		Rows     []float64
	}
	after := func(batches []model.Batch) state {
		c := f.cluster("UTC")
		f.commit(c, batches...)
		progress, err := c.Progress(t.Context(), time.Now())
		must(t, err)
		return state{f.apps(always(c)), f.totals(always(c)), progress.Position, f.numbers(`SELECT unnest(ARRAY[
			(SELECT count(*) FROM polls WHERE cluster_id = id), (SELECT count(*) FROM node_samples WHERE cluster_id = id),
			(SELECT count(*) FROM river_job WHERE queue = 'mapreduce_' || clusters.id), (SELECT ascii(version) FROM nodes WHERE cluster_id = clusters.id)])::float8
			FROM clusters WHERE name = $1`, c.Name)}
	}
	want := after(batches)
	expect(t, "polls, node samples, lookups and the node's version", []float64{8, 8, 6, 'h'}, want.Rows)
	expect(t, "allocation", 6*9000+4*7000.0, *want.Totals.AllocatedMBSeconds)
	for seed := range uint64(5) {
		expect(t, "state", want, after(shuffled(seeded(seed), slices.Concat(batches, batches))),
			cmpopts.EquateApprox(1e-12, 0), cmpopts.IgnoreUnexported(store.App{}), cmpopts.IgnoreFields(store.RankedApp{}, "Cluster"))
	}
}

func TestAFailedCommitLeavesNothing(t *testing.T) {
	f := newFixture(t)
	c := f.cluster("UTC")
	batch := model.Batch{At: day0, Apps: []model.App{finished(1, day0, time.Minute, 1)},
		Poll: &model.Poll{Position: &model.Position{RMStarted: 1, Cursor: day0}, Partitions: []model.PartitionSample{{}, {}}}}
	if c.Commit(t.Context(), batch) == nil {
		t.Fatal("two samples of one partition were accepted")
	}
	expect(t, "rows", []float64{0, 0, 0, 0}, f.numbers(`SELECT unnest(ARRAY[(SELECT count(*) FROM apps), (SELECT count(*) FROM river_job),
		(SELECT count(*) FROM polls), (SELECT count(finished_cursor) FROM clusters)])::float8`))
}

func TestAForgottenApplicationEndsWhereItWasLastSeen(t *testing.T) {
	f := newFixture(t)
	c := f.cluster("UTC")
	app := finished(1, day0, 2*time.Hour, 900)
	f.commit(c, model.Batch{At: day0.Add(time.Hour), Apps: []model.App{running(app, 500)}}, model.Batch{At: day0.Add(day), Forgotten: []string{app.ID, "application_9_9"}})
	got := f.apps(always(c))[0]
	expect(t, "forgotten", []any{model.StateUnknown, day0.Add(time.Hour), time.Time{}, int64(500), model.ReasonPending},
		[]any{got.State, got.Ends, got.Finished, *got.MBSeconds, got.Reason})
	f.commit(c, model.Batch{At: day0.Add(3 * time.Hour), Apps: []model.App{app}})
	expect(t, "its real end, out of order", model.StateFinished, f.apps(always(c))[0].State)
}

func TestLosingAccessErasesNothing(t *testing.T) {
	f := newFixture(t)
	c := f.cluster("UTC")
	app := finished(1, day0, time.Minute, 900)
	hidden := model.App{ID: app.ID, Queue: "etl", Type: app.Type, State: app.State, Hidden: true}
	for i, step := range []struct {
		app    model.App
		reason model.Reason
	}{{hidden, model.ReasonHidden}, {app, model.ReasonPending}, {hidden, model.ReasonPending}} {
		f.commit(c, model.Batch{At: day0.Add(time.Duration(i+1) * time.Hour), Apps: []model.App{step.app}})
		got := f.apps(always(c))[0]
		expect(t, "reason, and whether the allocation is known", []any{step.reason, i > 0}, []any{got.Reason, got.MBSeconds != nil})
	}
}

func TestWasteDoesNotDependOnTheOrderOfLookups(t *testing.T) {
	f := newFixture(t)
	var apps []model.App
	for run := range 24 {
		apps = append(apps, finished(run, day0.Add(time.Duration(run)*day), time.Hour, 10_000_000-int64(run)))
	}
	apps[11].MemoryKill = "physical"
	for seed := range uint64(4) {
		c := f.cluster("UTC")
		// The kill is known from the ResourceManager alone, and only after the lookups.
		f.commit(c, model.Batch{At: day0.Add(30 * day), Apps: slices.Delete(slices.Clone(apps), 11, 12)})
		for _, app := range shuffled(seeded(seed), apps) {
			facts := factsPeakingAt(850)
			if app.ID == apps[0].ID {
				facts = factsPeakingAt(3500)
			}
			must(t, c.SaveFacts(t.Context(), app.ID, facts))
		}
		f.commit(c, model.Batch{At: day0.Add(31 * day), Apps: apps})
		var needed []int64
		for _, app := range f.apps(always(c)) {
			needed = append(needed, model.Or(app.NeededMB, 0))
		}
		expect(t, "needed", slices.Concat(
			[]int64{5120, 5120}, slices.Repeat([]int64{4096}, 8), // the first run's peak, with 30% and then 15%
			[]int64{1024, 0}, slices.Repeat([]int64{8192}, 9), // it leaves the window; the kill enters it
			[]int64{1024, 1024, 1024}), needed)
	}
}

func TestWasteFollowsTheAllocation(t *testing.T) {
	f := newFixture(t)
	c := f.cluster("UTC")
	app := finished(1, day0, time.Hour, 4_096_000)
	f.commit(c, model.Batch{At: day0.Add(time.Hour), Apps: []model.App{app}})
	for range 2 {
		must(t, c.SaveFacts(t.Context(), app.ID, factsPeakingAt(500)))
	}
	must(t, c.SaveFacts(t.Context(), app.ID, model.Facts{Reason: model.ReasonNotFound}))
	expect(t, "within the allocation", int64(3_584_000), *f.apps(always(c))[0].ReclaimableMBSeconds)
	app.MBSeconds = new(int64(9_000_000))
	f.commit(c, model.Batch{At: day0.Add(2 * time.Hour), Apps: []model.App{app}})
	got := f.apps(always(c))[0]
	expect(t, "after it grew", []any{int64(7_168_000), model.ReasonCounters}, []any{*got.ReclaimableMBSeconds, got.Reason})
	expect(t, "stages", []float64{1}, f.numbers("SELECT count(*)::float8 FROM app_stages"))
}

func TestFreshAndLargeApplicationsAreLookedUpFirst(t *testing.T) {
	f := newFixture(t)
	c := f.cluster("UTC")
	now := time.Now()
	ago := func(number int, age time.Duration, mbSeconds int64) model.App {
		return finished(number, now.Add(-age), time.Second, mbSeconds)
	}
	// The first was queued as fresh, and has grown old waiting.
	f.commit(c, model.Batch{At: now.Add(-day), Apps: []model.App{ago(5, day, 1)}},
		model.Batch{At: now, Apps: []model.App{ago(4, day, 100), ago(3, day, 1e9)}}, model.Batch{At: now, Apps: []model.App{ago(2, time.Minute, 1), ago(1, time.Minute, 1e9)}})
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	var order string
	must(t, f.Work(ctx, []store.Lookups{{Cluster: c, Engine: model.MapReduce, Workers: 1,
		Look: func(_ context.Context, app *store.App, _ time.Duration, _ int) (time.Duration, error) {
			if order += app.ID[len(app.ID)-1:]; len(order) == 5 {
				stop()
			}
			return 0, nil
		}}}, nil))
	expect(t, "order", "12345", order)
}
