// Package lab runs a real Hadoop cluster on loopback: a ResourceManager, two NodeManagers, the
// JobHistory server and the Spark History Server, over the local file system. It needs Linux,
// JDK 17, Maven, micromamba and a C compiler.
package lab

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Options choose the cluster. Only Dir has no default.
type Options struct {
	Dir       string // new or empty, or that of a stopped lab, which is cleared
	Hadoop    string
	Scheduler string // capacity, fair or fifo
	HA        bool   // two ResourceManagers, switched by Failover
	Mutable   bool   // the Capacity Scheduler can be changed by Reconfigure
	YARNOnly  bool   // no history server
	Secure    bool   // HTTPS, ACLs and a KDC, with SPNEGO on Hadoop's web ports
	Tez       bool   // a Timeline Server, and Tez
	HDFS      bool   // a NameNode and a DataNode, for WebHDFS; jobs still use the local file system
	// SparkHistoryOnly starts that server alone, with a heap of 4 GiB, once it has filled the folder of logs.
	SparkHistoryOnly func(logs string) error `json:"-"`
	Port             int                     // the first of 80
	YarnSite         Properties
	// CapacityScheduler replaces the lab's own queues. Its keys have no prefix.
	CapacityScheduler Properties
}

// Lab is a running cluster.
type Lab struct {
	Options
	Cache    string
	JavaHome string
	// PIDs are the daemons', by name.
	PIDs map[string]int `json:"-"`

	kdc *exec.Cmd
}

const stateFile = "lab.json"

// Start starts the daemons and waits until they can run a job. They outlive the caller until Stop.
func Start(ctx context.Context, options Options) (*Lab, error) {
	options.Hadoop = cmp.Or(options.Hadoop, "3.4.3")
	options.Scheduler = cmp.Or(options.Scheduler, "capacity")
	options.Port = cmp.Or(options.Port, 18000)
	l := &Lab{Options: options, PIDs: map[string]int{}}
	if err := l.prepare(ctx); err != nil {
		return nil, err
	}
	if err := l.startDaemons(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("%w (see %s)", err, l.path("logs")), l.Stop())
	}
	return l, nil
}

// Open finds the lab that was started in dir.
func Open(dir string) (*Lab, error) {
	state, err := os.ReadFile(filepath.Join(dir, stateFile))
	if err != nil {
		return nil, fmt.Errorf("no lab was started in %s: %w", dir, err)
	}
	l := &Lab{}
	return l, json.Unmarshal(state, l)
}

// RM is the address of the first ResourceManager, which starts as the active one.
func (l *Lab) RM() string { return l.web(rmWebPort) }

// SecondRM is the address of the other ResourceManager under HA.
func (l *Lab) SecondRM() string { return "http://" + l.address(rmWebPort+secondOffset) }

// JobHistory is the address of the MapReduce history server.
func (l *Lab) JobHistory() string { return l.web(historyPort) }

// SparkHistory is the address of the Spark History Server.
func (l *Lab) SparkHistory() string { return l.web(sparkWebPort) }

// Timeline is the address of the Timeline Server.
func (l *Lab) Timeline() string { return "http://" + l.address(timelinePort) }

// HDFSRoot is HDFS's address for Hadoop's clients.
func (l *Lab) HDFSRoot() string { return "hdfs://" + l.address(hdfsPort+1) }

// WebHDFS is HDFS's address for Thrum.
func (l *Lab) WebHDFS() string { return "webhdfs://" + l.address(hdfsPort) }

// SparkLogs is the folder of Spark's event logs.
func (l *Lab) SparkLogs() string { return l.path("spark-events") }

// JobFiles is the JobHistory server's folder.
func (l *Lab) JobFiles() string { return l.path("staging", "history", "done") }

func (l *Lab) web(offset int) string {
	return map[bool]string{false: "http://", true: "https://"}[l.Secure] + l.address(offset)
}

func (l *Lab) path(parts ...string) string {
	return filepath.Join(append([]string{l.Dir}, parts...)...)
}

func (l *Lab) prepare(ctx context.Context) error {
	if err := l.checkPort(); err != nil {
		return fmt.Errorf("is a lab running already? %w", err)
	}
	if old, err := Open(l.Dir); err == nil {
		if err := errors.Join(old.Stop(), os.RemoveAll(l.Dir)); err != nil {
			return err
		}
	}
	if entries, _ := os.ReadDir(l.Dir); len(entries) > 0 {
		return fmt.Errorf("%s is neither empty nor a lab's folder", l.Dir)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	l.Cache = filepath.Join(cache, "thrum-lab")
	java, err := exec.LookPath("java")
	if err == nil {
		java, err = filepath.EvalSymlinks(java)
	}
	if err != nil {
		return fmt.Errorf("the lab needs JDK 17: %w", err)
	}
	l.JavaHome = filepath.Dir(filepath.Dir(java))
	state, err := json.Marshal(l)
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(l.Dir, 0o755), os.WriteFile(l.path(stateFile), state, 0o644)); err != nil {
		return err
	}
	if err := l.install(ctx); err != nil {
		return err
	}
	return l.writeConfiguration()
}

func (l *Lab) startDaemons(ctx context.Context) error {
	const server = "org.apache.hadoop.yarn.server."
	forever := context.WithoutCancel(ctx)
	sparkHistory := l.spark(forever, "spark-class", "org.apache.spark.deploy.history.HistoryServer")
	if l.SparkHistoryOnly != nil {
		sparkHistory.Env = append(sparkHistory.Env, "SPARK_DAEMON_MEMORY=4g", "SPARK_HISTORY_OPTS=-Dspark.history.fs.update.interval=1h")
		if err := l.SparkHistoryOnly(l.SparkLogs()); err != nil {
			return err
		}
		return cmp.Or(l.startDaemon("spark-history", sparkHistory), Await(ctx, l.SparkHistory()+"/api/v1/version", "spark"))
	}
	if l.Secure {
		if err := l.startKDC(ctx); err != nil {
			return err
		}
	}
	daemons := map[string]*exec.Cmd{
		"rm1":           l.hadoop(forever, server+"resourcemanager.ResourceManager", "-Dyarn.resourcemanager.ha.id=rm1"),
		"node1":         l.hadoop(forever, server+"nodemanager.NodeManager", l.nodeSettings(0).pairs("-D")...),
		"node2":         l.hadoop(forever, server+"nodemanager.NodeManager", l.nodeSettings(1).pairs("-D")...),
		"jobhistory":    l.hadoop(forever, "org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer"),
		"spark-history": sparkHistory,
	}
	if l.YARNOnly {
		delete(daemons, "jobhistory")
		delete(daemons, "spark-history")
	}
	if l.HA {
		daemons["rm2"] = l.hadoop(forever, server+"resourcemanager.ResourceManager", "-Dyarn.resourcemanager.ha.id=rm2")
	}
	if l.Tez {
		daemons["timeline"] = l.hadoop(forever, server+"applicationhistoryservice.ApplicationHistoryServer")
	}
	if l.HDFS {
		const hdfs = "org.apache.hadoop.hdfs.server."
		own := "-Dfs.defaultFS=" + l.HDFSRoot()
		if err := run(l.hadoop(ctx, hdfs+"namenode.NameNode", own, "-format")); err != nil {
			return err
		}
		daemons["namenode"], daemons["datanode"] = l.hadoop(forever, hdfs+"namenode.NameNode", own), l.hadoop(forever, hdfs+"datanode.DataNode", own)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for name, cmd := range daemons {
		if err := l.startDaemon(name, cmd); err != nil {
			return err
		}
		go func() { cancel(errors.Join(fmt.Errorf("%s ended", name), cmd.Wait())) }()
	}
	if l.Secure {
		return l.awaitPorts(ctx, rmWebPort, nodePort, nodePort+secondOffset, historyPort, sparkWebPort)
	}
	if l.HA {
		if err := errors.Join(Await(ctx, l.RM()+"/ws/v1/cluster/info", "STANDBY"), Await(ctx, l.SecondRM()+"/ws/v1/cluster/info", "STANDBY"),
			l.Admin(ctx, "-transitionToActive", "rm1")); err != nil {
			return err
		}
	}
	var optional error
	if l.Tez {
		optional = Await(ctx, l.Timeline()+"/ws/v1/timeline", "Timeline API")
	}
	if l.HDFS && optional == nil {
		optional = Await(ctx, "http://"+l.address(hdfsPort)+"/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState", `"NumLiveDataNodes" : 1`)
	}
	if !l.YARNOnly && optional == nil {
		optional = cmp.Or(Await(ctx, l.JobHistory()+"/ws/v1/history/info", "hadoopVersion"), Await(ctx, l.SparkHistory()+"/api/v1/version", "spark"))
	}
	return errors.Join(optional, Await(ctx, l.RM()+"/ws/v1/cluster/metrics", `"activeNodes":2`))
}

func (l *Lab) startDaemon(name string, cmd *exec.Cmd) error {
	log, err := os.Create(l.path("logs", name+".log"))
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		return err
	}
	l.PIDs[name] = cmd.Process.Pid
	return nil
}

// Admin runs `yarn rmadmin`.
func (l *Lab) Admin(ctx context.Context, args ...string) error {
	return run(l.hadoop(ctx, "org.apache.hadoop.yarn.client.cli.RMAdminCLI", args...))
}

// Failover makes the second ResourceManager the active one.
func (l *Lab) Failover(ctx context.Context) error {
	return errors.Join(l.Admin(ctx, "-transitionToStandby", "rm1"), l.Admin(ctx, "-transitionToActive", "rm2"))
}

// Stop ends the lab's daemons and containers. Containers leave their NodeManager's process group,
// so they are known by this lab's own library in their environment.
func (l *Lab) Stop() error {
	if l.kdc != nil && l.kdc.Process != nil { // which may have another library
		_ = l.kdc.Process.Kill()
	}
	mark := []byte("LD_PRELOAD=" + l.path("loopback.so") + "\x00")
	for range 100 {
		processes, err := filepath.Glob("/proc/[0-9]*/environ")
		if err != nil {
			return err
		}
		found := false
		for _, process := range processes {
			if environment, _ := os.ReadFile(process); bytes.Contains(environment, mark) {
				pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(process)))
				found = syscall.Kill(pid, syscall.SIGKILL) == nil || found
			}
		}
		if !found {
			// A dying process loses its environment before it closes its sockets.
			for tries := 0; tries < 20 && l.checkPort() != nil; tries++ {
				time.Sleep(100 * time.Millisecond)
			}
			return nil
		}
		time.Sleep(100 * time.Millisecond)
	}
	return errors.New("some of the lab's processes would not end")
}

func (l *Lab) checkPort() error {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", l.address(rmWebPort))
	if err != nil {
		return err
	}
	return listener.Close()
}

func (l *Lab) classpath() string {
	return l.path("conf") + ":" + l.path("src") + ":" + l.path("jobs.jar") + ":" + l.path("classes") + ":" + filepath.Join(l.hadoopJars(), "*")
}

func (l *Lab) hadoop(ctx context.Context, class string, args ...string) *exec.Cmd {
	// The JIT and GC flags spare a small machine. Containers keep the JVM's defaults.
	return l.command(ctx, "java", append([]string{"-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.security.krb5.conf=" + l.KerberosConfig(),
		"-cp", l.classpath(), class}, args...))
}

func (l *Lab) spark(ctx context.Context, script string, args ...string) *exec.Cmd {
	return l.command(ctx, "bash", append([]string{filepath.Join(l.sparkHome(), "bin", script)}, args...))
}

func (l *Lab) command(ctx context.Context, program string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = l.Dir
	cmd.Env = append(os.Environ(), l.environment().pairs("")...)
	return cmd
}

// Get fetches JSON from one of the lab's daemons.
func Get(ctx context.Context, url string) ([]byte, error) {
	return send(ctx, http.MethodGet, url, "", "")
}

func send(ctx context.Context, method, url, contentType, content string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, tail(body))
	}
	return body, err
}

// Await waits until the reply from url contains text.
func Await(ctx context.Context, url, text string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		if body, err := Get(ctx, url); err == nil && bytes.Contains(body, []byte(text)) {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s at %s: %w", text, url, context.Cause(ctx))
		case <-time.After(300 * time.Millisecond):
		}
	}
}
