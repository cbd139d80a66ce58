package waste_test

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"thrum/analyzer/engine"
	"thrum/analyzer/sizing"
	"thrum/analyzer/waste"
	"thrum/model"
)

func twoMaps(peakMB float64) []model.Run {
	return []model.Run{{Facts: model.Facts{Groups: []model.Group{{Name: "map", RequestedMB: 4096, GrantedMB: 4096, Seconds: 200, TaskSeconds: 200,
		Basis: model.PeakRSS, PeakRSSMB: &peakMB, SampledSeconds: 200, SampledTaskSeconds: 200, Intervals: 33, UsedMBSeconds: 200 * peakMB,
		CoreSeconds: 200, CPUSeconds: new(500.0)}}}}}
}

func assess(runs []model.Run, allocated int64) model.Waste {
	last := &runs[len(runs)-1]
	last.App.MBSeconds, last.Rounding = &allocated, model.DefaultRounding()
	w, _ := waste.Assess(runs, sizing.DefaultPolicy())
	return w
}

func TestAssess(t *testing.T) {
	for name, c := range map[string]struct {
		peakMB    float64
		allocated int64
		want      [3]int64 // measured, used, reclaimable
	}{
		"the worked example":                   {400, 1_000_000, [3]int64{819_200, 80_000, 614_400}},
		"use above the allocation":             {5000, 1_000_000, [3]int64{819_200, 819_200, 0}},
		"the ResourceManager's figure is less": {400, 409_600, [3]int64{409_600, 40_000, 307_200}},
	} {
		w := assess(twoMaps(c.peakMB), c.allocated)
		if got := [3]int64{*w.MeasuredMBSeconds, *w.UsedMBSeconds, *w.ReclaimableMBSeconds}; got != c.want || *w.UnusedCoreSeconds != 0 || *w.PeakMB != int64(c.peakMB) {
			t.Errorf("%s: %v, unused CPU %v", name, got, *w.UnusedCoreSeconds)
		}
	}
}

func drawRun(t *rapid.T) model.Run {
	var run model.Run
	for _, name := range []string{model.GroupAM, "map", "reduce"}[:rapid.IntRange(1, 3).Draw(t, "groups")] {
		requested, seconds := rapid.Int64Range(1, 1<<16).Draw(t, "requested"), rapid.Float64Range(0, 1e7).Draw(t, "seconds")
		share := func(label string) float64 { return rapid.Float64Range(0, 1).Draw(t, label) }
		g := model.Group{Name: name, RequestedMB: requested, GrantedMB: model.DefaultRounding().Grant(requested), HeapMB: requested * 3 / 4,
			Seconds: seconds, IdleSeconds: seconds * share("idle"), TaskSeconds: seconds}
		if g.Basis = rapid.SampledFrom([]model.Basis{"", model.PeakRSS, model.PeakHeap}).Draw(t, "basis"); g.Basis != "" {
			peak := 1 + 2*float64(requested)*share("peak")
			g.SampledSeconds = seconds * share("sampled")
			g.PeakRSSMB, g.PeakHeapMB, g.UsedMBSeconds, g.SampledTaskSeconds, g.Intervals = &peak, &peak, peak*g.SampledSeconds, g.SampledSeconds, g.SampledSeconds/6
		}
		run.Groups = append(run.Groups, g)
	}
	return run
}

func TestFiguresStayWithinTheAllocation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		runs := rapid.SliceOfN(rapid.Custom(drawRun), 1, 12).Draw(t, "runs")
		allocated := rapid.Int64Range(0, 1e13).Draw(t, "allocated")
		w := assess(runs, allocated)
		reclaimable, measured, used := model.Or(w.ReclaimableMBSeconds, 0), model.Or(w.MeasuredMBSeconds, 0), model.Or(w.UsedMBSeconds, 0)
		if reclaimable < 0 || reclaimable > allocated || used < 0 || used > measured || measured > allocated {
			t.Fatalf("reclaimable %d, used %d, measured %d", reclaimable, used, measured)
		}
		if w.PeakMB != nil && *w.NeededMB < *w.PeakMB {
			t.Fatalf("needs %d, but peaked at %d", *w.NeededMB, *w.PeakMB)
		}
		runs[len(runs)-1].App.MemoryKill = model.KillVirtual
		if killed := assess(runs, allocated); model.Or(killed.ReclaimableMBSeconds, 0) > reclaimable ||
			model.Or(killed.NeededMB, *killed.GrantedMB) < *killed.GrantedMB {
			t.Fatalf("it shrinks after a memory kill: %+v", killed)
		}
	})
}

func TestOwner(t *testing.T) {
	owners := waste.Owners{Accounts: map[string]string{"etl": "erin"}, Queues: map[string]string{"root.bi": "bob"}}
	for want, app := range map[string]model.App{
		"alice": {User: "hive", Name: "HIVE-1", Queue: "root.bi", Tags: []string{"hive_2020", "userid=alice"}},
		"bob":   {User: "spark", Name: "Thrift JDBC/ODBC Server", Queue: "root.bi.dashboards"},
		"carol": {User: "carol", Name: "report", Queue: "root.bi"},
		"erin":  {User: "etl", Name: "load"},
		"hive":  {User: "hive", Name: "HIVE-1", Queue: "root.big"},
	} {
		if got := owners.Of(&app); got != want {
			t.Errorf("%+v is %s's, want %s's", app, got, want)
		}
	}
}

func TestJobKey(t *testing.T) {
	key := func(id, name string, settings engine.Settings) string {
		return waste.JobKey(&model.App{ID: id, Name: name, Owner: "alice", Queue: "root.etl"}, settings)
	}
	for _, c := range []struct {
		first, second string
		same          bool
	}{
		{"load 2027-01-02", "load 2026-12-31", true},
		{"load_20270102_0300", "load_20261231_2330", true},
		{"load-2027-01-02T03:00:00+00:00", "load-2026-12-31T23:30:00+00:00", true},
		{"日报 1798903823", "日报 1798990223", true},
		{"export-15a086aa-ccee-47b8-b6cd-6e15887651ba", "export-27b12600-5be8-474f-9396-03b5f6a9d1a7", true},
		{"oozie:launcher:T=shell:W=wf:A=extract:ID=0002383-161115184801730-oozie-oozi-W", "oozie:launcher:T=shell:W=wf:A=extract:ID=0002999-171115184801731-oozie-oozi-W", true},
		{"step1 2027-01-02", "step2 2027-01-02", false},
		{"select a (Stage-1)", "select a (Stage-2)", false},
		{"HIVE-15a086aa-ccee-47b8-b6cd-6e15887651ba", "HIVE-27b12600-5be8-474f-9396-03b5f6a9d1a7", false},
		{"Spark shell", "Spark shell", false},
		{"streamjob123456.jar", "streamjob654321.jar", false},
		{"", "", false},
		{strings.Repeat("é", 400) + "a", strings.Repeat("é", 400) + "b", false},
	} {
		first, second := key("1", c.first, nil), key("2", c.second, nil)
		if (first == second) != c.same || len(first) > 330 {
			t.Errorf("%q and %q", first, second)
		}
	}
	task := func(name string) engine.Settings {
		return engine.Settings{"spark.airflow.ctx.dag_id": "nightly", "spark.airflow.ctx.task_id": name}
	}
	if key("1", "Spark shell", task("a")) != key("2", "Spark shell", task("a")) || key("1", "etl", task("a")) == key("2", "etl", task("b")) {
		t.Error("the workflow's keys were not used")
	}
}

func TestEachSchedulersRunsAreOneJob(t *testing.T) {
	key := func(name string, properties ...string) string {
		settings := engine.Settings{}
		for i := 0; i < len(properties); i += 2 {
			settings.Keep(properties[i], properties[i+1])
		}
		return waste.JobKey(&model.App{ID: name + strings.Join(properties, ""), Name: name, Owner: "alice", Queue: "root.etl"}, settings)
	}
	const oozie, dag, task = "spark.oozie.action.id", "airflow.ctx.dag_id", "airflow.ctx.task_id"
	dolphin := func(name, task string) string {
		return key(name, "spark.dolphinscheduler.workflow", "日报", "spark.dolphinscheduler.task", task)
	}
	for scheduler, keys := range map[string][3]string{ // two runs of one task, and another task
		"oozie": {key("distcp", oozie, "0000202-170613162811875-oozie-root-W@copy"), key("distcp", oozie, "0000377-170613162811875-oozie-root-W@copy"),
			key("distcp", oozie, "0000202-170613162811875-oozie-root-W@prune")},
		"airflow": {key("Airflow HiveOperator task for worker-x7k.d.a.2027-01-01 (Stage-1)", dag, "d", task, "a"),
			key("Airflow HiveOperator task for worker-q2m.d.a.2027-01-02 (Stage-1)", dag, "d", task, "a"),
			key("Airflow HiveOperator task for worker-q2m.d.a.2027-01-02 (Stage-2)", dag, "d", task, "a")},
		"dolphinscheduler": {dolphin("SparkSQL::20270101", "load"), dolphin("SparkSQL::20270102", "load"), dolphin("SparkSQL::20270102", "check")},
	} {
		if keys[0] != keys[1] || keys[1] == keys[2] || !strings.HasPrefix(keys[0], scheduler) {
			t.Errorf("%q", keys)
		}
	}
}

func TestAnEstimateAddsTheAMAndIsUnknownWithASizeThatIs(t *testing.T) {
	start := time.Unix(1, 0)
	run := model.Run{App: model.App{Type: "MAPREDUCE", Submitted: start, Finished: start.Add(120 * time.Second)},
		Facts: model.Facts{Rounding: model.DefaultRounding(), Groups: []model.Group{{GrantedMB: 4096, Cores: 2, Seconds: 200}}}}
	if app := waste.Estimate(run, nil); *app.MBSeconds != 1_064_960 || *app.VcoreSeconds != 320 || *waste.Estimate(run, new(true)).VcoreSeconds != 520 {
		t.Error(*app.MBSeconds, *app.VcoreSeconds)
	}
	if run.Groups[0].GrantedMB = 0; waste.Estimate(run, nil).MBSeconds != nil {
		t.Error("a part was taken for the whole")
	}
}
