package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"thrum/model"
)

// grain is where a piece of a range is read from.
type grain string

const (
	rawGrain  grain = "raw"
	hourGrain grain = "hours"
	dayGrain  grain = "days"
)

// read gives one snapshot, or an hour could be rolled up between choosing the pieces and reading them.
func (s *Store) read(ctx context.Context, queries func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, queries)
}

// rows gives a query for a rollup's rows that together make up the range. Whole days and hours come
// from its tables, and the edges and stale hours from the raw rows, so the result is never behind.
func (r Range) rows(ctx context.Context, tx pgx.Tx, args *parameters, of rollup, coarsest grain) (string, error) {
	var (
		stale    []time.Time
		keptFrom time.Time
	)
	if err := tx.QueryRow(ctx, `SELECT ARRAY(SELECT at FROM stale_hours WHERE cluster_id = $1 AND kind = $2 AND at >= $3 AND at < $4), kept_from
		FROM horizons WHERE kind = $2`, r.Cluster.id, of.kind, r.From, r.To).Scan(&stale, &keptFrom); err != nil {
		return "", err
	}
	pieces := r.cut(stale, keptFrom, coarsest)
	var parts []string
	for _, g := range []grain{rawGrain, hourGrain, dayGrain} {
		if rows := of.stored(g); pieces[g] != nil {
			if g == rawGrain {
				rows = of.fromRaw()
			}
			parts = append(parts, pieces[g].each(r.Cluster, args, rows))
		}
	}
	return strings.Join(parts, " UNION ALL "), nil
}

// readRows reads a rollup's rows for the range. The query calls them "rows".
func readRows[T any](ctx context.Context, r Range, of rollup, coarsest grain, describe func(*T) columns, query func(*parameters) string) (all []T, err error) {
	err = visitRows(ctx, r, of, coarsest, describe, func(row T) { all = append(all, row) }, query)
	return all, err
}

func visitRows[T any](ctx context.Context, r Range, of rollup, coarsest grain, describe func(*T) columns, visit func(T), query func(*parameters) string) error {
	err := r.Cluster.store.read(ctx, func(tx pgx.Tx) error {
		var args parameters
		rows, err := r.rows(ctx, tx, &args, of, coarsest)
		if err != nil {
			return err
		}
		sql := "WITH rows AS (" + rows + ") " + query(&args)
		return eachRow(ctx, tx, describe, visit, sql, args...)
	})
	if err != nil {
		return fmt.Errorf("read the %s rollups: %w", of.name, err)
	}
	return nil
}

// spans are pieces of time.
type spans struct{ from, to []time.Time }

func (s *spans) add(from, to time.Time) { s.from, s.to = append(s.from, from), append(s.to, to) }

// each runs one of a rollup's queries for every piece.
func (s *spans) each(c *Cluster, args *parameters, rows string) string {
	return fmt.Sprintf("SELECT part.* FROM (SELECT %d, * FROM unnest(%s::timestamptz[], %s::timestamptz[])) AS piece (cluster, since, until), LATERAL (%s) AS part",
		c.id, args.add(s.from), args.add(s.to), rows)
}

// cut covers the range with the coarsest pieces that are up to date. A raw piece is within one hour.
func (r Range) cut(stale []time.Time, keptFrom time.Time, coarsest grain) map[grain]*spans {
	zone := r.Cluster.Zone
	staleHours, staleDays := map[int64]bool{}, map[int64]bool{}
	for _, hour := range stale {
		day, _ := model.DayOf(hour, zone)
		staleHours[hour.Unix()], staleDays[day.Unix()] = !hour.Before(keptFrom), true
	}
	pieces := map[grain]*spans{}
	for at := r.From; at.Before(r.To); {
		hour := model.HourOf(at, zone)
		g, end := rawGrain, model.NextHour(hour, zone)
		if day, dayEnd := model.DayOf(at, zone); day.Equal(at) && !dayEnd.After(r.To) && !staleDays[day.Unix()] {
			g, end = coarsest, dayEnd
		} else if end.After(r.To) {
			end = r.To
		} else if hour.Equal(at) && !staleHours[hour.Unix()] {
			g = hourGrain
		}
		if pieces[g] == nil {
			pieces[g] = &spans{}
		}
		if p := pieces[g]; g != rawGrain && len(p.to) > 0 && p.to[len(p.to)-1].Equal(at) {
			p.to[len(p.to)-1] = end
		} else {
			p.add(at, end)
		}
		at = end
	}
	return pieces
}
