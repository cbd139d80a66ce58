package engine

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

const (
	// GroupExecutor is the name of the default resource profile's group.
	GroupExecutor = "executor"
	// SparkMinOverheadMB is the least overhead that Spark gives a JVM by default.
	SparkMinOverheadMB = 384
	// sparkMinHeapMB is a little above the 450 MB below which Spark refuses to start.
	sparkMinHeapMB = 512
	// SparkIdleSeconds is how long dynamic allocation keeps an idle executor by default.
	SparkIdleSeconds = 60

	sparkDynamic = "spark.dynamicAllocation."
)

// SparkExecutor sizes an executor of the default resource profile. A 4g heap gets 10% overhead,
// so it asks for 4505 MB. The version is Spark's own, as its event log gives it.
func SparkExecutor(settings Settings, version string) (Container, error) {
	r := reader{settings: settings}
	c := r.sparkJVM("executor", version)
	// Before 3.0, off-heap memory had to fit into the overhead.
	if settings.IsOn("spark.memory.offHeap.enabled") && !sparkIsBefore(version, 3, 0) {
		c.OffHeapMB = r.sizeMB(0, 1, "spark.memory.offHeap.size")
	}
	if SparkIsPython(settings) {
		c.PythonMB = r.sizeMB(0, mib, "spark.executor.pyspark.memory")
	}
	return c, r.err
}

// SparkIsPython reports whether YARN was asked for the executors' Python memory.
func SparkIsPython(settings Settings) bool {
	return settings.IsOn("spark.yarn.isPython")
}

// SparkClusterMode reports whether the driver runs in the application master.
func SparkClusterMode(settings Settings) bool {
	return settings["spark.submit.deployMode"] == "cluster" || settings["spark.master"] == "yarn-cluster"
}

// SparkAM sizes the application master.
func SparkAM(settings Settings, version string) (Container, error) {
	r := reader{settings: settings}
	if SparkClusterMode(settings) {
		return r.sparkJVM("driver", version), r.err
	}
	c := Container{HeapMB: r.sizeMB(512, mib, "spark.yarn.am.memory"), Cores: int32(r.number(1, "spark.yarn.am.cores"))}
	c.OverheadMB = r.sizeMB(max(c.HeapMB/10, SparkMinOverheadMB), mib, "spark.yarn.am.memoryOverhead")
	return c, r.err
}

// SparkPoolHeapMB is the smallest heap whose unified pool still holds a peak: 600 MB of execution
// and storage memory need 600/0.6 + 300 = 1300 MB.
func SparkPoolHeapMB(settings Settings, unifiedPeakMB float64) int64 {
	const reservedMB, defaultFraction = 300, 0.6
	r := reader{settings: settings}
	fraction := r.number(defaultFraction, "spark.memory.fraction")
	if fraction < 0.01 || fraction > 1 {
		fraction = defaultFraction
	}
	return int64(min(unifiedPeakMB/fraction, maxSetting)) + reservedMB
}

// SparkIsLocal reports whether the tasks ran in the driver.
func SparkIsLocal(settings Settings) bool {
	return settings["spark.master"] == "local" || strings.HasPrefix(settings["spark.master"], "local[")
}

// SparkSlots is how many tasks an executor runs at once.
func SparkSlots(settings Settings, cores int32) int32 {
	return max(1, cores/int32(max(1, settings.Number("spark.task.cpus", 1))))
}

// SparkHasShuffleService reports whether shuffle files outlive their executor.
func SparkHasShuffleService(settings Settings) bool {
	return settings.IsOn("spark.shuffle.service.enabled")
}

// SparkFixedCount is the number of executors, or 0 under dynamic allocation.
func SparkFixedCount(settings Settings) int32 {
	if settings.IsOn(sparkDynamic + "enabled") {
		return 0
	}
	return int32(max(0, settings.Number("spark.executor.instances", 2)))
}

// SparkCanRelease reports whether a change of settings would make idle executors go sooner.
func SparkCanRelease(settings Settings, version string) bool {
	return len(sparkRelease(settings, version, 1)) > 0
}

func sparkIsBefore(version string, major, minor int) bool {
	var ownMajor, ownMinor int
	_, err := fmt.Sscanf(version, "%d.%d", &ownMajor, &ownMinor)
	return err == nil && (ownMajor < major || ownMajor == major && ownMinor < minor)
}

func (r *reader) sparkJVM(role, version string) Container {
	prefix, oldPrefix := "spark."+role+".", "spark.yarn."+role+"."
	c := Container{HeapMB: r.sizeMB(1024, mib, prefix+"memory"), Cores: int32(r.number(1, prefix+"cores"))}
	factor := r.number(0.1, prefix+"memoryOverheadFactor")
	if strings.Contains(version, "-amzn-") { // EMR honours a key that Apache Spark ignores.
		factor = r.number(factor, oldPrefix+"memoryOverheadFactor")
	}
	derived := max(int64(factor*float64(c.HeapMB)), r.sizeMB(SparkMinOverheadMB, mib, prefix+"minMemoryOverhead"))
	c.OverheadMB = r.sizeMB(derived, mib, prefix+"memoryOverhead", oldPrefix+"memoryOverhead")
	return c
}

// SparkSampleSeconds is the time between an executor's memory samples: the polling interval, or
// by default the heartbeat. It is 0 if the setting cannot be read.
func SparkSampleSeconds(settings Settings) float64 {
	if polling := sparkSeconds(settings["spark.executor.metrics.pollingInterval"]); polling > 0 {
		return polling
	}
	return sparkSeconds(cmp.Or(settings["spark.executor.heartbeatInterval"], "10s"))
}

// sparkSeconds reads a time whose bare unit is the millisecond.
func sparkSeconds(text string) float64 {
	text = strings.Replace(strings.ToLower(strings.TrimSpace(text)), "min", "m", 1)
	duration, err := time.ParseDuration(text)
	if err != nil {
		duration, _ = time.ParseDuration(text + "ms")
	}
	return max(0, duration.Seconds())
}

// SparkSamplesWell reports whether executors sample their whole process tree, and between heartbeats.
func SparkSamplesWell(settings Settings) bool {
	return sparkSeconds(settings["spark.executor.metrics.pollingInterval"]) > 0 && settings.IsOn("spark.executor.processTreeMetrics.enabled")
}

const sparkQueueKey = "spark.yarn.queue"

// SparkQueue is the queue that was asked for, which a placement rule can overrule.
func SparkQueue(settings Settings) string { return cmp.Or(settings[sparkQueueKey], "default") }
