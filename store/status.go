package store

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/jackc/pgx/v5"

	"thrum/model"
)

// Source is a source's last known state.
type Source struct {
	model.SourceStatus
	Checked   time.Time
	DueBy     time.Time // with no check by then, collection has stalled
	Succeeded time.Time
}

// SaveSources replaces what is known of one kind of source. A zero Succeeded keeps the last one.
func (c *Cluster) SaveSources(ctx context.Context, kind string, sources ...Source) error {
	var batch pgx.Batch
	addresses := []string{}
	for _, s := range sources {
		addresses = append(addresses, s.Address)
		row := append(s.columns(), column{"cluster_id", c.id})
		batch.Queue("INSERT INTO sources ("+row.list()+") VALUES ("+row.placeholders()+`) ON CONFLICT (cluster_id, source, address) DO UPDATE
			SET state = excluded.state, identity = excluded.identity, detail = excluded.detail, fix = excluded.fix, checked_at = excluded.checked_at,
			due_by = excluded.due_by, succeeded_at = coalesce(excluded.succeeded_at, sources.succeeded_at)`, row.fields()...)
	}
	batch.Queue("DELETE FROM sources WHERE cluster_id = $1 AND source = $2 AND address <> ALL($3)", c.id, kind, addresses)
	return c.store.pool.SendBatch(ctx, &batch).Close()
}

func (s *Source) columns() columns {
	return columns{{"source", &s.Source}, {"address", &s.Address}, {"state", (*string)(&s.State)}, {"identity", &s.Identity},
		{"detail", &s.Detail}, {"fix", &s.Fix}, {"checked_at", &s.Checked}, {"due_by", nullable(&s.DueBy)}, {"succeeded_at", nullable(&s.Succeeded)}}
}

// Sources lists the cluster's sources, the ResourceManager first.
func (c *Cluster) Sources(ctx context.Context) ([]Source, error) {
	return selectRows(ctx, c.store.pool, (*Source).columns,
		"SELECT %s FROM sources WHERE cluster_id = $1 ORDER BY source <> $2, source, address", c.id, model.SourceRM)
}

// Coverage counts the applications that have one reason for their evidence.
type Coverage struct {
	Reason   model.Reason
	Apps     int64
	Measured int64
	// OldestEnd shows how far behind the pending ones are.
	OldestEnd time.Time
}

// Coverage counts the applications that overlap the range, and pass the filter, by reason, the commonest first.
func (r Range) Coverage(ctx context.Context, filter Filter) ([]Coverage, error) {
	describe := func(c *Coverage) columns {
		return columns{{"evidence_reason", (*string)(&c.Reason)}, {"sum(apps)::bigint", &c.Apps}, {"sum(measured_apps)::bigint", &c.Measured}, {"min(first_end)", nullable(&c.OldestEnd)}}
	}
	const order = " GROUP BY 1 ORDER BY 2 DESC, 1"
	each := func(args *parameters, from time.Time) string {
		return fmt.Sprintf(`SELECT evidence_reason, 1 AS apps, (measured_mb_seconds IS NOT NULL)::integer AS measured_apps, ends_at AS first_end
			FROM apps_during(%d, %s, %s)`, r.Cluster.id, args.add(from), args.add(r.To)) + filter.where(args)
	}
	if !reflect.ValueOf(filter).IsZero() {
		var args parameters
		sql := "SELECT %s FROM (" + each(&args, r.From) + ") AS matching" + order
		return selectRows(ctx, r.Cluster.store.pool, describe, sql, args...)
	}
	return readRows(ctx, r, reasonRollup, Daily, describe, func(args *parameters) string {
		return "SELECT %s FROM (SELECT evidence_reason, apps, measured_apps, first_end FROM rows UNION ALL " + each(args, r.To) + ") AS parts" + order
	})
}

// Backlog counts the applications that wait for their lookup.
func (c *Cluster) Backlog(ctx context.Context) (apps *int64, err error) {
	var queues []string
	for _, engine := range model.Engines() {
		queues = append(queues, c.lookupQueue(engine))
	}
	err = c.store.pool.QueryRow(ctx, "SELECT count(*) FROM river_job WHERE state IN ('available', 'scheduled', 'retryable', 'running') AND queue = ANY($1)", queues).Scan(&apps)
	return apps, err
}

// Gaps lists the gaps that overlap the range, less the applications that were stored after all.
func (r Range) Gaps(ctx context.Context) ([]model.Gap, error) {
	return selectRows(ctx, r.Cluster.store.pool, func(g *model.Gap) columns {
		return columns{{"from_at", &g.From}, {"to_at", &g.To}, {"apps - found", &g.Apps}}
	}, `SELECT %s FROM gaps, LATERAL (SELECT count(*) AS found FROM apps
			WHERE cluster_id = $1 AND ends_at > from_at AND ends_at < to_at AND state <> 'UNKNOWN' AND NOT hidden) AS later
		WHERE cluster_id = $1 AND to_at > $2 AND from_at < $3 AND (apps > found OR apps IS NULL) ORDER BY from_at`, r.Cluster.id, r.From, r.To)
}

// Pauses lists the times between two polls that neither covers, of a minute or more.
func (r Range) Pauses(ctx context.Context) ([]model.Gap, error) {
	return selectRows(ctx, r.Cluster.store.pool, func(g *model.Gap) columns { return columns{{"from_at", &g.From}, {"to_at", &g.To}} },
		`SELECT %s FROM (SELECT lag(at) OVER (ORDER BY at) AS from_at, at - make_interval(secs => covers_seconds) AS to_at FROM polls WHERE cluster_id = $1
			AND at >= coalesce((SELECT max(at) FROM polls WHERE cluster_id = $1 AND at <= $2), $2)
			AND at <= coalesce((SELECT min(at) FROM polls WHERE cluster_id = $1 AND at >= $3), $3)) AS p
		WHERE to_at - from_at >= interval '1 minute' AND to_at > $2 AND from_at < $3 ORDER BY from_at`, r.Cluster.id, r.From, r.To)
}

// AppTimes gives the first and last time at which a stored application ended, or zero times.
func (c *Cluster) AppTimes(ctx context.Context) (first, last time.Time, err error) {
	err = c.store.pool.QueryRow(ctx, "SELECT min(ends_at), max(ends_at) FROM apps WHERE cluster_id = $1", c.id).Scan(nullable(&first), nullable(&last))
	return first, last, err
}
