package queues_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"thrum/analyzer/queues"
	"thrum/analyzer/scheduler"
	"thrum/model"
)

func histogramOf(value, weight float64) queues.Histogram {
	bin := int16(0)
	if value > 0 {
		bin = int16(1 + math.Round(math.Log(value)/math.Log(1.02)))
	}
	return queues.Histogram{Bins: []int16{bin}, Weights: []float64{weight}}
}

func TestMergedHistogramsKeepPercentilesWithinOnePercent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.IntRange(0, 1e9), 1, 200).Draw(t, "values")
		var halves [2]queues.Histogram
		for i, value := range values {
			halves[i%2].Add(histogramOf(float64(value), 30))
		}
		halves[0].Add(halves[1])
		slices.Sort(values)
		for _, share := range []float64{0.5, 0.95} {
			want := float64(values[int(math.Ceil(share*float64(len(values))))-1])
			if got := *halves[0].Quantile(share); math.Abs(got-want) > 0.01*want {
				t.Fatalf("%v: %v, want %v", share, got, want)
			}
		}
	})
}

// state is a queue through one hour. Its guarantee is 1000 MB unless it says otherwise.
type state struct {
	allocated, pending, guarantee float64
	cause                         string
	gap                           bool
}

var berlin, _ = time.LoadLocation("Europe/Berlin")

// history starts on a Monday, two weeks before the clocks go back.
func history(days int, at func(local time.Time) state) (hours []queues.Load) {
	start := time.Date(2025, 10, 13, 0, 0, 0, 0, berlin)
	for hour := start; hour.Before(start.AddDate(0, 0, days)); hour = hour.Add(time.Hour) {
		s := at(hour)
		if s.gap {
			continue
		}
		if s.guarantee == 0 {
			s.guarantee = 1000
		}
		s.guarantee = max(0, s.guarantee)
		during := func(holds bool) *float64 { return new(map[bool]float64{true: 3600}[holds]) }
		load := queues.Load{At: hour, Seconds: 3600, DemandSeconds: 3600, GuaranteedMBSeconds: new(3600 * s.guarantee), AllocatedMBSeconds: new(3600 * s.allocated),
			PendingMBSeconds: new(3600 * s.pending), PeakAllocatedMB: new(int64(s.allocated)), PeakDemandMB: new(int64(s.allocated + s.pending)),
			Allocated: histogramOf(s.allocated, 3600), Demand: histogramOf(s.allocated+s.pending, 3600), BorrowingSeconds: during(s.allocated > s.guarantee),
			FullSeconds: *during(s.cause == model.CauseClusterFull), StarvedSeconds: during(s.cause == model.CauseClusterFull && s.allocated < s.guarantee)}
		if i := slices.Index(model.LimitCauses(), s.cause); i >= 0 {
			load.LimitedSeconds[i] = 3600
		}
		hours = append(hours, load)
	}
	return hours
}

func summarize(hours []queues.Load) queues.Use {
	return queues.Summarize(queues.Merge(hours, func(t time.Time) time.Time { start, _ := model.DayOf(t, berlin); return start }))
}

func nightly(night, day state) func(time.Time) state {
	return func(t time.Time) state { return map[bool]state{true: night, false: day}[t.Hour() < 3] }
}

func TestVerdicts(t *testing.T) {
	idle := state{allocated: 100}
	for name, c := range map[string]struct {
		days            int
		at              func(time.Time) state
		verdict, reason string
	}{
		"idle for a week":              {7, nightly(idle, idle), "under-used", "provisional"},
		"idle for four weeks":          {28, nightly(idle, idle), "under-used", "p95 demand is 10%"},
		"one busy hour a day":          {28, func(t time.Time) state { return map[bool]state{true: {allocated: 950}, false: idle}[t.Hour() == 1] }, "balanced", "daily peak 95%"},
		"borrowing at night is normal": {7, nightly(state{allocated: 3000}, idle), "balanced", ""},
		"borrowing all day is not":     {7, nightly(state{allocated: 3000}, state{allocated: 2000}), "over-used", "lives on borrowed"},
		"waiting with its guarantee":   {7, nightly(state{allocated: 1200, pending: 500, cause: "cluster-full"}, idle), "over-used", "13% of the time"},
		"starved is not idle":          {7, nightly(state{allocated: 100, pending: 800, cause: "cluster-full"}, idle), "balanced", "starved"},
		"held by its user limit":       {7, nightly(state{allocated: 1000, pending: 500, cause: "user-limit"}, idle), "limited", "user-limit"},
		"a gap is not idle time":       {28, nightly(state{allocated: 900}, state{gap: true}), "balanced", "90%"},
		"a few hours":                  {2, nightly(idle, state{gap: true}), "too-little-data", "6.0 hours"},
		"no guarantee and no load":     {7, nightly(state{guarantee: -1}, state{guarantee: -1}), "balanced", "no guarantee"},
	} {
		got := queues.Judge(summarize(history(c.days, c.at)), true)
		if got.Verdict != c.verdict || !strings.Contains(got.Reason, c.reason) || got.Provisional != (c.reason == "provisional") {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestTheWeeklyCycleIsNoTrendAndGrowthIs(t *testing.T) {
	for _, perDay := range []float64{0, 10} {
		use := summarize(history(24, func(t time.Time) state {
			return state{allocated: 100*float64(t.Weekday()) + perDay*float64(t.YearDay()), gap: t.Day() == 20 && t.Hour() > 2}
		}))
		if math.Abs(*use.WeeklyTrendMB-7*perDay) > 0.01 {
			t.Errorf("%v a day gave %v a week", perDay, *use.WeeklyTrendMB)
		}
	}
	if trend := summarize(history(9, nightly(state{}, state{}))).WeeklyTrendMB; trend != nil {
		t.Errorf("nine days gave a trend of %v", *trend)
	}
}

func TestWindowsFollowTheLocalClock(t *testing.T) {
	hours := history(28, func(t time.Time) state {
		switch hour := t.Hour(); {
		case hour >= 23 || hour < 3, t.Weekday() == time.Monday && hour == 17, t.Day() == 15 && hour == 20:
			return state{allocated: 1000, pending: 300, cause: "cluster-full"}
		case hour >= 6 && hour < 15:
			return state{allocated: 50, gap: t.Day()%2 == 0}
		}
		return state{allocated: 600, gap: t.Hour() == 4}
	})
	week := queues.HeatMap(queues.Merge(hours, func(t time.Time) time.Time { return t }), berlin)
	var got [][4]any
	for _, w := range queues.Windows(week) {
		got = append(got, [4]any{w.Peak, w.Day, w.Start, w.Length})
	}
	if diff := cmp.Diff([][4]any{{true, queues.EveryDay, 23, 4}, {true, 0, 17, 1}, {false, queues.EveryDay, 6, 9}}, got); diff != "" {
		t.Error(diff)
	}
	if repeated, unseen := week[6][2], week[0][4]; repeated.Hours != 5 || unseen.Mean(unseen.AllocatedMBSeconds) != nil {
		t.Errorf("Sunday 02:00 came %d times in four weeks; an hour never seen has a mean", repeated.Hours)
	}
}

func TestEpisodesJoinLullsButNotGaps(t *testing.T) {
	start := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	var polls []queues.Pressure
	for _, minute := range []int64{1, 2, 3, 7, 8, 60, 120, 121, 122, 123, 124} {
		polls = append(polls, queues.Pressure{At: start.Add(time.Duration(minute) * time.Minute), Seconds: 60, UnmetMB: 10 - minute%10})
	}
	var got [][3]float64
	for _, e := range queues.Episodes(polls) {
		got = append(got, [3]float64{e.Start.Sub(start).Minutes(), e.End.Sub(start).Minutes(), e.Worst.At.Sub(start).Minutes()})
	}
	if diff := cmp.Diff([][3]float64{{0, 8, 1}, {119, 124, 120}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAMShares(t *testing.T) {
	size := scheduler.Resource{MB: 1000 * 1024}
	limits := scheduler.Limits{Calculator: scheduler.Calculator{Min: scheduler.Resource{MB: 1024, Vcores: 1}}, Guarantee: size, Max: size, UserLimitFactor: 1, MinUserLimitPercent: 100}
	work := func(kind string, workers float64, apps int64, heldBack bool) queues.Workload {
		return queues.Workload{Kind: kind, AMMB: 1024, WorkerMB: 1024, Workers: workers, PeakApps: apps, Users: 1, HeldBack: heldBack}
	}
	for name, c := range map[string]struct {
		current  float64
		workload queues.Workload
		want     queues.AMPlan
	}{
		"nothing waits":                      {0.1, work(queues.Batch, 3, 50, false), queues.AMPlan{Share: 0.1, Apps: 100, Workers: 900, Risk: "low"}},
		"as many as want to run":             {0.1, work(queues.Batch, 3, 200, true), queues.AMPlan{Share: 0.2, Apps: 200, Workers: 800, Risk: "low"}},
		"no more than their workers allow":   {0.1, work(queues.Batch, 3, 900, true), queues.AMPlan{Share: 0.25, Apps: 250, Workers: 750, Risk: "low"}},
		"large jobs gain nothing from more":  {0.1, work(queues.Batch, 50, 900, true), queues.AMPlan{Share: 0.1, Apps: 100, Workers: 900, Risk: "low"}},
		"launchers":                          {0.1, work(queues.Launcher, 1, 120, true), queues.AMPlan{Share: 0.5, Apps: 500, Workers: 500, Risk: "low"}},
		"streams need room to restart":       {0.1, work(queues.Streaming, 4, 100, false), queues.AMPlan{Share: 0.11, Apps: 110, Workers: 890, Risk: "low"}},
		"AMs that can take everything":       {1, work(queues.Launcher, 1, 2000, false), queues.AMPlan{Share: 0.5, Apps: 500, Workers: 500, Risk: "low"}},
		"a high share that still leaves one": {0.4, work(queues.Batch, 3, 900, false), queues.AMPlan{Share: 0.4, Apps: 400, Workers: 600, Risk: "medium"}},
	} {
		if got, reason := queues.AdviseAMs(limits, queues.PlanAMs(limits, c.current, c.workload), c.workload); got != c.want {
			t.Errorf("%s: %+v: %s", name, got, reason)
		}
	}
}

func TestHistogramsAddBinByBin(t *testing.T) {
	random, want := rand.New(rand.NewPCG(1, 0)), map[int16]float64{}
	var sum queues.Histogram
	for range 200 {
		var part queues.Histogram
		for bin := int16(random.IntN(300)); bin < 300; bin += int16(1 + random.IntN(200)) {
			part.Bins, part.Weights, want[bin] = append(part.Bins, bin), append(part.Weights, float64(bin)), want[bin]+float64(bin)
		}
		sum.Add(part)
		for i, bin := range slices.Sorted(maps.Keys(want)) {
			if len(sum.Bins) != len(want) || sum.Bins[i] != bin || sum.Weights[i] != want[bin] {
				t.Fatal(sum, want)
			}
		}
	}
}
