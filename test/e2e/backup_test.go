package e2e_test

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"thrum/store/storetest"
	"thrum/test/fake"
	"thrum/test/harness"
)

// The commands are those of docs/operations.md. Under make test-timescale, the first restore is the move to TimescaleDB.
func TestABackupRestoresWhole(t *testing.T) {
	needsLinux(t)
	if _, err := exec.LookPath("pg_dump"); err != nil {
		t.Skip(err)
	}
	run := func(input []byte, command string, args ...string) []byte {
		t.Helper()
		words := strings.Fields(command)
		cmd := exec.CommandContext(t.Context(), words[0], append(words[1:], args...)...)
		var complaints bytes.Buffer
		cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v: %s", command, err, &complaints)
		}
		return out
	}
	dir, err := os.MkdirTemp("", "thrum-") //nolint:usetesting // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	c := newCluster(t, mapReduce(1), spark(2), service(3))
	th := harness.Launch(t, suite.ServeCommand(t, "--rm", c.rm.URL, "--data-dir", dir)).Ready()
	awaitMeasured(th, 2)
	span := "?from=" + ago(time.Hour).UTC().Format(time.RFC3339Nano) + "&to=" + time.Now().UTC().Format(time.RFC3339Nano)
	awaitPolls(th, c.rm)
	answers := func(th *harness.Thrum) (all [][]row) {
		for _, question := range []string{"apps", "jobs", "queues", "nodes", "chargeback", "queue-settings"} {
			all = append(all, th.Ask(question+span).Rows)
		}
		return all
	}
	want := answers(th)
	dump := run(nil, "pg_dump --no-owner -U thrum -h", filepath.Join(dir, "postgres"), "postgres")
	th.Stop()

	const psql = "psql -X -q -v ON_ERROR_STOP=1"
	onTimescale := os.Getenv("THRUM_TEST_TIMESCALE") != ""
	for round := range 2 {
		dsn, fromTimescale := suite.Database.DSN(t), onTimescale && round > 0
		if fromTimescale {
			run(nil, psql, dsn, "-c", "CREATE EXTENSION timescaledb", "-c", "SELECT timescaledb_pre_restore()")
		}
		if run(dump, psql, dsn); fromTimescale {
			run(nil, psql, dsn, "-c", "SELECT timescaledb_post_restore()")
		}
		th = suite.ServeOn(t, dsn, "--rm", c.rm.URL)
		if diff := gocmp.Diff(want, answers(th)); diff != "" || len(want[2]) == 0 {
			t.Fatal("(-before +restored):", diff)
		}
		c.rm.Put(fake.Finished(10+round, "YARN-SERVICE", time.Now().Add(11*time.Minute), 1)) // it began after the span
		th.Until("it collects", func() bool { return th.Ask("apps?"+anyTime()).Find("app_id", fake.ID(10+round)) != nil })
		if onTimescale && storetest.Query[int](t, dsn, "SELECT count(*) FROM timescaledb_information.chunks")[0] == 0 {
			t.Error("the samples are in no hypertable")
		}
		dump = run(nil, cmp.Or(os.Getenv("THRUM_TEST_PG_DUMP"), "pg_dump"), "--no-owner", dsn)
		th.Stop()
	}
}
