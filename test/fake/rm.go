package fake

import (
	"bufio"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// App is an application, with the fields of a Hadoop 3.4 reply.
type App struct {
	ID           string `json:"id"`
	User         string `json:"user"`
	Name         string `json:"name"`
	Queue        string `json:"queue"`
	State        string `json:"state"`
	FinalStatus  string `json:"finalStatus"`
	Diagnostics  string `json:"diagnostics"`
	Type         string `json:"applicationType"`
	Tags         string `json:"applicationTags"`
	Started      int64  `json:"startedTime"`
	Launched     int64  `json:"launchTime"`
	Finished     int64  `json:"finishedTime"`
	AMLogs       string `json:"amContainerLogs"`
	TrackingURL  string `json:"trackingUrl"`
	AllocatedMB  int64  `json:"allocatedMB"`
	MBSeconds    int64  `json:"memorySeconds"`
	VcoreSeconds int64  `json:"vcoreSeconds"`
}

// otherFields are the ones that Thrum skips, so that a reply is as long as a real one.
const otherFields = `,"progress":100.0,"trackingUI":"History","clusterId":1700000000000,"priority":0,"elapsedTime":600000,` +
	`"amHostHttpAddress":"node1:8042","amRPCAddress":"node1:39305","masterNodeId":"node1:8041","allocatedVCores":-1,"reservedMB":-1,` +
	`"reservedVCores":-1,"runningContainers":-1,"queueUsagePercentage":0.0,"clusterUsagePercentage":0.0,` +
	`"resourceSecondsMap":{"entry":{"key":"memory-mb","value":"514794"},"entry":{"key":"vcores","value":"152"}},"preemptedResourceMB":0,` +
	`"preemptedResourceVCores":0,"numNonAMContainerPreempted":0,"numAMContainerPreempted":0,"preemptedMemorySeconds":0,` +
	`"preemptedVcoreSeconds":0,"preemptedResourceSecondsMap":{},"logAggregationStatus":"SUCCEEDED","unmanagedApplication":false,` +
	`"amNodeLabelExpression":"","timeouts":{"timeout":[{"type":"LIFETIME","expiryTime":"UNLIMITED","remainingTimeInSeconds":-1}]}}`

// ID gives the id of the application with a number.
func ID(number int) string { return fmt.Sprintf("application_1700000000000_%04d", number) }

// Finished gives an application that succeeded at a time, after ten minutes.
func Finished(number int, kind string, end time.Time, mbSeconds int64) App {
	start := end.Add(-10 * time.Minute).UnixMilli()
	return App{ID: ID(number), User: "alice", Name: fmt.Sprintf("job-%c%c", 'a'+number%26, 'a'+number/26%26), Queue: "root.default",
		State: "FINISHED", FinalStatus: "SUCCEEDED", Type: kind, Started: start, Launched: start + 1000, Finished: end.UnixMilli(),
		AMLogs:      fmt.Sprintf("http://node1:8042/node/containerlogs/container_1700000000000_%04d_01_000001/alice", number),
		TrackingURL: "http://rm:8088/proxy/" + ID(number) + "/", AllocatedMB: -1, MBSeconds: mbSeconds, VcoreSeconds: mbSeconds / 2048}
}

// Running gives the application as it was before it ended.
func (a App) Running() App {
	a.State, a.FinalStatus, a.Finished, a.AllocatedMB = "RUNNING", "UNDEFINED", 0, 4096
	a.MBSeconds, a.VcoreSeconds = a.MBSeconds/2, a.VcoreSeconds/2
	return a
}

func (a App) ended() bool { return a.State == "FINISHED" || a.State == "FAILED" || a.State == "KILLED" }

type listedApp struct {
	App
	json  []byte
	order int // of its end, which a clock's jump does not change
}

// RM is a ResourceManager with the Capacity Scheduler and two nodes.
type RM struct {
	Server
	apps     map[string]listedApp
	keeps    int
	ended    int
	started  int64
	settings string
	nodes    []string // web addresses
}

// NewRM makes one that remembers every application. Start it with Start or StartTLS.
func NewRM(t testing.TB) *RM {
	rm := &RM{apps: map[string]listedApp{}, started: 1700000000000}
	mux := http.NewServeMux()
	mux.HandleFunc("/conf", func(w http.ResponseWriter, _ *http.Request) {
		rm.change(func() { _, _ = fmt.Fprintf(w, "<configuration>%s</configuration>", rm.settings) })
	})
	mux.HandleFunc("/ws/v1/cluster/info", func(w http.ResponseWriter, _ *http.Request) {
		rm.change(func() {
			writeJSON(w, object{"clusterInfo": object{"id": rm.started, "haState": "ACTIVE", "hadoopVersion": "3.4.3"}})
		})
	})
	mux.HandleFunc("/ws/v1/cluster/metrics", rm.metrics)
	mux.HandleFunc("/ws/v1/cluster/nodes", func(w http.ResponseWriter, _ *http.Request) {
		node := func(id string) object {
			return object{"id": id, "state": "RUNNING", "usedMemoryMB": 2048, "availMemoryMB": 30720, "numContainers": 1}
		}
		nodes := []object{node("node1:8041"), node("node2:8041")}
		rm.change(func() {
			for _, address := range rm.nodes {
				nodes = append(nodes, node(address))
				nodes[len(nodes)-1]["nodeHTTPAddress"] = address
			}
		})
		writeJSON(w, object{"nodes": object{"node": nodes}})
	})
	mux.HandleFunc("/ws/v1/cluster/scheduler", func(w http.ResponseWriter, _ *http.Request) {
		leaf := func(name string) object {
			return object{"type": "capacitySchedulerLeafQueueInfo", "queueName": name, "capacity": 50, "absoluteCapacity": 50,
				"resourcesUsed": object{"memory": 2048, "vCores": 1}, "AMResourceLimit": object{"memory": 8192, "vCores": 1}}
		}
		etl := object{"queueName": "etl", "capacity": 50, "absoluteCapacity": 50, "queues": object{"queue": []object{leaf("daily")}}}
		writeJSON(w, object{"scheduler": object{"schedulerInfo": object{"type": "capacityScheduler", "queueName": "root", "capacity": 100,
			"queues": object{"queue": []object{leaf("default"), etl}}}}})
	})
	mux.HandleFunc("/ws/v1/cluster/apps", rm.list)
	mux.HandleFunc("/ws/v1/cluster/apps/{id}", func(w http.ResponseWriter, r *http.Request) {
		rm.change(func() {
			if app, ok := rm.apps[r.PathValue("id")]; ok {
				writeJSON(w, object{"app": app.App})
			} else {
				http.NotFound(w, r)
			}
		})
	})
	rm.prepare(t, mux)
	return rm
}

// StartRM starts one.
func StartRM(t testing.TB, apps ...App) *RM {
	rm := NewRM(t)
	rm.Put(apps...)
	rm.Start()
	return rm
}

// Set adds a property to /conf.
func (rm *RM) Set(name, value string) {
	rm.change(func() {
		rm.settings += fmt.Sprintf("<property><name>%s</name><value>%s</value><source>yarn-site.xml</source></property>", name, value)
	})
}

// AddNode lists a node that can be asked.
func (rm *RM) AddNode(node *Node) {
	rm.change(func() { rm.nodes = append(rm.nodes, strings.TrimPrefix(node.URL, "http://")) })
}

// Keep makes it forget all but the newest finished applications.
func (rm *RM) Keep(apps int) { rm.change(func() { rm.keeps = apps }) }

// Restart makes it forget everything, as one without recovery does.
func (rm *RM) Restart() {
	rm.change(func() {
		clear(rm.apps)
		rm.started, rm.ended = time.Now().UnixMilli(), 0
	})
}

// Put adds or replaces applications.
func (rm *RM) Put(apps ...App) {
	rm.lock.Lock()
	defer rm.lock.Unlock()
	for _, app := range apps {
		order := rm.apps[app.ID].order
		if app.ended() && !rm.apps[app.ID].ended() {
			rm.ended++
			order = rm.ended
		}
		data := encode(app)
		rm.apps[app.ID] = listedApp{app, append(data[:len(data)-1], otherFields...), order}
	}
	if rm.keeps == 0 {
		return
	}
	ended := rm.matching(App.ended)
	slices.SortFunc(ended, func(a, b listedApp) int { return cmp.Compare(b.order, a.order) })
	for _, app := range ended[min(rm.keeps, len(ended)):] {
		delete(rm.apps, app.ID)
	}
}

func (rm *RM) matching(match func(App) bool) (apps []listedApp) {
	for _, app := range rm.apps {
		if match(app.App) {
			apps = append(apps, app)
		}
	}
	return apps
}

func (rm *RM) metrics(w http.ResponseWriter, _ *http.Request) {
	rm.change(func() {
		running := rm.matching(func(app App) bool { return app.State == "RUNNING" })
		writeJSON(w, object{"clusterMetrics": object{"appsCompleted": rm.ended, "appsRunning": len(running)}})
	})
}

func (rm *RM) list(w http.ResponseWriter, r *http.Request) {
	states := strings.Split(r.FormValue("states"), ",")
	since, _ := strconv.ParseInt(r.FormValue("finishedTimeBegin"), 10, 64)
	var apps []listedApp
	rm.change(func() {
		// A hidden application shows no times, but is filtered by its real ones.
		apps = rm.matching(func(app App) bool {
			return slices.Contains(states, app.State) && (app.Finished >= since || app.Started == 0)
		})
	})
	out := bufio.NewWriterSize(w, 64<<10)
	separator := `{"apps":{"app":[`
	for _, app := range apps {
		_, _ = out.WriteString(separator)
		_, _ = out.Write(app.json)
		separator = ","
	}
	if len(apps) == 0 {
		_, _ = out.WriteString(`{"apps":{}}`)
	} else {
		_, _ = out.WriteString("]}}")
	}
	_ = out.Flush()
}

// Standby answers as Hadoop 3's standby ResourceManager does.
func Standby(active string) Fault {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/info") {
			return Reply(http.StatusOK, `{"clusterInfo":{"id":1,"haState":"STANDBY"}}`)(w, r)
		}
		http.SetCookie(w, &http.Cookie{Name: "hadoop.auth", Value: "standby"})
		w.Header().Set("Location", active+r.URL.Path)
		return Reply(http.StatusTemporaryRedirect, "This is standby RM. The redirect url is: "+active)(w, r)
	}
}
