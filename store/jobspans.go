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

// Most jobs run daily or less often, so a rollup by day is hardly shorter than the runs themselves.
// Hence longer spans, each made of the next shorter ones.
var jobSpanDays = []int{64, 16, 4, 1}

const (
	jobKeys = "job_key, queue, partition, user_name, owner"
	jobSums = "runs, measured_runs, failed_runs, allocated_mb_seconds, measured_mb_seconds, reclaimable_mb_seconds, unused_core_seconds"
	// jobRow is what both jobRuns and job_spans have.
	jobRow = jobKeys + ", " + jobSums + ", first_share, last_share"
)

// jobRuns has each run as a span of its own, with its end as at.
const jobRuns = `(SELECT cluster_id, ends_at AS at, app_id, ` + jobKeys + `, 1 AS runs, (measured_mb_seconds IS NOT NULL)::integer AS measured_runs,
		(final_status = 'FAILED' OR state = 'FAILED')::integer AS failed_runs, allocated_mb_seconds::float8, measured_mb_seconds::float8,
		reclaimable_mb_seconds::float8, unused_core_seconds, share AS first_share, share AS last_share
	FROM apps, LATERAL (SELECT (1000 * date_part('epoch', ends_at))::bigint * 1024
		+ (1000::float8 * reclaimable_mb_seconds / nullif(allocated_mb_seconds, 0))::bigint) AS packed (share)
	WHERE job_key <> app_id) AS runs`

// spanOf gives the span of a number of days that a time is in. Spans count from 1 January 1900.
func (c *Cluster) spanOf(t time.Time, days int) (start, end time.Time) {
	const epochDay = 25567
	year, month, day := t.In(c.Zone).Date()
	number := epochDay + int(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix()/(24*3600))
	day -= max(0, number) % days
	return model.Midnight(year, month, day, c.Zone), model.Midnight(year, month, day+days, c.Zone)
}

func (c *Cluster) rollUpJobs(batch *pgx.Batch, marks []staleMark, _, _ time.Time) {
	merged := "sum(" + strings.ReplaceAll(jobSums, ", ", "), sum(") + "), min(first_share), max(last_share)"
	source := jobRuns
	for _, days := range slices.Backward(jobSpanDays) {
		done := map[int64]bool{}
		for _, m := range marks {
			if start, end := c.spanOf(m.at, days); !done[start.Unix()] {
				done[start.Unix()] = true
				batch.Queue("DELETE FROM job_spans WHERE cluster_id = $1 AND days = $2 AND at = $3", c.id, days, start)
				batch.Queue("INSERT INTO job_spans (cluster_id, days, at, "+jobRow+") SELECT $1::integer, $2::integer, $3::timestamptz, "+jobKeys+", "+merged+
					" FROM "+source+" WHERE cluster_id = $1 AND at >= $3 AND at < $4 GROUP BY "+jobKeys, c.id, days, start, end)
			}
		}
		source = fmt.Sprintf("(SELECT * FROM job_spans WHERE days = %d) AS shorter", days)
	}
}

// jobRows gives a query for rows of jobRow that make up the range, from the longest spans that are up to date.
func (r Range) jobRows(ctx context.Context, tx pgx.Tx, args *parameters, filter Filter) (string, error) {
	c := r.Cluster
	var (
		stale                 []time.Time
		keptFrom, first, last time.Time
	)
	if err := tx.QueryRow(ctx, `SELECT ARRAY(SELECT at FROM stale_hours WHERE cluster_id = $1 AND kind = $2 AND at >= $3 AND at < $4 ORDER BY at),
		(SELECT kept_from FROM horizons WHERE kind = $5), min(ends_at), max(ends_at) FROM apps WHERE cluster_id = $1`,
		c.id, jobsKind, r.From, r.To, usageKind).Scan(&stale, &keptFrom, nullable(&first), nullable(&last)); err != nil {
		return "", err
	}
	fitting := func(at time.Time) (days int, end time.Time) {
		next, _ := slices.BinarySearchFunc(stale, at, time.Time.Compare)
		for _, days = range jobSpanDays {
			var start time.Time
			if start, end = c.spanOf(at, days); start.Equal(at) && !end.After(r.To) && !at.Before(keptFrom) && filter.IDs == nil &&
				(next == len(stale) || !stale[next].Before(end)) {
				return days, end
			}
		}
		return 0, model.Earlier(end, r.To)
	}
	where := filter.where(args)
	parts := []string{"SELECT " + jobRow + " FROM " + jobRuns + where + " AND false"}
	add := func(days int, from, to time.Time) {
		source, length := jobRuns, ""
		if days > 0 {
			source, length = "job_spans", fmt.Sprint(" AND days = ", days)
		}
		parts = append(parts, fmt.Sprintf("SELECT %s FROM %s%s%s AND cluster_id = %d AND at >= %s AND at < %s", jobRow, source, where, length, c.id, args.add(from), args.add(to)))
	}
	// Neighbours of one length are read together.
	beginning, _ := c.spanOf(first, jobSpanDays[0])
	for at := model.Later(r.From, beginning); at.Before(r.To) && !at.After(last); {
		days, end := fitting(at)
		for end.Before(r.To) && !end.After(last) {
			same, further := fitting(end)
			if same != days {
				break
			}
			end = further
		}
		add(days, at, end)
		at = end
	}
	return strings.Join(parts, " UNION ALL "), nil
}
