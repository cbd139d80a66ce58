package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"thrum/analyzer/plan"
	"thrum/analyzer/scheduler"
	"thrum/model"
)

// MostReplayed bounds the memory of a replay. It is five weeks of 20,000 applications a day.
const MostReplayed = 750_000

// Sampled narrows the range to the time whose samples of applications are kept, and to its last
// MostReplayed applications. It also gives the usual time between samples, or 0 if there is none.
func (r Range) Sampled(ctx context.Context) (sampled Range, poll time.Duration, err error) {
	var seconds float64
	sampled.Cluster = r.Cluster
	if err := r.Cluster.store.pool.QueryRow(ctx, `SELECT coalesce((SELECT ends_at FROM apps WHERE cluster_id = $1 AND ends_at >= $2 AND ends_at < $3
		ORDER BY ends_at DESC OFFSET $4 LIMIT 1), $2)`, r.Cluster.id, r.From, r.To, MostReplayed).Scan(&r.From); err != nil {
		return sampled, 0, err
	}
	err = r.Cluster.store.pool.QueryRow(ctx, `SELECT min(at), max(at), coalesce(percentile_disc(0.5) WITHIN GROUP (ORDER BY covers_seconds), 0)
		FROM polls WHERE cluster_id = $1 AND at >= $2 AND at < $3 AND apps_extent <> ''`, r.Cluster.id, r.From, r.To).Scan(nullable(&sampled.From), nullable(&sampled.To), &seconds)
	poll = time.Duration(seconds * float64(time.Second))
	// Within a poll or two of either end, the range is covered as it was asked for.
	if sampled.From.Sub(r.From) <= 2*poll {
		sampled.From = r.From
	}
	if r.To.Sub(sampled.To) <= 2*poll {
		sampled.To = r.To
	}
	return sampled, poll, err
}

// Nodes gives each partition's working nodes as last polled, all of their mean size.
func (c *Cluster) Nodes(ctx context.Context) ([]scheduler.Nodes, error) {
	return selectRows(ctx, c.store.pool, func(n *scheduler.Nodes) columns {
		return columns{{"partition", &n.Partition}, {"nodes", &n.Count}, {"total_mb / nodes", &n.Size.MB}, {"coalesce(total_vcores, 0) / nodes", &n.Size.Vcores}}
	}, `SELECT %s FROM partition_samples WHERE cluster_id = $1 AND nodes > 0
		AND at = (SELECT at FROM partition_samples WHERE cluster_id = $1 ORDER BY at DESC LIMIT 1) ORDER BY partition`, c.id)
}

// followed is an application whose samples are being read.
type followed struct {
	plan.History
	// One whose AM and workers are in different partitions is replayed in that of its workers.
	partitions []followedPart
}

type followedPart struct {
	name    string
	mostMB  int64
	samples []plan.Sample
}

// EachHistory visits each application that held anything in the range. Only the samples of those
// that ran at one time are in memory together.
func (r Range) EachHistory(ctx context.Context, visit func(*plan.History)) error {
	apps, order, err := r.launchedApps(ctx)
	if err != nil {
		return fmt.Errorf("read the applications: %w", err)
	}
	done := func(key int64) {
		app := apps[key]
		var mostMB int64
		for _, part := range app.partitions {
			if part.mostMB > mostMB {
				mostMB, app.Partition, app.Samples = part.mostMB, part.name, part.samples
			}
		}
		visit(&app.History)
		delete(apps, key)
	}
	var (
		key, amMB int64
		at        time.Time
		partition []byte
		gone      bool
		s         plan.Sample
	)
	rows, _ := r.Cluster.store.pool.Query(ctx, `SELECT app_key, at, partition, gone, coalesce(allocated_mb, 0), coalesce(pending_mb, 0), coalesce(containers, 0), coalesce(am_mb, 0)
		FROM app_samples WHERE cluster_id = $1 AND at >= $2 AND at < $3 ORDER BY at`, r.Cluster.id, r.From, r.To)
	if _, err := pgx.ForEachRow(rows, []any{&key, &at, &partition, &gone, &s.MB, &s.PendingMB, &s.Containers, &amMB}, func() error {
		if app := apps[key]; app != nil {
			s.At, app.AMMB = at.UnixMilli(), max(app.AMMB, amMB)
			if app.add(partition, s, gone); gone && !app.Running && s.At >= app.Ended {
				done(key)
			}
		}
		return nil
	}); err != nil {
		return fmt.Errorf("read the applications' samples: %w", err)
	}
	for _, key := range order {
		if apps[key] != nil {
			done(key)
		}
	}
	return nil
}

func (f *followed) add(partition []byte, s plan.Sample, gone bool) {
	i := 0
	for i < len(f.partitions) && f.partitions[i].name != string(partition) {
		i++
	}
	if i == len(f.partitions) {
		f.partitions = append(f.partitions, followedPart{name: string(partition)})
	}
	if part := &f.partitions[i]; !gone {
		part.mostMB, part.samples = max(part.mostMB, s.MB), append(part.samples, s)
	}
}

func (r Range) launchedApps(ctx context.Context) (apps map[int64]*followed, order []int64, err error) {
	var (
		key                        int64
		h                          plan.History
		app                        model.App
		submitted, launched, ended time.Time
	)
	apps, names := map[int64]*followed{}, map[string]string{}
	shared := func(name *string) {
		if known, has := names[*name]; has {
			*name = known
		} else {
			names[*name] = *name
		}
	}
	// Before Hadoop 2.9 there is no time of launch.
	rows, _ := r.Cluster.store.pool.Query(ctx, `SELECT key, queue, user_name, partition, CASE WHEN job_key = app_id THEN '' ELSE job_key END, type, priority,
			starts_at, greatest(launched_at, starts_at), coalesce(ends_at, seen_at), ends_at IS NULL,
			allocated_mb_seconds, coalesce(allocated_vcore_seconds, 0), coalesce(reclaimable_mb_seconds, 0)
		FROM apps_during($1, $2, $3) WHERE allocated_mb_seconds > 0 AND state <> 'UNKNOWN'`, r.Cluster.id, r.From, r.To)
	_, err = pgx.ForEachRow(rows, []any{&key, &h.Queue, &h.User, &h.Partition, &h.JobKey, &app.Type, &h.Priority, &submitted, &launched, &ended, &h.Running,
		&h.MBSeconds, &h.VcoreSeconds, &h.ReclaimableMBSeconds}, func() error {
		for _, name := range [...]*string{&h.Queue, &h.User, &h.Partition, &h.JobKey} {
			shared(name)
		}
		h.Submitted, h.Launched, h.Ended = submitted.UnixMilli(), launched.UnixMilli(), ended.UnixMilli()
		h.Reuses = app.Engine() == model.Spark || app.Engine() == model.Tez
		apps[key], order = &followed{History: h}, append(order, key)
		return nil
	})
	slices.Sort(order)
	return apps, order, err
}
