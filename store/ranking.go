package store

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
)

// Range is [From, To) in one cluster.
type Range struct {
	Cluster  *Cluster
	From, To time.Time
}

// Filter narrows applications down. An empty list passes all, and a queue includes its descendants.
type Filter struct {
	Queues, Users, Owners, Partitions, IDs []string
}

// Selection is the applications that overlap one of the ranges and pass the filter.
type Selection struct {
	Ranges []Range
	Filter
	// Rules and Severities narrow a ranking of applications by their findings, and Search by a part of their name or id. Totals ignore them.
	Rules, Severities []string
	Search            string
}

// Order is what a ranking is by. Rows where it is unknown come last, by allocation.
type Order string

// The orders.
const (
	ByReclaimable  Order = "reclaimable_mb_seconds"
	ByUnusedMemory Order = "measured_mb_seconds - used_mb_seconds"
	ByUnusedCPU    Order = "unused_core_seconds"
	ByAllocation   Order = "allocated_mb_seconds"
)

// Page is a part of a ranking. With no Limit it is all of it.
type Page struct {
	Order         Order
	Offset, Limit int
}

func (p Page) sql(tieBreak string) string {
	return fmt.Sprintf(" ORDER BY %s DESC NULLS LAST, allocated_mb_seconds DESC NULLS LAST, %s OFFSET %d LIMIT nullif(%d, 0)", cmp.Or(p.Order, ByAllocation), tieBreak, p.Offset, p.Limit)
}

// RankedApp is an application with its lifetime figures.
type RankedApp struct {
	App
	Judgement
	Cluster string
}

// where filters rows that have the columns of usage_hours, and app_id if there are IDs.
func (f Filter) where(args *parameters) string {
	conditions := []string{"true"}
	for _, filter := range []struct {
		column string
		values []string
	}{{"user_name", f.Users}, {"owner", f.Owners}, {"partition", f.Partitions}, {"app_id", f.IDs}} {
		if len(filter.values) > 0 {
			conditions = append(conditions, filter.column+" = ANY("+args.add(filter.values)+")")
		}
	}
	if len(f.Queues) > 0 {
		prefixes := make([]string, len(f.Queues))
		for i, queue := range f.Queues {
			prefixes[i] = queue + "."
		}
		conditions = append(conditions, "(queue = ANY("+args.add(f.Queues)+") OR queue ^@ ANY("+args.add(prefixes)+"::text[]))")
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

// containing passes the rows in which one of some columns holds a text, in any case.
func containing(args *parameters, text string, columns ...string) (and string) {
	if text == "" {
		return ""
	}
	pattern := " ILIKE " + args.add("%"+strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(text)+"%")
	return " AND (" + strings.Join(columns, pattern+" OR ") + pattern + ")"
}

func (s Selection) withFindings(args *parameters) string {
	and := containing(args, s.Search, "name", "app_id")
	if len(s.Rules) > 0 {
		and += " AND rules && " + args.add(s.Rules) + "::text[]"
	}
	if len(s.Severities) > 0 {
		and += " AND severity = ANY(" + args.add(s.Severities) + ")"
	}
	return and
}

// Apps ranks the applications that overlap the ranges.
func (s *Store) Apps(ctx context.Context, selection Selection, page Page) ([]RankedApp, error) {
	if len(selection.Ranges) == 0 {
		return nil, nil
	}
	var (
		args  parameters
		parts []string
	)
	for _, r := range selection.Ranges {
		parts = append(parts, fmt.Sprintf("SELECT key, app_id, name, queue, partition, user_name, owner, allocated_mb_seconds, measured_mb_seconds,"+
			" used_mb_seconds, reclaimable_mb_seconds, unused_core_seconds, severity, rules, final_mb_seconds, ends_at FROM apps_during(%d, %s, %s)", r.Cluster.id, args.add(r.From), args.add(r.To)))
	}
	where := selection.where(&args) + selection.withFindings(&args)
	if floor, err := s.floor(ctx, selection, page); err != nil {
		return nil, fmt.Errorf("rank applications: %w", err)
	} else if floor > 0 { // as a literal, which the partial indexes need
		where += fmt.Sprintf(" AND (%s >= %d", page.Order.indexed(), floor) + map[Order]string{ByAllocation: " OR ends_at IS NULL"}[page.Order] + ")"
	}
	// Only the page's rows are read in full.
	const tieBreak = "app_id DESC, key"
	ranked := "SELECT key FROM (" + strings.Join(parts, " UNION ALL ") + ") AS overlapping" + where + page.sql(tieBreak)
	apps, err := selectRows(ctx, s.pool, func(a *RankedApp) columns {
		return append(append(a.App.columns(), a.Judgement.columns()...), column{"(SELECT c.name FROM clusters AS c WHERE c.id = cluster_id)", &a.Cluster})
	}, "SELECT %s FROM apps WHERE key = ANY(ARRAY("+ranked+"))"+Page{Order: page.Order, Limit: page.Limit}.sql(tieBreak), args...)
	if err != nil {
		return nil, fmt.Errorf("rank applications: %w", err)
	}
	return apps, nil
}

// indexed is what the order's index holds.
func (o Order) indexed() Order {
	if o == ByAllocation {
		return "final_mb_seconds"
	}
	return o
}

// floor gives an amount that all of the page's rows reach, or 0. It looks for a page of matches
// among the highest that ended in the range, which spares sorting all of it.
func (s *Store) floor(ctx context.Context, selection Selection, page Page) (floor int64, err error) {
	if page.Order == "" || page.Limit == 0 || selection.IDs != nil {
		return 0, nil
	}
	for _, r := range selection.Ranges {
		// A few hours' applications are soon sorted. So are one person's of a few weeks, which have an index.
		days := r.To.Sub(r.From).Hours() / 24
		if days < 0.9 || (len(selection.Users)+len(selection.Owners) > 0 && days <= 35) {
			continue
		}
		var found int64
		furthest := int(min(4000*days, 200_000)) // far less than sorting the range would cost
		args := parameters{r.Cluster.id, r.From, r.To, furthest, page.Offset + page.Limit - 1}
		where := selection.where(&args) + selection.withFindings(&args)
		if err := s.pool.QueryRow(ctx, fmt.Sprintf(`SELECT coalesce((SELECT floor(amount::numeric)::bigint
			FROM (SELECT *, %[1]s AS amount FROM apps WHERE cluster_id = $1 AND %[1]s > 0 AND ends_at > $2 AND ends_at < $3
				ORDER BY amount DESC LIMIT $4) AS top%[2]s ORDER BY amount DESC OFFSET $5 LIMIT 1), 0)`, page.Order.indexed(), where), args...).Scan(&found); err != nil {
			return 0, err
		}
		floor = max(floor, found)
	}
	return floor, nil
}
