package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"thrum/model"
)

// Grouping is what totals are split by, besides the cluster.
type Grouping string

// The groupings. Ungrouped gives one row for all clusters together.
const (
	Ungrouped    Grouping = ""
	PerUser      Grouping = "user_name"
	PerOwner     Grouping = "owner"
	PerQueue     Grouping = "queue"
	PerPartition Grouping = "partition"
	// PerAccount fills Queue, Partition, User and Owner.
	PerAccount Grouping = "queue, partition, user_name, owner"
)

// Totals are the parts of applications' figures that fall within a range.
type Totals struct {
	Cluster                       string
	Queue, Partition, User, Owner string
	Apps, MeasuredApps            int64

	AllocatedMBSeconds, AllocatedVcoreSeconds               *float64
	MeasuredMBSeconds, UsedMBSeconds, ReclaimableMBSeconds  *float64
	RequestedCoreSeconds, UsedCPUSeconds, UnusedCoreSeconds *float64
	// EstimatedMBSeconds is the part of the allocation that is known only from history servers.
	EstimatedMBSeconds *float64
}

func (t *Totals) columns() columns {
	return columns{{"cluster", &t.Cluster}, {"queue", &t.Queue}, {"partition", &t.Partition}, {"user_name", &t.User}, {"owner", &t.Owner},
		{"coalesce(apps, 0)::bigint", &t.Apps}, {"coalesce(measured_apps, 0)::bigint", &t.MeasuredApps},
		{"allocated_mb_seconds", &t.AllocatedMBSeconds}, {"allocated_vcore_seconds", &t.AllocatedVcoreSeconds},
		{"measured_mb_seconds", &t.MeasuredMBSeconds}, {"used_mb_seconds", &t.UsedMBSeconds}, {"reclaimable_mb_seconds", &t.ReclaimableMBSeconds},
		{"requested_core_seconds", &t.RequestedCoreSeconds}, {"used_cpu_seconds", &t.UsedCPUSeconds}, {"unused_core_seconds", &t.UnusedCoreSeconds},
		{"estimated_mb_seconds", &t.EstimatedMBSeconds}}
}

// Totals sums the selected applications. Whole days and hours come from the rollups, and the
// edges and stale hours from the applications themselves, so the result is never behind.
func (s *Store) Totals(ctx context.Context, selection Selection, grouping Grouping, page Page) (totals []Totals, err error) {
	labels, groupBy := "'' AS cluster", ""
	if grouping != Ungrouped {
		labels, groupBy = "(SELECT name FROM clusters WHERE id = cluster_id) AS cluster", " GROUP BY cluster_id, "+string(grouping)
	}
	for _, column := range []string{"queue", "partition", "user_name", "owner"} {
		blank := "''"
		if slices.Contains(strings.Split(string(grouping), ", "), column) {
			blank = column
		}
		labels += ", " + blank + " AS " + column
	}
	err = s.read(ctx, func(tx pgx.Tx) error {
		var args parameters
		parts := []string{"SELECT * FROM usage_days WHERE false"}
		for _, r := range selection.Ranges {
			more, err := r.usageParts(ctx, tx, &args, selection.IDs)
			if err != nil {
				return err
			}
			parts = append(parts, more...)
		}
		selection.IDs = nil
		totals, err = selectRows(ctx, tx, (*Totals).columns, "SELECT %s FROM (SELECT "+labels+", "+summed(usageSums)+
			" FROM ("+strings.Join(parts, " UNION ALL ")+") AS parts"+selection.where(&args)+groupBy+") AS totals"+page.sql("queue, user_name, owner, cluster"), args...)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("sum applications: %w", err)
	}
	return totals, nil
}

func summed(columns []string) string {
	sums := make([]string, len(columns))
	for i, column := range columns {
		sums[i] = fmt.Sprintf("sum(%s) AS %[1]s", column)
	}
	return strings.Join(sums, ", ")
}

// usageParts gives queries for rows of usage_hours that together make up the range.
func (r Range) usageParts(ctx context.Context, tx pgx.Tx, args *parameters, ids []string) ([]string, error) {
	id := r.Cluster.id
	only := args.add(ids) + "::text[]"
	from := args.add(r.From) + "::timestamptz"
	// Rollups count an application where it started, which for these was before the range.
	parts := []string{fmt.Sprintf(`SELECT cluster_id, %[3]s, queue, partition, user_name, owner, 1, (measured_mb_seconds IS NOT NULL)::integer%[1]s
		FROM apps_during(%[2]d, %[3]s, %[3]s) WHERE %[4]s IS NULL OR app_id = ANY(%[4]s)`, strings.Repeat(", NULL::float8", len(usageSums)-2), id, from, only)}

	if ids != nil { // rollups do not know single applications
		return append(parts, fmt.Sprintf("SELECT * FROM usage_during(%d, %s, %s, %s)", id, from, args.add(r.To), only)), nil
	}
	rows, err := r.rows(ctx, tx, args, usageRollup, dayGrain)
	return append(parts, rows), err
}

// ReclaimableIn sums a partition's reclaimable MB-seconds over some of the range's hours, given by their starts.
func (r Range) ReclaimableIn(ctx context.Context, partition string, hours []time.Time) (*float64, error) {
	starts := make([]string, len(hours))
	for i, hour := range hours {
		starts[i] = model.Later(hour, r.From).UTC().Format(time.RFC3339Nano)
	}
	of := usageRollup
	of.only = " AND at = ANY('{" + strings.Join(starts, ",") + "}'::timestamptz[])"
	sums, err := readRows(ctx, r, of, Hourly, func(sum **float64) columns { return columns{{"sum(reclaimable_mb_seconds)", sum}} }, func(args *parameters) string {
		return "SELECT %s FROM rows WHERE partition = " + args.add(partition) + of.only
	})
	if err != nil {
		return nil, err
	}
	return sums[0], nil
}
