package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"thrum/analyzer/sizing"
	"thrum/analyzer/waste"
	"thrum/model"
)

// StoredRun is an application with its facts, and what was last derived from them.
type StoredRun struct {
	RankedApp
	Facts model.Facts

	judged bool // it is wanted for itself, not only as history, so it has its stages
}

func (r *StoredRun) columns() columns {
	return slices.Concat(r.keyedColumns(), r.Judgement.columns(), columns{{"judged", &r.judged}})
}

// History is runs of one job, oldest first.
type History []StoredRun

// Runs gives them as the analyzers take them.
func (h History) Runs() []model.Run {
	runs := make([]model.Run, len(h))
	for i := range h {
		runs[i] = model.Run{App: h[i].App.App, Facts: h[i].Facts}
	}
	return runs
}

// loadRuns runs a query of apps with a column "judged", and adds the facts of each row.
func (c *Cluster) loadRuns(ctx context.Context, db querier, sql string, args ...any) (History, error) {
	runs, err := selectRows(ctx, db, (*StoredRun).columns, sql, args...)
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	var recorded, staged, sampled []int64
	for _, run := range runs {
		if run.Evidence != model.EvidenceNone {
			if recorded = append(recorded, run.key); run.judged {
				staged = append(staged, run.key)
			}
		}
		if run.Sampled {
			sampled = append(sampled, run.key)
		}
	}
	facts, factsErr := factsOf(ctx, db, recorded)
	groups, groupsErr := rowsOf(ctx, db, groupColumns, "app_groups", "attempt, name", recorded)
	stages, stagesErr := rowsOf(ctx, db, stageColumns, "app_stages", "attempt, run_ms DESC, stage_id, stage_attempt", staged)
	sets, setsErr := rowsOf(ctx, db, containerColumns, "app_containers", "attempt, am, limit_mb", sampled)
	if err := cmp.Or(factsErr, groupsErr, stagesErr, setsErr); err != nil {
		return nil, err
	}
	var info model.ClusterInfo
	if len(recorded) < len(runs) {
		info, err = c.info(ctx, db)
	}
	for i := range runs {
		run := &runs[i]
		if run.Facts.Rounding = cmp.Or(info.Rounding, model.DefaultRounding()); facts[run.key] != nil {
			run.Facts = facts[run.key][0].Facts
		}
		run.Cluster, run.Facts.Reason, run.Facts.Groups, run.Facts.Stages = c.Name, run.Reason, groups[run.key], stages[run.key]
		if run.Sampled {
			run.Facts.Groups = waste.WithSamples(model.Run{App: run.App.App, Facts: run.Facts}, sets[run.key], run.seen.Sub(run.Starts))
		}
	}
	return runs, err
}

// factsOf reads each distinct set of settings once, so runs share its map.
func factsOf(ctx context.Context, db querier, keys []int64) (map[int64][]storedFacts, error) {
	facts, err := rowsOf(ctx, db, factsColumns, "app_facts", "app_key", keys)
	if len(facts) == 0 {
		return nil, err
	}
	settings := map[[16]byte]map[string]string{}
	for _, own := range facts {
		settings[own[0].settingsID] = nil
	}
	var (
		id     [16]byte
		values map[string]string
	)
	rows, _ := db.Query(ctx, "SELECT id, settings FROM app_settings WHERE id = ANY($1)", slices.Collect(maps.Keys(settings)))
	_, readErr := pgx.ForEachRow(rows, []any{&id, &values}, func() error {
		settings[id], values = values, nil
		return nil
	})
	for _, own := range facts {
		own[0].Settings = settings[own[0].settingsID]
	}
	return facts, cmp.Or(err, readErr)
}

// rowsOf reads a table's rows by application.
func rowsOf[T any](ctx context.Context, db querier, describe func(*ofApp[T]) columns, table, order string, keys []int64) (map[int64][]T, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	rows, err := selectRows(ctx, db, describe, "SELECT %s FROM "+table+" WHERE app_key = ANY($1) ORDER BY "+order, keys)
	byKey := map[int64][]T{}
	for _, of := range rows {
		byKey[of.key] = append(byKey[of.key], of.row)
	}
	return byKey, err
}

// Histories gives each of the applications that is stored, as the last of the runs that it is judged by.
func (c *Cluster) Histories(ctx context.Context, ids []string) (map[string]History, error) {
	runs, err := c.loadRuns(ctx, c.store.pool, `SELECT %s FROM (SELECT run.*, position FROM unnest($2::text[]) WITH ORDINALITY AS wanted (id, position),
		LATERAL (SELECT * FROM apps WHERE cluster_id = $1 AND app_id = wanted.id LIMIT 1) AS own, LATERAL (
			SELECT own.*, true AS judged
			UNION ALL (SELECT *, false FROM apps WHERE cluster_id = $1 AND job_key = own.job_key AND `+isRunSQL+`
				AND (ends_at, app_id) < (own.ends_at, own.app_id) ORDER BY ends_at DESC, app_id DESC LIMIT $3 - 1)
		) AS run) AS runs ORDER BY position, judged, ends_at, app_id`, c.id, ids, sizing.Window)
	if err != nil {
		return nil, fmt.Errorf("read applications: %w", err)
	}
	histories, start := map[string]History{}, 0
	for i := range runs {
		if runs[i].judged {
			histories[runs[i].ID], start = runs[start:i+1:i+1], i+1
		}
	}
	return histories, nil
}

// JobRuns gives a job's last runs that ended before the range's end, oldest first.
func (r Range) JobRuns(ctx context.Context, jobKey string, most int) (History, error) {
	const job, latest = "(SELECT * FROM apps WHERE cluster_id = $1 AND job_key = $2 AND ends_at < $3 AND ", " ORDER BY ends_at DESC, app_id DESC LIMIT $4)"
	runs, err := r.Cluster.loadRuns(ctx, r.Cluster.store.pool, "SELECT %s FROM (SELECT *, false AS judged FROM ("+
		job+isRunSQL+latest+" UNION ALL "+job+"NOT "+isRunSQL+latest+") AS found"+latest+" AS runs ORDER BY ends_at, app_id", r.Cluster.id, jobKey, r.To, most)
	if err != nil {
		return nil, fmt.Errorf("read a job's runs: %w", err)
	}
	return runs, nil
}

// MeasuredRuns gives some jobs' last runs with evidence that ended in the range, oldest first.
func (r Range) MeasuredRuns(ctx context.Context, jobKeys []string, most int) (map[string]History, error) {
	runs, err := r.Cluster.loadRuns(ctx, r.Cluster.store.pool, `SELECT %s FROM unnest($2::text[]) AS wanted (job), LATERAL (SELECT *, false AS judged FROM apps
		WHERE cluster_id = $1 AND job_key = job COLLATE "C" AND ends_at >= $3 AND ends_at < $4 AND `+isRunSQL+
		" ORDER BY ends_at DESC, app_id DESC LIMIT $5) AS runs ORDER BY ends_at, app_id", r.Cluster.id, jobKeys, r.From, r.To, most)
	byJob := map[string]History{}
	for _, run := range runs {
		byJob[run.JobKey] = append(byJob[run.JobKey], run)
	}
	return byJob, err
}
