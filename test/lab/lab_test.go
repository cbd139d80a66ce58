//go:build lab

package lab_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"thrum/test/harness"
	"thrum/test/lab"
)

var suite harness.Suite

func TestMain(m *testing.M) { suite.Run(m) }

type row = harness.Row

func start(t testing.TB, options lab.Options) *lab.Lab {
	t.Helper()
	dir, err := os.MkdirTemp("", "thrum-lab-") //nolint:usetesting // its logs are kept after a failure
	if err != nil {
		t.Fatal(err)
	}
	options.Dir, options.Hadoop, options.Port = dir, os.Getenv("HADOOP"), cmp.Or(options.Port, 18100)
	cluster, err := lab.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Stop(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Log("the lab's logs are in", dir)
		} else {
			_ = os.RemoveAll(dir)
		}
	})
	t.Log("Hadoop", cluster.Hadoop)
	return cluster
}

// expectExactAllocation compares with the ResourceManager's own page for each application.
func expectExactAllocation(t *testing.T, th *harness.Thrum, rm string, ids ...string) {
	t.Helper()
	th.Until("each allocation equals the ResourceManager's", func() bool {
		answer, total := th.Ask("apps"), 0.0
		for _, id := range ids {
			var reply struct {
				App struct{ MemorySeconds, VcoreSeconds float64 }
			}
			body, err := lab.Get(t.Context(), rm+"/ws/v1/cluster/apps/"+id)
			if err != nil || json.Unmarshal(body, &reply) != nil {
				t.Fatal(err)
			}
			app := answer.Find("app_id", id)
			if app.Number("allocated_mb_seconds") != reply.App.MemorySeconds || app.Number("allocated_vcore_seconds") != reply.App.VcoreSeconds {
				return false
			}
			total += reply.App.MemorySeconds
		}
		return answer.Totals.Number("allocated_mb_seconds") == total && len(answer.Rows) == len(ids)
	})
}

func TestOversizedJobsRankAboveTheirTwins(t *testing.T) {
	cluster := start(t, lab.Options{})
	th := suite.Serve(t, "--rm", cluster.RM(), "--poll", "2s") // the history servers are discovered
	runs, err := cluster.Twins(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var ids []string
	for name, run := range runs {
		ids = append(ids, run.AppID)
		if strings.HasPrefix(name, "spark") {
			th.App(run.AppID, "event-log").Expect(t, row{"basis": "peak-heap", "hold": "", "queue": "root.default"})
			continue
		}
		app := th.App(run.AppID, "counters")
		app.Expect(t, row{"basis": "peak-rss", "hold": "", "queue": "root.etl.daily"})
		for column, truth := range map[string]float64{"peak_mb": run.PeakMB, "used_cpu_seconds": run.CPU.Seconds()} {
			off := app.Number(column)/truth - 1
			if t.Logf("%s: %s is %.1f against the kernel's %.1f (%+.1f%%)", name, column, app.Number(column), truth, 100*off); math.Abs(off) > 0.15 {
				t.Error("that is over 15%")
			}
		}
	}
	expectExactAllocation(t, th, cluster.RM(), ids...)

	ranking := th.Ask("apps")
	t.Log("\n" + suite.Exec(t, "COLUMNS=160", "apps", "--server", th.URL).Stdout)
	if top := ranking.Column("name")[:2]; !slices.Equal(top, []string{"spark-oversized", "streaming-oversized"}) || ranking.Rows[1].Number("reclaimable_mb_seconds") <= 0 {
		t.Errorf("the top two are %v", top)
	}
	ranking.Find("name", "streaming-oversized").Expect(t, row{"requested_mb": 4096, "needed_mb": 1024})
	ranking.Find("name", "spark-oversized").Expect(t, row{"requested_mb": 9011, "granted_mb": 9216})
	ranking.Find("name", "streaming-well-sized").Expect(t, row{"reclaimable_mb_seconds": 0})
	ranking.Find("name", "spark-well-sized").Expect(t, row{"reclaimable_mb_seconds": 0})

	doctor := suite.Exec(t, "doctor", "--rm", cluster.RM(), "--data-dir", t.TempDir())
	if doctor.Exit != 0 || strings.Count(doctor.Stdout, "memory peaks cover") != 2 || strings.Contains(th.Log(), "level=ERROR") {
		t.Errorf("%+v", doctor)
	}
}

func TestAwkwardJobs(t *testing.T) {
	cluster := start(t, lab.Options{})
	th := suite.Serve(t, "--rm", cluster.RM(), "--poll", "2s")
	var (
		all                             sync.WaitGroup
		killed, silent, shell, detached lab.Run
	)
	all.Go(func() {
		killed, _ = cluster.Streaming(t.Context(), lab.Job{Name: "2027", Tasks: 1, AskMB: 1024, HoldMB: 2500, For: time.Minute,
			Settings: lab.Properties{"mapreduce.map.maxattempts": "1"}})
	})
	all.Go(func() {
		silent, _ = cluster.Streaming(t.Context(), lab.Job{Name: "true", Tasks: 2, AskMB: 4096, HoldMB: 300, For: 70 * time.Second, Silent: true})
	})
	all.Go(func() {
		detached, _ = cluster.Spark(t.Context(), lab.Job{Name: "cluster mode", Tasks: 4, AskMB: 4096, HoldMB: 100, For: 5 * time.Second, Settings: lab.Properties{
			"spark.submit.deployMode": "cluster", "spark.eventLog.compression.codec": "lz4", "spark.eventLog.rolling.enabled": "false",
			"spark.executor.cores": "2", "spark.executor.metrics.pollingInterval": "200ms", "spark.executor.processTreeMetrics.enabled": "true"}})
	})
	if cluster.HasShell() {
		shell, _ = cluster.Shell(t.Context(), lab.Job{Name: "shell", Tasks: 1, AskMB: 1024, HoldMB: 10, For: time.Second})
	}
	all.Wait()

	th.App(killed.AppID, "no-memory-samples").Expect(t, row{"name": "2027", "final_status": "FAILED", "hold": "memory-kill", "reclaimable_mb_seconds": 0})
	th.App(silent.AppID, "counters").Expect(t, row{"name": "true", "hold": "thin-evidence", "reclaimable_mb_seconds": 0})
	th.App(detached.AppID, "event-log").Expect(t, row{"requested_mb": 4505, "basis": "peak-rss", "hold": ""})
	ids := []string{killed.AppID, silent.AppID, detached.AppID}
	if cluster.HasShell() {
		th.App(shell.AppID, "unsupported-type").Expect(t, row{"evidence": "none", "final_status": "SUCCEEDED"})
		ids = append(ids, shell.AppID)
	}
	expectExactAllocation(t, th, cluster.RM(), ids...)
}

func TestFailoverBetweenRealResourceManagers(t *testing.T) {
	cluster := start(t, lab.Options{HA: true, Scheduler: "fair"})
	th := suite.Serve(t, "--rm", cluster.SecondRM()+","+cluster.RM(), "--poll", "1s")
	th.Source("resourcemanager", "ok", "active at "+cluster.RM())
	var run lab.Run
	ended := make(chan error, 1)
	go func() {
		var err error
		run, err = cluster.Streaming(t.Context(), lab.Job{Name: "survivor", Queue: "root.etl.daily", Tasks: 2, AskMB: 2048, HoldMB: 100, For: 30 * time.Second})
		ended <- err
	}()
	th.Until("it runs", func() bool { return th.Ask("apps").Find("state", "RUNNING") != nil })
	// Short applications start and end before, during and after it.
	const sleepers = 60
	var (
		load sync.WaitGroup
		ids  []string
	)
	load.Go(func() {
		for ; len(ids) < sleepers && t.Context().Err() == nil; time.Sleep(400 * time.Millisecond) {
			if id, err := cluster.Sleep(t.Context(), "root.default", 1+len(ids)%5); err == nil { // none is taken while neither is active
				ids = append(ids, id)
			}
		}
	})
	th.Until("some have ended", func() bool {
		return len(slices.DeleteFunc(th.Ask("apps").Column("state"), func(s string) bool { return s != "FAILED" })) >= 10
	})
	if err := cluster.Failover(t.Context()); err != nil {
		t.Fatal(err)
	}
	th.Source("resourcemanager", "ok", "active at "+cluster.SecondRM()+", fair scheduler")
	if load.Wait(); <-ended != nil {
		t.Fatal("the job did not survive")
	}
	th.App(run.AppID, "counters").Expect(t, row{"state": "FINISHED", "queue": "root.etl.daily"})
	var listed struct {
		Apps struct{ App []struct{ ID, State string } }
	}
	th.Until("all have ended", func() bool {
		body, err := lab.Get(t.Context(), cluster.SecondRM()+"/ws/v1/cluster/apps")
		must(t, errors.Join(err, json.Unmarshal(body, &listed)))
		stored := th.Ask("apps")
		return !slices.ContainsFunc(listed.Apps.App, func(app struct{ ID, State string }) bool {
			return (app.State != "FAILED" && app.State != "FINISHED") || stored.Find("app_id", app.ID)["state"] != app.State
		})
	})
	all := []string{}
	for _, app := range listed.Apps.App {
		all = append(all, app.ID)
	}
	if t.Log(len(all), "applications"); len(all) <= sleepers || slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(all, id) }) {
		t.Fatal("the ResourceManager itself lost some")
	}
	expectExactAllocation(t, th, cluster.SecondRM(), all...)
	th.Source("applications", "ok", fmt.Sprint(len(all), " stored in the range, 1 measured"))
}
