package bench_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"thrum/analyzer/scheduler"
	"thrum/model"
	"thrum/store"
	"thrum/store/storetest"
	"thrum/test/fake"
	"thrum/test/harness"
)

// usualSettings has 50 equal leaves under 10 parents, of which every fifth keeps Hadoop's user limit.
func usualSettings() map[model.QueueKey]model.QueueSettings {
	settings := map[model.QueueKey]model.QueueSettings{{Path: "root"}: {Mode: "percentage"}}
	for i := range usual.leaves {
		parent := fmt.Sprint("root.p", i%10)
		settings[model.QueueKey{Path: parent}] = model.QueueSettings{Mode: "percentage", CapacityPercent: new(10.0)}
		settings[model.QueueKey{Path: fmt.Sprint(parent, ".q", i/10)}] = model.QueueSettings{Leaf: true, Mode: "percentage", CapacityPercent: new(20.0),
			UserLimitFactor: new([]float64{8, 8, 1, 8, 8}[i%5]), AMShare: new(0.2), MaxApps: new(int64(100_000))}
	}
	return settings
}

// usualJob is one of 20,000 a day. A third start within two hours of midnight, and the queues are far from equally busy.
func usualJob(random *rand.Rand, midnight time.Time, i int) *scheduler.Job {
	leaf := int(float64(usual.leaves) * random.Float64() * random.Float64())
	tasks := func(count float64) []scheduler.Tasks {
		return []scheduler.Tasks{{Count: 1 + int64(count*math.Exp(random.NormFloat64())), Size: scheduler.Resource{MB: 1024 << random.IntN(4)}, Duration: int64(300_000 * math.Exp(0.8*random.NormFloat64()))}}
	}
	return &scheduler.Job{Queue: fmt.Sprintf("root.p%d.q%d", leaf%10, leaf/10), User: fmt.Sprint("user", leaf*4+random.IntN(4)), Reuses: i%2 == 0, AM: scheduler.Resource{MB: 2048},
		Submit: midnight.UnixMilli() + int64([]float64{2, 24, 24}[i%3]*3_600_000*random.Float64()), Phases: [][]scheduler.Tasks{tasks(18), tasks(6)}}
}

// storeUsualWeeks runs four weeks through the replay, and stores what polls every 30 s would have seen.
func storeUsualWeeks(b *testing.B, cluster *store.Cluster) {
	const step = 30 * time.Second
	settings, random := usualSettings(), rand.New(rand.NewPCG(1, 0))
	tree, err := scheduler.ParseTree(scheduler.Reported(settings, model.ClusterInfo{}).Get)
	if err != nil {
		b.Fatal(err)
	}
	replay, end := scheduler.NewReplay(tree, scheduler.Nodes{Count: usual.nodes, Size: scheduler.Resource{MB: nodeMB}}), time.Now().Truncate(24*time.Hour)
	type followed struct {
		*scheduler.App
		number int
		last   [3]int64
	}
	var (
		upcoming, running []*followed
		batches           []model.Batch
	)
	for at, count := end.AddDate(0, 0, -28), 0; at.Before(end); at = at.Add(step) {
		for i := 0; at.Unix()%86400 == 0 && i < 20_000; i, count = i+1, count+1 {
			app, _ := replay.Submit(usualJob(random, at, i))
			if upcoming = append(upcoming, &followed{App: app, number: count, last: [3]int64{-1}}); i == 19_999 {
				slices.SortFunc(upcoming, func(a, b *followed) int { return int(a.Submit - b.Submit) })
			}
		}
		for replay.Advance(at.UnixMilli()); len(upcoming) > 0 && upcoming[0].Submit <= at.UnixMilli(); upcoming = upcoming[1:] {
			running = append(running, upcoming[0])
		}
		batch := model.Batch{At: at, Poll: &model.Poll{Covers: step, Info: model.ClusterInfo{Scheduler: "capacity"},
			Partitions: []model.PartitionSample{{Nodes: int64(usual.nodes), TotalMB: int64(usual.nodes) * nodeMB}}}}
		batch.Poll.LiveApps.Extent = model.Changes
		running = slices.DeleteFunc(running, func(f *followed) bool {
			now, ended := [3]int64{f.Used.MB, f.Pending().MB, f.Containers}, f.Finished != scheduler.Never
			if now == f.last && !ended && at.Unix()%3600 != 0 {
				return false
			}
			app := model.App{ID: fake.ID(f.number), User: f.User, Queue: f.Queue, Type: map[bool]string{true: "SPARK", false: "MAPREDUCE"}[f.Reuses], State: "RUNNING",
				JobKey: fmt.Sprint(f.User, " job", f.number%40), Submitted: time.UnixMilli(f.Submit)}
			if held := replay.Allocated(f.App); ended {
				app.State, app.Launched, app.Finished, app.MBSeconds, app.VcoreSeconds = model.StateFinished, time.UnixMilli(f.Launched), time.UnixMilli(f.Finished), &held.MB, &held.Vcores
			}
			if ended || f.last[0] < 0 {
				batch.Apps = append(batch.Apps, app)
			}
			f.last, batch.Poll.LiveApps.Samples = now, append(batch.Poll.LiveApps.Samples, model.Sample[model.AppKey, model.AppSample]{Key: model.AppKey{ID: app.ID}, Gone: ended,
				Value: model.AppSample{State: "RUNNING", Queue: f.Queue, AllocatedMB: &now[0], PendingMB: &now[1], Containers: &now[2], AMMB: new(int64(2048))}})
			return ended
		})
		for key, value := range settings {
			batch.Poll.QueueSettings.Samples = append(batch.Poll.QueueSettings.Samples, model.Sample[model.QueueKey, model.QueueSettings]{Key: key, Value: value})
		}
		if settings, batches = nil, append(batches, batch); len(batches) == 480 {
			if err := cluster.Commit(b.Context(), batches...); err != nil {
				b.Fatal(err)
			}
			batches = nil
		}
	}
}

// BenchmarkPlan times the whole command, through the server, on four weeks of the usual tier.
func BenchmarkPlan(b *testing.B) {
	dsn := suite.Database.DSN(b)
	db, err := store.Open(b.Context(), dsn, slog.Default())
	if err != nil {
		b.Fatal(err)
	}
	cluster, err := db.Register(b.Context(), "default", time.UTC, false)
	if err != nil {
		b.Fatal(err)
	}
	storeUsualWeeks(b, cluster)
	db.Close()
	for _, sql := range []string{"TRUNCATE river_job, stale_hours", "VACUUM ANALYZE"} { // a server would long have worked these off
		storetest.Query[string](b, dsn, sql)
	}
	th := serveQuietly(b, dsn)
	b.Run("plan", func(b *testing.B) {
		var planned harness.Answer
		for b.Loop() {
			result := suite.Exec(b, "plan", "--server", th.URL, "--format", "json")
			if json.Unmarshal([]byte(result.Stdout), &planned) != nil {
				b.Fatal(result.Stderr)
			}
			b.Log(strings.ReplaceAll(result.Stderr, "\n", "; "), planned.Notes, planned.Summary, planned.Rows[0])
		}
		b.ReportMetric(float64(storetest.Query[int](b, dsn, "SELECT count(*) FROM app_samples")[0]), "samples")
		b.ReportMetric(th.MemoryMiB("VmHWM"), "MiB")
	})
	b.Run("stagger", func(b *testing.B) {
		for b.Loop() {
			th.Ask("stagger?movable=root")
		}
	})
}
