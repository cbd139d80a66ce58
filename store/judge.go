package store

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"thrum/analyzer/sizing"
	"thrum/model"
)

// Judgement is what is stored of what the rules derive. The findings' words and the advice are derived when asked for.
type Judgement struct {
	model.Waste
	Severity model.Severity
	Rules    []string // that found something
	Version  *int32   // of the rules
}

func (j *Judgement) columns() columns {
	w := &j.Waste
	return columns{{"requested_mb", &w.RequestedMB}, {"granted_mb", &w.GrantedMB}, {"needed_mb", &w.NeededMB}, {"peak_mb", &w.PeakMB},
		{"basis", (*string)(&w.Basis)}, {"hold", (*string)(&w.Hold)}, {"measured_mb_seconds", &w.MeasuredMBSeconds},
		{"used_mb_seconds", &w.UsedMBSeconds}, {"reclaimable_mb_seconds", &w.ReclaimableMBSeconds},
		{"failed_attempt_mb_seconds", &w.FailedAttemptMBSeconds}, {"requested_core_seconds", &w.RequestedCoreSeconds},
		{"used_cpu_seconds", &w.UsedCPUSeconds}, {"unused_core_seconds", &w.UnusedCoreSeconds},
		{"severity", (*string)(&j.Severity)}, {"rules", &j.Rules}, {"rules_version", &j.Version}}
}

// reassess judges the runs whose window holds the place of a changed one. Fresh runs are looked
// up first, so the result must not depend on the order in which they arrive.
func (c *Cluster) reassess(ctx context.Context, tx pgx.Tx, stale staleHours, changed []*App) error {
	slices.SortFunc(changed, func(a, b *App) int {
		return cmp.Or(cmp.Compare(a.JobKey, b.JobKey), a.Ends.Compare(b.Ends), cmp.Compare(a.ID, b.ID))
	})
	const jobsAtOnce = 100
	for len(changed) > 0 {
		var jobs jobStretches
		for len(changed) > 0 && len(jobs.keys) < jobsAtOnce {
			changed = changed[jobs.add(changed):]
		}
		if err := c.reassessJobs(ctx, tx, stale, jobs); err != nil {
			return err
		}
	}
	return nil
}

// jobStretches are the first and the last changed run of some jobs.
type jobStretches struct {
	keys, firstIDs, lastIDs []string
	firstEnds, lastEnds     []time.Time
}

// add takes the first job of sorted runs, and gives the number of its runs.
func (j *jobStretches) add(runs []*App) (count int) {
	for count < len(runs) && runs[count].JobKey == runs[0].JobKey {
		count++
	}
	first, last := runs[0], runs[count-1]
	j.keys, j.firstIDs, j.lastIDs = append(j.keys, first.JobKey), append(j.firstIDs, first.ID), append(j.lastIDs, last.ID)
	j.firstEnds, j.lastEnds = append(j.firstEnds, first.Ends), append(j.lastEnds, last.Ends)
	return count
}

func (c *Cluster) reassessJobs(ctx context.Context, tx pgx.Tx, stale staleHours, jobs jobStretches) error {
	const job = "FROM apps WHERE cluster_id = $1 AND job_key = job AND ends_at IS NOT NULL AND " + isRunSQL
	runs, err := c.loadRuns(ctx, tx, `SELECT %s
		FROM unnest($2::text[] COLLATE "C", $3::timestamptz[], $4::text[] COLLATE "C", $5::timestamptz[], $6::text[] COLLATE "C") AS stretch (job, first_end, first_id, last_end, last_id), LATERAL (
			(SELECT *, false AS judged `+job+` AND (ends_at, app_id) < (first_end, first_id) ORDER BY ends_at DESC, app_id DESC LIMIT $7 - 1)
			UNION ALL (SELECT *, true `+job+` AND (ends_at, app_id) >= (first_end, first_id) AND (ends_at, app_id) < (last_end, last_id) ORDER BY ends_at, app_id)
			UNION ALL (SELECT *, true `+job+` AND (ends_at, app_id) >= (last_end, last_id) ORDER BY ends_at, app_id LIMIT $7)
		) AS runs ORDER BY job_key, ends_at, app_id`, c.id, jobs.keys, jobs.firstEnds, jobs.firstIDs, jobs.lastEnds, jobs.lastIDs, sizing.Window)
	if err != nil {
		return err
	}
	var updates pgx.Batch
	start := 0
	for i := range runs {
		if runs[i].JobKey != runs[start].JobKey {
			start = i
		}
		if runs[i].judged && c.judge(&updates, runs[max(start, i+1-sizing.Window):i+1]) {
			stale.addApp(&runs[i].App)
		}
	}
	return tx.SendBatch(ctx, &updates).Close()
}

// judge queues the update of the last of the runs, and reports whether its figures change.
func (c *Cluster) judge(updates *pgx.Batch, runs History) bool {
	last := &runs[len(runs)-1]
	report := c.store.Rules.Judge(runs.Runs())
	derived := Judgement{report.Waste, report.Severity(), report.RuleNames(), new(c.store.rulesVersion())}
	if !reflect.DeepEqual(derived, last.Judgement) {
		set := derived.columns()
		updates.Queue("UPDATE apps SET ("+set.list()+") = ("+set.placeholders()+") WHERE key = $"+strconv.Itoa(len(set)+1), append(set.fields(), last.key)...)
	}
	return !reflect.DeepEqual(derived.Waste, last.Waste)
}

// ApplyRules judges again, from their stored facts, the applications that other rules or
// thresholds judged. It works in short transactions, and goes on where it was after a restart.
func (c *Cluster) ApplyRules(ctx context.Context) (judged int, err error) {
	const pageRuns = 200
	version := c.store.rulesVersion()
	// From here until the end, some applications may have been judged by neither the old rules nor these.
	if tag, err := c.store.pool.Exec(ctx, "UPDATE clusters SET rules_version = NULL WHERE id = $1 AND rules_version IS DISTINCT FROM $2", c.id, version); err != nil || tag.RowsAffected() == 0 {
		return 0, err
	}
	for after, more := (App{}), true; more; {
		if err := c.write(ctx, func(tx pgx.Tx, stale staleHours) error {
			page, err := selectRows(ctx, tx, (*StoredRun).columns, "SELECT %s FROM (SELECT *, false AS judged FROM apps WHERE cluster_id = $1 AND "+isRunSQL+`
				AND ends_at IS NOT NULL AND (job_key, ends_at, app_id) > ($2, $3, $4) ORDER BY job_key, ends_at, app_id LIMIT $5) AS page`,
				c.id, after.JobKey, after.Ends, after.ID, pageRuns)
			if more = len(page) > 0; err != nil || !more {
				return err
			}
			after = page[len(page)-1].App
			var outdated []*App
			for i := range page {
				if model.Or(page[i].Version, -1) != version {
					outdated = append(outdated, &page[i].App)
				}
			}
			judged += len(outdated)
			return c.reassess(ctx, tx, stale, outdated)
		}); err != nil {
			return judged, fmt.Errorf("apply the rules to cluster %s: %w", c.Name, err)
		}
	}
	_, err = c.store.pool.Exec(ctx, "UPDATE clusters SET rules_version = $2 WHERE id = $1", c.id, version)
	return judged, err
}
