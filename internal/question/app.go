package question

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"thrum/analyzer/diagnose"
	"thrum/analyzer/waste"
	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

const listedRuns = "20"

var notByID = []string{"queue", "partition", "user", "owner"}

func appQuestion() Question {
	return Question{answer: answerApp, ignores: notByID, Argument: "id", Question: answer.Question{Name: "app",
		Summary: "Show one application in full: findings, advice and its job's earlier runs", Parameters: parameters(listedRuns)}}
}

func jobQuestion() Question {
	return Question{answer: answerJob, ignores: notByID, Argument: "id", Question: answer.Question{Name: "job",
		Summary: "Show one recurring job in full, by its key or any of its runs: advice, changed settings and what they saved", Parameters: parameters(listedRuns)}}
}

// detail is an application, judged, with its job's runs up to some time.
type detail struct {
	app    store.StoredRun
	report diagnose.Report
	runs   []pastRun // newest first
}

type pastRun struct {
	store.StoredRun
	changes []model.Change
	outcome *waste.Outcome // of those changes
}

func answerApp(ctx context.Context, r *request) (*answer.Answer, error) {
	return r.details(ctx, "application", func(span store.Range, id string) (*detail, error) {
		d, err := r.judged(ctx, span, id)
		if d == nil {
			return nil, err
		}
		// Its own time is what matters here, whatever the range.
		span.To = cmp.Or(d.app.Ends, r.now).Add(1e3)
		return d, r.addRuns(ctx, span, d, d.app.JobKey)
	})
}

func answerJob(ctx context.Context, r *request) (*answer.Answer, error) {
	return r.details(ctx, "job or application", func(span store.Range, id string) (*detail, error) {
		named, err := span.Cluster.Histories(ctx, []string{id})
		if err != nil {
			return nil, err
		}
		key, listed := id, &detail{}
		if history := named[id]; history != nil {
			key = history[len(history)-1].JobKey
		}
		if err := r.addRuns(ctx, span, listed, key); err != nil {
			return nil, err
		}
		// The advice is for the next run, so it comes from the last that tells anything.
		for _, run := range slices.Backward(listed.runs) {
			if run.IsRun() || !slices.ContainsFunc(listed.runs, func(other pastRun) bool { return other.IsRun() }) {
				id = run.ID
			}
		}
		d, err := r.judged(ctx, span, id)
		if d != nil {
			d.runs = listed.runs
		}
		return d, err
	})
}

func (r *request) details(ctx context.Context, kind string, find func(span store.Range, id string) (*detail, error)) (*answer.Answer, error) {
	if _, err := r.selection(ctx); err != nil {
		return nil, err
	}
	if len(r.filter.IDs) == 0 {
		r.note("Give the id of the %s to show.", kind)
	}
	var all []detail
	for _, id := range r.filter.IDs {
		before := len(all)
		for _, span := range r.ranges {
			d, err := find(span, id)
			if err != nil {
				return nil, err
			} else if d != nil {
				all = append(all, *d)
			}
		}
		if len(all) == before {
			r.note("No %s %q is stored. `thrum apps` and `thrum jobs` list them.", kind, id)
		}
	}
	a := answer.Tabulate(detailFields(), all)
	a.Missing = len(r.filter.IDs) > 0 && len(all) == 0
	return a, nil
}

// judged gives nil for an application that is not stored.
func (r *request) judged(ctx context.Context, span store.Range, id string) (*detail, error) {
	histories, err := span.Cluster.Histories(ctx, []string{id})
	history := histories[id]
	if history == nil {
		return nil, err
	}
	d := &detail{app: history[len(history)-1], report: r.Store.Rules.Judge(history.Runs())}
	d.app.Waste, d.app.Severity, d.app.Rules = d.report.Waste, d.report.Severity(), d.report.RuleNames()
	if d.app.Evidence != model.EvidenceNone && len(d.app.Facts.Stages) == 0 && model.Or(d.app.UsedCPUSeconds, 0) > 0 {
		r.note("The stages of %s are past their retention, so it has no findings about them.", id)
	}
	return d, nil
}

func (r *request) addRuns(ctx context.Context, span store.Range, d *detail, jobKey string) error {
	// One more shows what the oldest changed.
	history, err := span.JobRuns(ctx, jobKey, r.limit+1)
	changes, outcomes := waste.Changes(history.Runs())
	for i := len(history) - 1; i >= max(0, len(history)-r.limit); i-- {
		d.runs = append(d.runs, pastRun{history[i], changes[i], outcomes[i]})
	}
	if len(history) > r.limit {
		r.note("These are the job's last %s. For more, raise limit.", model.Count(r.limit, "run"))
	}
	return err
}

func timeFields() []answer.Field[store.RankedApp] {
	return []answer.Field[store.RankedApp]{
		field("wait_seconds", answer.Seconds, "Waited", 0, func(a *store.RankedApp) any { return a.WaitSeconds() }),
		field("run_seconds", answer.Seconds, "Ran", 0, func(a *store.RankedApp) any { return a.RunSeconds() }),
	}
}

func detailFields() []answer.Field[detail] {
	own := shown(append(appFields(), timeFields()...), map[string]int{"app_id": 1, "name": 2, "owner": 4, "queue": 6, "final_status": 3,
		"wait_seconds": 3, "run_seconds": 3, "allocated_mb_seconds": 2, "reclaimable_mb_seconds": 1, "evidence": 5})
	return slices.Concat(
		within(own, func(d *detail) *store.RankedApp { return &d.app.RankedApp }),
		[]answer.Field[detail]{
			list("groups", "Containers", groupFields(), func(d *detail) []model.Group { return d.app.Facts.Groups }),
			list("settings", "", []answer.Field[[2]string]{
				field("key", answer.Text, "Setting", 1, func(s *[2]string) any { return s[0] }),
				field("value", answer.Text, "Value", 1, func(s *[2]string) any { return s[1] }),
			}, func(d *detail) (settings [][2]string) {
				for _, key := range slices.Sorted(maps.Keys(d.app.Facts.Settings)) {
					settings = append(settings, [2]string{key, d.app.Facts.Settings[key]})
				}
				return settings
			})},
		within(reportFields(), func(d *detail) *diagnose.Report { return &d.report }),
		[]answer.Field[detail]{list("runs", "Runs of its job", pastRunFields(), func(d *detail) []pastRun { return d.runs })})
}

func groupFields() []answer.Field[model.Group] {
	type group = model.Group
	size := func(mb int64) *int64 {
		if mb == 0 {
			return nil
		}
		return &mb
	}
	return []answer.Field[group]{
		field("group", answer.Text, "Group", 1, func(g *group) any { return g.Name }),
		field("attempt", answer.Count, "Attempt", 4, func(g *group) any { return int64(g.Attempt) }),
		field("containers", answer.Count, "Count", 1, func(g *group) any { return int64(g.Containers) }),
		field("cores", answer.Count, "Cores", 2, func(g *group) any { return size(int64(g.Cores)) }),
		field("requested_mb", answer.MB, "Asked", 1, func(g *group) any { return size(g.RequestedMB) }),
		field("granted_mb", answer.MB, "Granted", 2, func(g *group) any { return size(g.GrantedMB) }),
		field("heap_mb", answer.MB, "Heap", 3, func(g *group) any { return size(g.HeapMB) }),
		field("peak_mb", answer.MB, "Peak", 1, func(g *group) any { return whole(g.PeakMB()) }),
		field("container_seconds", answer.Seconds, "Held", 2, func(g *group) any { return rounded(&g.Seconds) }),
		field("used_mb_seconds", answer.MBSeconds, "Used", 0, func(g *group) any {
			if g.Basis == "" {
				return nil
			}
			return whole(&g.UsedMBSeconds)
		}),
		field("used_cpu_seconds", answer.Seconds, "CPU", 3, func(g *group) any { return rounded(g.CPUSeconds) }),
		field("basis", answer.Text, "Basis", 2, func(g *group) any { return string(g.Basis) }),
	}
}
