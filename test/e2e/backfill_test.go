package e2e_test

import (
	"strings"
	"testing"
	"time"

	"thrum/test/fake"
)

func TestTheWeekBeforeTheFirstStartIsLoadedAndAnyRangeOnRequest(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	c := newCluster(t)
	known, job, run, old, stranger := wholeApp(0, ago(time.Hour), 400), wholeApp(2, ago(6*day), 400), wholeApp(3, ago(day), 400), wholeApp(4, ago(20*day), 400), wholeApp(6, ago(day), 400)
	known.MBSeconds, job.Queue, stranger.ID = 5_000_000, "daily", "application_1600000000000_0006"
	for _, app := range []whole{known, job, run, old, stranger} {
		c.archive(app)
	}
	c.rm.Put(known.App)
	admin := suite.ServeWritable(t, c.rm.URL)
	admin.LogIn("ann", "secret")
	admin.App(job.ID, "counters").Expect(t, row{"estimated": true, "queue": "root.etl.daily", "user": "carol", "final_status": "SUCCEEDED",
		"allocated_mb_seconds": job.MBSeconds, "allocated_vcore_seconds": job.VcoreSeconds, "reclaimable_mb_seconds": 1_843_200})
	admin.App(run.ID, "event-log").Expect(t, row{"estimated": true, "queue": "root.default", "allocated_mb_seconds": run.MBSeconds})
	admin.App(known.ID, "counters").Expect(t, row{"estimated": false, "allocated_mb_seconds": 5_000_000})
	admin.Source("backfill", "ok", "1 were left out")
	admin.Ask("chargeback").Totals.Expect(t, row{"apps": 3, "allocated_mb_seconds": 5_000_000 + job.MBSeconds + run.MBSeconds, "estimated_mb_seconds": job.MBSeconds + run.MBSeconds})
	contains(t, admin.Run("chargeback"), "ESTIMATED", "are estimated from history servers")

	admin.As("vic").Refused("names in admins", "backfill")
	admin.Refused("three years at most", "backfill", "--from", "2000-01-01")
	contains(t, admin.Run("backfill", "--from", "30d", "--any-id"), "list 5 applications")
	admin.App(old.ID, "counters")
	admin.App(stranger.ID, "counters")
	admin.App(job.ID, "counters").Expect(t, row{"allocated_mb_seconds": job.MBSeconds})
	if again := c.jobs.Requests(fake.JobID(job.ID) + "/counters"); len(again) != 1 {
		t.Error("it was looked up again:", again)
	}
	c.spark.SetFault(fake.Reply(500, ""))
	admin.Refused(c.spark.URL+": HTTP 500", "backfill")
}

func TestAGapIsFilledAsFarAsHistoryGoes(t *testing.T) {
	t.Parallel()
	c, dsn := newCluster(t), suite.Database.DSN(t)
	c.rm.Keep(1)
	orphan := wholeApp(2, ago(9*time.Minute), 400)
	orphan.Tags = "userid=erin"
	c.rm.Put(fake.Finished(100, "YARN-SERVICE", ago(time.Hour), 1), orphan.Running())
	th := suite.ServeOn(t, dsn, "--rm", c.rm.URL)
	th.App(orphan.ID, "running")
	th.Stop()
	for _, app := range []whole{orphan, wholeApp(3, ago(8*time.Minute), 400)} {
		c.archive(app)
		c.rm.Put(app.App)
	}
	c.rm.Put(fake.Finished(101, "YARN-SERVICE", ago(7*time.Minute), 1), fake.Finished(102, "YARN-SERVICE", ago(time.Minute), 1))

	th = suite.ServeOn(t, dsn, "--rm", c.rm.URL)
	th.App(fake.ID(3), "event-log")
	th.Until("the orphan is complete", func() bool {
		return th.App(orphan.ID, "counters").Number("allocated_mb_seconds") == float64(orphan.MBSeconds)
	})
	th.App(orphan.ID, "counters").Expect(t, row{"state": "FINISHED", "owner": "erin", "estimated": true})
	if note := notes(th.Ask("apps")); !strings.Contains(note, "forgot 1 application ") {
		t.Error(note)
	}
}
