package question

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"thrum/analyzer/diagnose"
	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

// sorts gives each order, and the column that a table must then show.
var sorts = map[string]struct {
	order  store.Order
	column string
}{
	"reclaimable":   {store.ByReclaimable, "reclaimable_mb_seconds"},
	"unused-memory": {store.ByUnusedMemory, "unused_mb_seconds"},
	"unused-cpu":    {store.ByUnusedCPU, "unused_core_seconds"},
	"allocation":    {store.ByAllocation, "allocated_mb_seconds"},
}

var severityNames = []string{string(model.Note), string(model.Warning), string(model.Error)}

var groupings = map[string]store.Grouping{"user": store.PerUser, "owner": store.PerOwner, "queue": store.PerQueue}

func appsQuestion() Question {
	return Question{answer: answerApps, Question: answer.Question{
		Name: "apps", Summary: "Rank applications by waste",
		Parameters: parameters(ranking,
			answer.Parameter{Name: "sort", Help: "what to rank by", Default: "reclaimable", Choices: []string{"reclaimable", "unused-memory", "unused-cpu", "allocation"}},
			answer.Parameter{Name: "group", Help: "sum the applications, each with its part of the range", Choices: []string{"user", "owner", "queue"}},
			answer.Parameter{Name: "rule", Help: "only measured applications with a finding of this rule", Choices: ruleNames(diagnose.Rules())},
			answer.Parameter{Name: "severity", Help: "only measured applications with a finding this severe, or more", Choices: severityNames},
			answer.Parameter{Name: "search", Help: "only applications whose name or id holds this text"}),
	}}
}

func answerApps(ctx context.Context, r *request) (*answer.Answer, error) {
	selection, err := r.selection(ctx)
	if err != nil {
		return nil, err
	}
	if least := slices.Index(severityNames, r.values.Get("severity")); least >= 0 {
		selection.Severities = severityNames[least:]
	}
	selection.Rules, selection.Search = r.values["rule"], r.values.Get("search")
	byFindings := selection.Search != "" || selection.Rules != nil || selection.Severities != nil
	if byFindings && r.values.Get("group") != "" {
		return nil, refuse("group", "sums cannot be narrowed by rule, severity or search")
	}
	sort := sorts[r.values.Get("sort")]
	a, err := rank(ctx, r.Store, selection, store.Page{Order: sort.order, Offset: r.offset, Limit: r.limit + 1}, r.values.Get("group"))
	if err != nil {
		return nil, err
	}
	show(a, sort.column)
	if r.cut(a); byFindings {
		if show(a, "rules"); len(a.Rows) == 0 && selection.Search != "" {
			r.note("No application that matches has %q in its name or id.", selection.Search)
		} else if len(a.Rows) == 0 {
			r.note("No measured application that matches has such a finding.")
		}
		return a, nil
	}

	totals, err := r.Store.Totals(ctx, selection, store.Ungrouped, store.Page{})
	if err != nil {
		return nil, err
	}
	a.Totals, a.Summary = answer.Tabulate(totalFields(), totals).Rows[0], summarize(totals[0])
	return a, r.explainApps(ctx, len(a.Rows) == 0, totals[0])
}

func rank(ctx context.Context, db *store.Store, selection store.Selection, page store.Page, group string) (*answer.Answer, error) {
	if group == "" {
		apps, err := db.Apps(ctx, selection, page)
		return answer.Tabulate(appFields(), apps), err
	}
	totals, err := db.Totals(ctx, selection, groupings[group], page)
	return answer.Tabulate(append([]answer.Field[store.Totals]{
		field("cluster", answer.Text, "Cluster", 0, func(t *store.Totals) any { return t.Cluster }),
		elastic(field(group, answer.Text, group, 1, func(t *store.Totals) any { return t.Queue + t.User + t.Owner })),
	}, totalFields()...), totals), err
}

func summarize(t store.Totals) string {
	if t.Apps == 0 && t.AllocatedMBSeconds == nil {
		return ""
	}
	allocated := model.Or(t.AllocatedMBSeconds, 0)
	summary := fmt.Sprintf("Measured %s of %s GiB-hours allocated, in %d of %s", model.Percent(model.Or(t.MeasuredMBSeconds, 0), allocated),
		answer.MBSeconds.Format(allocated), t.MeasuredApps, model.Count(t.Apps, "application"))
	if t.AllocatedMBSeconds == nil {
		summary = "Measured nothing: the allocation of " + model.Count(t.Apps, "application") + " is unknown"
	}
	if t.ReclaimableMBSeconds != nil {
		summary += fmt.Sprintf("; %s reclaimable", answer.MBSeconds.Format(*t.ReclaimableMBSeconds))
	}
	return summary + "." + describeEstimate(t.EstimatedMBSeconds)
}

func describeEstimate(mbSeconds *float64) string {
	if model.Or(mbSeconds, 0) <= 0 {
		return ""
	}
	return fmt.Sprintf(" Of the allocation, %s GiB-hours are estimated from history servers.", answer.MBSeconds.Format(*mbSeconds))
}

func appFields() []answer.Field[store.RankedApp] {
	type app = store.RankedApp
	return []answer.Field[app]{
		field("cluster", answer.Text, "Cluster", 0, func(a *app) any { return a.Cluster }),
		field("app_id", answer.Text, "Application", 1, func(a *app) any { return a.ID }),
		elastic(field("name", answer.Text, "Name", 2, func(a *app) any { return a.Name })),
		field("user", answer.Text, "User", 0, func(a *app) any { return a.User }),
		elastic(field("owner", answer.Text, "Owner", 5, func(a *app) any { return a.Owner })),
		elastic(field("queue", answer.Text, "Queue", 8, func(a *app) any { return a.Queue })),
		field("partition", answer.Text, "Partition", 0, func(a *app) any { return a.Partition }),
		field("type", answer.Text, "Type", 0, func(a *app) any { return a.Type }),
		field("job", answer.Text, "Job", 0, func(a *app) any { return a.JobKey }),
		field("state", answer.Text, "State", 0, func(a *app) any { return a.State }),
		field("final_status", answer.Text, "Final status", 0, func(a *app) any { return a.FinalStatus }),
		field("submitted_at", answer.Time, "Submitted", 0, func(a *app) any { return a.Submitted }),
		field("finished_at", answer.Time, "Finished", 0, func(a *app) any { return a.Finished }),
		field("requested_mb", answer.MB, "Asked", 1, func(a *app) any { return a.RequestedMB }),
		field("granted_mb", answer.MB, "Granted", 0, func(a *app) any { return a.GrantedMB }),
		field("peak_mb", answer.MB, "Peak", 1, func(a *app) any { return a.PeakMB }),
		field("needed_mb", answer.MB, "Needs", 7, func(a *app) any { return a.NeededMB }),
		field("allocated_mb_seconds", answer.MBSeconds, "Alloc", 4, func(a *app) any { return a.MBSeconds }),
		field("allocated_vcore_seconds", answer.CoreSeconds, "Vcores", 0, func(a *app) any { return a.VcoreSeconds }),
		field("estimated", answer.Flag, "Estimated", 0, func(a *app) any { return a.Estimated }),
		field("failed_attempt_mb_seconds", answer.MBSeconds, "Failed attempts", 0, func(a *app) any { return a.FailedAttemptMBSeconds }),
		field("measured_mb_seconds", answer.MBSeconds, "Measured", 0, func(a *app) any { return a.MeasuredMBSeconds }),
		field("used_mb_seconds", answer.MBSeconds, "Used", 9, func(a *app) any { return a.UsedMBSeconds }),
		field("unused_mb_seconds", answer.MBSeconds, "Unused", 0, func(a *app) any { return difference(a.MeasuredMBSeconds, a.UsedMBSeconds) }),
		field("reclaimable_mb_seconds", answer.MBSeconds, "Reclaim", 1, func(a *app) any { return a.ReclaimableMBSeconds }),
		field("requested_core_seconds", answer.CoreSeconds, "Asked", 3, func(a *app) any { return rounded(a.RequestedCoreSeconds) }),
		field("used_cpu_seconds", answer.CoreSeconds, "Used", 3, func(a *app) any { return rounded(a.UsedCPUSeconds) }),
		field("unused_core_seconds", answer.CoreSeconds, "Unused", 0, func(a *app) any { return rounded(a.UnusedCoreSeconds) }),
		field("evidence", answer.Text, "Evidence", 2, func(a *app) any { return evidence(a) }),
		field("evidence_reason", answer.Text, "Reason", 0, func(a *app) any { return string(reason(a)) }),
		field("basis", answer.Text, "Basis", 0, func(a *app) any { return string(a.Basis) }),
		field("memory_kill", answer.Text, "Memory kill", 0, func(a *app) any { return a.MemoryKill }),
		field("hold", answer.Text, "Hold", 0, func(a *app) any { return string(a.Hold) }),
		field("remark", answer.Text, "Remark", 6, func(a *app) any { return remark(a) }),
		field("severity", answer.Text, "Severity", 0, func(a *app) any { return string(a.Severity) }),
		elastic(field("rules", answer.Text, "Findings", 0, func(a *app) any { return strings.Join(a.Rules, " ") })),
	}
}

func evidence(a *store.RankedApp) string {
	if a.Sampled {
		return model.EvidenceContainer
	}
	return a.Evidence
}

// reason is the engine's while there is, or will be, a record of the engine's.
func reason(a *store.RankedApp) model.Reason {
	if a.Sampled && a.Evidence == model.EvidenceNone && a.Reason != model.ReasonPending {
		return model.ReasonContainerMetrics
	}
	return a.Reason
}

// remark is the one word that best explains a row's figures.
func remark(a *store.RankedApp) string {
	switch {
	case a.Basis == "":
		return string(a.Reason)
	case a.Hold != "":
		return string(a.Hold)
	}
	return string(a.Basis)
}

func totalFields() []answer.Field[store.Totals] {
	type totals = store.Totals
	return []answer.Field[totals]{
		field("apps", answer.Count, "Apps", 2, func(t *totals) any { return t.Apps }),
		field("measured_apps", answer.Count, "Measured", 0, func(t *totals) any { return t.MeasuredApps }),
		field("allocated_mb_seconds", answer.MBSeconds, "Alloc", 1, func(t *totals) any { return whole(t.AllocatedMBSeconds) }),
		field("allocated_vcore_seconds", answer.CoreSeconds, "Vcores", 0, func(t *totals) any { return whole(t.AllocatedVcoreSeconds) }),
		field("estimated_mb_seconds", answer.MBSeconds, "Estimated", 0, func(t *totals) any { return whole(t.EstimatedMBSeconds) }),
		field("measured_mb_seconds", answer.MBSeconds, "Measured", 1, func(t *totals) any { return whole(t.MeasuredMBSeconds) }),
		field("used_mb_seconds", answer.MBSeconds, "Used", 2, func(t *totals) any { return whole(t.UsedMBSeconds) }),
		field("unused_mb_seconds", answer.MBSeconds, "Unused", 4, func(t *totals) any { return difference(whole(t.MeasuredMBSeconds), whole(t.UsedMBSeconds)) }),
		field("reclaimable_mb_seconds", answer.MBSeconds, "Reclaim", 1, func(t *totals) any { return whole(t.ReclaimableMBSeconds) }),
		field("requested_core_seconds", answer.CoreSeconds, "Asked", 3, func(t *totals) any { return rounded(t.RequestedCoreSeconds) }),
		field("used_cpu_seconds", answer.CoreSeconds, "Used", 3, func(t *totals) any { return rounded(t.UsedCPUSeconds) }),
		field("unused_core_seconds", answer.CoreSeconds, "Unused", 5, func(t *totals) any { return rounded(t.UnusedCoreSeconds) }),
	}
}
