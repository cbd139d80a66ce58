package e2e_test

import (
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"thrum/test/fake"
	"thrum/test/harness"
)

// metric gives the first sample that starts with a text, or -1.
func metric(th *harness.Thrum, start string) float64 {
	_, body := th.Get("/metrics", "")
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(start) + `\S* (\S+)$`).FindSubmatch(body)
	if match == nil {
		return -1
	}
	value, _ := strconv.ParseFloat(string(match[1]), 64)
	return value
}

// THRUM_TEST_SOAK makes this a longer run. It polls 150 times as often as the default, and has applications
// end at 70 times the usual tier's rate, while pages are read and replies and the database fail.
func TestNothingGrowsInASoak(t *testing.T) {
	needsLinux(t)
	lasts, err := time.ParseDuration(os.Getenv("THRUM_TEST_SOAK"))
	mostGrowth := 1.2
	if err != nil {
		lasts, mostGrowth = 24*time.Second, 1.7 // it is still warming up
	}
	c, link := newCluster(t), fake.StartLink(t, suite.Database.DSN(t))
	c.rm.Keep(100)
	th := suite.ServeOn(t, link.DSN, "--rm", c.rm.URL)
	th.Source("resourcemanager", "ok", "")
	tr := startTraffic(t, 1, 60*time.Millisecond, c)
	series := map[string][]float64{"go_goroutines": nil, "process_open_fds": nil, "go_memstats_next_gc_bytes": nil, "process_resident_memory_bytes": nil}
	for end, round := time.Now().Add(lasts), 0; time.Now().Before(end) || round < 8; round++ {
		[]*fake.Server{&c.rm.Server, &c.jobs.Server, &c.spark.Server}[round%3].SetFault([]fake.Fault{fake.CutOff("{"), fake.Reply(http.StatusBadGateway, "")}[round%2])
		if round%20 == 1 {
			link.Set(fake.Cut)
		}
		time.Sleep(300 * time.Millisecond)
		link.Set(fake.Up)
		for _, server := range []*fake.Server{&c.rm.Server, &c.jobs.Server, &c.spark.Server} {
			server.SetFault(nil)
		}
		tr.await(th, 20)
		th.Get([]string{"/", "/apps", "/status", "/queues"}[round%4]+"?from=1m", "")
		for name := range series {
			series[name] = append(series[name], metric(th, name))
		}
	}
	tr.stop()
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	for name, values := range series {
		// The first quarter warms up. The slack is for connections, which come and go.
		early, late := median(values[len(values)/4:len(values)/2]), median(values[len(values)*3/4:])
		if t.Logf("%s: %.0f in the second quarter, %.0f in the last", name, early, late); early <= 0 || late > mostGrowth*early+10 {
			t.Error("it has grown")
		}
	}
	awaitAll(th, tr.ended.Load())
	t.Log(tr.ended.Load(), "applications")
}
