package store_test

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"thrum/model"
	"thrum/store"
	"thrum/store/storetest"
)

var server storetest.Server

func TestMain(m *testing.M) { server.Run(m) }

// day0 is a Monday, two weeks before Europe's clocks go back.
var day0 = time.Date(2025, 10, 13, 0, 0, 0, 0, time.UTC)

const day = 24 * time.Hour

// failer is what *testing.T and *rapid.T share.
type failer interface {
	Helper()
	Fatal(...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t failer, what string, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Fatal(what, " (-want +got):\n", diff)
	}
}

// fixture is a database, in which each case of a property test has a cluster of its own.
type fixture struct {
	*store.Store
	t        *testing.T
	dsn      string
	clusters int
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	db, dsn := server.Open(t)
	return &fixture{Store: db, t: t, dsn: dsn}
}

func (f *fixture) cluster(zoneName string) *store.Cluster {
	f.clusters++
	return f.register(fmt.Sprint("c", f.clusters), zoneName)
}

func (f *fixture) register(name, zoneName string) *store.Cluster {
	zone, err := time.LoadLocation(zoneName)
	must(f.t, err)
	c, err := f.Register(f.t.Context(), name, zone, false)
	must(f.t, err)
	return c
}

func (f *fixture) commit(c *store.Cluster, batches ...model.Batch) {
	f.t.Helper()
	for _, batch := range batches {
		must(f.t, c.Commit(f.t.Context(), batch))
	}
}

func within(c *store.Cluster, from, to time.Time) store.Selection {
	return store.Selection{Ranges: []store.Range{{Cluster: c, From: from, To: to}}}
}

func always(c *store.Cluster) store.Selection {
	return within(c, day0.Add(-900*day), day0.Add(900*day))
}

func (f *fixture) apps(selection store.Selection) []store.RankedApp {
	f.t.Helper()
	apps, err := f.Apps(f.t.Context(), selection, store.Page{Order: store.ByAllocation, Limit: 1000})
	must(f.t, err)
	return apps
}

func (f *fixture) totals(selection store.Selection) store.Totals {
	f.t.Helper()
	totals, err := f.Totals(f.t.Context(), selection, store.Ungrouped, store.Page{Order: store.ByAllocation, Limit: 1})
	must(f.t, err)
	return totals[0]
}

func (f *fixture) numbers(sql string, args ...any) []float64 {
	f.t.Helper()
	return storetest.Query[float64](f.t, f.dsn, sql, args...)
}

func finished(number int, start time.Time, length time.Duration, mbSeconds int64) model.App {
	return model.App{ID: fmt.Sprintf("application_1_%04d", number), Name: "load", User: "alice", Owner: "alice", Queue: "root.etl", JobKey: "alice root.etl load",
		Type: "MAPREDUCE", State: model.StateFinished, Submitted: start, Launched: start, Finished: start.Add(length), MBSeconds: &mbSeconds, VcoreSeconds: new(mbSeconds / 1024)}
}

func running(app model.App, mbSeconds int64) model.App {
	app.State, app.Finished, app.MBSeconds, app.VcoreSeconds = "RUNNING", time.Time{}, &mbSeconds, new(mbSeconds/1024)
	return app
}

// factsPeakingAt gives maps of 8 GiB that held 8,192,000 MB-s.
func factsPeakingAt(peakMB float64) model.Facts {
	return model.Facts{Reason: model.ReasonCounters, Rounding: model.DefaultRounding(), Stages: []model.Stage{{SucceededTasks: 1}}, Groups: []model.Group{{
		Attempt: 1, Name: "map", RequestedMB: 8192, GrantedMB: 8192, Seconds: 1000, TaskSeconds: 1000, Basis: model.PeakRSS, PeakRSSMB: &peakMB,
		SampledSeconds: 1000, SampledTaskSeconds: 1000, Intervals: 100, UsedMBSeconds: 1000 * peakMB}}}
}

func TestInstancesThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	dsn := server.DSN(t)
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			db, err := store.Open(t.Context(), dsn, slog.Default())
			if err != nil {
				t.Error(err)
				return
			}
			db.Close()
		})
	}
	all.Wait()
	described, err := store.Probe(t.Context(), dsn)
	must(t, err)
	expect(t, "TimescaleDB is in use", os.Getenv("THRUM_TEST_TIMESCALE") != "", described.Timescale != "")
	if described.Timescale != "" {
		expect(t, "hypertables", []int64{21}, storetest.Query[int64](t, dsn, "SELECT count(*) FROM timescaledb_information.hypertables"))
	}
}

func TestANewerSchemaIsRefused(t *testing.T) {
	f := newFixture(t)
	f.numbers("INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)")
	if _, err := store.Open(t.Context(), f.dsn, slog.Default()); err == nil || !strings.Contains(err.Error(), "newer Thrum") {
		t.Error(err)
	}
}

func TestNoErrorShowsThePassword(t *testing.T) {
	for _, dsn := range []string{"postgres://u:hunter2@127.0.0.1:port/db", "postgres://u:hunter2@/db?host=" + t.TempDir(), "password=hunter2 hunter2"} {
		if _, err := store.Probe(t.Context(), dsn); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v", err)
		}
	}
}
