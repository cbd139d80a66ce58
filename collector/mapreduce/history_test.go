package mapreduce

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"thrum/collector/hadoop"
	"thrum/model"
	"thrum/test/fixtures"
)

// serving answers by the last two parts of the path, or else by the last, and counts the requests.
func serving(t *testing.T, replies map[string][]byte) (*History, *int) {
	t.Helper()
	requests := new(0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		*requests++
		if reply, ok := replies[path.Base(path.Dir(r.URL.Path))+"/"+path.Base(r.URL.Path)]; ok {
			_, _ = w.Write(reply)
		} else if reply, ok := replies[path.Base(r.URL.Path)]; ok {
			_, _ = w.Write(reply)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	client := hadoop.NewClient(hadoop.Options{Timeout: time.Minute})
	return NewHistory(client, server.URL, Limits{MaxTasks: 1000, DetailMBSeconds: 1e9}), requests
}

func TestTheLabsJob(t *testing.T) {
	for _, version := range fixtures.Versions() {
		recorded := func(name string) []byte { return fixtures.Recorded(t, version, name+".json") }
		var reply struct{ App struct{ ID string } }
		if err := hadoop.Unmarshal(recorded("app"), &reply); err != nil {
			t.Fatal(err)
		}
		history, requests := serving(t, map[string][]byte{"jobs": recorded("jobs"), "counters": recorded("job-counters"), "conf": recorded("job-conf")})
		// Its allocation is too large to vouch for it, so it has to be found in the list.
		facts, err := history.Facts(t.Context(), &model.App{ID: reply.App.ID, VcoreSeconds: new(int64(1e6))}, model.DefaultRounding())
		if err != nil || *requests != 3 || len(facts.Groups) != 2 {
			t.Fatalf("%s: %d requests, %+v, %v", version, *requests, facts, err)
		}
		// Two maps asked for 3000 MB. Each held 300 beside its JVM, and used 2 s of CPU beside it.
		maps, reduce := facts.Groups[0], facts.Groups[1]
		if maps.RequestedMB != 3000 || maps.GrantedMB != 3072 || maps.Containers != 2 || *maps.PeakRSSMB < 350 || *maps.PeakRSSMB > 700 ||
			*maps.CPUSeconds < 4 || maps.Spilled || reduce.Spilled || reduce.GrantedMB != 1024 || facts.Stages[0].SucceededTasks != 2 {
			t.Errorf("%s: %+v", version, facts.Groups)
		}
	}
}

func TestPublicReplies(t *testing.T) {
	shared := func(name string) []byte { return fixtures.Read(t, fixtures.Shared(t, "yarn/"+name)) }
	type figures struct {
		Name      string
		GrantedMB int64
		Seconds   float64
		MeanMB    float64
		CPU       float64
	}
	for name, want := range map[string][]figures{
		"hadoop-cli/job_counters.json":           {{"map", 1536, 74.1, 353914880 >> 20, 26.06}},
		"eagle/jobcounts_30784.json":             {{"map", 2048, 42.8, 2238287872 / 3 >> 20, 38.11}, {"reduce", 4096, 15.2, (4851335168 - 2238287872) / 4 >> 20, 37.46}},
		"knox/proxy-mapreduce-job-counters.json": {{"map", 1536, 10.8, 315940864 >> 20, 1.48}},
	} {
		history, _ := serving(t, map[string][]byte{"counters": shared(name), "conf": shared("knox/proxy-mapreduce-job-conf.json")})
		facts, err := history.Facts(t.Context(), &model.App{ID: "application_1_1"}, model.Rounding{StepMB: 512})
		var got []figures
		for _, g := range facts.Groups {
			got = append(got, figures{g.Name, g.GrantedMB, g.Seconds, g.UsedMBSeconds / g.SampledSeconds, model.Or(g.CPUSeconds, -1)})
			if g.Basis != model.MeanRSS || g.PeakMB() != nil {
				t.Errorf("%s: Hadoop 2 has no peak, but %+v", name, g)
			}
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0.005, 0)); err != nil || diff != "" {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func TestNoRequestIsMadeForAJobThatMayBeHuge(t *testing.T) {
	history, requests := serving(t, map[string][]byte{"jobs": []byte(`{"jobs":{"job":[{"id":"job_1_1","mapsTotal":900,"reducesTotal":101}]}}`)})
	facts, err := history.Facts(t.Context(), &model.App{ID: "application_1_1"}, model.DefaultRounding())
	if err != nil || facts.Reason != model.ReasonTooLarge || *requests != 1 {
		t.Errorf("listed: %s after %d requests, %v", facts.Reason, *requests, err)
	}
	_, err = history.Facts(t.Context(), &model.App{ID: "application_1_2", VcoreSeconds: new(int64(1001))}, model.DefaultRounding())
	if !errors.Is(err, hadoop.ErrNotFound) || *requests != 2 {
		t.Errorf("not listed: %d requests, %v", *requests, err)
	}
}

func job(changes map[string]int64) counters {
	c := counters{}
	for _, values := range []map[string]int64{{"TOTAL_LAUNCHED_MAPS": 10, "MILLIS_MAPS": 600_000, "MB_MILLIS_MAPS": 600_000 * 1536, "MAP_INPUT_RECORDS": 500,
		"MAP_OUTPUT_RECORDS": 500, "SPILLED_RECORDS": 500, "MAP_PHYSICAL_MEMORY_BYTES_MAX": 300 << 20}, changes} {
		for name, value := range values {
			c[name] = counter{Total: value, Map: value}
		}
	}
	return c
}

func TestCounters(t *testing.T) {
	for name, c := range map[string]struct {
		changes map[string]int64
		holds   func(model.Group) bool
	}{
		"2.7 counts the request":       {nil, func(g model.Group) bool { return g.RequestedMB == 1536 && g.GrantedMB == 2048 }},
		"one pass is no spill":         {nil, func(g model.Group) bool { return !g.Spilled && g.Intervals == 100 }},
		"a second pass is":             {map[string]int64{"SPILLED_RECORDS": 1000}, func(g model.Group) bool { return g.Spilled }},
		"no CPU time is unknown":       {nil, func(g model.Group) bool { return g.CPUSeconds == nil }},
		"a failure may be for memory":  {map[string]int64{"NUM_FAILED_MAPS": 2}, func(g model.Group) bool { return g.Unexplained == 2 && g.SampledSeconds == 480 }},
		"silent tasks are not sampled": {map[string]int64{"MAP_INPUT_RECORDS": 10, "MAP_OUTPUT_RECORDS": 0}, func(g model.Group) bool { return g.Intervals == 10 }},
		"no /proc is not measured":     {map[string]int64{"MAP_PHYSICAL_MEMORY_BYTES_MAX": 0}, func(g model.Group) bool { return g.Basis == "" }},
	} {
		if g := job(c.changes).facts(map[string]string{"mapreduce.map.memory.mb": "1536"}, model.DefaultRounding(), [2]*detail{}).Groups[0]; !c.holds(g) {
			t.Errorf("%s: %+v", name, g)
		}
	}
	if got := fmt.Sprint(job(map[string]int64{"TOTAL_LAUNCHED_UBERTASKS": 1}).unusable(), counters{}.unusable()); got != "uberno-counters" {
		t.Error(got)
	}
}

func TestACostlyJobsTasksAreSampledAndScaled(t *testing.T) {
	const maps, retried = 900, 90
	replies := map[string][]byte{"conf": []byte(`{"conf":{}}`), "attempts": []byte(`{"taskAttempts":{"taskAttempt":[
		{"state":"FAILED","elapsedTime":5000,"diagnostics":"is running 1B beyond the 'PHYSICAL' memory limit. Current usage: 2.5 GB of 1 GB physical memory used"},
		{"state":"SUCCEEDED","elapsedTime":1000}]}}`),
		"counters": []byte(`{"jobCounters":{"counterGroup":[{"counterGroupName":"org.apache.hadoop.mapreduce.JobCounter","counter":[
		{"name":"TOTAL_LAUNCHED_MAPS","totalCounterValue":990},{"name":"NUM_FAILED_MAPS","totalCounterValue":90},{"name":"MILLIS_MAPS","totalCounterValue":9000000}]}]}}`)}
	var list []string
	for i := range maps {
		attempt := i / (maps - retried)
		list = append(list, fmt.Sprintf(`{"id":"t%d","type":"MAP","state":"SUCCEEDED","elapsedTime":%d,"successfulAttempt":"a_%d"}`, i, 1000+i, attempt))
		replies[fmt.Sprintf("t%d/counters", i)] = fmt.Appendf(nil, `{"jobTaskCounters":{"taskCounterGroup":{"counterGroupName":"org.apache.hadoop.mapreduce.TaskCounter",
			"counter":{"name":"MAP_INPUT_RECORDS","value":%d}}}}`, 10*i)
	}
	replies["tasks"] = []byte(`{"tasks":{"task":[` + strings.Join(list, ",") + "]}}")
	history, requests := serving(t, replies)
	facts, err := history.Facts(t.Context(), &model.App{ID: "application_1_1", MBSeconds: new(int64(1e9))}, model.DefaultRounding())
	if err != nil || *requests != 4+2*sampledTasks {
		t.Fatalf("%d requests, %v", *requests, err)
	}
	g, stage := facts.Groups[0], facts.Stages[0]
	if want := (model.Losses{MemoryKills: retried, Kill: model.KillPhysical, KilledAtMB: 2560}); g.Losses != want || stage.FailedMS != retried*5000 ||
		*stage.MaxTaskMS != 1809 || *stage.MedianTaskMS != 1405 || *stage.MaxRecords != 8090 {
		t.Errorf("%+v, %d ms lost, median %d, most %d ms and %d records", g.Losses, stage.FailedMS, *stage.MedianTaskMS, *stage.MaxTaskMS, *stage.MaxRecords)
	}
}
