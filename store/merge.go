package store

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"thrum/model"
)

// appChange is an application before and after a batch. old is nil for a new one.
type appChange struct {
	old  *App
	next App
}

// marks are running applications' allocations so far, one for each hour in which they are seen.
type marks struct {
	ids                     []string
	times                   []time.Time
	mbSeconds, vcoreSeconds []int64
}

func (c *Cluster) mergeApps(ctx context.Context, tx pgx.Tx, stale staleHours, batches []model.Batch) error {
	var changes []*appChange
	byID, facts := map[string]*appChange{}, map[string]model.Facts{}
	var ids []string
	for _, batch := range batches {
		for i := range batch.Apps {
			ids = append(ids, batch.Apps[i].ID)
		}
		ids = append(ids, batch.Forgotten...)
		maps.Copy(facts, batch.Facts)
	}
	slices.Sort(ids)
	stored, err := c.loadApps(ctx, tx, slices.Compact(ids)...)
	if err != nil {
		return err
	}
	for i := range stored {
		change := &appChange{old: &stored[i], next: stored[i]}
		byID[stored[i].ID], changes = change, append(changes, change)
	}
	var marked marks
	for _, batch := range batches {
		hour := model.HourOf(batch.At, c.Zone)
		for _, app := range batch.Apps {
			var before *App
			change := byID[app.ID]
			if change != nil {
				before = new(change.next)
			} else {
				change = &appChange{}
				byID[app.ID], changes = change, append(changes, change)
			}
			change.next = sighted(before, app, batch.At)
			if next := &change.next; !next.Ended() && next.MBSeconds != nil && next.seen.Equal(batch.At) && changedSince(before, next).Before(hour) {
				marked.ids, marked.times = append(marked.ids, app.ID), append(marked.times, batch.At)
				marked.mbSeconds, marked.vcoreSeconds = append(marked.mbSeconds, *next.MBSeconds), append(marked.vcoreSeconds, model.Or(next.VcoreSeconds, 0))
			}
		}
		for _, id := range batch.Forgotten {
			if change := byID[id]; change != nil {
				change.next = forgotten(&change.next, batch.At)
			}
		}
	}
	changes = slices.DeleteFunc(changes, func(change *appChange) bool { return change.old != nil && sameRow(*change.old, change.next) })
	if err := c.writeApps(ctx, tx, changes); err != nil {
		return err
	}
	if err := c.writeMarks(ctx, tx, marked); err != nil {
		return err
	}
	return c.followUp(ctx, tx, stale, changes, facts)
}

func (c *Cluster) writeMarks(ctx context.Context, tx pgx.Tx, m marks) error {
	if len(m.ids) == 0 {
		return nil
	}
	_, err := tx.Exec(ctx, `INSERT INTO app_marks SELECT (SELECT key FROM apps WHERE cluster_id = $1 AND app_id = id), at, mb, vcores
		FROM unnest($2::text[], $3::timestamptz[], $4::bigint[], $5::bigint[]) AS mark (id, at, mb, vcores) ON CONFLICT DO NOTHING`,
		c.id, m.ids, m.times, m.mbSeconds, m.vcoreSeconds)
	return err
}

// growth is the running applications of which only the allocation has gone up, as most do in each poll.
type growth struct {
	keys, mbSeconds, vcoreSeconds []int64
	times                         []time.Time
}

func (g *growth) add(old, next *App) bool {
	if next.Ended() || old.MBSeconds == nil || next.MBSeconds == nil || next.VcoreSeconds == nil || *next.MBSeconds < *old.MBSeconds {
		return false
	}
	rest := *next
	if rest.seen, rest.MBSeconds, rest.VcoreSeconds = old.seen, old.MBSeconds, old.VcoreSeconds; !sameRow(*old, rest) {
		return false
	}
	g.keys, g.times = append(g.keys, next.key), append(g.times, next.seen)
	g.mbSeconds, g.vcoreSeconds = append(g.mbSeconds, *next.MBSeconds), append(g.vcoreSeconds, *next.VcoreSeconds)
	return true
}

func (c *Cluster) writeApps(ctx context.Context, tx pgx.Tx, changes []*appChange) error {
	var (
		added   []App
		updates pgx.Batch
		grown   growth
	)
	all := new(App).columns()
	// The allocation can drop after a failover. followUp then derives the waste again.
	update := "UPDATE apps SET (" + all.list() + ") = (" + all.placeholders() + "), reclaimable_mb_seconds = CASE WHEN reclaimable_mb_seconds <= $" +
		strconv.Itoa(1+slices.Index(all.names(), "allocated_mb_seconds")) + " THEN reclaimable_mb_seconds END WHERE key = $" + strconv.Itoa(len(all)+1)
	for _, change := range changes {
		if change.old == nil {
			added = append(added, change.next)
		} else if !grown.add(change.old, &change.next) {
			updates.Queue(update, change.next.keyedColumns().fields()...)
		}
	}
	if grown.keys != nil {
		updates.Queue(`UPDATE apps SET (seen_at, allocated_mb_seconds, allocated_vcore_seconds) = (at, mb, vcores)
			FROM unnest($1::bigint[], $2::timestamptz[], $3::bigint[], $4::bigint[]) AS grown (app_key, at, mb, vcores) WHERE key = app_key AND key = ANY($1)`,
			grown.keys, grown.times, grown.mbSeconds, grown.vcoreSeconds)
	}
	if err := copyRows(ctx, tx, "apps", added, func(a *App) columns { return append(a.columns(), column{"cluster_id", c.id}) }); err != nil {
		return err
	}
	return tx.SendBatch(ctx, &updates).Close()
}

// followUp does what changed applications call for: stale rollups, new figures and lookups.
func (c *Cluster) followUp(ctx context.Context, tx pgx.Tx, stale staleHours, changes []*appChange, facts map[string]model.Facts) error {
	var (
		pending, runs []*App
		now           time.Time
	)
	for _, change := range changes {
		old, next := change.old, &change.next
		now = model.Later(now, next.seen)
		since := changedSince(old, next)
		if stale.addSince(next, since); old != nil && since.Equal(next.Starts) {
			stale.addApp(old)
		}
		if _, known := facts[next.ID]; !known && next.Reason == model.ReasonPending && (old == nil || old.Reason != model.ReasonPending) {
			pending = append(pending, next)
		}
		for _, run := range []*App{old, next} {
			if run != nil && run.IsRun() {
				runs = append(runs, run)
			}
		}
	}
	if err := c.saveFacts(ctx, tx, stale, facts, runs); err != nil {
		return err
	}
	return c.enqueue(ctx, tx, now, pending)
}

// changedSince gives the time from which an application's share of each hour may have changed.
// While it only goes on running, the marks hold its earlier hours still.
func changedSince(old, next *App) time.Time {
	if old != nil && !next.Ended() && sameShares(old, next) {
		return model.Later(next.Starts, old.seen)
	}
	return next.Starts
}

// sameShares reports whether a running application has only gone on, and is booked as before.
func sameShares(old, next *App) bool {
	return !old.Ended() && old.Hidden == next.Hidden && old.Starts.Equal(next.Starts) && old.Launched.Equal(next.Launched) &&
		old.Queue == next.Queue && old.Owner == next.Owner && old.Partition == next.Partition &&
		model.Or(old.MBSeconds, 0) <= model.Or(next.MBSeconds, 0) && model.Or(old.VcoreSeconds, 0) <= model.Or(next.VcoreSeconds, 0)
}
