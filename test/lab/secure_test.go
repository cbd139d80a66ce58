//go:build lab

package lab_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"thrum/test/fake"
	"thrum/test/lab"
)

func TestKerberosAndHTTPS(t *testing.T) {
	cluster := start(t, lab.Options{Secure: true})
	t.Setenv("KRB5_CONFIG", cluster.KerberosConfig())
	site := []string{"--hadoop-conf", cluster.Conf(), "--ca-file", cluster.CAFile()}
	flags := append([]string{"--poll", "1s", "--keytab", cluster.Keytab("thrum")}, site...)
	th := suite.Serve(t, flags...)
	th.Source("resourcemanager", "ok", "2 nodes").Expect(t, row{"identity": "thrum"})
	loggedIn := time.Now()

	var (
		both     sync.WaitGroup
		job, run lab.Run
		errs     [2]error
	)
	both.Go(func() {
		job, errs[0] = cluster.Streaming(t.Context(), lab.Job{Name: "secured", Queue: "daily", Tasks: 2, AskMB: 2048, HoldMB: 100, For: 15 * time.Second})
	})
	run, errs[1] = cluster.Spark(t.Context(), lab.Job{Name: "secured", Tasks: 2, AskMB: 1024, HoldMB: 50, For: 15 * time.Second,
		Settings: lab.Properties{"spark.executor.metrics.pollingInterval": "1s"}})
	both.Wait()
	must(t, errs[0])
	must(t, errs[1])
	time.Sleep(time.Until(loggedIn.Add(2*lab.TicketLife + 5*time.Second))) // past the first ticket's last renewal
	reported := map[string]row{}
	for id, reason := range map[string]string{job.AppID: "counters", run.AppID: "event-log"} {
		reported[id] = th.App(id, reason)
		reported[id].Expect(t, row{"user": "root", "evidence": "container", "estimated": false})
	}
	th.Source("nodemanagers", "ok", "2 of 2 nodes report").Expect(t, row{"identity": "thrum@" + lab.Realm})
	if _, after, _ := strings.Cut(th.Log(), "resourcemanager is ok"); strings.Contains(after, "Kerberos") || strings.Contains(after, "resourcemanager is") {
		t.Error("collection was interrupted")
	}

	doctor := func(want string, flags ...string) {
		t.Helper()
		if result := suite.Exec(t, append([]string{"KRB5CCNAME=" + os.Getenv("KRB5CCNAME"), "doctor", "--format", "csv", "--data-dir", t.TempDir()}, flags...)...); !strings.Contains(result.Stdout, want) {
			t.Errorf("no %q in %+v", want, result)
		}
	}
	as := func(name string, more ...string) []string {
		return append(append([]string{"--keytab", cluster.Keytab(name)}, site...), more...)
	}
	doctor("read "+job.AppID+" of user root: memory peaks", as("thrum")...)
	doctor("set ca_file", "--rm", cluster.RM(), "--keytab", cluster.Keytab("thrum"))
	doctor("hidden by ACLs", as("guest")...)

	cache := filepath.Join(t.TempDir(), "tickets")
	t.Setenv("KRB5CCNAME", "FILE:"+cache)
	doctor("there is no keytab", site...)
	kinit := func() { must(t, cluster.Kerberos(t.Context(), "kinit", "-kt", cluster.Keytab("thrum"), "thrum").Run()) }
	kinit()
	config := filepath.Join(filepath.Dir(cache), "thrum.yml")
	must(t, os.WriteFile(config, []byte("clusters: [{kerberos: {cache: tickets}}]"), 0o600))
	fromCache := suite.Serve(t, append([]string{"--poll", "1s", "--config", config}, site...)...)
	fromCache.Source("resourcemanager", "ok", "")
	fromCache.Source("resourcemanager", "down", "the ticket has expired")
	kinit()
	fromCache.Source("resourcemanager", "ok", "")

	// With no ResourceManager's record of them, the real history servers give both applications.
	backfilled := suite.ServeWritable(t, fake.StartRM(t).URL, append([]string{"--mr-history", cluster.JobHistory(), "--spark-history", cluster.SparkHistory()}, flags...)...)
	backfilled.LogIn("ann", "secret")
	backfilled.Run("backfill", "--any-id")
	for id, app := range reported {
		estimated := backfilled.App(id, app.Text("evidence_reason"))
		estimated.Expect(t, row{"estimated": true, "name": "secured", "user": "root", "queue": app["queue"]})
		share := estimated.Number("allocated_mb_seconds") / app.Number("allocated_mb_seconds")
		if t.Logf("%s: the estimate is %.0f%% of the ResourceManager's figure", app["type"], 100*share); share < 0.5 || share > 1.05 {
			t.Error("that is too far off")
		}
	}

	must(t, cluster.Kadmin(t.Context(), "cpw -randkey guest"))
	doctor("does not have the KDC's current key", as("guest")...)
	must(t, cluster.Kadmin(t.Context(), "delprinc -force guest"))
	doctor("does not know guest@"+lab.Realm, as("guest")...)
	must(t, cluster.Kadmin(t.Context(), "delprinc -force HTTP/localhost"))
	doctor("does not know HTTP/localhost", as("thrum", "--rm", strings.Replace(cluster.RM(), "127.0.0.1", "localhost", 1))...)
	must(t, cluster.RestartKDC(t.Context(), time.Hour))
	doctor("Kerberos, clock", as("thrum")...)
	must(t, cluster.RestartKDC(t.Context(), 0))
	must(t, cluster.Kadmin(t.Context(), "cpw -randkey HTTP/127.0.0.1"))
	doctor("Kerberos, ticket: the server refused it", as("thrum")...)
}
