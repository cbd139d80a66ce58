package store

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"thrum/model"
)

// Wait is an application's wait for the cause that holds it now, or else that held it longest.
type Wait struct {
	model.Waiting
	Cluster     string
	App         model.App // its name, user, owner, queue and state
	First, Last time.Time
	// Seconds is for this cause, and AllSeconds for all.
	Seconds, AllSeconds float64
	Now                 bool
}

func waitingColumns(w *model.Waiting) columns {
	return columns{{"limit_queue", &w.Queue}, {"limit_partition", &w.Partition}, {"pending_mb", &w.PendingMB}, {"need_mb", &w.NeedMB},
		{"limit_mb", &w.LimitMB}, {"used_mb", &w.UsedMB}, {"limit_apps", &w.LimitApps}, {"holder", &w.Holder}, {"setting", &w.Setting}}
}

// addWaits adds each poll's time to the waits that it saw. The numbers are the latest poll's.
func (c *Cluster) addWaits(ctx context.Context, tx pgx.Tx, polls []model.Batch) error {
	waits := map[[2]string]*Wait{}
	var ids []string
	for _, batch := range polls {
		for _, seen := range batch.Poll.Waits {
			key := [2]string{seen.AppID, seen.Cause}
			if waits[key] == nil {
				waits[key], ids = &Wait{First: batch.At}, append(ids, seen.AppID)
			}
			w := waits[key]
			if w.First, w.Seconds = model.Earlier(w.First, batch.At), w.Seconds+batch.Poll.Covers.Seconds(); batch.At.After(w.Last) {
				w.Last, w.Waiting = batch.At, seen
			}
		}
	}
	if len(waits) == 0 {
		return nil
	}
	keys, err := c.appKeys(ctx, tx, ids)
	if err != nil {
		return err
	}
	var latest []string
	for _, name := range waitingColumns(&model.Waiting{}).names() {
		latest = append(latest, fmt.Sprintf("%s = CASE WHEN excluded.last_at > w.last_at THEN excluded.%[1]s ELSE w.%[1]s END", name))
	}
	var batch pgx.Batch
	for _, w := range waits {
		row := append(waitingColumns(&w.Waiting), columns{{"app_key", keys[w.AppID]}, {"cause", w.Cause}, {"cluster_id", c.id},
			{"first_at", w.First}, {"last_at", w.Last}, {"seconds", w.Seconds}}...)
		batch.Queue("INSERT INTO app_waits AS w ("+row.list()+") VALUES ("+row.placeholders()+`) ON CONFLICT (app_key, cause) DO UPDATE
			SET first_at = least(w.first_at, excluded.first_at), last_at = greatest(w.last_at, excluded.last_at), seconds = w.seconds + excluded.seconds, `+
			strings.Join(latest, ", "), row.fields()...)
	}
	return tx.SendBatch(ctx, &batch).Close()
}

// Waits lists the applications that waited in the range: those that wait now, and then the longest.
// With causes, only those causes count.
func (r Range) Waits(ctx context.Context, filter Filter, causes []string, now time.Time, limit int) ([]Wait, error) {
	current, err := r.Cluster.frameAt(ctx, "apps_extent", now)
	if err != nil {
		return nil, err
	}
	if !current.covers(now) || !current.poll.Before(r.To) {
		current.poll = time.Time{}
	}
	args := parameters{r.Cluster.id, r.From, r.To, current.poll, causes, limit}
	const inRange = "cluster_id = $1 AND last_at >= $2 AND first_at < $3 AND ($5::text[] IS NULL OR cause = ANY($5))"
	where, named := filter.where(&args), ""
	if filter.IDs != nil { // which spares sorting the others
		named = " AND app_key = ANY(ARRAY(SELECT key FROM apps WHERE cluster_id = $1 AND app_id = ANY(" + args.add(filter.IDs) + ")))"
	} else if reflect.ValueOf(filter).IsZero() {
		named = ` AND app_key = ANY(ARRAY(SELECT app_key FROM app_waits WHERE ` + inRange + `
			GROUP BY app_key ORDER BY bool_or(last_at = $4) DESC, sum(seconds) DESC, app_key DESC LIMIT $6))`
	}
	waits, err := selectRows(ctx, r.Cluster.store.pool, func(w *Wait) columns {
		return append(waitingColumns(&w.Waiting), columns{{"app_id", &w.AppID}, {"cause", &w.Cause}, {"name", &w.App.Name}, {"user_name", &w.App.User},
			{"owner", &w.App.Owner}, {"queue", &w.App.Queue}, {"state", &w.App.State}, {"first_at", &w.First}, {"last_at", &w.Last},
			{"seconds", &w.Seconds}, {"all_seconds", &w.AllSeconds}, {"now", &w.Now}}...)
	}, `SELECT %s FROM (
			SELECT DISTINCT ON (app_key) *, last_at = $4 AS now, sum(seconds) OVER (PARTITION BY app_key) AS all_seconds FROM app_waits
			WHERE `+inRange+named+`
			ORDER BY app_key, last_at = $4 DESC, cause = 'unknown', seconds DESC, cause
		) AS w JOIN (SELECT key, app_id, name, user_name, owner, queue, state FROM apps) AS a ON key = app_key,
		LATERAL (SELECT limit_partition AS partition) AS p`+where+" ORDER BY now DESC, all_seconds DESC, app_key DESC LIMIT $6", args...)
	for i := range waits {
		waits[i].Cluster = r.Cluster.Name
	}
	return waits, err
}
