package question

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	"thrum/analyzer/waste"
	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

// Reporting says who gets a cluster's reports, and what is left out of them.
type Reporting struct {
	// Queues are those that have an owner.
	Queues         []string
	LeastMBSeconds float64
	Snoozes        []model.Snooze
}

func reportQuestion() Question {
	return Question{ignores: []string{"user", "id", "partition"}, answer: answerReport, Question: answer.Question{Name: "report",
		Summary: "Show the waste report for the admins, or for an owner, a queue or a team", Parameters: parameters(entire,
			answer.Parameter{Name: "team", Help: "a team of the config's", Repeats: true},
			answer.Switch("all", "every report that has enough to say to be sent"))}}
}

// Reports builds those that the report question would show.
func Reports(ctx context.Context, sources Sources, parameters url.Values, now time.Time) ([]model.Report, error) {
	r, err := parse(reportQuestion().Question, parameters, now)
	if err != nil {
		return nil, err
	}
	r.Sources = sources
	if _, err := r.selection(ctx); err != nil {
		return nil, err
	}
	var all []model.Report
	for _, span := range r.ranges {
		reports, err := r.reportsOf(ctx, span)
		if all = append(all, reports...); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func answerReport(ctx context.Context, r *request) (*answer.Answer, error) {
	reports, err := gather(ctx, r, "No application that matches ran", func(span store.Range) ([]model.Report, error) { return r.reportsOf(ctx, span) })
	return tabulate(r, slices.Concat(reportedFields(), reportLists()), reports), err
}

// ReportAnswer lays out one report.
func ReportAnswer(report model.Report) *answer.Answer {
	a := answer.Tabulate(slices.Concat(reportedFields(), reportLists()), []model.Report{report})
	a.Zone, a.Rows[0]["cluster"] = report.Zone, report.Cluster
	return a
}

// reader is whom a report is for.
type reader struct{ kind, name string }

// reporter puts one cluster's reports together, from one reading of the range.
type reporter struct {
	*request
	span    store.Range
	reports map[reader]*model.Report
	// named is nil for every reader that there is.
	named []reader
	// lock is held by whatever touches the reports, between its queries.
	lock sync.Mutex
}

// each visits the reports that an owner's work in a queue counts in.
func (b *reporter) each(owner, queue string, visit func(*model.Report)) {
	readers := []reader{{model.ForAdmins, ""}, {model.ForOwner, owner}}
	if team := b.Billing[b.span.Cluster.Name].team(store.Totals{Owner: owner, Queue: queue}); team != noTeam {
		readers = append(readers, reader{model.ForTeam, team})
	}
	for path := queue; path != ""; path = model.ParentPath(path) {
		if b.named != nil || slices.Contains(b.Reporting[b.span.Cluster.Name].Queues, path) {
			readers = append(readers, reader{model.ForQueue, path})
		}
	}
	for _, who := range readers {
		if b.reports[who] == nil && (b.named == nil || slices.Contains(b.named, who)) {
			b.reports[who] = &model.Report{Cluster: b.span.Cluster.Name, Kind: who.kind, Name: who.name, From: b.span.From.UTC(), To: b.span.To.UTC(),
				Zone: b.span.Cluster.Zone.String(), Simulated: b.span.Cluster.Simulated}
		}
		if report := b.reports[who]; report != nil {
			visit(report)
		}
	}
}

func (r *request) reportsOf(ctx context.Context, span store.Range) ([]model.Report, error) {
	b := &reporter{request: r, span: span, reports: map[reader]*model.Report{}}
	for _, kind := range []string{model.ForOwner, model.ForQueue, model.ForTeam} {
		for _, name := range r.values[kind] {
			b.named = append(b.named, reader{kind, name})
		}
	}
	everyone := r.values.Get("all") == answer.Yes
	if b.named != nil && everyone {
		return nil, refuse("all", "it goes with no owner, queue or team")
	} else if b.named == nil && !everyone {
		b.named = []reader{{model.ForAdmins, ""}}
	}
	var filter store.Filter // which only saves reading
	if len(b.named) == len(r.filter.Owners) {
		filter.Owners = r.filter.Owners
	}
	earlier := store.Range{Cluster: span.Cluster, From: span.From.Add(-span.To.Sub(span.From)), To: span.From}
	if err := together(func() error { return b.addTotals(ctx, earlier, filter) }, func() error { return b.addJobs(ctx, filter) },
		func() error { return b.addFixes(ctx, earlier.From, filter) }); err != nil {
		return nil, err
	}
	var reports []model.Report
	for _, report := range b.reports {
		if report.AllocatedMBSeconds != nil && (!everyone || report.HasNews(r.Reporting[span.Cluster.Name].LeastMBSeconds)) {
			reports = append(reports, *report)
		}
	}
	slices.SortFunc(reports, func(a, b model.Report) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(model.Or(b.ReclaimableMBSeconds, 0), model.Or(a.ReclaimableMBSeconds, 0)), cmp.Compare(a.Name, b.Name))
	})
	return reports, nil
}

func (b *reporter) addTotals(ctx context.Context, earlier store.Range, filter store.Filter) error {
	accounts := func(span store.Range) ([]store.Totals, error) {
		return b.Store.Totals(ctx, store.Selection{Ranges: []store.Range{span}, Filter: filter}, store.PerAccount, store.Page{})
	}
	now, nowErr := accounts(b.span)
	before, beforeErr := accounts(earlier)
	isObserved, isErr := wasObserved(ctx, b.span)
	wasToo, wasErr := wasObserved(ctx, earlier)
	b.lock.Lock()
	defer b.lock.Unlock()
	for _, t := range now {
		b.each(t.Owner, t.Queue, func(report *model.Report) {
			model.Add(&report.AllocatedMBSeconds, t.AllocatedMBSeconds)
			model.Add(&report.MeasuredMBSeconds, t.MeasuredMBSeconds)
			model.Add(&report.ReclaimableMBSeconds, t.ReclaimableMBSeconds)
		})
	}
	if isObserved && wasToo { // or a gap would look like a change
		for _, t := range before {
			b.each(t.Owner, t.Queue, func(report *model.Report) { model.Add(&report.PreviousMBSeconds, t.ReclaimableMBSeconds) })
		}
	}
	billing := b.Billing[b.span.Cluster.Name]
	for _, report := range b.reports {
		if report.Partial = !isObserved; billing.GiBHour != nil && report.ReclaimableMBSeconds != nil {
			report.Cost, report.Currency = new(*report.ReclaimableMBSeconds/(1024*3600)**billing.GiBHour), billing.Currency
		}
	}
	return cmp.Or(nowErr, beforeErr, isErr, wasErr)
}

func wasObserved(ctx context.Context, span store.Range) (bool, error) {
	observed, err := span.Capacities(ctx, []string{""})
	return len(observed) > 0 && observed[0].Seconds >= 0.9*span.To.Sub(span.From).Seconds(), err
}

// mostListed is three jobs for a person or a team, and five for the admins.
func mostListed(report *model.Report) int {
	if report.Kind == model.ForAdmins {
		return 5
	}
	return 3
}

func (b *reporter) addJobs(ctx context.Context, filter store.Filter) error {
	snoozes, page := map[string]model.Snooze{}, store.Page{Order: store.ByReclaimable}
	for _, snooze := range b.Reporting[b.span.Cluster.Name].Snoozes {
		if snooze.Until >= b.span.To.In(b.span.Cluster.Zone).Format(time.DateOnly) {
			snoozes[snooze.Job] = snooze
		}
	}
	if len(b.named) == 1 && len(snoozes) == 0 && (b.named[0].kind == model.ForAdmins || b.named[0].kind == model.ForOwner) {
		page.Limit = 5
	}
	sums, err := b.span.Jobs(ctx, filter, "", page)
	if err != nil {
		return err
	}
	b.lock.Lock()
	defer b.lock.Unlock()
	places := map[string]int{}
	var listed []inCluster[job]
	for _, sum := range sums {
		amount := model.Or(sum.ReclaimableMBSeconds, 0)
		b.each(sum.Owner, sum.Queue, func(report *model.Report) {
			if snooze, snoozed := snoozes[sum.Key]; snoozed {
				report.Snoozes, report.SnoozedMBSeconds = append(report.Snoozes, snooze), report.SnoozedMBSeconds+amount
			} else if amount > 0 && len(report.Jobs) < 2*mostListed(report) { // some will turn out to be fixed already
				report.Jobs = append(report.Jobs, model.ReportedJob{Key: sum.Key, Owner: sum.Owner, Runs: sum.Runs, ReclaimableMBSeconds: amount})
				if _, has := places[sum.Key]; !has {
					places[sum.Key], listed = len(listed), append(listed, inCluster[job]{b.span, job{Job: sum}})
				}
			}
		})
	}
	if err := b.adviseJobs(ctx, listed); err != nil {
		return err
	}
	for _, report := range b.reports {
		for i := range report.Jobs {
			own, advised := &report.Jobs[i], &listed[places[report.Jobs[i].Key]].item
			if advised.report.Advice.Verdict == model.Shrink {
				own.Name, own.Reason, own.Paste = advised.last.Name, advised.report.Advice.Reason, advised.report.Advice.Line
			}
		}
		report.Jobs = slices.DeleteFunc(report.Jobs, func(j model.ReportedJob) bool { return j.Reason == "" })
		report.Jobs = report.Jobs[:min(len(report.Jobs), mostListed(report))]
	}
	return nil
}

func (b *reporter) addFixes(ctx context.Context, since time.Time, filter store.Filter) error {
	const mostJobs, mostRuns = 2000, 400
	both := store.Range{Cluster: b.span.Cluster, From: since, To: b.span.To}
	improved, err := both.ImprovedJobs(ctx, filter, mostJobs)
	fixes := map[string]model.Fix{}
	for chunk := range slices.Chunk(improved, 50) {
		var keys []string
		for _, candidate := range chunk {
			keys = append(keys, candidate.Key)
		}
		histories, err := both.MeasuredRuns(ctx, keys, mostRuns)
		if err != nil {
			return err
		}
		for key, history := range histories {
			fixes[key] = fixOf(history, b.span.From)
		}
	}
	b.lock.Lock()
	defer b.lock.Unlock()
	for _, candidate := range improved {
		if fix := fixes[candidate.Key]; fix.SavedMBSeconds > 0 {
			b.each(candidate.Owner, candidate.Queue, func(report *model.Report) {
				report.Fixes, report.SavedMBSeconds = append(report.Fixes, fix), report.SavedMBSeconds+fix.SavedMBSeconds
			})
		}
	}
	for report := range maps.Values(b.reports) {
		slices.SortStableFunc(report.Fixes, func(a, b model.Fix) int { return cmp.Compare(b.SavedMBSeconds, a.SavedMBSeconds) })
		report.Fixes = report.Fixes[:min(len(report.Fixes), mostListed(report))]
	}
	return err
}

// fixOf counts what the last change of settings saved in each run since a time.
func fixOf(history store.History, since time.Time) (fix model.Fix) {
	_, outcomes := waste.Changes(history.Runs())
	runs := 0.0
	for i, run := range slices.Backward(history) {
		if !run.Ends.Before(since) {
			runs++
		}
		if o := outcomes[i]; o != nil {
			return model.Fix{Key: run.JobKey, Name: history[len(history)-1].Name, SavedMBSeconds: runs * model.Or(o.SavedMBSeconds(), 0), Result: describeOutcome(o)}
		}
	}
	return fix
}
