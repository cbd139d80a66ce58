// Package bench_test times the real binary on a real database. See docs/performance.md.
package bench_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"thrum/store/storetest"
	"thrum/test/fake"
	"thrum/test/harness"
)

var suite = harness.Suite{NoRace: true}

func TestMain(m *testing.M) { suite.Run(m) }

// workload gives finished applications of 200 users in 50 queues, spread over the time before now.
// Half are MapReduce and half Spark, so each one also queues a lookup.
func workload(count int, over time.Duration) []fake.App {
	random := rand.New(rand.NewPCG(uint64(count), 0))
	apps := make([]fake.App, count)
	for i := range apps {
		end := time.Now().Add(-over / time.Duration(count) * time.Duration(count-i))
		app := fake.Finished(i, []string{"MAPREDUCE", "SPARK"}[i%2], end, int64(1e6*random.ExpFloat64()*random.ExpFloat64()))
		user := random.IntN(200)
		app.User, app.Queue = fmt.Sprint("user", user), fmt.Sprint("root.team", user%50)
		app.Name = fmt.Sprintf("nightly-load-%d %s", random.IntN(40), end.Format(time.DateOnly))
		if random.IntN(50) == 0 {
			app.Started -= random.Int64N((12 * time.Hour).Milliseconds())
			app.Launched = app.Started
		}
		apps[i] = app
	}
	return apps
}

// collect times one poll, from its request for the finished applications to its commit. The history
// servers stall, so that only storing is timed.
func collect(b *testing.B, apps []fake.App) (*harness.Thrum, time.Duration) {
	b.Helper()
	rm, stalled := fake.StartRM(b, apps...), fake.StartJobHistory(b)
	stalled.SetFault(fake.Stall)
	asked := make(chan time.Time, 1)
	rm.SetFault(fake.On("FINISHED", func(http.ResponseWriter, *http.Request) bool {
		asked <- time.Now()
		return false
	}))
	th := suite.Serve(b, "--rm", rm.URL, "--poll", "15m", "--mr-history", stalled.URL, "--spark-history", stalled.URL)
	start := <-asked
	th.Until("the poll is committed", func() bool { return strings.Contains(th.Log(), "resourcemanager is ok") })
	took := time.Since(start)
	if stored := storetest.Query[int](b, th.DSN, "SELECT count(*) FROM apps UNION ALL SELECT count(DISTINCT args) FROM river_job WHERE kind = 'lookup'"); !slices.Equal(stored, []int{len(apps), len(apps)}) {
		b.Fatalf("applications and lookups stored: %v", stored)
	}
	return th, took
}

func BenchmarkBacklog(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			apps := workload(count, 7*24*time.Hour)
			var total time.Duration
			peak := 0.0
			for b.Loop() {
				th, took := collect(b, apps)
				total, peak = total+took, max(peak, th.MemoryMiB("VmHWM"))
				th.Stop()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(count*b.N)/total.Seconds(), "apps/s")
			b.ReportMetric(peak, "peak-MiB")
		})
	}
}

// BenchmarkIdleMemory is the highest resident memory over 90 s of polling a quiet cluster that
// remembers 1,000 applications. It polls 30 times as often as the default.
func BenchmarkIdleMemory(b *testing.B) {
	rm, jobs, spark := fake.StartRM(b), fake.StartJobHistory(b), fake.StartSparkHistory(b)
	for _, app := range workload(1000, 24*time.Hour) {
		jobs.Put(app.ID, fake.Job{Maps: 1, Seconds: 60, ContainerMB: 2048, PeakMB: 300})
		spark.Put(app.ID, fake.SparkRun{Start: time.UnixMilli(app.Launched), Seconds: 60, Executors: []fake.Executor{{TaskSeconds: 60, HeapMB: 300}}})
		rm.Put(app)
	}
	for b.Loop() {
		th := harness.Launch(b, suite.ServeCommand(b, "--rm", rm.URL, "--poll", "1s", "--data-dir", b.TempDir(), "--mr-history", jobs.URL, "--spark-history", spark.URL)).Ready()
		th.Source("applications", "ok", "1000 stored in the range, 1000 measured")
		highest := 0.0
		for range 90 {
			time.Sleep(time.Second)
			highest = max(highest, th.MemoryMiB("VmRSS"))
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(highest, "MiB")
		th.Stop()
	}
}

func writeConfig(b *testing.B, text string) string {
	path := filepath.Join(b.TempDir(), "thrum.yml")
	must(b, os.WriteFile(path, []byte(text), 0o600))
	return path
}
