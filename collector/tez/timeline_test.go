package tez

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"thrum/collector/hadoop"
	"thrum/collector/tasks"
	"thrum/model"
	"thrum/test/fixtures"
)

func serving(t *testing.T, reply func(kind string, r *http.Request) []byte) Timeline {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body := reply(strings.Split(r.URL.Path, "/")[4], r); body != nil {
			_, _ = w.Write(body)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	client := hadoop.NewClient(hadoop.Options{Timeout: time.Minute})
	return Timeline{Client: client, Address: server.URL, DetailMBSeconds: 1e9}
}

func TestTheLabsSession(t *testing.T) {
	timeline := serving(t, func(kind string, _ *http.Request) []byte {
		return fixtures.Recorded(t, "3.4.3", strings.ToLower(kind)+".json")
	})
	facts, err := timeline.Facts(t.Context(), &model.App{ID: "application_1_1", MBSeconds: new(int64(1e9))}, model.DefaultRounding())
	if err != nil {
		t.Fatal(err)
	}
	// Each of three DAGs has three vertices, of one, three and one tasks. The first reads three million lines.
	g, costliest := facts.Groups[1], facts.Stages[0]
	if facts.Jobs != 3 || len(facts.Stages) != 9 || facts.Partial || facts.Version != "0.10.1" || g.GrantedMB != 4096 || g.Containers != 15 ||
		g.Basis != model.MeanHeap || g.PeakMB() != nil || *g.CPUSeconds < 1 || !g.Spilled ||
		!strings.HasPrefix(costliest.Name, "Tokenizer of DAG ") || costliest.Records != 3_000_000 || costliest.MaxTaskMS == nil {
		t.Errorf("%+v\n%+v", g, costliest)
	}
}

func TestAServerThatFindsVerticesOnlyByTheirDAG(t *testing.T) {
	for finds, want := range map[string]int{"TEZ_DAG_ID:": 9, "nothing": 0} {
		timeline := serving(t, func(kind string, r *http.Request) []byte {
			if by := r.FormValue("primaryFilter"); kind == "TEZ_VERTEX_ID" && (!strings.HasPrefix(by, finds) || !strings.HasSuffix(by, "_1")) {
				return []byte(`{"entities":[]}`)
			}
			return fixtures.Recorded(t, "3.4.3", strings.ToLower(kind)+".json")
		})
		facts, err := timeline.Facts(t.Context(), &model.App{ID: "application_1_1"}, model.DefaultRounding())
		if err != nil || len(facts.Stages) != want || facts.Partial != (want == 0) {
			t.Errorf("by %s: %d stages, partial %t, %v", finds, len(facts.Stages), facts.Partial, err)
		}
	}
}

func TestASessionOfManyDAGsIsReadPageByPage(t *testing.T) {
	const dags, start = 1234, 1_700_000_000_000
	timeline := serving(t, func(kind string, r *http.Request) []byte {
		switch kind {
		case "TEZ_APPLICATION":
			return []byte(`{"otherinfo":{"config":{"hive.tez.container.size":"3000","javax.jdo.option.ConnectionPassword":"hunter2"}}}`)
		case "TEZ_TASK_ATTEMPT_ID":
			return []byte(`{"entities":[{"entity":"attempt_1_1_1234_00_000000_0","otherinfo":{"status":"FAILED","startTime":1,"endTime":4001,"diagnostics":"java.lang.OutOfMemoryError"}}]}`)
		}
		first, limit := dags, 0
		_, _ = fmt.Sscanf(r.FormValue("fromId"), "x_1_1_%d_00", &first)
		limit, _ = strconv.Atoi(r.FormValue("limit"))
		var entities []string
		for dag := first; dag > max(0, first-limit); dag-- { // each works for 10 s of its minute
			entities = append(entities, fmt.Sprintf(`{"entity":"x_1_1_%d_00","primaryfilters":{"status":["SUCCEEDED"]},"otherinfo":{"vertexName":"Map 1","startTime":%d,"endTime":%d,
				"numSucceededTasks":2,"numFailedTaskAttempts":%d,"stats":{"avgTaskDuration":%d}}}`, dag, start+dag*60_000, start+dag*60_000+10_000, dag/dags, 1000+dag))
		}
		return []byte(`{"entities":[` + strings.Join(entities, ",") + "]}")
	})
	facts, err := timeline.Facts(t.Context(), &model.App{ID: "application_1_1", Launched: time.UnixMilli(start), Finished: time.UnixMilli(start + (dags+60)*60_000)}, model.DefaultRounding())
	if err != nil {
		t.Fatal(err)
	}
	if g := facts.Groups[1]; facts.Jobs != dags || facts.Partial || g.Containers != 2*dags || len(facts.Stages) != tasks.KeptStages || g.GrantedMB != 3072 ||
		g.Kill != model.KillHeap || facts.Stages[0].FailedMS != 4000 || facts.QuietSeconds != (dags+60)*60-dags*10 || facts.LongestQuietSeconds != 3590 || len(facts.Settings) != 1 {
		t.Errorf("%d DAGs, quiet for %v and %v s, %v, %+v", facts.Jobs, facts.QuietSeconds, facts.LongestQuietSeconds, facts.Settings, g)
	}
}

func TestAnApplicationThatNeverLoggedIsNotFound(t *testing.T) {
	_, err := serving(t, func(string, *http.Request) []byte { return nil }).Facts(t.Context(), &model.App{ID: "application_1_1"}, model.DefaultRounding())
	if !errors.Is(err, hadoop.ErrNotFound) {
		t.Error(err)
	}
}
