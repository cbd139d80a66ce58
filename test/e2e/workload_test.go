package e2e_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"thrum/store/storetest"
	"thrum/test/fake"
	"thrum/test/harness"
)

// whole is an application with its history. Its allocation is exactly what its containers add up
// to, so it has the same figures whether it is read from the ResourceManager or backfilled.
type whole struct {
	fake.App
	peakMB int64
}

func wholeApp(number int, end time.Time, peakMB int64) whole {
	app := fake.Finished(number, "MAPREDUCE", end, 0)
	if number%2 == 1 { // two executors of 9216 MB under an AM of 1024, for 599 s
		app.Type, app.MBSeconds, app.VcoreSeconds, app.Started = "SPARK", (2*9216+1024)*599, 3*599, app.Launched
	}
	// Runs of the same few jobs, so that each result depends on those before it.
	app.Name, app.User = fmt.Sprint("job ", number%6), []string{"alice", "bob", "carol"}[number%3]
	return whole{app, peakMB}.endingAt(end)
}

func (app whole) endingAt(end time.Time) whole {
	if app.Finished = end.UnixMilli(); app.Type == "MAPREDUCE" { // two maps of 4096 MB for 300 s, under an AM of 2048
		seconds := float64(app.Finished-app.Launched) / 1000
		app.MBSeconds, app.VcoreSeconds = int64(math.Round(4096*600+2048*seconds)), int64(math.Round(600+seconds))
	}
	return app
}

// archive puts an application on the history servers, and in their lists.
func (c cluster) archive(app whole) {
	if app.Type == "MAPREDUCE" {
		job := oversizedJob()
		job.PeakMB, job.Listed = app.peakMB, &app.App
		c.jobs.Put(app.ID, job)
		return
	}
	log := oversizedRun(app.App)
	log.Seconds, log.Executors[0].HeapMB = 599, app.peakMB
	c.spark.Put(app.ID, log)
	c.spark.List(app.App)
}

// traffic runs applications on clusters until it is stopped.
type traffic struct {
	ended    atomic.Int64
	stop     func()
	clusters []cluster
	skew     atomic.Int64
}

// setSkew moves the clusters' clock.
func (tr *traffic) setSkew(skew time.Duration) {
	for _, c := range tr.clusters {
		c.rm.SetSkew(skew)
	}
	tr.skew.Store(int64(skew))
}

func startTraffic(t *testing.T, seed uint64, every time.Duration, clusters ...cluster) *traffic {
	const atOnce = 10
	tr, done := &traffic{clusters: clusters}, make(chan struct{})
	var worker sync.WaitGroup
	tr.stop = sync.OnceFunc(func() {
		close(done)
		worker.Wait()
	})
	t.Cleanup(tr.stop)
	random := rand.New(rand.NewPCG(seed, 1))
	worker.Go(func() {
		var running []whole
		for number := 0; ; number++ {
			time.Sleep(every)
			now, stopped := time.Now().Add(time.Duration(tr.skew.Load())), false
			select {
			case <-done:
				stopped = true
			default:
				running = append(running, wholeApp(number, now.Add(-2*time.Hour), 200+random.Int64N(3000))) // so that no jump puts its end first
				for _, c := range clusters {
					c.rm.Put(running[len(running)-1].Running())
				}
			}
			if len(running) == 0 {
				return
			} else if len(running) > atOnce || stopped {
				app := running[0].endingAt(now)
				running = running[1:]
				for _, c := range clusters {
					c.archive(app)
					c.rm.Put(app.App)
				}
				tr.ended.Add(1)
			}
		}
	})
	return tr
}

// await waits until some more applications have ended.
func (tr *traffic) await(th *harness.Thrum, more int64) {
	goal := tr.ended.Load() + more
	th.Until("more applications have ended", func() bool { return tr.ended.Load() >= goal })
}

// anyTime also covers a clock that was ahead.
func anyTime() string {
	return "from=2d&to=" + time.Now().UTC().Add(48*time.Hour).Format(time.DateOnly)
}

func awaitAll(th *harness.Thrum, apps int64) {
	th.Until(fmt.Sprint(apps, " applications have ended and are measured"), func() bool {
		totals := th.Ask("apps?limit=1&" + anyTime()).Totals
		return totals.Number("measured_apps") == float64(apps) && totals.Number("apps") == float64(apps)
	})
}

// expectNoTimeCountedTwice checks that each poll stands only for the time since the one before.
func expectNoTimeCountedTwice(t *testing.T, dsn string) {
	t.Helper()
	overlaps := storetest.Query[time.Time](t, dsn, `SELECT at FROM (SELECT at, covers_seconds, at - lag(at) OVER (ORDER BY at) AS since FROM polls) AS p
		WHERE covers_seconds > date_part('epoch', since) + 0.001`)
	if diff := cmp.Diff([]time.Time{}, overlaps); diff != "" {
		t.Error("polls overlap:", diff)
	}
}
