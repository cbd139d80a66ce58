package lab

import (
	"encoding/xml"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Properties are Hadoop or Spark settings.
type Properties map[string]string

// Each daemon's ports, counted from Options.Port. A second daemon of a kind is 10 higher.
const (
	rmWebPort     = 0
	nodePort      = 20
	historyPort   = 40
	sparkWebPort  = 50
	timelinePort  = 60
	hdfsPort      = 70
	kdcPort       = 78
	secondOffset  = 10
	schedulerRoot = "org.apache.hadoop.yarn.server.resourcemanager.scheduler."
)

func (l *Lab) address(offset int) string { return fmt.Sprintf("127.0.0.1:%d", l.Port+offset) }

// environment is what every JVM needs, in containers too.
func (l *Lab) environment() Properties {
	return Properties{
		"JAVA_HOME":           l.JavaHome,
		"LD_PRELOAD":          l.path("loopback.so"),
		"JAVA_TOOL_OPTIONS":   "--add-opens=java.base/java.lang=ALL-UNNAMED -Djava.net.preferIPv4Stack=true",
		"HADOOP_CONF_DIR":     l.path("conf"),
		"HADOOP_HOME":         l.Dir,
		"SPARK_HOME":          l.sparkHome(),
		"SPARK_CONF_DIR":      l.path("conf"),
		"SPARK_LOCAL_IP":      "127.0.0.1",
		"SPARK_SCALA_VERSION": "2.13",
	}
}

func (l *Lab) yarnSite() Properties {
	site := Properties{
		"yarn.resourcemanager.scheduler.class": schedulerRoot + map[string]string{
			"capacity": "capacity.CapacityScheduler", "fair": "fair.FairScheduler", "fifo": "fifo.FifoScheduler"}[l.Scheduler],
		"yarn.scheduler.fair.allocation.file":                             l.path("conf", "fair-scheduler.xml"),
		"yarn.scheduler.include-port-in-node-name":                        "true",
		"yarn.scheduler.maximum-allocation-mb":                            "16384",
		"yarn.application.classpath":                                      l.classpath(),
		"yarn.resourcemanager.nodes.exclude-path":                         l.path("conf", "excluded"),
		"yarn.resourcemanager.rm.container-allocation.expiry-interval-ms": "86400000", // Ask holds containers that it never starts
		"yarn.node-labels.enabled":                                        fmt.Sprint(l.Scheduler == "capacity"),
		"yarn.node-labels.fs-store.root-dir":                              "file://" + l.path("labels"),
		"yarn.nodemanager.hostname":                                       "127.0.0.1",
		"yarn.nodemanager.resource.memory-mb":                             "32768",
		"yarn.nodemanager.resource.cpu-vcores":                            "16",
		"yarn.nodemanager.resource.memory.enforced":                       "false", // or nothing is ever killed for memory
		"yarn.nodemanager.vmem-check-enabled":                             "false",
		"yarn.nodemanager.delete.debug-delay-sec":                         "3600",
		"yarn.nodemanager.aux-services":                                   "mapreduce_shuffle",
		"yarn.nodemanager.disk-health-checker.enable":                     "false",
		"spark.yarn.historyServer.address":                                l.address(sparkWebPort),
	}
	for name, value := range l.environment() {
		// Spark hands these on itself, and the NodeManager would join the two values with a colon.
		if !strings.HasPrefix(name, "SPARK_") {
			site["yarn.nodemanager.admin-env."+name] = value
		}
	}
	suffixes := []string{""}
	if l.HA {
		suffixes = []string{".rm1", ".rm2"}
		maps.Copy(site, Properties{
			"yarn.resourcemanager.ha.enabled":                    "true",
			"yarn.resourcemanager.ha.rm-ids":                     "rm1,rm2",
			"yarn.resourcemanager.cluster-id":                    "lab",
			"yarn.resourcemanager.ha.automatic-failover.enabled": "false",
			"yarn.resourcemanager.recovery.enabled":              "true",
			"yarn.resourcemanager.fs.state-store.uri":            "file://" + l.path("rm-state"),
		})
	}
	for i, suffix := range suffixes {
		for offset, service := range []string{"webapp.", "", "scheduler.", "resource-tracker.", "admin."} {
			site["yarn.resourcemanager."+service+"address"+suffix] = l.address(rmWebPort + i*secondOffset + offset)
		}
	}
	if l.Tez {
		maps.Copy(site, Properties{
			"yarn.timeline-service.enabled":        "true",
			"yarn.timeline-service.webapp.address": l.address(timelinePort),
			"yarn.timeline-service.address":        l.address(timelinePort + 1),
		})
	}
	if l.Mutable {
		site["yarn.scheduler.configuration.store.class"] = "memory"
	}
	maps.Copy(site, l.YarnSite)
	return site
}

func (l *Lab) nodeSettings(index int) Properties {
	port, dir := nodePort+index*secondOffset, l.path(fmt.Sprintf("node%d", index+1))
	return Properties{
		"yarn.nodemanager.webapp.address":       l.address(port),
		"yarn.nodemanager.webapp.https.address": l.address(port),
		"yarn.nodemanager.address":              l.address(port + 1),
		"yarn.nodemanager.localizer.address":    l.address(port + 2),
		"mapreduce.shuffle.port":                fmt.Sprint(l.Port + port + 3),
		"yarn.nodemanager.local-dirs":           filepath.Join(dir, "local"),
		"yarn.nodemanager.log-dirs":             filepath.Join(dir, "logs"),
	}
}

func (l *Lab) mapredSite() Properties {
	return Properties{
		"mapreduce.jobhistory.webapp.address":      l.address(historyPort),
		"mapreduce.jobhistory.address":             l.address(historyPort + 1),
		"mapreduce.jobhistory.admin.address":       l.address(historyPort + 2),
		"mapreduce.framework.name":                 "yarn",
		"mapreduce.application.classpath":          filepath.Join(l.hadoopJars(), "*"),
		"yarn.app.mapreduce.am.staging-dir":        l.path("staging"),
		"mapreduce.map.speculative":                "false",
		"mapreduce.client.submit.file.replication": "1",
	}
}

func (l *Lab) tezSite() Properties {
	return Properties{
		"tez.ignore.lib.uris":                     "true",
		"tez.use.cluster.hadoop-libs":             "true",
		"tez.cluster.additional.classpath.prefix": l.tezClasspath(),
		// Its default options are ones that Java 17 has dropped.
		"tez.am.launch.cmd-opts": "-XX:+UseParallelGC", "tez.task.launch.cmd-opts": "-XX:+UseParallelGC",
		"tez.staging-dir":                     l.path("tez-staging"),
		"tez.history.logging.service.class":   "org.apache.tez.dag.history.logging.ats.ATSHistoryLoggingService",
		"tez.allow.disabled.timeline-domains": "true",
		"tez.am.tez-ui.webservice.enable":     "false",
	}
}

func (l *Lab) hdfsSite() Properties {
	return Properties{
		"dfs.namenode.http-address": l.address(hdfsPort),
		"dfs.datanode.address":      l.address(hdfsPort + 2),
		"dfs.datanode.http.address": l.address(hdfsPort + 3),
		"dfs.datanode.ipc.address":  l.address(hdfsPort + 4),
		"dfs.datanode.hostname":     "127.0.0.1",
		"dfs.replication":           "1",
	}
}

// capacityScheduler has a nested tree, so that short and full queue names differ.
func (l *Lab) capacityScheduler() Properties {
	own := Properties{
		"maximum-am-resource-percent":      "0.5",
		"root.queues":                      "default,etl",
		"root.default.capacity":            "40",
		"root.default.user-limit-factor":   "10",
		"root.etl.capacity":                "60",
		"root.etl.queues":                  "daily,adhoc",
		"root.etl.daily.capacity":          "75",
		"root.etl.daily.user-limit-factor": "10",
		"root.etl.adhoc.capacity":          "25",
		"root.etl.adhoc.maximum-capacity":  "50",
		"node-locality-delay":              "-1",
	}
	if l.CapacityScheduler != nil {
		own = l.CapacityScheduler
	}
	settings := Properties{}
	for key, value := range own {
		settings["yarn.scheduler.capacity."+key] = value
	}
	return settings
}

const fairAllocations = `<allocations>
  <queue name="default"><weight>2</weight></queue>
  <queue name="etl"><weight>3</weight>
    <queue name="daily"><weight>3</weight><minResources>4096 mb, 2 vcores</minResources></queue>
    <queue name="adhoc"><maxResources>16384 mb, 8 vcores</maxResources><maxRunningApps>2</maxRunningApps></queue>
  </queue>
</allocations>
`

// sparkDefaults leaves every metrics and event log format setting at its default.
func (l *Lab) sparkDefaults() Properties {
	return Properties{
		"spark.master":                           "yarn",
		"spark.yarn.jars":                        "local:" + filepath.Join(l.sparkHome(), "jars", "*"),
		"spark.yarn.stagingDir":                  "file://" + l.path("spark-staging"),
		"spark.yarn.populateHadoopClasspath":     "false",
		"spark.yarn.appMasterEnv.SPARK_LOCAL_IP": "127.0.0.1",
		"spark.ui.enabled":                       "false",
		"spark.eventLog.enabled":                 "true",
		"spark.eventLog.dir":                     "file://" + l.path("spark-events"),
		"spark.history.fs.logDirectory":          "file://" + l.path("spark-events"),
		"spark.history.ui.port":                  fmt.Sprint(l.Port + sparkWebPort),
	}
}

func (l *Lab) writeConfiguration() error {
	// HDFS's jar has no web pages, and its daemons do not start without their folders.
	for _, dir := range []string{"conf/webapps/hdfs", "conf/webapps/datanode", "logs", "spark-events"} {
		if err := os.MkdirAll(l.path(dir), 0o755); err != nil {
			return err
		}
	}
	secure := l.secureSettings()
	with := func(name string, own Properties) Properties {
		maps.Copy(own, secure[name])
		return own
	}
	for name, text := range map[string]string{
		"core-site.xml":          with("core", Properties{"hadoop.tmp.dir": l.path("tmp")}).XML(),
		"yarn-site.xml":          with("yarn", l.yarnSite()).XML(),
		"mapred-site.xml":        with("mapred", l.mapredSite()).XML(),
		"capacity-scheduler.xml": with("capacity", l.capacityScheduler()).XML(),
		"ssl-server.xml":         secure["ssl"].XML(),
		"tez-site.xml":           l.tezSite().XML(),
		"hdfs-site.xml":          l.hdfsSite().XML(),
		"excluded":               "",
		"fair-scheduler.xml":     fairAllocations,
		"spark-defaults.conf":    strings.Join(with("spark", l.sparkDefaults()).pairs(""), "\n"),
	} {
		if err := os.WriteFile(l.path("conf", name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// pairs gives prefix+"key=value" for each property, in key order.
func (p Properties) pairs(prefix string) []string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(p)) {
		pairs = append(pairs, prefix+key+"="+p[key])
	}
	return pairs
}

// XML writes them as Hadoop's files are.
func (p Properties) XML() string {
	var text strings.Builder
	text.WriteString("<configuration>\n")
	for _, key := range slices.Sorted(maps.Keys(p)) {
		fmt.Fprintf(&text, "  <property><name>%s</name><value>", key)
		_ = xml.EscapeText(&text, []byte(p[key])) // a Builder never fails
		text.WriteString("</value></property>\n")
	}
	return text.String() + "</configuration>\n"
}
