package model

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Count gives "1 node" or "2 nodes".
func Count[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Few joins the first five items, and counts the rest.
func Few(items []string) string {
	const most = 5
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(items, "; ")
}

// NodeMetricsSettings make the NodeManagers report running containers, at the default poll.
const NodeMetricsSettings = "yarn.nodemanager.container-metrics.period-ms=10000 and yarn.nodemanager.container-metrics.unregister-delay-ms=90000"

// TezLoggingSettings make Tez write to the Timeline Server, which by default it does not.
const TezLoggingSettings = "for Tez set tez.history.logging.service.class=org.apache.tez.dag.history.logging.ats.ATSHistoryLoggingService"

// SparkSamplingSettings make every Spark 3 or 4 task record its executor's memory, Python included.
const SparkSamplingSettings = "spark.executor.metrics.pollingInterval=1s, spark.executor.processTreeMetrics.enabled=true and spark.eventLog.logStageExecutorMetrics=true"

// Explain says what a reason means, and what would bring more evidence, if anything.
func (r Reason) Explain() (meaning, fix string) {
	switch r {
	case ReasonRunning:
		return "still running", ""
	case ReasonPending:
		return "waiting for a history server", ""
	case ReasonHidden:
		return "no access: hidden by ACLs", "add Thrum's account (hadoop_user, or its Kerberos principal) to yarn.admin.acl"
	case ReasonNeverStarted:
		return "never started", ""
	case ReasonUnsupportedType:
		return "not MapReduce, Spark or Tez", "on the NodeManagers, set " + NodeMetricsSettings
	case ReasonNoServer:
		return "no history server is known", "pass --mr-history, --spark-history or --tez-history"
	case ReasonNotFound:
		return "not on any history server", "list every history server; for Spark set spark.eventLog.enabled=true, and " + TezLoggingSettings + "; killed jobs often leave no history"
	case ReasonDenied:
		return "the history server denied access", "add Thrum's account to mapreduce.cluster.administrators and spark.history.ui.admin.acls"
	case ReasonTooLarge:
		return "too large to measure", "for MapReduce, raise max_job_tasks if the JobHistory server can bear it"
	case ReasonUnreadable:
		return "the history could not be read", "see Thrum's log"
	case ReasonNoCounters:
		return "the job has no task counters", ""
	case ReasonUber:
		return "ran inside its AM", ""
	case ReasonNoMemorySamples:
		return "no memory sample", "for Spark 3 and later, set " + SparkSamplingSettings
	case ReasonPartialLog:
		return "the event log is incomplete", ""
	case ReasonCounters:
		return "from its counters", ""
	case ReasonContainerMetrics:
		return "from the NodeManagers", ""
	case ReasonEventLog:
		return "from the Spark event log", ""
	}
	return string(r), ""
}

// Percent never rounds to all or nothing.
func Percent(part, whole float64) string {
	percent := 100 * part / whole
	switch {
	case part <= 0 || whole <= 0:
		return "0%"
	case percent < 1:
		return "under 1%"
	case part < whole:
		percent = min(percent, 99)
	}
	return strconv.Itoa(int(math.Round(percent))) + "%"
}

// Size writes MiB as people would say them.
func Size(mb float64) string {
	for _, unit := range []string{"MiB", "GiB"} {
		if mb < 1024 {
			return Amount(mb) + " " + unit
		}
		mb /= 1024
	}
	return Amount(mb) + " TiB"
}

// Duration writes seconds as people would say them.
func Duration(seconds float64) string {
	switch {
	case seconds < 1:
		return fmt.Sprintf("%.0f ms", seconds*1000)
	case seconds < 120:
		return Amount(seconds) + " s"
	case seconds < 2*3600:
		return Amount(seconds/60) + " min"
	}
	return Amount(seconds/3600) + " h"
}

// Amount keeps one decimal below 10.
func Amount(value float64) string {
	if value < 10 {
		return strconv.FormatFloat(math.Round(value*10)/10, 'f', -1, 64)
	}
	return strconv.FormatFloat(value, 'f', 0, 64)
}
