//go:build lab

package lab_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"thrum/analyzer/scheduler"
	"thrum/collector/hadoop"
	"thrum/collector/sls"
	"thrum/collector/yarn"
	"thrum/model"
	"thrum/test/fake"
	"thrum/test/fixtures"
	"thrum/test/harness"
	"thrum/test/lab"
)

// startLabelled starts a lab that fits a fake.Tree.
func startLabelled(t *testing.T, port int, mutable bool) *lab.Lab {
	t.Helper()
	cluster := start(t, lab.Options{Port: port, YARNOnly: true, Mutable: mutable, CapacityScheduler: lab.Properties{"root.queues": "first", "root.first.capacity": "100"},
		YarnSite: lab.Properties{"yarn.nodemanager.resource.memory-mb": fmt.Sprint(fake.NodeMB), "yarn.nodemanager.resource.cpu-vcores": fmt.Sprint(fake.NodeVcores)}})
	must(t, cluster.Admin(t.Context(), "-addToClusterNodeLabels", fake.Label))
	must(t, cluster.Admin(t.Context(), "-replaceLabelsOnNode", fmt.Sprintf("localhost:%d=%s", port+31, fake.Label)))
	return cluster
}

func modes() []string {
	return slices.DeleteFunc(slices.Clone(fake.Modes), func(mode string) bool { return mode == "weight" && before34() })
}

// retiring stops the old queues, which lets a refresh drop them.
func retiring(old []string, settings scheduler.Properties) lab.Properties {
	properties := lab.Properties(maps.Clone(settings))
	for _, path := range old {
		properties[scheduler.Prefix+path+".state"] = "STOPPED"
	}
	return properties
}

// snapshot is all that the ResourceManager says of its queues' settings and its nodes' labels.
type snapshot struct {
	Settings   map[model.QueueKey]model.QueueSettings
	Guarantees map[model.QueueKey]int64
	Labels     map[string]string
	Stored     map[string]string
}

func snapshotOf(t *testing.T, cluster *lab.Lab) snapshot {
	t.Helper()
	client := hadoop.NewClient(hadoop.Options{Timeout: time.Minute, OneUse: true})
	rm, err := yarn.FindActive(t.Context(), client, []string{cluster.RM()}, "")
	must(t, err)
	queues, err := rm.Scheduler(t.Context(), nil)
	must(t, err)
	nodes, err := rm.Nodes(t.Context(), &yarn.Rejects{})
	must(t, err)
	s := snapshot{queues.Settings, map[model.QueueKey]int64{}, map[string]string{}, map[string]string{}}
	for key, sample := range queues.Queues {
		if mb := model.Or(sample.GuaranteedMB, 0); mb > 0 || key.Partition == "" {
			s.Guarantees[key] = mb
		} else { // a label stays listed once a queue has had access to it
			delete(s.Settings, key)
		}
	}
	for _, node := range nodes {
		s.Labels[node.ID] = node.Partition
	}
	if cluster.Mutable {
		var stored struct {
			Property []struct{ Name, Value string }
		}
		body, err := lab.Get(t.Context(), cluster.RM()+"/ws/v1/cluster/scheduler-conf")
		must(t, err)
		must(t, json.Unmarshal(body, &stored))
		for _, property := range stored.Property {
			s.Stored[property.Name] = property.Value
		}
	}
	return s
}

func expectSame(t *testing.T, what string, before, after snapshot) {
	t.Helper()
	// The ResourceManager adds up weights in 32 bits and in a changing order.
	toTheMB := cmp.FilterPath(func(path cmp.Path) bool { return path.String() == "Guarantees" }, cmp.Comparer(func(a, b int64) bool { return max(a-b, b-a) <= 1 }))
	if diff := cmp.Diff(before, after, toTheMB); diff != "" {
		t.Fatalf("%s did not restore the cluster:\n%s", what, diff)
	}
}

// expectPlanned holds the ResourceManager's guarantees to those in the plan's report.
func expectPlanned(t *testing.T, planned harness.Answer, now snapshot) {
	t.Helper()
	for _, row := range planned.Rows {
		if got, want := now.Guarantees[model.QueueKey{Path: row.Text("queue"), Partition: row.Text("partition")}], int64(row.Number("new_guaranteed_mb")); max(got-want, want-got) > 3 {
			t.Fatalf("%v: the ResourceManager guarantees %d", row, got)
		}
	}
}

func TestPlansAreAcceptedAndUndone(t *testing.T) {
	// Each mode has new ResourceManagers, as one stalls after some 250 trees of new queues.
	for seed, mode := range modes() {
		t.Run(mode, func(t *testing.T) { applyAndUndoPlans(t, mode, rand.New(rand.NewPCG(uint64(seed), 6))) })
	}
}

func applyAndUndoPlans(t *testing.T, mode string, random *rand.Rand) {
	byFile, byREST := startLabelled(t, 18100, false), startLabelled(t, 18200, true)
	refresh, err := byFile.Refresher(t.Context())
	must(t, err)
	load := func(file []byte) {
		t.Helper()
		if refusal, err := refresh(file); refusal != "" || err != nil {
			t.Fatal(refusal, err, "\n", string(file))
		}
	}
	admin := suite.ServeWritable(t, byREST.RM(), "--poll", "10m")
	dir, old := t.TempDir(), fake.Tree{Paths: []string{"root.first"}, Settings: scheduler.Properties{}}
	trace, file, out := filepath.Join(dir, "trace.json"), filepath.Join(dir, "capacity-scheduler.xml"), filepath.Join(dir, "plan")
	plans, capacities := 0, 0
	for trees := 0; plans < 100; trees++ {
		tree := fake.RandomTree(random, mode, fmt.Sprint(mode, trees, "q"))
		var jobs bytes.Buffer
		must(t, sls.Write(&jobs, slices.Values(tree.Jobs), 0))
		must(t, os.WriteFile(trace, jobs.Bytes(), 0o600))
		must(t, os.WriteFile(file, []byte(lab.Properties(tree.Settings).XML()), 0o600))
		var planned harness.Answer
		if result := suite.Exec(t, "plan", "--trace", trace, "--scheduler", file, "--nodes", "1", "--label", fake.Label+"=1", "--node-mb", fmt.Sprint(fake.NodeMB),
			"--node-vcores", fmt.Sprint(fake.NodeVcores), "--allow-worse", "--out", out, "--format", "json"); json.Unmarshal([]byte(result.Stdout), &planned) != nil {
			t.Fatal(result.Stderr)
		}
		lines := string(fixtures.Read(t, filepath.Join(out, "changes.properties")))
		if lines == "" {
			continue
		} else if plans++; strings.Contains(lines, ".capacity=") {
			capacities++
		}

		load([]byte(retiring(old.Paths, tree.Settings).XML()))
		before := snapshotOf(t, byFile)
		load(fixtures.Read(t, filepath.Join(out, "capacity-scheduler.xml")))
		expectPlanned(t, planned, snapshotOf(t, byFile))
		load(fixtures.Read(t, filepath.Join(out, "undo", "capacity-scheduler.xml")))
		expectSame(t, "the undo file", before, snapshotOf(t, byFile))

		must(t, byREST.Reconfigure(t.Context(), retiring(old.Paths, tree.Settings)))
		gone := lab.Properties{}
		for key := range retiring(old.Paths, old.Settings) {
			if tree.Settings[key] == "" {
				gone[key] = ""
			}
		}
		must(t, byREST.Reconfigure(t.Context(), gone))
		before = snapshotOf(t, byREST)
		admin.Run("apply", out, "--confirm")
		expectPlanned(t, planned, snapshotOf(t, byREST))
		admin.Run("undo", "--confirm")
		expectSame(t, "undo", before, snapshotOf(t, byREST))
		old = tree
	}
	t.Logf("%s: %d plans were accepted and undone both ways; %d of them moved capacity", mode, plans, capacities)
}

func TestHandEditsAndLabelsAreAppliedAndUndone(t *testing.T) {
	cluster := start(t, lab.Options{YARNOnly: true, Mutable: true})
	must(t, cluster.Admin(t.Context(), "-addToClusterNodeLabels", "gpu(exclusive=true),ssd(exclusive=false)"))
	admin := suite.ServeWritable(t, cluster.RM())
	first, second := "localhost:18121", "localhost:18131"
	before := snapshotOf(t, cluster)
	for _, settings := range [][]string{
		{"root.etl.daily.capacity=60", "root.etl.adhoc.capacity=40"}, {"root.default.maximum-capacity=70"}, {"root.default.state=STOPPED"},
		{"root.default.acl_submit_applications= analysts", "root.default.acl_administer_queue=ann,bob ops"}, {"root.default.accessible-node-labels=gpu"},
		{"root.default.user-limit-factor=", "root.default.minimum-user-limit-percent=25"}, {"root.default.maximum-applications=7"},
		{"root.default.maximum-am-resource-percent=0.3"}, {"root.etl.priority=5"},
	} {
		args := []string{"apply"}
		for _, setting := range settings {
			args = append(args, "--set", setting)
		}
		admin.Run(args...)
		expectSame(t, "a preview", before, snapshotOf(t, cluster))
		admin.Run(append(args, "--confirm")...)
		for _, setting := range settings {
			if key, value, _ := strings.Cut(setting, "="); snapshotOf(t, cluster).Stored[scheduler.Prefix+key] != value {
				t.Error(setting, "was not stored")
			}
		}
		admin.Run("undo", "--confirm")
		expectSame(t, "undoing "+settings[0], before, snapshotOf(t, cluster))
	}
	admin.Refused("add up to 110", "apply", "--set", "root.default.capacity=50", "--confirm")
	admin.Refused("ResourceManager's own check", "apply", "--set", "root.default.maximum-allocation-mb=99999", "--confirm")
	admin.Refused("stranded", "labels", "gpu", "--host", second, "--confirm")
	admin.Refused("no NodeManager matches", "labels", "gpu", "--host", "nowhere", "--confirm")
	admin.Refused("has no label", "labels", "fpga", "--host", second, "--confirm")
	admin.Refused("no node would be left", "labels", "ssd", "--pattern", "local*", "--confirm")
	expectSame(t, "a refusal", before, snapshotOf(t, cluster))

	admin.Run("apply", "--set", "root.accessible-node-labels.gpu.capacity=100", "--set", "root.default.accessible-node-labels.gpu.capacity=100", "--confirm")
	before = snapshotOf(t, cluster)
	t.Log("\n" + admin.Run("labels", "gpu", "--host", second, "--confirm"))
	labelled := snapshotOf(t, cluster)
	if labelled.Labels[second] != "gpu" || labelled.Labels[first] != "" || labelled.Guarantees[model.QueueKey{Path: "root.default", Partition: "gpu"}] != 32768 {
		t.Errorf("after labelling: %v", labelled)
	}
	admin.Refused("no node would be left in gpu", "labels", "--remove", "--rack", "default-rack", "--confirm")
	admin.Run("undo", "--confirm")
	expectSame(t, "undoing a label", before, snapshotOf(t, cluster))

	// A whole host, of which one NodeManager has a label of its own.
	admin.Run("labels", "ssd", "--host", second, "--confirm")
	before = snapshotOf(t, cluster)
	admin.Run("labels", "--remove", "--rack", "/default-rack", "--confirm")
	if labels := snapshotOf(t, cluster).Labels; labels[second] != "" {
		t.Errorf("after removing: %v", labels)
	}
	admin.Run("undo", "--confirm")
	expectSame(t, "undoing a host's label", before, snapshotOf(t, cluster))

	audit := admin.Run("audit")
	if t.Log("\n" + audit); !strings.Contains(audit, "settings of 2 nodes") || !strings.Contains(audit, "root.etl.adhoc.user-limit-factor") {
		t.Error("the audit misses the nodes, or the queue that one user cannot fill")
	}
}
