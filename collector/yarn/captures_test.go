package yarn

import (
	"bytes"
	"encoding/json"
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"thrum/collector/hadoop"
	"thrum/model"
	"thrum/test/fixtures"
)

// answering gives a ResourceManager that answers every request with one body.
func answering[T string | []byte](t testing.TB, body T) *RM {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(body)) }))
	t.Cleanup(server.Close)
	client := hadoop.NewClient(hadoop.Options{Timeout: time.Minute})
	return &RM{Address: server.URL, client: client, Now: time.Date(2027, 6, 1, 0, 0, 0, 0, time.UTC)}
}

func listApps(t testing.TB, rm *RM) (apps []Sighting, rejects Rejects, err error) {
	t.Helper()
	err = rm.UnfinishedApps(t.Context(), &rejects, func(s Sighting) error {
		apps = append(apps, s)
		return nil
	})
	return apps, rejects, err
}

// object is a reply as the standard library reads it: a second opinion on every field that we keep.
type object map[string]any

func (o object) child(keys ...string) object {
	for _, key := range keys {
		o, _ = o[key].(map[string]any)
	}
	return o
}

func (o object) list(key string) (objects []object) {
	items, _ := o[key].([]any)
	for _, item := range items {
		fields, _ := item.(map[string]any)
		objects = append(objects, fields)
	}
	return objects
}

// number is nil if the field is absent or negative.
func (o object) number(key string) *int64 {
	if number, ok := o[key].(float64); ok && number >= 0 {
		return new(int64(number))
	}
	return nil
}

func expect[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestEveryPublicReplyDecodes(t *testing.T) {
	paths, _ := filepath.Glob(fixtures.Shared(t, "yarn/*/*"))
	checked := 0
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path))+"/"+filepath.Base(path), func(t *testing.T) {
			if checkReply(t, fixtures.Read(t, path)) {
				checked++
			}
		})
	}
	// The other files are XML, .jhist, JMX, traces and the JobHistory server's.
	expect(t, "replies", 24, checked)
}

func TestEveryRecordedReplyDecodes(t *testing.T) {
	for _, version := range fixtures.Versions() {
		for _, name := range []string{"info", "metrics", "nodes", "running", "finished", "no-apps", "capacity-scheduler", "fair-scheduler", "fifo-scheduler"} {
			t.Run(version+"/"+name, func(t *testing.T) {
				expect(t, "recognised", true, checkReply(t, fixtures.Recorded(t, version, name+".json")))
			})
		}
	}
}

func checkReply(t *testing.T, body []byte) (recognised bool) {
	t.Helper()
	var reply object
	if json.Unmarshal(body, &reply) != nil {
		return false
	}
	for key, check := range map[string]func(*testing.T, *RM, object){
		"clusterInfo": checkInfo, "clusterMetrics": checkMetrics, "apps": checkApps, "nodes": checkNodes, "scheduler": checkScheduler} {
		if _, ok := reply[key]; ok {
			check(t, answering(t, body), reply.child(key))
			return true
		}
	}
	return false
}

func checkInfo(t *testing.T, rm *RM, want object) {
	t.Helper()
	expect(t, "error", nil, rm.readInfo(t.Context()))
	expect(t, "info", []any{want["hadoopVersion"], *want.number("id")}, []any{rm.Version, rm.Started})
}

func checkMetrics(t *testing.T, rm *RM, want object) {
	t.Helper()
	got, err := rm.Metrics(t.Context())
	expect(t, "error", nil, err)
	n := func(key string) int64 { return *want.number(key) }
	expect(t, "metrics", &model.Metrics{AppsSubmitted: n("appsSubmitted"), AppsEnded: n("appsCompleted") + n("appsFailed") + n("appsKilled"),
		AppsRunning: n("appsRunning"), AppsPending: n("appsPending"), ContainersPending: n("containersPending")}, got)
}

func checkApps(t *testing.T, rm *RM, reply object) {
	t.Helper()
	got, rejects, err := listApps(t, rm)
	if err != nil || rejects.Count > 0 || len(got) != len(reply.list("app")) {
		t.Fatalf("%d applications, %v, %v", len(got), rejects.First, err)
	}
	for i, want := range reply.list("app") {
		app := got[i].App
		expect(t, "text", []any{want["id"], want["user"], want["name"], want["queue"], want["state"], want["finalStatus"], want["applicationType"], want["applicationTags"]},
			[]any{app.ID, app.User, app.Name, app.Queue, app.State, app.FinalStatus, app.Type, strings.Join(app.Tags, ",")})
		expect(t, "allocation", []*int64{want.number("memorySeconds"), want.number("vcoreSeconds")}, []*int64{app.MBSeconds, app.VcoreSeconds})
		for key, at := range map[string]time.Time{"startedTime": app.Submitted, "launchTime": app.Launched, "finishedTime": app.Finished} {
			expect(t, key, model.Or(want.number(key), 0), max(0, at.UnixMilli()))
		}
		if !app.Ended() {
			expect(t, "allocatedMB", want.number("allocatedMB"), got[i].Samples[""].AllocatedMB)
		}
	}
}

func checkNodes(t *testing.T, rm *RM, reply object) {
	t.Helper()
	got, err := rm.Nodes(t.Context(), &Rejects{})
	if err != nil || len(got) != len(reply.list("node")) {
		t.Fatalf("%d nodes, %v", len(got), err)
	}
	totals := map[string]int64{"": 0}
	for _, want := range reply.list("node") {
		label := ""
		if labels, ok := want["nodeLabels"].([]any); ok {
			label, _ = labels[0].(string)
		}
		totals[label] += *want.number("usedMemoryMB") + *want.number("availMemoryMB")
		for _, node := range got {
			if node.ID == want["id"] {
				expect(t, node.ID, []*int64{want.number("usedMemoryMB"), want.number("usedVirtualCores"), want.child("resourceUtilization").number("aggregatedContainersPhysicalMemoryMB")},
					[]*int64{&node.AllocatedMB, node.AllocatedVcores, node.UsedMB})
			}
		}
	}
	gotTotals := map[string]int64{}
	for _, partition := range Partitions(got) {
		gotTotals[partition.Partition] = partition.TotalMB
	}
	expect(t, "partitions", totals, gotTotals)
}

func checkScheduler(t *testing.T, rm *RM, reply object) {
	t.Helper()
	const clusterMB = 1_000_000
	got, err := rm.Scheduler(t.Context(), []model.PartitionSample{{TotalMB: clusterMB}})
	if err != nil {
		t.Fatal(err)
	}
	info := reply.child("schedulerInfo")
	expect[any](t, "kind", info["type"], got.Kind+"Scheduler")
	leaves := 0
	var walk func(q object, path string)
	walk = func(q object, path string) {
		for _, child := range append(q.child("queues").list("queue"), q.child("childQueues").list("queue")...) {
			name, _ := child["queueName"].(string)
			walk(child, path+"."+name[strings.LastIndex(name, ".")+1:])
		}
		sample, settings := got.Queues[model.QueueKey{Path: path}], got.Settings[model.QueueKey{Path: path}]
		switch q["type"] {
		case "fairSchedulerLeafQueueInfo":
			expect(t, path, []*int64{q.child("steadyFairResources").number("memory"), q.child("usedResources").number("memory"), q.number("numActiveApps")},
				[]*int64{sample.GuaranteedMB, sample.AllocatedMB, sample.ActiveApps})
		case "capacitySchedulerLeafQueueInfo":
			expect(t, path, []*int64{q.child("resourcesUsed").number("memory"), q.child("AMResourceLimit").number("memory"), q.number("numActiveApplications")},
				[]*int64{sample.AllocatedMB, sample.AMLimitMB, sample.ActiveApps})
			expect[any](t, path+" factor", q["userLimitFactor"], *settings.UserLimitFactor)
			percent, _ := q["absoluteCapacity"].(float64)
			if want := model.Or(q.child("minEffectiveCapacity").number("memory"), int64(percent*clusterMB/100)); math.Abs(float64(want-*sample.GuaranteedMB)) > 1 {
				t.Errorf("%s is guaranteed %d, want %d", path, *sample.GuaranteedMB, want)
			}
			for _, user := range q.child("users").list("user") {
				name, _ := user["username"].(string)
				expect(t, name, user.child("resourcesUsed").number("memory"), got.Users[model.QueueUserKey{Queue: model.QueueKey{Path: path}, User: name}].AllocatedMB)
			}
		default:
			return
		}
		leaves++
	}
	walk(info, "root")
	walk(info.child("rootQueue"), "root")
	for key, settings := range got.Settings {
		if settings.Leaf && key.Partition == "" && got.Kind != "fifo" {
			leaves--
		}
	}
	expect(t, "leaves that differ", 0, leaves)
}

func TestTheLabsQueues(t *testing.T) {
	for _, version := range fixtures.Versions() {
		for kind, want := range map[string]struct {
			leaf         string
			guaranteedMB int64
		}{"capacity": {"root.etl.daily", 29491}, "fair": {"root.etl.daily", 29492}, "fifo": {"root.default", 65536}} {
			got, err := answering(t, fixtures.Recorded(t, version, kind+"-scheduler.json")).Scheduler(t.Context(), nil)
			if err != nil {
				t.Fatal(err)
			}
			leaf, root := got.Queues[model.QueueKey{Path: want.leaf}], got.Queues[model.QueueKey{Path: "root"}]
			// An AM of 2048 MB and two maps of 3072 were running.
			expect(t, version+" "+kind, []any{want.guaranteedMB, int64(8192), int64(8192), int64(65536), false},
				[]any{*leaf.GuaranteedMB, *leaf.AllocatedMB, *root.AllocatedMB, *root.GuaranteedMB, *got.CPUScheduled})
		}
		running, _, _ := listApps(t, answering(t, fixtures.Recorded(t, version, "running.json")))
		expect(t, version+" AM", new(int64(2048)), running[0].Samples[""].AMMB)
		one, err := answering(t, fixtures.Recorded(t, version, "app.json")).App(t.Context(), "any")
		expect(t, version+" app", []any{nil, "FINISHED", int32(1)}, []any{err, one.App.State, one.App.Attempts})
	}
}

func TestModes(t *testing.T) {
	for file, want := range map[string]struct {
		path     string
		settings model.QueueSettings
	}{
		"dynamic-testWeightMode-legacy-after-aqc":                   {"root.test2.parent2.auto7", model.QueueSettings{Mode: "weight", Weight: new(1.0), Dynamic: true}},
		"scheduler-response-AbsoluteModeLegacyAutoCreation":         {"root.managed.queue1", model.QueueSettings{Mode: "absolute", MinMB: new(int64(2048)), Dynamic: true}},
		"dynamic-testPercentageMode-16":                             {"root.test1.test1_3", model.QueueSettings{Mode: "percentage", CapacityPercent: new(75.0)}},
		"mixed-testSchedulerAbsoluteAndPercentageAndWeightMixed-32": {"root.test_2", model.QueueSettings{Mode: "mixed"}},
	} {
		got, err := answering(t, fixtures.Read(t, fixtures.Shared(t, "yarn/hadoop-3.4.1/"+file+".json"))).Scheduler(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		s := got.Settings[model.QueueKey{Path: want.path}]
		expect(t, file, want.settings, model.QueueSettings{Mode: s.Mode, Weight: s.Weight, MinMB: s.MinMB, CapacityPercent: s.CapacityPercent, Dynamic: s.Dynamic})
	}
}

func TestOldSchedulersTakeGuaranteesFromEachPartitionsNodes(t *testing.T) {
	body := fixtures.Read(t, fixtures.Shared(t, "yarn/kylin/capacitySchedulerInfo.json"))
	got, err := answering(t, body).Scheduler(t.Context(), []model.PartitionSample{{TotalMB: 1000}, {Partition: "dev", TotalMB: 50_000}})
	if err != nil || !bytes.Contains(body, []byte("60.000004")) {
		t.Fatal(err)
	}
	sums := map[string]int64{}
	for key, settings := range got.Settings {
		if settings.Leaf {
			sums[key.Partition] += *got.Queues[key].GuaranteedMB
		}
	}
	expect(t, "the leaves' guarantees", map[string]int64{"": 1000, "dev": 50_000}, sums)
}
