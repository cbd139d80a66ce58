package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Job sums the runs of recurring work that ended in a range.
type Job struct {
	Key string
	// Owner and Queue are those of its last run.
	Owner, Queue                   string
	Runs, MeasuredRuns, FailedRuns int64
	// LastRun is the id of the last that has evidence, or else of the last.
	LastRun string

	AllocatedMBSeconds, MeasuredMBSeconds, ReclaimableMBSeconds, UnusedCoreSeconds *float64
}

// readJobs reads jobs from a query of sums by job_key, over "rows", and adds each one's last run.
func (r Range) readJobs(ctx context.Context, filter Filter, describe func(*Job) columns, order string, sums func(*parameters) string) (jobs []Job, err error) {
	err = r.Cluster.store.read(ctx, func(tx pgx.Tx) error {
		args := parameters{r.Cluster.id, r.To}
		rows, err := r.jobRows(ctx, tx, &args, filter)
		if err != nil {
			return err
		}
		last := "(SELECT app_id, owner, queue FROM apps" + filter.where(&args) + " AND cluster_id = $1 AND job_key = sums.job_key AND ends_at < $2 AND "
		const latest = " ORDER BY ends_at DESC, app_id DESC LIMIT 1)"
		sql := "WITH rows AS (" + rows + ") SELECT %s FROM (" + sums(&args) + ") AS sums, LATERAL (" +
			last + isRunSQL + latest + " UNION ALL " + last + "NOT " + isRunSQL + latest + " LIMIT 1) AS run" + order
		jobs, err = selectRows(ctx, tx, func(j *Job) columns {
			return append(describe(j), columns{{"job_key", &j.Key}, {"owner", &j.Owner}, {"queue", &j.Queue}, {"app_id", &j.LastRun}}...)
		}, sql, args...)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("rank jobs: %w", err)
	}
	return jobs, nil
}

// Jobs ranks the jobs that have a run which ended in the range, and whose key holds a text.
func (r Range) Jobs(ctx context.Context, filter Filter, search string, page Page) ([]Job, error) {
	describe := func(j *Job) columns {
		return columns{{"runs", &j.Runs}, {"measured_runs", &j.MeasuredRuns}, {"failed_runs", &j.FailedRuns},
			{"allocated_mb_seconds", &j.AllocatedMBSeconds}, {"measured_mb_seconds", &j.MeasuredMBSeconds},
			{"reclaimable_mb_seconds", &j.ReclaimableMBSeconds}, {"unused_core_seconds", &j.UnusedCoreSeconds}}
	}
	return r.readJobs(ctx, filter, describe, Page{Order: page.Order}.sql("job_key"), func(args *parameters) string {
		return "SELECT job_key, " + summed(describe(&Job{}).names()) + " FROM rows WHERE true" + containing(args, search, "job_key") + " GROUP BY job_key" + page.sql("job_key")
	})
}

// ImprovedJobs gives the jobs whose last measured run in the range could give back under half of what
// their first could, the largest drop first. Their sums are not set.
func (r Range) ImprovedJobs(ctx context.Context, filter Filter, most int) ([]Job, error) {
	const order = " ORDER BY saved DESC, job_key"
	return r.readJobs(ctx, filter, func(*Job) columns { return nil }, order, func(args *parameters) string {
		return `SELECT job_key, ((min(first_share) & 1023) - (max(last_share) & 1023)) * sum(allocated_mb_seconds) AS saved FROM rows
			GROUP BY job_key HAVING 2 * (max(last_share) & 1023) < (min(first_share) & 1023)` + order + " LIMIT " + args.add(most)
	})
}
