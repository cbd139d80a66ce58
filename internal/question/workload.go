package question

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"thrum/analyzer/plan"
	"thrum/analyzer/scheduler"
	"thrum/model"
	"thrum/store"
)

// noCase says why there is nothing to replay.
type noCase string

func (n noCase) Error() string { return string(n) }

// configuration is the scheduler's from one time on.
type configuration struct {
	since time.Time
	scheduler.Properties
}

// configurations gives the settings as the range began and after each change of a static queue, and
// the paths of the dynamic queues.
func configurations(ctx context.Context, span store.Range) (all []configuration, dynamic map[string]bool, err error) {
	info, err := span.Cluster.Info(ctx)
	if err != nil {
		return nil, nil, err
	} else if info.Scheduler != "capacity" && info.Scheduler != "" {
		return nil, nil, noCase("this takes the Capacity Scheduler, and the cluster has the " + info.Scheduler + " scheduler")
	}
	rows, err := span.Settings(ctx, store.Filter{})
	settings, dynamic, changed := map[model.QueueKey]model.QueueSettings{}, map[string]bool{}, false
	for i, row := range rows {
		if dynamic[row.Key.Path] = dynamic[row.Key.Path] || row.Value.Dynamic; row.Gone {
			delete(settings, row.Key)
		} else {
			settings[row.Key] = row.Value
		}
		changed = changed || !dynamic[row.Key.Path]
		if isLast := i == len(rows)-1 || (rows[i+1].At.After(row.At) && !rows[i+1].At.Before(span.From)); !isLast || !changed {
			continue
		}
		if now := scheduler.Reported(settings, info); all == nil || !maps.Equal(now, all[len(all)-1].Properties) {
			all = append(all, configuration{row.At, now})
		}
		changed = false
	}
	if err == nil && all == nil {
		err = noCase("no queue has been read yet: see `thrum status`")
	}
	return all, dynamic, err
}

// loadCase gives the range's workload with today's nodes, and the settings as they were at a time.
func loadCase(ctx context.Context, span store.Range, settingsAt time.Time) (c *plan.Case, notes []string, err error) {
	history, dynamic, err := configurations(ctx, store.Range{Cluster: span.Cluster, From: slices.MinFunc([]time.Time{span.From, settingsAt}, time.Time.Compare), To: model.Later(span.To, settingsAt)})
	if err != nil {
		return nil, nil, err
	}
	for len(history) > 1 && !history[len(history)-1].since.Before(settingsAt) {
		history = history[:len(history)-1]
	}
	settings := history[len(history)-1]
	sampled, poll, err := span.Sampled(ctx)
	if err != nil {
		return nil, nil, err
	} else if poll == 0 || !sampled.From.Before(sampled.To) {
		return nil, nil, noCase("no samples of applications are kept " + during(span))
	}
	c = &plan.Case{Settings: settings.Properties, Unchanged: settings.since.UnixMilli(), Progress: func(string) {}}
	if c.Cluster, err = span.Cluster.Nodes(ctx); err != nil {
		return nil, nil, err
	} else if len(c.Cluster) == 0 || c.Cluster[0].Partition != "" {
		return nil, nil, noCase("no node without a label works now: see `thrum nodes`")
	}
	tree, _ := scheduler.CheckTree(c.Settings.Get)
	builder := plan.Builder{Tree: tree, Cluster: c.Cluster,
		Workload: plan.Workload{From: sampled.From.UnixMilli(), To: sampled.To.UnixMilli(), Zone: span.Cluster.Zone, Poll: poll.Milliseconds()}}
	if err := sampled.EachHistory(ctx, builder.Add); err != nil {
		return nil, nil, err
	}
	builder.Sort()
	c.Workload = builder.Workload
	dropped, err := c.Place(dynamic)
	if err != nil {
		return nil, nil, noCase("the queues cannot be replayed: " + err.Error())
	} else if dropped > 0 {
		notes = append(notes, fmt.Sprintf("Left out: %s of queues that are no longer leaves.", model.Count(dropped, "application")))
	}
	if len(c.Jobs) >= store.MostReplayed*9/10 && sampled.From.After(span.From) {
		notes = append(notes, fmt.Sprintf("The replay begins at %s, and takes %d applications at most.", clock(sampled.From, span.Cluster.Zone), store.MostReplayed))
	}
	if len(c.StandIns) > 0 {
		notes = append(notes, "The dynamic queues under each parent are replayed as one, named (dynamic), and are left alone.")
	}
	return c, notes, nil
}

// orNote turns the lack of a case into a note.
func (r *request) orNote(span store.Range, err error) error {
	if problem, is := errors.AsType[noCase](err); is {
		r.noteOn(span, "There is no answer, as %s.", problem)
		return nil
	}
	return err
}
