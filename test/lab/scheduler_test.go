//go:build lab

package lab_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"thrum/analyzer/scheduler"
	"thrum/collector/hadoop"
	"thrum/collector/yarn"
	"thrum/model"
	"thrum/test/harness"
	"thrum/test/lab"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func before34() bool { return strings.HasPrefix(os.Getenv("HADOOP"), "3.3.") }

func submit(t *testing.T, cluster *lab.Lab, ask lab.Ask) string {
	t.Helper()
	id, err := cluster.Submit(t.Context(), ask)
	must(t, err)
	return id
}

// hold submits an application and waits until it has all that it asked for.
func hold(t *testing.T, cluster *lab.Lab, ask lab.Ask) {
	t.Helper()
	app := cluster.RM() + "/ws/v1/cluster/apps/" + submit(t, cluster, ask)
	must(t, lab.Await(t.Context(), app, `"state":"RUNNING"`))
	must(t, lab.Await(t.Context(), app, fmt.Sprintf(`"runningContainers":%d,`, ask.Count+1)))
}

func awaitCause(t *testing.T, th *harness.Thrum, id, cause string, want row) {
	t.Helper()
	var wait row
	th.Until(id+" waits on the "+cause, func() bool {
		wait = th.Ask("waiting?id="+id).Find("cause", cause)
		return wait["waiting_now"] == true
	})
	t.Logf("%s: %s Try: %s", cause, wait["detail"], wait["fix"])
	wait.Expect(t, want)
}

func TestEachCauseOfWaitingIsNamed(t *testing.T) {
	queues := lab.Properties{"root.queues": "queueam,userams,userlimit,capped,serial,labelled,big", "root.big.capacity": "40",
		"maximum-am-resource-percent": "0.5", "user-limit-factor": "10",
		"root.queueam.maximum-am-resource-percent": "0.01",
		"root.userams.maximum-am-resource-percent": "0.2", "root.userams.user-limit-factor": "1",
		"root.userlimit.user-limit-factor": "1", "root.userlimit.maximum-capacity": "20",
		"root.capped.maximum-capacity":  "10",
		"root.serial.max-parallel-apps": "1"}
	for _, name := range []string{"queueam", "userams", "userlimit", "capped", "serial", "labelled"} {
		queues["root."+name+".capacity"] = "10"
	}
	cluster := start(t, lab.Options{CapacityScheduler: queues})
	th := suite.Serve(t, "--rm", cluster.RM(), "--poll", "1s")
	setting := func(name string) string { return scheduler.Prefix + "root." + name }

	hold(t, cluster, lab.Ask{Queue: "queueam", User: "bob"})
	awaitCause(t, th, submit(t, cluster, lab.Ask{Queue: "queueam"}), "queue-am-limit",
		row{"limit_mb": 1024, "used_mb": 1024, "needed_mb": 2048, "holder": "bob", "setting": setting("queueam.maximum-am-resource-percent")})

	hold(t, cluster, lab.Ask{Queue: "userams", AMMB: 2048})
	awaitCause(t, th, submit(t, cluster, lab.Ask{Queue: "userams"}), "user-am-limit", row{"limit_mb": 2048, "used_mb": 2048, "holder": "alice"})

	// It never borrows from an idle cluster, though its maximum is twice its guarantee.
	awaitCause(t, th, submit(t, cluster, lab.Ask{Queue: "userlimit", Count: 20}), "user-limit",
		row{"limit_mb": 7168, "used_mb": 8192, "setting": setting("userlimit.user-limit-factor")})

	awaitCause(t, th, submit(t, cluster, lab.Ask{Queue: "capped", Count: 20, MB: 2048}), "queue-maximum",
		row{"limit_mb": 6553, "used_mb": 5120, "request_mb": 2048, "setting": setting("capped.maximum-capacity")})

	hold(t, cluster, lab.Ask{Queue: "serial"})
	if parked := submit(t, cluster, lab.Ask{Queue: "serial"}); before34() { // it does not report that limit
		awaitCause(t, th, parked, "unknown", nil)
	} else {
		awaitCause(t, th, parked, "app-limit", row{"limit_apps": 1, "setting": setting("serial.max-parallel-apps")})
	}

	must(t, cluster.Admin(t.Context(), "-addToClusterNodeLabels", "gpu"))
	awaitCause(t, th, submit(t, cluster, lab.Ask{Queue: "labelled", Label: "gpu"}), "label", row{"partition": "gpu"})

	awaitCause(t, th, submit(t, cluster, lab.Ask{Queue: "labelled", Stuck: true}), "unknown", nil)

	awaitCause(t, th, submit(t, cluster, lab.Ask{Queue: "big", Count: 100, MB: 2048}), "cluster-full", row{"limit_mb": 65536, "holder": "root.big"})
	th.Ask("holders?group=queue").Rows[0].Expect(t, row{"queue": "root.big", "waiting_apps": 1})

	must(t, cluster.RemoveNodes(t.Context()))
	awaitCause(t, th, submit(t, cluster, lab.Ask{Queue: "big"}), "no-nodes", nil)
	for _, question := range []string{"queues", "summary", "am-share", "contention", "nodes", "chargeback"} {
		th.Ask(question) // with no nodes, any NaN would fail to encode
	}
}

func TestQueuesUnderTheFairScheduler(t *testing.T) {
	cluster := start(t, lab.Options{Scheduler: "fair"})
	hold(t, cluster, lab.Ask{Queue: "root.etl.daily", Count: 15, MB: 2048})
	capped := submit(t, cluster, lab.Ask{Queue: "root.etl.adhoc", Count: 5, MB: 6144})
	must(t, lab.Await(t.Context(), cluster.RM()+"/ws/v1/cluster/apps/"+capped, `"runningContainers":3,`))
	hold(t, cluster, lab.Ask{Queue: "root.etl.adhoc"})
	third := submit(t, cluster, lab.Ask{Queue: "root.etl.adhoc"})
	th := suite.Serve(t, "--rm", cluster.RM(), "--poll", "1s")
	awaitCause(t, th, third, "app-limit", row{"limit_apps": 2, "setting": "maxRunningApps of root.etl.adhoc in fair-scheduler.xml"})

	// The weights are 2 and 3 under the root, and 3 and 1 under etl, of 65,536 MB.
	queues := th.Ask("queues")
	for path, want := range map[string]row{
		"root":           {"leaf": false, "guaranteed_mb": 65536, "mean_allocated_mb": 31744 + 14336},
		"root.default":   {"leaf": true, "guaranteed_mb": 26214, "mean_allocated_mb": 0, "borrowing_share": 0, "apps": 0},
		"root.etl":       {"leaf": false, "guaranteed_mb": 39322, "mean_allocated_mb": 31744 + 14336, "apps": 4},
		"root.etl.daily": {"leaf": true, "guaranteed_mb": 29492, "mean_allocated_mb": 31744, "mean_demand_mb": 31744, "borrowing_share": 1},
		"root.etl.adhoc": {"leaf": true, "guaranteed_mb": 9830, "max_mb": 16384, "mean_allocated_mb": 14336, "mean_demand_mb": 16384, "limited_share": 1},
	} {
		want["verdict"] = "too-little-data"
		queues.Find("queue", path).Expect(t, want)
	}
	t.Log("\n" + suite.Exec(t, "COLUMNS=160", "queues", "--server", th.URL).Stdout)
}

// holdings keep one to three users active in each leaf, with different amounts, and one who is not.
var holdings = []lab.Ask{
	{Queue: "root.a", User: "ann", Count: 5, MB: 2048, Stuck: true},
	{Queue: "root.b", User: "ann", Count: 3, MB: 3072, Stuck: true}, {Queue: "root.b", User: "bob", Count: 1, Vcores: 2, Stuck: true},
	{Queue: "root.b", User: "cy", Stuck: true}, {Queue: "root.b", User: "idle", Count: 2},
	{Queue: "root.c.x", User: "ann", Count: 1, MB: 4096, Stuck: true}, {Queue: "root.c.x", User: "bob", Count: 2, Vcores: 2, Stuck: true},
	{Queue: "root.c.y", User: "ann", Stuck: true},
}

var family = map[string][]string{"root": {"root.a", "root.b", "root.c"}, "root.c": {"root.c.x", "root.c.y"}}

func randomQueues(random *rand.Rand, mode string) lab.Properties {
	settings := lab.Properties{}
	set := func(path, key, format string, args ...any) {
		settings[scheduler.Prefix+path+"."+key] = fmt.Sprintf(format, args...)
	}
	var divide func(parent string, share float64)
	divide = func(parent string, share float64) {
		left := 1000 // tenths of a percent
		for i, path := range family[parent] {
			part := left
			if i < len(family[parent])-1 {
				part = 100 + random.IntN(left/2)
			}
			left -= part
			own := share * float64(part) / 1000
			set(path, "maximum-capacity", "%d", 100-random.IntN(2)*random.IntN(100-part/10))
			switch mode {
			case "percent":
				set(path, "capacity", "%.1f", float64(part)/10)
			case "weight":
				set(path, "capacity", "%dw", part)
			default:
				set(path, "capacity", "[memory=%d,vcores=%d]", int(own*65536), int(own*32))
				set(path, "maximum-capacity", "[memory=65536,vcores=32]")
			}
			set(path, "user-limit-factor", "%s", []string{"1", "1", "0.5", "1.5", "2", "10", "-1"}[random.IntN(7)])
			set(path, "minimum-user-limit-percent", "%d", []int{100, 100, 50, 33, 25, 10, 1}[random.IntN(7)])
			set(path, "maximum-am-resource-percent", "%.2f", float64(1+random.IntN(22))/100)
			divide(path, own)
		}
	}
	divide("root", 1)
	return settings
}

func TestOurLimitsEqualTheResourceManagers(t *testing.T) {
	if before34() {
		t.Skip("weights and a user-limit-factor of -1 came with Hadoop 3.4")
	}
	for seed, calculator := range []string{"DefaultResourceCalculator", "DominantResourceCalculator"} {
		t.Run(calculator, func(t *testing.T) {
			fixed := lab.Properties{"root.queues": "a,b,c", "root.c.queues": "x,y", "resource-calculator": "org.apache.hadoop.yarn.util.resource." + calculator}
			roomy := lab.Properties{"root.a.capacity": "30", "root.b.capacity": "40", "root.c.capacity": "30", "root.c.x.capacity": "50", "root.c.y.capacity": "50",
				"user-limit-factor": "10", "maximum-am-resource-percent": "0.2"}
			maps.Copy(roomy, fixed)
			cluster := start(t, lab.Options{Mutable: true, CapacityScheduler: roomy})
			for _, ask := range holdings {
				hold(t, cluster, ask)
			}
			// These AMs are too large ever to be activated, so each refresh says what the limits are.
			for _, leaf := range []string{"root.a", "root.b", "root.c.x", "root.c.y"} {
				submit(t, cluster, lab.Ask{Queue: leaf, User: "ann", AMMB: 16384})
			}
			client := hadoop.NewClient(hadoop.Options{Timeout: time.Minute})
			rm, err := yarn.FindActive(t.Context(), client, []string{cluster.RM()}, "")
			must(t, err)

			const configurations = 150
			random, differing := rand.New(rand.NewPCG(uint64(seed), 1)), 0
			for i := range configurations {
				// Weights come last: after a refresh from weights to percentages, Hadoop 3.4 keeps the larger of the two.
				settings := randomQueues(random, []string{"percent", "absolute", "weight"}[i*3/configurations])
				must(t, cluster.Reconfigure(t.Context(), settings))
				tree, err := scheduler.ParseTree(func(key string) string { return settings[key] + fixed[strings.TrimPrefix(key, scheduler.Prefix)] })
				must(t, err)
				diff := compareLimits(t, rm, tree)
				for try := 0; diff != "" && try < 5; try++ { // a user's limit is worked out at the next heartbeat
					time.Sleep(300 * time.Millisecond)
					diff = compareLimits(t, rm, tree)
				}
				if diff != "" {
					if differing++; differing <= 6 {
						t.Errorf("%s\n(-ResourceManager +ours)\n%s", strings.ReplaceAll(fmt.Sprint(settings), scheduler.Prefix, ""), diff)
					}
				}
			}
			t.Logf("%d of %d configurations are equal in every limit", configurations-differing, configurations)
		})
	}
}

func compareLimits(t *testing.T, rm *yarn.RM, tree *scheduler.Tree) string {
	t.Helper()
	reported, err := rm.Scheduler(t.Context(), nil)
	must(t, err)
	theirs, ours := map[string]int64{}, map[string]int64{}
	must(t, rm.UnfinishedApps(t.Context(), &yarn.Rejects{}, func(s yarn.Sighting) error {
		if wait := s.Samples[""].Wait; wait.QueueLimitMB != nil {
			theirs[s.App.Queue+" AM"], theirs[s.App.Queue+" user AM"] = *wait.QueueLimitMB, *wait.UserLimitMB
		}
		return nil
	}))
	limits := tree.Limits("", scheduler.Resource{MB: 65536, Vcores: 32})
	used := func(path string) scheduler.Resource {
		sample := reported.Queues[model.QueueKey{Path: path}]
		return scheduler.Resource{MB: *sample.AllocatedMB, Vcores: *sample.AllocatedVcores}
	}
	var reach func(path string) scheduler.Resource
	reach = func(path string) scheduler.Resource {
		if parent := model.ParentPath(path); parent != "" {
			return limits[path].Reach(reach(parent), used(parent), used(path))
		}
		return limits[path].Max
	}
	users := map[string][]scheduler.UserLoad{}
	for _, ask := range holdings {
		user := scheduler.UserLoad{Active: ask.Stuck, Used: scheduler.Resource{MB: int64(1024 + ask.Count*max(ask.MB, 1024)), Vcores: int64(1 + ask.Count*max(ask.Vcores, 1))}}
		users[ask.Queue] = append(users[ask.Queue], user)
	}
	for path, loads := range users {
		l, queue := limits[path], model.QueueKey{Path: path}
		demand := l.Demand(slices.Values(loads))
		queueAM := l.QueueAM(reach(path))
		ours[path+" guarantee"], theirs[path+" guarantee"] = l.Guarantee.MB, *reported.Queues[queue].GuaranteedMB
		ours[path+" AM"], ours[path+" user AM"] = queueAM.MB, l.UserAM(queueAM, demand.ActiveUsers).MB
		ours[path+" user"], theirs[path+" user"] = l.User(demand).MB, *reported.Users[model.QueueUserKey{Queue: queue, User: "ann"}].LimitMB
	}
	return cmp.Diff(theirs, ours)
}
