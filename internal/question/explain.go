package question

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

// explainApps says why an answer about applications is empty, and what it may be missing.
func (r *request) explainApps(ctx context.Context, empty bool, totals store.Totals) error {
	switch {
	case empty && totals.Apps > 0 && r.offset > 0:
		r.note("The offset, %d, is past the last row.", r.offset)
	case empty && totals.Apps > 0:
		r.note("These applications are past their retention. Their totals remain: group them by user, owner or queue.")
	case !empty && totals.MeasuredApps == 0:
		r.note("No application was measured, so no waste is claimed. `thrum status` gives the reasons.")
	}
	for _, span := range r.ranges {
		polled, err := r.noteTrouble(ctx, span)
		if err != nil {
			return err
		}
		if polled && empty && totals.Apps == 0 {
			why, err := whyEmpty(ctx, span, r.filter)
			if err != nil {
				return err
			}
			r.noteOn(span, "%s", why)
		}
		if err := r.noteGaps(ctx, span); err != nil {
			return err
		}
		info, err := span.Cluster.Info(ctx)
		if err != nil {
			return err
		}
		if r.values.Get("sort") == "unused-cpu" && !model.Or(info.CPUScheduled, true) {
			r.noteOn(span, "Vcores are not scheduled on this cluster: CPU is set against the cores that jobs asked for, and freeing it lets nothing more run.")
		}
	}
	return nil
}

// noteTrouble says if the ResourceManager is not being read, and reports whether it ever was.
func (r *request) noteTrouble(ctx context.Context, span store.Range) (polled bool, err error) {
	sources, err := currentSources(ctx, span.Cluster, r.now)
	if err != nil {
		return false, err
	}
	if rm := sources[0]; rm.State != model.OK {
		cause, _, _ := strings.Cut(rm.Detail, "; ")
		r.noteOn(span, "The ResourceManager source is %s: %s. See `thrum status`.", rm.State, cause)
	}
	return !sources[0].Succeeded.IsZero(), nil
}

func (r *request) noteGaps(ctx context.Context, span store.Range) error {
	gaps, err := span.Gaps(ctx)
	if len(gaps) > 0 {
		r.noteOn(span, "Incomplete: %s.", describeGaps(gaps, span.Cluster.Zone))
	}
	return err
}

// together runs steps that each wait for the database.
func together(steps ...func() error) error {
	var group errgroup.Group
	for _, step := range steps {
		group.Go(step)
	}
	return group.Wait()
}

// inCluster is an item of one cluster's.
type inCluster[T any] struct {
	span store.Range
	item T
}

// gather collects each chosen cluster's items. For a cluster that has none, it notes what there is
// none of, or else that nothing was observed.
func gather[T any](ctx context.Context, r *request, none string, items func(store.Range) ([]T, error)) (all []inCluster[T], err error) {
	if _, err := r.selection(ctx); err != nil {
		return nil, err
	}
	for _, span := range r.ranges {
		found, err := items(span)
		if err != nil {
			return nil, err
		}
		if _, err := r.noteTrouble(ctx, span); err != nil {
			return nil, err
		}
		for _, item := range found {
			all = append(all, inCluster[T]{span, item})
		}
		if len(found) == 0 && none != "" {
			if err := r.noteNone(ctx, span, none); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func (r *request) noteNone(ctx context.Context, span store.Range, none string) error {
	observed, err := span.Capacities(ctx, nil)
	if err != nil {
		return err
	}
	if len(observed) == 0 {
		none = "Nothing was observed"
	}
	hint, err := queueHint(ctx, span.Cluster, r.filter.Queues)
	r.noteOn(span, "%s %s.%s", none, during(span), hint)
	return err
}

// tabulate lays out the page of gathered items, with their cluster as the first column.
func tabulate[T any](r *request, fields []answer.Field[T], items []inCluster[T]) *answer.Answer {
	all := []answer.Field[inCluster[T]]{field("cluster", answer.Text, "Cluster", 0, func(in *inCluster[T]) any { return in.span.Cluster.Name })}
	a := page(r, append(all, within(fields, func(in *inCluster[T]) *T { return &in.item })...), items)
	if slices.ContainsFunc(a.Rows, func(row answer.Row) bool { return row["partition"] != nil && row["partition"] != "" }) {
		show(a, "partition")
	}
	return a
}

func during(span store.Range) string {
	return fmt.Sprintf("from %s to %s", clock(span.From, span.Cluster.Zone), clock(span.To, span.Cluster.Zone))
}

func whyEmpty(ctx context.Context, span store.Range, filter store.Filter) (string, error) {
	zone := span.Cluster.Zone
	unfiltered, err := span.Coverage(ctx, store.Filter{})
	if err != nil {
		return "", err
	}
	if apps, _ := countApps(unfiltered); apps > 0 {
		hint, err := queueHint(ctx, span.Cluster, filter.Queues)
		return fmt.Sprintf("The filters match none of the %s %s.%s", model.Count(apps, "application"), during(span), hint), err
	}
	first, last, err := span.Cluster.AppTimes(ctx)
	if first.IsZero() {
		return fmt.Sprintf("The ResourceManager has listed no application %s.", during(span)), err
	}
	return fmt.Sprintf("No application ran %s. The stored ones ended from %s to %s.", during(span), clock(first, zone), clock(last, zone)), err
}

func queueHint(ctx context.Context, cluster *store.Cluster, wanted []string) (string, error) {
	paths, err := cluster.QueuePaths(ctx)
	for _, name := range wanted {
		for _, path := range paths {
			if strings.HasSuffix(path, "."+name) {
				return fmt.Sprintf(" A queue goes by its full path: try %s.", path), nil
			}
		}
	}
	return "", err
}

func describeGaps(gaps []model.Gap, zone *time.Location) string {
	var lost *int64
	atLeast := ""
	for _, gap := range gaps {
		if model.Add(&lost, gap.Apps); gap.Apps == nil {
			atLeast = "at least "
		}
	}
	what := "may have forgotten applications"
	if lost != nil {
		what = "forgot " + atLeast + model.Count(*lost, "application")
	}
	return fmt.Sprintf("the ResourceManager %s before they were read, in %s from %s to %s",
		what, model.Count(len(gaps), "gap"), clock(gaps[0].From, zone), clock(gaps[len(gaps)-1].To, zone))
}

func clock(t time.Time, zone *time.Location) string { return t.In(zone).Format("2006-01-02 15:04 MST") }
