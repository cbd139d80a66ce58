package engine

import (
	"cmp"
	"math"
	"regexp"
	"strings"
)

var maxHeapPattern = regexp.MustCompile(`-Xmx(\d+[kKmMgGtT]?)\b`)

const (
	// TaskMinOutsideMB is the least that a MapReduce or Tez task's JVM needs beside its heap.
	TaskMinOutsideMB = 128
	taskMinHeapMB    = 256
)

// keepOptions keeps the one JVM option that we store, and that there were others. The JVM obeys the last -Xmx.
func keepOptions(options string) string {
	var kept []string
	if matches := maxHeapPattern.FindAllString(options, -1); len(matches) > 0 {
		kept = matches[len(matches)-1:]
	}
	if strings.TrimSpace(maxHeapPattern.ReplaceAllString(options, "")) != "" {
		kept = append(kept, Withheld)
	}
	return strings.Join(kept, " ")
}

// maxHeapMB is 0 if the first of the keys that is set has no -Xmx.
func (r *reader) maxHeapMB(keys ...string) (mb int64) {
	_, options := r.first(keys)
	if matches := maxHeapPattern.FindAllStringSubmatch(options, -1); len(matches) > 0 {
		mb, _ = parseSizeMB(matches[len(matches)-1][1], 1)
	}
	return mb
}

// taskSizeKey is the key that sizes a phase's containers: either resource key overrides the usual one.
func taskSizeKey(settings Settings, phase string) string {
	prefix := "mapreduce." + phase + "."
	key, _ := (&reader{settings: settings}).first([]string{prefix + "resource.memory-mb", prefix + "resource.memory"})
	return cmp.Or(key, prefix+"memory.mb")
}

// MapReduceTask sizes the containers of a phase, "map" or "reduce". With no size set, Hadoop 3
// derives it from the heap: -Xmx2g asks for 2048/0.8 = 2560 MB.
func MapReduceTask(settings Settings, phase string) (Container, error) {
	const defaultMB, defaultRatio = 1024, 0.8
	r := reader{settings: settings}
	prefix := "mapreduce." + phase + "."
	ratio := r.number(defaultRatio, "mapreduce.job.heap.memory-mb.ratio")
	if ratio < 0.01 || ratio > 1 {
		ratio = defaultRatio
	}
	heapMB := r.maxHeapMB(prefix+"java.opts", "mapred.child.java.opts")
	sizeMB := int64(r.number(-1, taskSizeKey(settings, phase)))
	switch {
	case sizeMB > 0:
	case heapMB > 0:
		sizeMB = int64(math.Ceil(float64(heapMB) / ratio))
	default:
		sizeMB = defaultMB
	}
	if heapMB == 0 {
		heapMB = int64(math.Ceil(float64(sizeMB) * ratio))
	}
	heapMB = min(heapMB, sizeMB)
	return Container{HeapMB: heapMB, OverheadMB: sizeMB - heapMB, Cores: int32(max(1, r.number(1, prefix+"cpu.vcores")))}, r.err
}

// MapReduceSampleSeconds is the time between a task's progress reports, at which it samples itself.
func MapReduceSampleSeconds(settings Settings) float64 {
	const defaultTimeoutMS, leastSeconds = 600_000, 3
	r := reader{settings: settings}
	intervalMS := r.number(r.number(defaultTimeoutMS, "mapreduce.task.timeout")/100, "mapreduce.task.progress-report.interval")
	return max(intervalMS/1000, leastSeconds)
}

// MapReduceAM sizes the application master's container.
func MapReduceAM(settings Settings) Container {
	const defaultMB = 1536
	r := reader{settings: settings}
	return Container{OverheadMB: int64(r.number(defaultMB, "yarn.app.mapreduce.am.resource.mb")), Cores: int32(max(1, r.number(1, "yarn.app.mapreduce.am.resource.cpu-vcores")))}
}
