package engine

import (
	"regexp"
	"strconv"
	"strings"
)

// Jobs' settings hold passwords and query text, and the engines' own redaction misses some. So a
// setting is kept only if its key is listed here and its value has the form that the key calls for.
var (
	plainKeys = strings.Fields(`
		mapreduce.map.memory.mb mapreduce.reduce.memory.mb mapreduce.map.resource.memory-mb mapreduce.reduce.resource.memory-mb
		mapreduce.map.resource.memory mapreduce.reduce.resource.memory mapreduce.map.cpu.vcores mapreduce.reduce.cpu.vcores mapreduce.job.heap.memory-mb.ratio mapreduce.task.io.sort.mb
		mapreduce.task.timeout mapreduce.task.progress-report.interval mapreduce.map.speculative mapreduce.reduce.speculative
		mapreduce.job.reduce.slowstart.completedmaps yarn.app.mapreduce.am.resource.mb hive.execution.engine
		spark.master spark.submit.deployMode spark.yarn.isPython spark.yarn.unmanagedAM.enabled spark.task.cpus
		spark.executor.memory spark.executor.cores spark.executor.instances spark.executor.pyspark.memory
		spark.executor.memoryOverhead spark.executor.memoryOverheadFactor spark.executor.minMemoryOverhead
		spark.yarn.executor.memoryOverhead spark.yarn.executor.memoryOverheadFactor
		spark.driver.memory spark.driver.cores spark.driver.memoryOverhead spark.driver.memoryOverheadFactor
		spark.driver.minMemoryOverhead spark.yarn.driver.memoryOverhead spark.yarn.driver.memoryOverheadFactor
		spark.yarn.am.memory spark.yarn.am.memoryOverhead spark.yarn.am.cores
		spark.memory.fraction spark.memory.offHeap.enabled spark.memory.offHeap.size
		spark.dynamicAllocation.enabled spark.dynamicAllocation.minExecutors spark.dynamicAllocation.maxExecutors
		spark.dynamicAllocation.initialExecutors spark.dynamicAllocation.executorIdleTimeout
		spark.dynamicAllocation.cachedExecutorIdleTimeout spark.dynamicAllocation.shuffleTracking.enabled
		spark.shuffle.service.enabled spark.speculation spark.serializer spark.default.parallelism
		spark.sql.shuffle.partitions spark.sql.adaptive.enabled spark.executor.heartbeatInterval
		spark.executor.metrics.pollingInterval spark.executor.processTreeMetrics.enabled spark.eventLog.logStageExecutorMetrics
		spark.sql.autoBroadcastJoinThreshold spark.driver.maxResultSize yarn.app.mapreduce.am.resource.cpu-vcores
		hive.tez.container.size hive.tez.cpu.vcores hive.auto.convert.join.noconditionaltask.size
		tez.task.resource.memory.mb tez.task.resource.cpu.vcores tez.am.resource.memory.mb tez.runtime.io.sort.mb
		tez.container.max.java.heap.fraction tez.session.am.dag.submit.timeout.secs tez.am.container.reuse.enabled`)
	optionKeys = []string{"mapreduce.map.java.opts", "mapreduce.reduce.java.opts", "mapred.child.java.opts", "hive.tez.java.opts", "tez.task.launch.cmd-opts"}

	plainValue = regexp.MustCompile(`^[\w.+\-\[\]*,]+$`)
	nameValue  = regexp.MustCompile(`^[\pL\pN_. \-]+$`)
	wildcard   = regexp.MustCompile(`\*`)

	filters = allowList()
)

// Withheld stands for a value that is set but was not kept, so that it is not taken for the default.
const Withheld = "(withheld)"

func allowList() map[string]func(string) string {
	const mostPlainBytes, mostNameBytes = 64, 200
	matching := func(pattern *regexp.Regexp, mostBytes int, otherwise string) func(string) string {
		return func(value string) string {
			if value == "" || (len(value) <= mostBytes && pattern.MatchString(value)) {
				return value
			}
			return otherwise
		}
	}
	list := map[string]func(string) string{}
	for _, key := range plainKeys {
		list[key] = matching(plainValue, mostPlainBytes, Withheld)
	}
	for _, key := range optionKeys {
		list[key] = keepOptions
	}
	list["mapreduce.job.cache.files.filesizes"], list["mapreduce.job.cache.archives.filesizes"] = largestNumber, largestNumber
	list[sparkQueueKey] = matching(nameValue, mostNameBytes, Withheld)
	list["spark.yarn.secondary.jars"] = func(jars string) string { return wildcard.FindString(jars) }
	for _, workflow := range workflowKeys {
		for _, key := range workflow.keys {
			for _, prefix := range workflowPrefixes {
				list[prefix+key] = matching(nameValue, mostNameBytes, "")
			}
		}
	}
	for _, prefix := range workflowPrefixes { // what comes before the action's name is the run's id
		list[prefix+oozieAction] = func(id string) string {
			return matching(nameValue, mostNameBytes, "")(id[strings.LastIndexByte(id, '@')+1:])
		}
	}
	return list
}

func largestNumber(list string) string {
	var largest uint64
	for text := range strings.SplitSeq(list, ",") {
		if number, err := strconv.ParseUint(text, 10, 63); err == nil {
			largest = max(largest, number)
		}
	}
	return strconv.FormatUint(largest, 10)
}

// Keep adds what may be stored of a property, which for most is nothing.
func (s Settings) Keep(key, value string) {
	if filter, ok := filters[key]; ok {
		if kept := filter(strings.TrimSpace(value)); kept != "" {
			// The copies let go of the whole reply, which a decoder's strings may point into.
			s[strings.Clone(key)] = strings.Clone(kept)
		}
	}
}

// VariesByRun reports whether a kept key describes the run's files, rather than a choice of the owner's.
func VariesByRun(key string) bool { return strings.HasSuffix(key, ".filesizes") }
