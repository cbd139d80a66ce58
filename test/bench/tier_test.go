package bench_test

import (
	_ "embed"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"thrum/analyzer/diagnose"
	"thrum/store"
	"thrum/store/storetest"
)

// tier is a size of cluster, and how much of its history is stored.
type tier struct {
	name                                   string
	nodes, leaves, users, jobs, appsPerDay int
	running, days, sampleDays              int
	// changing is the share of queues whose load differs from one poll to the next.
	changing float64
}

var (
	usual = tier{"usual", 150, 50, 200, 8000, 20_000, 300, 397, 35, 0.5}
	large = tier{"large", 10_000, 2000, 4000, 60_000, 250_000, 5000, 30, 2, 0.2}
)

const nodeMB int64 = 256 << 10

//go:embed tier.sql
var tierSQL string

// seed is new for each run, so that nothing is tuned to it. THRUM_TEST_SEED repeats one.
func seed(b *testing.B) uint64 {
	seed, err := strconv.ParseUint(os.Getenv("THRUM_TEST_SEED"), 10, 32)
	if err != nil {
		seed = uint64(time.Now().Unix())
	}
	b.Log("seed", seed)
	return seed
}

// load writes the raw rows in SQL, as collecting them would take hours, and has Thrum roll them up.
// With THRUM_BENCH_KEEP, the database stays on the server in THRUM_TEST_DATABASE and is used again.
func (t tier) load(b *testing.B) (dsn string) {
	if server := os.Getenv("THRUM_TEST_DATABASE"); os.Getenv("THRUM_BENCH_KEEP") == "" {
		dsn = suite.Database.DSN(b)
	} else {
		kept, err := url.Parse(server)
		must(b, err)
		if kept.Path = "/" + t.name; len(storetest.Query[int](b, server, "SELECT 1 FROM pg_database WHERE datname = $1", t.name)) > 0 {
			return kept.String()
		}
		dsn = kept.String()
		storetest.Query[string](b, server, "CREATE DATABASE "+t.name)
	}
	db, err := store.Open(b.Context(), dsn, slog.Default())
	must(b, err)
	defer db.Close()
	cluster, err := db.Register(b.Context(), "default", time.UTC, false)
	must(b, err)
	conn, err := pgx.Connect(b.Context(), dsn)
	must(b, err)
	defer conn.Close(b.Context())
	var pairs []string
	for name, value := range map[string]any{"nodes": t.nodes, "leaves": t.leaves, "users": t.users, "jobs": t.jobs, "per_day": t.appsPerDay, "running": t.running,
		"days": t.days, "sample_days": t.sampleDays, "changing": t.changing, "rules": diagnose.Thresholds{}.Version(), "seed": float64(seed(b)%1e6) / 1e6} {
		pairs = append(pairs, "{"+name+"}", fmt.Sprint(value))
	}
	for step := range strings.SplitSeq(strings.NewReplacer(pairs...).Replace(tierSQL), "\n\n") {
		started := time.Now()
		if strings.HasPrefix(step, "-- Thrum rolls") {
			must(b, cluster.RollUp(b.Context(), time.Now()))
		} else if _, err := conn.Exec(b.Context(), step); err != nil {
			b.Fatal(err, "\n", step)
		}
		if took := time.Since(started); took > 10*time.Second {
			fmt.Printf("%s: %.0f s: %.70s\n", t.name, took.Seconds(), strings.Split(step, "\n")[0])
		}
	}
	return dsn
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
