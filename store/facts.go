package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"thrum/analyzer/waste"
	"thrum/model"
)

// SaveFacts stores what a lookup found, and derives the waste of this run and of the later runs
// that it bears on. Facts without groups only give the reason for having none.
func (c *Cluster) SaveFacts(ctx context.Context, appID string, facts model.Facts) error {
	save := func(byID map[string]model.Facts) error {
		return c.write(ctx, func(tx pgx.Tx, stale staleHours) error { return c.saveFacts(ctx, tx, stale, byID, nil) })
	}
	err := c.saving.together(appID, facts, save)
	if Refused(err) { // perhaps for another's
		err = save(map[string]model.Facts{appID: facts})
	}
	if err != nil {
		return fmt.Errorf("store the use of %s: %w", appID, err)
	}
	return nil
}

// factsQueue has the lookups that end during one transaction share the next, as writers take turns anyway.
type factsQueue struct {
	turn, lock sync.Mutex
	waiting    *factsGroup
}

type factsGroup struct {
	byID map[string]model.Facts
	err  error
}

func (q *factsQueue) together(appID string, facts model.Facts, save func(map[string]model.Facts) error) error {
	q.lock.Lock()
	if q.waiting == nil {
		q.waiting = &factsGroup{byID: map[string]model.Facts{}, err: errors.New("another's save has panicked")}
	}
	group := q.waiting
	group.byID[appID] = facts
	q.lock.Unlock()

	q.turn.Lock()
	defer q.turn.Unlock()
	q.lock.Lock()
	isFirst := q.waiting == group
	if isFirst {
		q.waiting = nil
	}
	if q.lock.Unlock(); isFirst {
		group.err = save(group.byID)
	}
	return group.err
}

// ofApp is a row that belongs to an application.
type ofApp[T any] struct {
	key  int64
	ends time.Time
	row  T
}

// saveFacts also derives the waste around other runs that have changed.
func (c *Cluster) saveFacts(ctx context.Context, tx pgx.Tx, stale staleHours, byID map[string]model.Facts, changed []*App) error {
	if len(byID) == 0 {
		return c.reassess(ctx, tx, stale, changed)
	}
	apps, err := c.loadApps(ctx, tx, slices.Collect(maps.Keys(byID))...)
	if err != nil {
		return err
	}
	var (
		strictCPU    bool
		cpuScheduled *bool
	)
	if err := tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM node_settings WHERE cluster_id = $1 AND strict_cpu), cpu_scheduled FROM clusters WHERE id = $1",
		c.id).Scan(&strictCPU, &cpuScheduled); err != nil {
		return err
	}
	var (
		batch  pgx.Batch
		groups []ofApp[model.Group]
		stages []ofApp[model.Stage]
	)
	for _, app := range apps {
		facts := byID[app.ID]
		if !app.Ended() {
			continue
		}
		if stale.addApp(&app); len(facts.Groups) == 0 {
			batch.Queue("UPDATE apps SET evidence_reason = $2 WHERE key = $1 AND (evidence = 'none' OR evidence_reason = 'pending')", app.key, facts.Reason)
			continue
		}
		if app.IsRun() { // it may be leaving one job for another
			changed = append(changed, new(app))
		}
		if app.Estimated {
			app.App = waste.Estimate(model.Run{App: app.App, Facts: facts}, cpuScheduled)
			batch.Queue("UPDATE apps SET allocated_mb_seconds = $2, allocated_vcore_seconds = $3 WHERE key = $1", app.key, app.MBSeconds, app.VcoreSeconds)
		}
		app.JobKey = waste.JobKey(&app.App, facts.Settings)
		changed, facts.StrictCPU = append(changed, &app), strictCPU
		replaceFacts(&batch, &app, facts)
		for _, group := range facts.Groups {
			groups = append(groups, ofApp[model.Group]{app.key, app.Ends, group})
		}
		for _, stage := range facts.Stages {
			stages = append(stages, ofApp[model.Stage]{app.key, app.Ends, stage})
		}
	}
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return err
	}
	if err := copyRows(ctx, tx, "app_groups", groups, groupColumns); err != nil {
		return err
	}
	if err := copyRows(ctx, tx, "app_stages", stages, stageColumns); err != nil {
		return err
	}
	return c.reassess(ctx, tx, stale, changed)
}

func replaceFacts(batch *pgx.Batch, app *App, facts model.Facts) {
	if app.Evidence != model.EvidenceNone {
		for _, table := range []string{"app_facts", "app_groups", "app_stages"} {
			batch.Queue("DELETE FROM "+table+" WHERE app_key = $1", app.key)
		}
	}
	batch.Queue("UPDATE apps SET evidence = $2, evidence_reason = $3, job_key = $4 WHERE key = $1", app.key, model.EvidenceEngine, facts.Reason, app.JobKey)
	stored := storedFacts{Facts: facts}
	if facts.Settings != nil {
		text, _ := json.Marshal(facts.Settings) // strings always can be, and it sorts the keys
		sum := sha256.Sum256(text)
		stored.settingsID = [16]byte(sum[:16])
		batch.Queue(`INSERT INTO app_settings AS s VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET used_at = excluded.used_at
			WHERE s.used_at < excluded.used_at - interval '30 days'`, stored.settingsID, app.Ends, text)
	}
	row := factsColumns(&ofApp[storedFacts]{key: app.key, row: stored})
	batch.Queue("INSERT INTO app_facts ("+row.list()+") VALUES ("+row.placeholders()+")", row.fields()...)
}

type storedFacts struct {
	model.Facts
	settingsID zeronull.UUID
}

func factsColumns(of *ofApp[storedFacts]) columns {
	f := &of.row
	return columns{{"app_key", &of.key}, {"min_allocation_mb", &f.Rounding.MinMB}, {"allocation_step_mb", &f.Rounding.StepMB},
		{"max_allocation_mb", &f.Rounding.MaxMB}, {"partial", &f.Partial}, {"strict_cpu", &f.StrictCPU},
		{"version", &f.Version}, {"settings_id", &f.settingsID}, {"jobs", &f.Jobs},
		{"failed_jobs", &f.FailedJobs}, {"uses_sql", &f.SQL}, {"quiet_seconds", &f.QuietSeconds}, {"longest_quiet_seconds", &f.LongestQuietSeconds}}
}

func stageColumns(of *ofApp[model.Stage]) columns {
	s := &of.row
	return columns{{"at", &of.ends}, {"app_key", &of.key}, {"attempt", &s.Attempt}, {"stage_id", &s.ID}, {"stage_attempt", &s.StageAttempt},
		{"name", &s.Name}, {"group_name", &s.Group}, {"succeeded_tasks", &s.SucceededTasks}, {"failed_tasks", &s.FailedTasks},
		{"killed_tasks", &s.KilledTasks}, {"preempted_tasks", &s.PreemptedTasks}, {"speculative_tasks", &s.SpeculativeTasks}, {"run_ms", &s.RunMS},
		{"failed_ms", &s.FailedMS}, {"preempted_ms", &s.PreemptedMS}, {"outrun_ms", &s.OutrunMS}, {"cpu_ms", &s.CPUMS}, {"gc_ms", &s.GCMS},
		{"shuffle_ms", &s.ShuffleMS}, {"input_bytes", &s.InputBytes}, {"output_bytes", &s.OutputBytes}, {"shuffle_read_bytes", &s.ShuffleReadBytes},
		{"shuffle_write_bytes", &s.ShuffleWriteBytes}, {"records", &s.Records}, {"disk_spill_bytes", &s.DiskSpillBytes},
		{"respilled_records", &s.RespilledRecords}, {"median_task_ms", &s.MedianTaskMS}, {"max_task_ms", &s.MaxTaskMS},
		{"median_records", &s.MedianRecords}, {"max_records", &s.MaxRecords}, {"median_bytes", &s.MedianBytes}, {"max_bytes", &s.MaxBytes},
		{"biggest_task_ms", &s.BiggestTaskMS}}
}

func groupColumns(of *ofApp[model.Group]) columns {
	g := &of.row
	return append(lossColumns(&g.Losses), columns{{"app_key", &of.key}, {"attempt", &g.Attempt}, {"name", &g.Name}, {"requested_mb", &g.RequestedMB},
		{"granted_mb", &g.GrantedMB}, {"heap_mb", &g.HeapMB}, {"min_heap_mb", &g.MinHeapMB}, {"min_outside_mb", &g.MinOutsideMB},
		{"pool_heap_mb", &g.PoolHeapMB}, {"cores", &g.Cores}, {"slots", &g.Slots}, {"containers", &g.Containers}, {"seconds", &g.Seconds},
		{"busy_seconds", &g.BusySeconds}, {"quiet_seconds", &g.QuietSeconds}, {"idle_seconds", &g.IdleSeconds}, {"task_seconds", &g.TaskSeconds},
		{"median_task_seconds", &g.MedianTaskSeconds}, {"most_task_seconds", &g.MostTaskSeconds}, {"fixed_count", &g.FixedCount},
		{"peak_tasks", &g.PeakTasks}, {"peak_container_tasks", &g.PeakContainerTasks}, {"basis", (*string)(&g.Basis)}, {"peak_rss_mb", &g.PeakRSSMB},
		{"peak_heap_mb", &g.PeakHeapMB}, {"sampled_seconds", &g.SampledSeconds}, {"sampled_task_seconds", &g.SampledTaskSeconds},
		{"intervals", &g.Intervals}, {"used_mb_seconds", &g.UsedMBSeconds}, {"core_seconds", &g.CoreSeconds}, {"cpu_seconds", &g.CPUSeconds},
		{"workers", &g.Workers}, {"gc_seconds", &g.GCSeconds}, {"spilled", &g.Spilled}, {"hold", (*string)(&g.Hold)}}...)
}

func lossColumns(l *model.Losses) columns {
	return columns{{"memory_kills", &l.MemoryKills}, {"kill", &l.Kill}, {"killed_at_mb", &l.KilledAtMB}, {"unexplained", &l.Unexplained}}
}
