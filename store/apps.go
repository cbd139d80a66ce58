package store

import (
	"cmp"
	"context"
	"reflect"
	"strings"
	"time"

	"thrum/model"
)

// App is a stored application.
type App struct {
	model.App
	// Evidence and Reason are of the engine's record. Sampled is set once a NodeManager has measured it.
	Evidence string
	Reason   model.Reason
	Sampled  bool
	// Starts and Ends place it in time even where the ResourceManager's times are unknown. Ends is
	// zero while it runs.
	Starts, Ends time.Time

	key  int64
	seen time.Time
}

func (a *App) columns() columns {
	return columns{{"app_id", &a.ID}, {"name", &a.Name}, {"user_name", &a.User}, {"owner", &a.Owner}, {"queue", &a.Queue},
		{"partition", &a.Partition}, {"type", &a.Type}, {"tags", &a.Tags}, {"priority", &a.Priority}, {"state", &a.State},
		{"final_status", &a.FinalStatus}, {"attempts", &a.Attempts}, {"submitted_at", nullable(&a.Submitted)},
		{"launched_at", nullable(&a.Launched)}, {"finished_at", nullable(&a.Finished)}, {"hidden", &a.Hidden}, {"estimated", &a.Estimated},
		{"allocated_mb_seconds", &a.MBSeconds}, {"allocated_vcore_seconds", &a.VcoreSeconds}, {"preempted_mb_seconds", &a.PreemptedMBSeconds},
		{"memory_kill", &a.MemoryKill}, {"job_key", &a.JobKey}, {"evidence", &a.Evidence}, {"evidence_reason", (*string)(&a.Reason)},
		{"sampled", &a.Sampled}, {"starts_at", &a.Starts}, {"ends_at", nullable(&a.Ends)}, {"seen_at", &a.seen}}
}

func (a *App) keyedColumns() columns { return append(a.columns(), column{"key", &a.key}) }

// outcomeKnown is false for an application that runs, or that we lost sight of.
func (a *App) outcomeKnown() bool { return a.Ended() && a.State != model.StateUnknown }

// IsRun reports whether the application counts in the history of its job.
func (a *App) IsRun() bool {
	return a.Ended() && (a.Evidence != model.EvidenceNone || a.Sampled || a.MemoryKill != "")
}

// isRunSQL is IsRun for an application that has ended, and the predicate of the index apps_runs.
const isRunSQL = "(evidence <> 'none' OR sampled OR memory_kill <> '')"

// loadApps finds each id through the index. Left to choose, the planner scans the table while its
// statistics lag behind a backlog.
func (c *Cluster) loadApps(ctx context.Context, db querier, ids ...string) ([]App, error) {
	apps := make([]App, 0, len(ids))
	err := eachRow(ctx, db, (*App).keyedColumns, func(app App) { apps = append(apps, app) }, `SELECT %s FROM unnest($2::text[]) AS wanted (id),
		LATERAL (SELECT * FROM apps WHERE cluster_id = $1 AND app_id = wanted.id LIMIT 1) AS found`, c.id, ids)
	return apps, err
}

// sighted gives what to store after seeing app at a time, given what was stored, if anything.
func sighted(old *App, app model.App, at time.Time) App {
	next := App{App: app, Evidence: model.EvidenceNone, seen: at, Starts: cmp.Or(app.Submitted, at)}
	if old != nil {
		if outdated(old, &next) {
			return *old
		}
		if app.Estimated && !old.Estimated { // the ResourceManager's description is the fuller one
			app = withEnd(old.App, app)
			next.App = app
		}
		next.key, next.Sampled, next.Starts = old.key, old.Sampled, cmp.Or(app.Submitted, old.Starts)
		// A ResourceManager that has recovered an application no longer knows all about it.
		next.Launched, next.Attempts = cmp.Or(app.Launched, old.Launched), max(app.Attempts, old.Attempts)
		if !strings.HasPrefix(app.Queue, "root.") && strings.HasSuffix(old.Queue, "."+app.Queue) {
			next.Queue, next.Owner, next.JobKey = old.Queue, old.Owner, old.JobKey
		}
	}
	if app.Ended() {
		next.Ends = model.Later(next.Starts, cmp.Or(app.Finished, at))
		if old != nil && old.outcomeKnown() && app.Finished.IsZero() {
			next.Ends = old.Ends
		}
	}
	switch {
	case old != nil && old.Estimated != app.Estimated: // its allocation and its job are worked out again
		next.Evidence, next.Reason = old.Evidence, firstReason(&app)
	case old != nil && old.Evidence != model.EvidenceNone:
		next.Evidence, next.Reason, next.JobKey = old.Evidence, old.Reason, old.JobKey
	case old != nil && old.outcomeKnown() && !old.Hidden:
		next.Reason = old.Reason
	default:
		next.Reason = firstReason(&app)
	}
	return next
}

// withEnd closes an application as a history server says that it ended.
func withEnd(app, history model.App) model.App {
	app.Submitted, app.Launched = cmp.Or(app.Submitted, history.Submitted), cmp.Or(app.Launched, history.Launched)
	app.State, app.FinalStatus, app.Finished, app.Estimated, app.Hidden = history.State, history.FinalStatus, history.Finished, true, false
	return app
}

func outdated(old, next *App) bool {
	switch {
	case next.Estimated && !old.Ended(): // the ResourceManager will tell
		return true
	case old.outcomeKnown() != next.outcomeKnown():
		return old.outcomeKnown()
	case !old.outcomeKnown():
		return next.seen.Before(old.seen)
	case old.Hidden != next.Hidden:
		return next.Hidden
	case old.Estimated != next.Estimated:
		return next.Estimated
	case old.Estimated: // it was only listed again, unless that adds its queue
		return old.Queue != "" || next.Queue == ""
	}
	// An ended application's allocation grows for a moment, as its last containers are released.
	return model.Or(next.MBSeconds, 0) < model.Or(old.MBSeconds, 0)
}

// forgotten closes an application where we last saw it.
func forgotten(old *App, at time.Time) App {
	next := *old
	if !old.Ended() && !at.Before(old.seen) {
		next.State, next.Ends, next.seen = model.StateUnknown, model.Later(old.Starts, old.seen), at
		if next.Evidence == model.EvidenceNone {
			next.Reason = firstReason(&next.App)
		}
	}
	return next
}

func firstReason(app *model.App) model.Reason {
	switch {
	case app.Hidden:
		return model.ReasonHidden
	case !app.Ended():
		return model.ReasonRunning
	case app.State != model.StateUnknown && model.Or(app.MBSeconds, 1) == 0 && app.Launched.IsZero():
		return model.ReasonNeverStarted
	case app.Engine() == "":
		return model.ReasonUnsupportedType
	}
	return model.ReasonPending
}

// sameRow ignores how times are held in memory, and when an ended application was last listed.
func sameRow(a, b App) bool {
	if !a.outcomeKnown() && !a.seen.Equal(b.seen) {
		return false
	}
	for _, app := range []*App{&a, &b} {
		for _, t := range []*time.Time{&app.Submitted, &app.Launched, &app.Finished, &app.Starts, &app.Ends, &app.seen} {
			*t = t.UTC()
		}
		if app.outcomeKnown() {
			app.seen = time.Time{}
		}
	}
	return reflect.DeepEqual(a, b)
}
