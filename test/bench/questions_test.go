package bench_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/grafana/grafana-plugin-sdk-go/backend"

	"thrum/store/storetest"
	"thrum/test/fake"
	"thrum/test/grafana"
	"thrum/test/harness"
)

// p95 runs a step once to warm the caches, and then 20 times, or for three seconds if that comes first.
func p95(b *testing.B, step func()) float64 {
	step()
	var times []time.Duration
	for end := time.Now().Add(3 * time.Second); len(times) < 20 && (len(times) == 0 || time.Now().Before(end)); {
		start := time.Now()
		step()
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	ms := times[(len(times)*95+99)/100-1].Seconds() * 1000
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ms, "p95-ms")
	return ms
}

func timeGet(b *testing.B, th *harness.Thrum, path string) float64 {
	return p95(b, func() {
		if status, body := th.Get(path, ""); status != http.StatusOK {
			b.Fatal(string(body))
		}
	})
}

// serveQuietly leaves the history as it is: its ResourceManager is down.
func serveQuietly(b *testing.B, dsn string) *harness.Thrum {
	rm := fake.StartRM(b)
	rm.SetFault(fake.Reply(http.StatusServiceUnavailable, ""))
	return suite.ServeOn(b, dsn, "--rm", rm.URL, "--poll", "15m")
}

func BenchmarkUsualTier(b *testing.B) { usual.timeAll(b, 1, 7, 30, 397) }
func BenchmarkLargeTier(b *testing.B) { large.timeAll(b, 30) }

func (t tier) timeAll(b *testing.B, ranges ...int) {
	dsn := t.load(b)
	th := serveQuietly(b, dsn)
	b.Run("disk", func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(storetest.Query[float64](b, dsn, "SELECT pg_database_size(current_database()) / 1e9::float8")[0], "GB")
	})
	// Ranges end where the history does, so that both edges are read from raw rows.
	until := storetest.Query[time.Time](b, dsn, "SELECT max(at) FROM polls WHERE cluster_id = 1")[0].UTC()
	last := func(days int) string {
		return "from=" + until.AddDate(0, 0, -days).Format(time.RFC3339) + "&to=" + until.Format(time.RFC3339)
	}
	app := "id=" + th.Ask("jobs?limit=1").Rows[0].Text("last_app_id")
	for _, page := range []string{"?", "jobs?", "apps?", "apps?sort=allocation&", "apps?search=load-7&", "users?", "user?owner=user7&", "queues?", "queue?queue=root.p7.q7&",
		"contention?", "waiting?", "nodes?", "chargeback?", "stagger?", "report?", "status?"} {
		b.Run("page/"+page, func(b *testing.B) { timeGet(b, th, "/"+page+last(7)) })
	}
	for _, page := range []string{"idle", "app?" + app, "job?" + app, "compare?" + app + "&" + app, "holders?at=" + until.Format(time.RFC3339), "plans", "outcome", "am-share", "audit", "reports", "rules"} {
		b.Run("page/"+page, func(b *testing.B) { timeGet(b, th, "/"+page) })
	}
	questions := []string{"apps?user=user7&", "apps?queue=root.p7&", "apps?sort=allocation&", "apps?sort=unused-cpu&", "apps?group=user&", "apps?search=load-7&"}
	for _, name := range th.Questions() {
		questions = append(questions, name+"?"+map[string]string{"app": app + "&", "job": app + "&", "names": "of=user&"}[name])
	}
	for _, question := range questions {
		for _, days := range ranges {
			b.Run(fmt.Sprintf("api/%s%dd", question, days), func(b *testing.B) { timeGet(b, th, "/api/v1/"+question+last(days)) })
		}
	}
	t.timeAgainstSQL(b, th)
	b.Run("cli/apps", func(b *testing.B) {
		p95(b, func() {
			if result := suite.Exec(b, "apps", "--server", th.URL); result.Exit != 0 {
				b.Fatal(result.Stderr)
			}
		})
	})
	for _, d := range grafana.Dashboards(b, "default") {
		for _, days := range ranges[:min(len(ranges), 3)] {
			b.Run(fmt.Sprintf("dashboard/%s-%dd", d.UID, days), func(b *testing.B) {
				timeDashboard(b, th, d, backend.TimeRange{From: until.AddDate(0, 0, -days), To: until})
			})
		}
	}
	b.Run("memory", func(b *testing.B) { b.ReportMetric(th.MemoryMiB("VmHWM"), "peak-MiB") })
	th.Stop()
	if t == usual {
		b.Run("readers", func(b *testing.B) { timeReaders(b, dsn) })
	}
}

// timeAgainstSQL sets the widest range beside the plainest query that gives the like from raw rows.
func (t tier) timeAgainstSQL(b *testing.B, th *harness.Thrum) {
	raw := fmt.Sprintf(" FROM apps WHERE ends_at > now() - interval '%d days' ", t.days)
	for question, sql := range map[string]string{
		"apps?group=user": "SELECT user_name" + raw + "GROUP BY 1 ORDER BY sum(reclaimable_mb_seconds) DESC, sum(allocated_mb_seconds), count(*) LIMIT 100",
		"jobs?":           "SELECT job_key" + raw + "AND job_key <> app_id GROUP BY 1 ORDER BY sum(reclaimable_mb_seconds) DESC, sum(allocated_mb_seconds), count(*) LIMIT 100",
		"status?":         "SELECT evidence_reason" + raw + "GROUP BY 1 ORDER BY count(*), count(measured_mb_seconds)",
		"queues?": fmt.Sprintf(`SELECT queue_id::text FROM queue_samples WHERE at > now() - interval '%d days' GROUP BY queue_id
			ORDER BY avg(allocated_mb), percentile_disc(0.95) WITHIN GROUP (ORDER BY allocated_mb)`, t.sampleDays),
	} {
		b.Run("against-sql/"+question, func(b *testing.B) {
			plain := p95(b, func() { storetest.Query[string](b, th.DSN, sql) })
			days := map[bool]int{false: t.days, true: t.sampleDays}[question == "queues?"]
			b.ReportMetric(plain/timeGet(b, th, fmt.Sprintf("/api/v1/%s&from=%dd", question, days)), "times-faster")
			b.ReportMetric(plain, "sql-ms")
		})
	}
}

// timeDashboard sends all of its queries at once, through the plugin.
func timeDashboard(b *testing.B, th *harness.Thrum, d grafana.Dashboard, during backend.TimeRange) {
	plugin := grafana.Start(b, th.URL)
	p95(b, func() {
		var all sync.WaitGroup
		for _, use := range d.Uses {
			all.Go(func() {
				if response := plugin.Query(nil, use.Query(d.Start, during)).Responses["A"]; response.Error != nil {
					b.Error(response.Error)
				}
			})
		}
		all.Wait()
	})
}

// timeReaders has 50 people load pages without a pause for 30 s, while a cluster is polled 15 times as often as the default.
func timeReaders(b *testing.B, dsn string) {
	const poll = 2 * time.Second
	rm := fake.StartRM(b)
	for i := range usual.running {
		rm.Put(fake.Finished(i, "YARN-SERVICE", time.Now(), 1e6).Running())
	}
	th := suite.ServeOn(b, dsn, "--rm", rm.URL, "--poll", poll.String(), "--cluster", "live")
	th.Source("resourcemanager", "ok", "")
	var (
		readers       sync.WaitGroup
		pages, failed atomic.Int64
	)
	started, paths := time.Now(), strings.Fields("/ /jobs /apps /users /queues /contention /waiting /nodes /chargeback /status")
	for reader := range 50 {
		readers.Go(func() {
			for n := reader; time.Since(started) < 30*time.Second; n++ {
				status, _ := th.Get(paths[n%len(paths)]+"?cluster=default", "")
				pages.Add(1)
				failed.Add(map[bool]int64{true: 1}[status != http.StatusOK])
			}
		})
	}
	readers.Wait()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(pages.Load())/time.Since(started).Seconds(), "pages/s")
	b.ReportMetric(float64(failed.Load()), "errors")
	b.ReportMetric(storetest.Query[float64](b, dsn, `SELECT max(date_part('epoch', since)) FROM (SELECT at - lag(at) OVER (ORDER BY at) AS since
		FROM (SELECT at FROM polls WHERE cluster_id <> 1 AND at > $1 UNION ALL VALUES ($1), (now())) AS times) AS pauses`, started)[0]/poll.Seconds(), "polls-longest-pause")
}

// BenchmarkReports builds and words the reports of 1,000 users, from two weeks of 20,000 applications a day.
func BenchmarkReports(b *testing.B) {
	t := usual
	t.name, t.users, t.days, t.sampleDays = "reports", 1000, 14, 14
	dsn := t.load(b)
	th := suite.ServeOn(b, dsn, "--rm", fake.StartRM(b).URL, "--poll", "15m", "--config", writeConfig(b, "reports: {least_gib_hours: 1}"))
	for b.Loop() {
		var letters []struct{ Subject string }
		if _, body := th.Get("/api/v1/letters?all=yes", ""); json.Unmarshal(body, &letters) != nil || len(letters) < 1000 {
			b.Fatalf("%d reports: %.200s", len(letters), body)
		}
	}
}
