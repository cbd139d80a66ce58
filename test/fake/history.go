package fake

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Job is a map-only MapReduce job whose maps each ran for Seconds.
type Job struct {
	Maps, Seconds       int64
	ContainerMB, PeakMB int64
	Settings            map[string]string
	// Listed gives its row in the job list a name and times.
	Listed *App
}

// JobHistory is a JobHistory server.
type JobHistory struct {
	Server
	jobs map[string]Job
}

// StartJobHistory starts an empty one.
func StartJobHistory(t testing.TB) *JobHistory {
	h := &JobHistory{jobs: map[string]Job{}}
	mux := http.NewServeMux()
	mux.HandleFunc("/ws/v1/history/info", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, object{"historyInfo": object{"hadoopVersion": "3.4.3"}})
	})
	mux.HandleFunc("/ws/v1/history/mapreduce/jobs", func(w http.ResponseWriter, r *http.Request) {
		var list []object
		from, _ := strconv.ParseInt(r.FormValue("finishedTimeBegin"), 10, 64)
		to, _ := strconv.ParseInt(r.FormValue("finishedTimeEnd"), 10, 64)
		h.change(func() {
			for id, job := range h.jobs {
				if app := job.Listed; app == nil {
					list = append(list, object{"id": id, "mapsTotal": job.Maps, "reducesTotal": 0})
				} else if app.Finished >= from && (app.Finished <= to || to == 0) {
					list = append(list, object{"id": id, "mapsTotal": job.Maps, "name": app.Name, "user": app.User, "queue": app.Queue, "state": app.FinalStatus,
						"submitTime": app.Started, "startTime": app.Launched, "finishTime": app.Finished})
				}
			}
		})
		writeJSON(w, object{"jobs": object{"job": list}})
	})
	for part, body := range map[string]func(Job) object{"counters": Job.counters, "conf": Job.conf} {
		mux.HandleFunc("/ws/v1/history/mapreduce/jobs/{id}/"+part, func(w http.ResponseWriter, r *http.Request) {
			var job Job
			if h.change(func() { job = h.jobs[r.PathValue("id")] }); job.Maps == 0 {
				http.NotFound(w, r)
				return
			}
			writeJSON(w, body(job))
		})
	}
	h.prepare(t, mux)
	h.Start()
	return h
}

// JobID gives an application's job id.
func JobID(appID string) string { return strings.Replace(appID, "application", "job", 1) }

// Put adds an application's job.
func (h *JobHistory) Put(appID string, job Job) { h.change(func() { h.jobs[JobID(appID)] = job }) }

func (j Job) counters() object {
	group := func(name string, values map[string]int64) object {
		var counters []object
		for name, value := range values {
			counters = append(counters, object{"name": name, "totalCounterValue": value, "mapCounterValue": value})
		}
		return object{"counterGroupName": "org.apache.hadoop.mapreduce." + name, "counter": counters}
	}
	millis := j.Maps * j.Seconds * 1000
	return object{"jobCounters": object{"counterGroup": []object{
		group("JobCounter", map[string]int64{"TOTAL_LAUNCHED_MAPS": j.Maps, "MILLIS_MAPS": millis, "MB_MILLIS_MAPS": millis * j.ContainerMB}),
		group("TaskCounter", map[string]int64{"MAP_INPUT_RECORDS": 1e6, "CPU_MILLISECONDS": millis / 4, "MAP_PHYSICAL_MEMORY_BYTES_MAX": j.PeakMB << 20}),
	}}}
}

func (j Job) conf() object {
	properties := []object{{"name": "mapreduce.map.memory.mb", "value": fmt.Sprint(j.ContainerMB)}}
	for name, value := range j.Settings {
		properties = append(properties, object{"name": name, "value": value})
	}
	return object{"conf": object{"property": properties}}
}

// SparkHistory is a Spark History Server.
type SparkHistory struct {
	Server
	zips   map[string][]byte
	listed []App
}

// StartSparkHistory starts an empty one.
func StartSparkHistory(t testing.TB) *SparkHistory {
	h := &SparkHistory{zips: map[string][]byte{}}
	mux := http.NewServeMux()
	mux.HandleFunc("/api/v1/version", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, object{"spark": "4.1.2"}) })
	mux.HandleFunc("/api/v1/applications", func(w http.ResponseWriter, r *http.Request) {
		const layout = "2006-01-02T15:04:05.000GMT"
		from, _ := time.Parse(layout, r.FormValue("minEndDate"))
		to, _ := time.Parse(layout, r.FormValue("maxEndDate"))
		list := []object{}
		h.change(func() {
			for _, app := range h.listed {
				if app.Finished >= from.UnixMilli() && app.Finished <= to.UnixMilli() {
					list = append(list, object{"id": app.ID, "name": app.Name,
						"attempts": []object{{"startTimeEpoch": app.Started, "endTimeEpoch": app.Finished, "sparkUser": app.User, "completed": true}}})
				}
			}
		})
		_, _ = w.Write(encode(list))
	})
	mux.HandleFunc("/api/v1/applications/{id}/logs", func(w http.ResponseWriter, r *http.Request) {
		var zipped []byte
		if h.change(func() { zipped = h.zips[r.PathValue("id")] }); zipped == nil {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(zipped)
	})
	h.prepare(t, mux)
	h.Start()
	return h
}

// Put adds an application's logs, one for each attempt.
func (h *SparkHistory) Put(appID string, attempts ...SparkRun) {
	files := map[string][]byte{}
	for i, attempt := range attempts {
		files[fmt.Sprintf("%s_%d", appID, i+1)] = attempt.Log()
	}
	h.PutFiles(appID, files)
}

// List adds an application to the server's list.
func (h *SparkHistory) List(app App) { h.change(func() { h.listed = append(h.listed, app) }) }

// PutFiles adds an application's files as they are.
func (h *SparkHistory) PutFiles(appID string, files map[string][]byte) {
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	for name, data := range files {
		file, _ := archive.Create(name) // a Buffer never fails
		_, _ = file.Write(data)
	}
	_ = archive.Close()
	h.change(func() { h.zips[appID] = zipped.Bytes() })
}

// SparkRun is one attempt of a Spark application.
type SparkRun struct {
	Attempt    int // 0 in client mode
	Start      time.Time
	Seconds    int64
	Unfinished bool
	Settings   map[string]string
	RDD        string // the name of the stage's RDD
	Cached     bool
	Executors  []Executor
}

// Executor runs one task from its start, for TaskSeconds. Times are from the run's start.
type Executor struct {
	Cores          int
	Added, Removed int64 // Removed is 0 for one that stays
	Reason         string
	TaskSeconds    int64
	CPUSeconds     int64
	HeapMB         int64 // 0 if it was not sampled
}

// Log writes the event log.
func (run SparkRun) Log() []byte {
	var log bytes.Buffer
	at := func(seconds int64) int64 { return run.Start.UnixMilli() + seconds*1000 }
	emit := func(event string, fields object) {
		fmt.Fprintf(&log, `{"Event":"SparkListener%s"`, event)
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			fmt.Fprintf(&log, ",%q:%s", key, encode(fields[key]))
		}
		log.WriteString("}\n")
	}
	emit("LogStart", object{"Spark Version": "3.5.3"})
	emit("EnvironmentUpdate", object{"Spark Properties": run.Settings})
	start := object{"Timestamp": at(0)}
	if run.Attempt > 0 {
		start["App Attempt ID"] = fmt.Sprint(run.Attempt)
	}
	emit("ApplicationStart", start)
	emit("StageSubmitted", object{"Stage Info": object{"RDD Info": []object{{"Name": run.RDD, "Storage Level": object{"Use Memory": run.Cached}}}}})
	for i, e := range run.Executors {
		id := fmt.Sprint(i + 1)
		emit("ExecutorAdded", object{"Timestamp": at(e.Added), "Executor ID": id, "Executor Info": object{"Total Cores": cmp.Or(e.Cores, 1)}})
		if e.TaskSeconds > 0 {
			emit("TaskEnd", object{"Task End Reason": object{"Reason": "Success"},
				"Task Info":             object{"Task ID": i, "Executor ID": id, "Launch Time": at(e.Added), "Finish Time": at(e.Added + e.TaskSeconds)},
				"Task Executor Metrics": object{"JVMHeapMemory": e.HeapMB << 20},
				"Task Metrics":          object{"Executor Run Time": e.TaskSeconds * 1000, "Executor CPU Time": e.CPUSeconds * 1e9}})
		}
		if e.Removed > 0 {
			emit("ExecutorRemoved", object{"Timestamp": at(e.Removed), "Executor ID": id, "Removed Reason": cmp.Or(e.Reason, "Executor killed by driver.")})
		}
	}
	if !run.Unfinished {
		emit("ApplicationEnd", object{"Timestamp": at(run.Seconds)})
	}
	return log.Bytes()
}
