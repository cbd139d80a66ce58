package e2e_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"thrum/store/storetest"
	"thrum/test/fake"
	"thrum/test/fixtures"
	"thrum/test/harness"
)

func polls(th *harness.Thrum) bool { return metric(th, "thrum_poller") == 1 }

func TestAnotherInstanceTakesOverWithinTwoPolls(t *testing.T) {
	needsLinux(t)
	const poll = 4 * time.Second
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP, "stopped": syscall.SIGTERM} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, dsn := newCluster(t), suite.Database.DSN(t)
			first := suite.ServeOn(t, dsn, "--rm", c.rm.URL, "--poll", poll.String())
			first.Source("resourcemanager", "ok", "")
			second := suite.ServeOn(t, dsn, "--rm", c.rm.URL, "--poll", poll.String())
			second.Source("poller", "ok", "1 other instance can take over")
			tr := startTraffic(t, 1, 200*time.Millisecond, c)
			if tr.await(first, 3); !polls(first) || polls(second) {
				t.Fatal("the first should poll, alone")
			}

			// It is caught in a commit, so that frozen it holds the cluster's lock.
			conn, err := pgx.Connect(t.Context(), dsn)
			if err == nil {
				_, err = conn.Exec(t.Context(), "BEGIN; LOCK polls IN SHARE MODE")
			}
			if err != nil {
				t.Fatal(err)
			}
			first.Until("it commits", func() bool {
				return storetest.Query[bool](t, dsn, "SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 'polls'::regclass AND NOT granted)")[0]
			})
			first.Signal(signal)
			defer first.Signal(syscall.SIGCONT)
			lost := time.Now()
			_ = conn.Close(t.Context())

			var next []time.Time
			second.Until("the second has polled", func() bool {
				next = storetest.Query[time.Time](t, dsn, "SELECT at FROM polls WHERE at > $1 ORDER BY at", lost)
				return len(next) > 0
			})
			if t.Log("the next poll began after", next[0].Sub(lost)); next[0].Sub(lost) > 2*poll {
				t.Error("that is over two polls")
			}
			if signal == syscall.SIGSTOP {
				first.Signal(syscall.SIGCONT)
				first.Until("it stands by, with nothing spooled", func() bool { return !polls(first) && metric(first, "thrum_spool_bytes") == 0 })
			}
			tr.stop()
			awaitAll(second, tr.ended.Load())
			expectNoTimeCountedTwice(t, dsn)
		})
	}
}

func TestADatabaseOutageLongerThanTheResourceManagersMemoryLosesNothing(t *testing.T) {
	t.Parallel()
	c, link := newCluster(t), fake.StartLink(t, suite.Database.DSN(t))
	c.rm.Keep(2)
	flags := []string{"--rm", c.rm.URL, "--config", writeFile(t, "clusters: [{backfill: off}]")}
	th := suite.ServeOn(t, link.DSN, flags...)
	th.Source("resourcemanager", "ok", "")
	link.Set(fake.Cut)
	const apps = 8
	for number := range apps {
		app := wholeApp(number, time.Now(), 400)
		c.archive(app)
		c.rm.Put(app.App)
		awaitPolls(th, c.rm)
	}
	th.Source("database", "down", "of polls wait in the spool")
	if metric(th, "thrum_spool_bytes") <= 0 || metric(th, `thrum_source_severity{address="",cluster="",source="database"}`) != 2 {
		t.Error("the metrics do not show the outage")
	}
	th.Kill() // the spool outlasts that
	link.Set(fake.Up)
	th = suite.ServeOn(t, link.DSN, flags...)
	awaitAll(th, apps)
	if gaps := th.Ask("gaps"); len(gaps.Rows) > 0 || storetest.Query[int](t, link.DSN, "SELECT count(*) FROM polls")[0] < 2*apps {
		t.Error("polls were lost:", gaps.Rows)
	}
	expectNoTimeCountedTwice(t, link.DSN)
}

func TestAFullSpoolIsAGap(t *testing.T) {
	t.Parallel()
	c, link, dir := newCluster(t), fake.StartLink(t, suite.Database.DSN(t)), t.TempDir()
	c.rm.Keep(2)
	th := suite.ServeOn(t, link.DSN, "--rm", c.rm.URL, "--spool-dir", dir, "--config", writeFile(t, "spool_mib: 1\nclusters: [{backfill: off}]"))
	c.rm.Put(fake.Finished(100, "YARN-SERVICE", ago(time.Hour), 1))
	th.App(fake.ID(100), "unsupported-type")
	// It is also damaged, which must hold up nothing.
	spool := dir + "/" + storetest.Query[string](t, link.DSN, "SELECT uid::text FROM clusters")[0]
	link.Set(fake.Cut)
	th.Source("database", "down", "of polls wait in the spool")
	if err := os.WriteFile(spool+"/0.v1.json.zst", make([]byte, 1<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	th.Source("database", "down", "the last could not be kept, which leaves a gap")
	for number := range 5 {
		c.rm.Put(fake.Finished(number, "YARN-SERVICE", ago(time.Duration(9-number)*time.Minute), 1))
	}
	awaitPolls(th, c.rm)
	if metric(th, "thrum_losing_polls") != 1 {
		t.Error("the metrics do not show the loss")
	}
	link.Set(fake.Up)
	th.Source("applications", "degraded", "forgot 3 applications")
	if _, err := os.Stat(spool + "/0.v1.json.zst.refused"); err != nil {
		t.Error(err)
	}
}

func TestMetricsAndLogsAreForMachines(t *testing.T) {
	t.Parallel()
	c := newCluster(t, mapReduce(1), spark(2), service(3))
	c.spark.SetFault(fake.On("/logs", fake.Reply(500, "")))
	th := harness.Launch(t, suite.ServeCommand(t, "--rm", c.rm.URL, "--data-dir", t.TempDir(), "--log-format", "json")).Ready()
	for name, least := range map[string]float64{
		`thrum_applications{cluster="default",reason="pending"}`: 1, `thrum_measured_applications{cluster="default",reason="counters"}`: 1,
		`thrum_lookup_backlog`: 1, `thrum_source_errors_total{cluster="default",source="spark-history"}`: 1,
		`thrum_source_duration_seconds_count{cluster="default",source="resourcemanager"}`: 2,
		`thrum_source_lag_seconds{address="",cluster="default",source="applications"}`:    60,
	} {
		th.Until(name+" is there", func() bool { return metric(th, name) >= least })
	}
	for _, name := range regexp.MustCompile(`thrum_\w+`).FindAllString(string(fixtures.Read(t, "../../deploy/prometheus/alerts.yml")), -1) {
		if metric(th, name) < 0 {
			t.Error("an alert rule reads", name)
		}
	}
	th.Stop()
	for line := range strings.Lines(th.Log()) {
		var entry struct{ Time, Level, Msg string }
		if json.Unmarshal([]byte(line), &entry) != nil || entry.Msg == "" || entry.Level == "ERROR" {
			t.Error(line)
		}
	}
}
