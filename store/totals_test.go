package store_test

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"thrum/model"
	"thrum/store"
)

// overlap is the plain arithmetic that the SQL has to agree with.
func overlap(apps []model.App, from, to time.Time) (count int64, mbSeconds float64) {
	for _, app := range apps {
		if !app.Submitted.Before(to) || (!app.Finished.After(from) && !app.Submitted.Equal(from)) {
			continue
		}
		share := 1.0
		if length := app.Finished.Sub(app.Submitted); length > 0 {
			share = float64(model.Earlier(app.Finished, to).Sub(model.Later(app.Submitted, from))) / float64(length)
		}
		count, mbSeconds = count+1, mbSeconds+share*float64(*app.MBSeconds)
	}
	return count, mbSeconds
}

func TestTotalsAreRightForAnyRangeWhateverIsRolledUp(t *testing.T) {
	f := newFixture(t)
	// Each zone changes its clocks in these days, or is off the hour, or both.
	for seed, zone := range []string{"Europe/Berlin", "Asia/Kathmandu", "America/Havana", "Australia/Lord_Howe"} {
		random, c := seeded(uint64(seed)), f.cluster(zone)
		base := map[string]time.Time{"America/Havana": day0.Add(18 * day), "Australia/Lord_Howe": day0.Add(-11 * day)}[zone]
		if base.IsZero() {
			base = day0.Add(11 * day)
		}
		instant := func() time.Time {
			grain := []time.Duration{time.Second, 15 * time.Minute, time.Hour}[random.IntN(3)]
			return base.Add(time.Duration(random.Int64N(int64(4 * day)))).Truncate(grain)
		}
		var apps []model.App
		add := func() {
			for range 40 {
				length := []time.Duration{0, time.Minute, time.Hour, 61 * time.Minute, 5 * time.Hour, 30 * time.Hour}[random.IntN(6)]
				apps = append(apps, finished(len(apps), instant(), length, random.Int64N(1e10)))
			}
			f.commit(c, model.Batch{At: base.Add(6 * day), Apps: apps})
		}
		check := func(stage string) {
			for range 12 {
				from, to := instant(), instant()
				from, to = model.Earlier(from, to), model.Later(from, to).Add(time.Hour)
				count, mbSeconds := overlap(apps, from, to)
				got := f.totals(within(c, from, to))
				if listed := f.apps(within(c, from, to)); got.Apps != count || int64(len(listed)) != count || math.Abs(model.Or(got.AllocatedMBSeconds, 0)-mbSeconds) > 0.01 {
					t.Fatalf("%s, %s, %s to %s: %d counted and %d listed of %d; %f of %f MB-s", zone, stage, from, to, got.Apps, len(listed), count, *got.AllocatedMBSeconds, mbSeconds)
				}
			}
			_, all := overlap(apps, base, base.Add(9*day))
			expect(t, "everything", all, *f.totals(always(c)).AllocatedMBSeconds, cmpopts.EquateApprox(0, 0.01))
		}
		rollUp := func() {
			must(t, c.RollUp(t.Context(), base.Add(7*day)))
			expect(t, "stale hours", []float64{0}, f.numbers("SELECT count(*)::float8 FROM stale_hours"))
		}
		add()
		check("raw")
		rollUp()
		check("rolled up")
		add()
		check("with late data")
		c = f.register(c.Name, "Asia/Kolkata")
		check("in a new time zone")
		rollUp()
		check("rolled up again")
	}
}

func TestALongApplicationIsChargedToTheDaysInWhichItHeldResources(t *testing.T) {
	f := newFixture(t)
	c := f.cluster("UTC")
	app := finished(1, day0, 3*day, 10_240_000)
	// It held much on its first day, and little after.
	for _, seen := range []struct {
		after     time.Duration
		mbSeconds int64
	}{{time.Minute, 1024}, {day, 9_216_000}, {2 * day, 9_728_000}} {
		f.commit(c, model.Batch{At: day0.Add(seen.after), Apps: []model.App{running(app, seen.mbSeconds)}})
		must(t, c.RollUp(t.Context(), day0.Add(seen.after)))
		expect(t, "so far", float64(seen.mbSeconds), *f.totals(always(c)).AllocatedMBSeconds, cmpopts.EquateApprox(0, 0.01))
	}
	f.commit(c, model.Batch{At: app.Finished, Apps: []model.App{app}})
	must(t, c.SaveFacts(t.Context(), app.ID, factsPeakingAt(500)))
	must(t, c.RollUp(t.Context(), day0.Add(4*day)))
	for i, share := range []float64{0.9, 0.05, 0.05} {
		got := f.totals(within(c, day0.Add(time.Duration(i)*day), day0.Add(time.Duration(i+1)*day)))
		expect(t, "a day", []float64{1, share * 10_240_000, share * 10_000, share * 7_168_000},
			[]float64{float64(got.MeasuredApps), *got.AllocatedMBSeconds, *got.AllocatedVcoreSeconds, *got.ReclaimableMBSeconds}, cmpopts.EquateApprox(1e-9, 0))
	}
}

func TestFiltersAndGroups(t *testing.T) {
	f := newFixture(t)
	c := f.cluster("UTC")
	var apps []model.App
	for i, queue := range []string{"root.etl", "root.etl.daily", "root.etl2", "root.e_l", "root.%"} {
		app := finished(i, day0, time.Minute, 1<<i)
		app.Queue, app.User = queue, []string{"alice", "o'brien"}[i%2]
		apps = append(apps, app)
	}
	f.commit(c, model.Batch{At: day0.Add(time.Hour), Apps: apps})
	must(t, c.RollUp(t.Context(), day0.Add(day)))
	for want, filter := range map[float64]store.Filter{
		3: {Queues: []string{"root.etl"}}, 24: {Queues: []string{"root.e_l", "root.%"}}, 31: {Queues: []string{"root"}, Partitions: []string{""}},
		2: {Queues: []string{"root.etl"}, Users: []string{"o'brien"}}, 4: {IDs: []string{apps[2].ID}, Owners: []string{"alice"}},
	} {
		selection := always(c)
		selection.Filter = filter
		listed := 0.0
		for _, app := range f.apps(selection) {
			listed += float64(*app.MBSeconds)
		}
		expect(t, "listed and summed", []float64{want, want}, []float64{listed, *f.totals(selection).AllocatedMBSeconds})
	}
	users, err := f.Totals(t.Context(), always(c), store.PerUser, store.Page{Order: store.ByReclaimable, Limit: 10})
	must(t, err)
	expect(t, "users", []any{"alice", 21.0, (*float64)(nil), "o'brien"}, []any{users[0].User, *users[0].AllocatedMBSeconds, users[0].ReclaimableMBSeconds, users[1].User})
}

func TestAPageOfTheRankingIsAPartOfTheWhole(t *testing.T) {
	f := newFixture(t)
	random, clusters := seeded(1), []*store.Cluster{f.cluster("UTC"), f.cluster("Asia/Kolkata")}
	for _, c := range clusters {
		batch := model.Batch{At: day0.Add(9 * day), Facts: map[string]model.Facts{}}
		for i := range 80 { // with ties, and some that were not measured
			app := finished(i, day0.Add(time.Duration(random.IntN(96))*time.Hour), time.Duration(1+random.IntN(9))*time.Hour, 500_000*(1+random.Int64N(12)))
			if app.User = []string{"alice", "bob"}[i%2]; i%5 > 0 {
				batch.Facts[app.ID] = factsPeakingAt(500)
			}
			if i%20 == 0 {
				app = running(app, 9_000_000)
			}
			batch.Apps = append(batch.Apps, app)
		}
		f.commit(c, batch)
	}
	for range 40 {
		from := day0.Add(time.Duration(random.IntN(72)) * time.Hour)
		selection := store.Selection{Filter: store.Filter{Users: []string{"bob"}[:random.IntN(2)]}}
		for _, c := range clusters[:1+random.IntN(2)] {
			selection.Ranges = append(selection.Ranges, store.Range{Cluster: c, From: from, To: from.Add(day)})
		}
		page := store.Page{Order: []store.Order{store.ByReclaimable, store.ByAllocation, store.ByUnusedMemory}[random.IntN(3)], Offset: random.IntN(4), Limit: 1 + random.IntN(20)}
		all, allErr := f.Apps(t.Context(), selection, store.Page{Order: page.Order})
		part, partErr := f.Apps(t.Context(), selection, page)
		must(t, errors.Join(allErr, partErr))
		expect(t, fmt.Sprint(page), all[page.Offset:min(len(all), page.Offset+page.Limit)], part, cmpopts.IgnoreUnexported(store.App{}))
	}

	for _, stage := range []string{"raw", "rolled up"} {
		c, from := clusters[1], day0.Add(day+7*time.Minute)
		first := model.HourOf(from, c.Zone)
		got, err := store.Range{Cluster: c, From: from, To: from.Add(day)}.ReclaimableIn(t.Context(), "", []time.Time{first, first.Add(time.Hour), first.Add(2 * time.Hour)})
		must(t, err)
		expect(t, "three hours, "+stage, *f.totals(within(c, from, first.Add(3*time.Hour))).ReclaimableMBSeconds, *got, cmpopts.EquateApprox(1e-9, 0))
		must(t, c.RollUp(t.Context(), day0.Add(10*day)))
	}
}
