package e2e_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"

	"thrum/test/fake"
)

func TestApplicationsAreRankedByWaste(t *testing.T) {
	t.Parallel()
	job, run, hive, wellSized, killed, live := mapReduce(1), spark(2), service(3), mapReduce(4), mapReduce(5), spark(6).Running()
	hive.Type = "TEZ"
	job.Queue = "daily" // as Hadoop 3.3 gives it
	hive.User, hive.Tags = "hive", "userid=bob"
	killed.State, killed.FinalStatus, killed.Launched, killed.MBSeconds = "KILLED", "KILLED", 0, 0
	c := newCluster(t, job, run, hive, wellSized, killed, live)
	c.jobs.Put(wellSized.ID, fake.Job{Maps: 2, Seconds: 300, ContainerMB: 1024, PeakMB: 700})
	th := suite.Serve(t, "--config", writeFile(t, "clusters: [{backfill: off}]"), "--rm", c.rm.URL)

	th.App(job.ID, "counters").Expect(t, row{"name": job.Name, "user": "alice", "owner": "alice", "queue": "root.etl.daily", "state": "FINISHED",
		"final_status": "SUCCEEDED", "requested_mb": 4096, "peak_mb": 400, "allocated_mb_seconds": job.MBSeconds, "allocated_vcore_seconds": job.VcoreSeconds,
		"requested_core_seconds": 600, "measured_mb_seconds": 4096 * 600, "used_mb_seconds": 400 * 600, "used_cpu_seconds": 150,
		"reclaimable_mb_seconds": 1_843_200, "evidence": "engine"})
	th.App(run.ID, "event-log").Expect(t, row{"reclaimable_mb_seconds": 4_300_800, "requested_core_seconds": 2400, "basis": "peak-heap"})
	th.App(wellSized.ID, "counters").Expect(t, row{"reclaimable_mb_seconds": 0})
	th.App(hive.ID, "no-history-server").Expect(t, row{"owner": "bob", "evidence": "none", "used_mb_seconds": nil, "reclaimable_mb_seconds": nil})
	th.App(killed.ID, "never-started")
	th.App(live.ID, "running")

	for query, want := range map[string][]fake.App{
		"":                                    {run, job, wellSized, hive, live, killed},
		"sort=allocation&limit=3":             {hive, run, live},
		"sort=unused-cpu&limit=1":             {run},
		"sort=unused-memory&offset=1&limit=2": {job, wellSized},
		"queue=root.etl":                      {job},
		"user=hive&user=nobody":               {hive},
		"owner=bob&cluster=default":           {hive},
		"from=30s":                            {live},
	} {
		var ids []string
		for _, app := range want {
			ids = append(ids, app.ID)
		}
		got := th.Ask("apps?" + query)
		if !slices.Equal(got.Column("app_id"), ids) || got.Truncated != strings.Contains(query, "limit") || got.Truncated != strings.Contains(notes(got), "Cut at") {
			t.Errorf("%s: %v, %v", query, got.Column("app_id"), got.Notes)
		}
	}
	byQueue := th.Ask("apps?group=queue")
	byQueue.Find("queue", "root.etl.daily").Expect(t, row{"apps": 1, "allocated_mb_seconds": 4_000_000, "reclaimable_mb_seconds": 1_843_200})
	byQueue.Totals.Expect(t, row{"apps": 6, "measured_apps": 3, "allocated_mb_seconds": 76_000_000})
	th.Ask("apps?group=user").Find("user", "hive").Expect(t, row{"allocated_mb_seconds": 50_000_000, "reclaimable_mb_seconds": nil})
	th.Source("applications", "ok", "6 stored in the range, 3 measured")
	contains(t, notes(th.Ask("apps?sort=unused-cpu")), "Vcores are not scheduled")
	if requests := c.jobs.Requests("/mapreduce/"); len(requests) > 2*3 {
		t.Errorf("two jobs took %v", requests)
	}

	_, api := th.Get("/api/v1/apps?user=hive", "")
	if cli := suite.Exec(t, "apps", "--server", th.URL, "--user", "hive", "--format", "json"); cli.Stdout != string(api) {
		t.Errorf("the CLI says\n%s\nand the API\n%s", cli.Stdout, api)
	}
	for _, width := range []int{60, 80, 120, 200} {
		table := suite.Exec(t, fmt.Sprint("COLUMNS=", width), "apps", "--server", th.URL).Stdout
		contains(t, table, run.ID, "GiB-h", "\nMeasured 11% of 20.6 GiB-hours allocated, in 3 of 6")
		if text.LongestLineLen(table) > width {
			t.Errorf("wider than %d:\n%s", width, table)
		}
	}
}

func TestAnEmptyAnswerSaysWhy(t *testing.T) {
	t.Parallel()
	rm := fake.StartRM(t)
	th := suite.Serve(t, "--rm", rm.URL)
	th.Source("resourcemanager", "ok", "0 unfinished and 0 finished")
	contains(t, suite.Exec(t, "apps", "--server", th.URL).Stdout, "The ResourceManager has listed no application")
	rm.Put(service(1))
	th.App(fake.ID(1), "unsupported-type")
	for query, want := range map[string]string{
		"queue=default": "try root.default", "user=zed": "The filters match none of the 1 application", "cluster=prod": `No cluster is named "prod"`,
		"to=2020-01-01": "The stored ones ended from", "offset=5": "past the last row", "group=user&user=zed": "The filters match none",
	} {
		got := th.Ask("apps?" + query)
		if contains(t, notes(got), want); got.Rows == nil || len(got.Rows) > 0 {
			t.Errorf("%s: rows %v", query, got.Rows)
		}
	}
	rm.SetFault(fake.Reply(http.StatusServiceUnavailable, ""))
	th.Source("resourcemanager", "down", "HTTP 503")
	contains(t, notes(th.Ask("apps?user=zed")), "source is down", "HTTP 503")
}

func TestHiddenApplicationsAreNoAccessNotNoWaste(t *testing.T) {
	t.Parallel()
	app := mapReduce(1)
	hidden := app
	hidden.Started, hidden.Launched, hidden.Finished, hidden.MBSeconds, hidden.VcoreSeconds = 0, 0, 0, 0, 0
	c := newCluster(t, hidden)
	th := suite.Serve(t, "--rm", c.rm.URL)
	th.App(app.ID, "no-access").Expect(t, row{"allocated_mb_seconds": nil, "reclaimable_mb_seconds": nil, "evidence": "none", "submitted_at": nil})
	contains(t, th.Source("resourcemanager", "degraded", "no access to 1 application").Text("fix"), "yarn.admin.acl")
	contains(t, th.Ask("apps").Summary, "allocation of 1 application is unknown")
	c.rm.Put(app)
	th.App(app.ID, "counters")
}

func TestTenantsTextStaysText(t *testing.T) {
	t.Parallel()
	app := service(1)
	app.Name, app.User = "=cmd|' /C calc'!A0\x1b[2J\x00\n\u202e"+strings.Repeat("日本", 400), "x'; DROP TABLE apps; --"
	th := suite.Serve(t, "--rm", fake.StartRM(t, app).URL)
	th.App(app.ID, "unsupported-type").Expect(t, row{"user": app.User})
	table := suite.Exec(t, "COLUMNS=90", "apps", "--server", th.URL, "--user", app.User).Stdout
	if strings.ContainsAny(table, "\x1b\x00\u202e") || !strings.Contains(table, app.ID) || text.LongestLineLen(table) > 90 {
		t.Errorf("%q", table)
	}
	records, err := csv.NewReader(strings.NewReader(suite.Exec(t, "apps", "--server", th.URL, "--format", "csv").Stdout)).ReadAll()
	if err != nil || len(records) != 2 || !strings.HasPrefix(records[1][slices.Index(records[0], "name")], "'=cmd") {
		t.Errorf("%v, %q", err, records)
	}
}

func TestSeveralClustersKeepTheirOwnApplicationsAndDates(t *testing.T) {
	t.Parallel()
	// Both clusters have the same id. It ends at 20:00 UTC, which in Tokyo is the next day.
	end := ago(72 * time.Hour).UTC().Truncate(24 * time.Hour).Add(20 * time.Hour)
	app := fake.Finished(1, "YARN-SERVICE", end, 1000)
	app.User = "etl"
	down := fake.StartRM(t)
	down.SetFault(fake.Stall)
	th := suite.Serve(t, "--config", writeFile(t, fmt.Sprintf(`
clusters:
  - {name: stalled, rm: %s}
  - {name: london, rm: [%s]}
  - {name: tokyo, rm: %s, time_zone: Asia/Tokyo, owners: {etl: erin}}
`, down.URL, fake.StartRM(t, app).URL, fake.StartRM(t, app).URL)))
	th.Until("both are stored", func() bool { return len(th.Ask("apps").Rows) == 2 })
	next := th.Ask("apps?from=" + end.AddDate(0, 0, 1).Format(time.DateOnly))
	if len(next.Rows) != 1 {
		t.Fatal(next.Rows)
	}
	next.Rows[0].Expect(t, row{"cluster": "tokyo", "owner": "erin"})
	contains(t, suite.Exec(t, "apps", "--server", th.URL).Stdout, "CLUSTER", "london")
}
