package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"thrum/internal/answer"
	"thrum/internal/question"
	"thrum/internal/render"
	"thrum/model"
	"thrum/store"
)

// stepPattern matches the summary's findings, each of which names the question that shows more.
var stepPattern = regexp.MustCompile(`^(.*: )?\* (.*) \(thrum ([a-z-]+)\)$`)

func overview(p *page) {
	next, tiles := p.add(block{Heading: "What to do next"}), p.add(block{Plain: true})
	memory, capacity := p.add(block{Heading: "Memory", Lead: "The nodes that have no label."}), p.add(block{Heading: "Where the capacity goes",
		Lead: "Unallocated was never handed out. Unused was handed out and not touched. Reclaimable is what smaller containers would give back."})
	var trouble, planned, found []step
	p.later("status?from=1h&to=", func(a asked) {
		for _, row := range a.Rows {
			if row["state"] != string(model.OK) && row["source"] != "applications" {
				trouble = append(trouble, step{fmt.Sprintf("The source %s is %s, so these figures may be incomplete.", row["source"], row["state"]), "bad", p.to("status"), "Status"})
			}
		}
	})
	p.later("plan-changes", func(a asked) {
		if len(a.Rows) > 0 {
			planned = []step{{a.Notes[0], "good", p.to("plans"), "Plan"}}
		}
	})
	p.later("summary", func(a asked) {
		p.fill(capacity, a, "partition nodes capacity_mb_seconds unallocated_mb_seconds unused_mb_seconds reclaimable_mb_seconds:Reclaimable "+
			"daily_peak_demand_mb:Daily_peak_demand weekly_peak_trend_mb:Its_weekly_trend recoverable_nodes:Nodes_to_recover_at_peak")
		for _, note := range a.Notes {
			if match := stepPattern.FindStringSubmatch(note); match != nil {
				labels := map[string]string{"apps": "Applications", "queues": "Queues", "contention": "Contention", "am-share": "AM share"}
				found = append(found, step{render.Line(match[1] + match[2]), "warn", p.to(match[3]), labels[match[3]]})
			}
		}
	})
	p.later("apps?limit=1", func(a asked) {
		if a.Totals["allocated_mb_seconds"] != nil {
			tiles.Tiles = tilesOf(a.Answer, a.Totals, "reclaimable_mb_seconds:Reclaimable allocated_mb_seconds:Allocated measured_mb_seconds used_mb_seconds:Used,_of_the_measured apps:Applications")
		}
	})
	cluster := cmp.Or(append(slices.Clone(p.query["cluster"]), p.clusters...)...)
	if len(p.clusters) > 1 {
		memory.Lead = "The nodes of " + cluster + " that have no label."
	}
	p.later("capacity-series?partition=&cluster="+escaped(cluster), func(a asked) {
		memory.Chart = chartOf(a.Answer, "time", "allocated_mb:Allocated used_mb pending_mb capacity_mb", "Memory over time")
	})
	p.finish()
	if next.Steps = slices.Concat(trouble, planned, found); next.Steps == nil {
		next.Steps = []step{{"Nothing stands out in this range. Verdicts on queues take a day of history.", "good", p.to("status"), "Status"}}
	}
	next.Links = []link{{Text: "The jobs to fix first", To: p.to("jobs")}, {Text: "Is waste going down?", To: p.to("report")}}
}

// showReport adds the blocks of a report question.
func (p *page) showReport(text string) {
	blocks := p.reportBlocks()
	p.later(text, func(a asked) { p.fillReport(blocks, a) })
}

func (p *page) reportBlocks() [4]*block {
	return [4]*block{p.add(block{Plain: true}), p.add(block{Heading: "Jobs to fix first"}), p.add(block{Heading: "Fixed lately"}), p.add(block{Heading: "Snoozed"})}
}

func (p *page) fillReport(blocks [4]*block, a asked) {
	blocks[0].Notes = plainNotes(a.Notes)
	for _, row := range a.Rows {
		tiles := tilesOf(a.Answer, row, "reclaimable_mb_seconds:Reclaimable saved_mb_seconds:Saved_by_fixes allocated_mb_seconds:Allocated measured_share cost:Cost_of_the_reclaimable")
		is, isKnown := render.Number(row["reclaimable_mb_seconds"])
		if was, known := render.Number(row["previous_reclaimable_mb_seconds"]); known && isKnown {
			tiles[0].Remark, tiles[0].Tone = "▲ from "+answer.MBSeconds.Format(was)+" the time before", "bad"
			if is <= was {
				tiles[0].Remark, tiles[0].Tone = "▼ from "+answer.MBSeconds.Format(was)+" the time before", "good"
			}
		}
		if tiles[4].Unit = textOf(row, "currency"); row["cost"] == nil {
			tiles = tiles[:4]
		}
		if len(a.Rows) > 1 {
			tiles[0].Label += " in " + textOf(row, "cluster")
		}
		blocks[0].Tiles = append(blocks[0].Tiles, tiles...)
	}
	p.fillList(blocks[1], a, "jobs", "name:Job owner runs reclaimable_mb_seconds:Reclaimable reason paste")
	p.fillList(blocks[2], a, "fixes", "name:Job saved_mb_seconds result")
	p.fillList(blocks[3], a, "snoozes", "job until reason")
	if len(a.Rows) > 0 && blocks[1].Table == nil {
		blocks[1].Notes = []string{"No recurring job that was measured has anything to give back."}
	}
}

func report(p *page) {
	if !p.query.Has("id") {
		p.Lead = "For " + render.Line(cmp.Or(p.query.Get("owner"), p.query.Get("queue"), p.query.Get("team"), "the whole cluster")) + "."
		p.showReport("report")
		return
	}
	id, _ := strconv.ParseInt(p.query.Get("id"), 10, 64)
	stored, err := p.Sources.Store.Report(p.ctx, id)
	if stored == nil {
		p.fail(cmp.Or(err, error(missing("There is no such report."))))
		return
	}
	a := question.ReportAnswer(stored.Report)
	p.takes, p.Lead = "", fmt.Sprintf("For %s, as it was made for the week until %s.", render.Line(cmp.Or(stored.Name, "the admins")), stored.To.In(zoneOf(a)).Format("2 January 2006"))
	parameters := url.Values{"cluster": {stored.Cluster}, "from": {stored.From.Format(time.RFC3339)}, "to": {stored.To.Format(time.RFC3339)}}
	if stored.Kind != model.ForAdmins {
		parameters.Set(stored.Kind, stored.Name)
	}
	p.fillReport(p.reportBlocks(), asked{a, "report", parameters})
}

func plans(p *page) {
	if id, _ := strconv.ParseInt(p.query.Get("plan"), 10, 64); id > 0 {
		asked, err := p.Sources.Store.Plan(p.ctx, id)
		if p.fail(err); asked != nil && asked.State != store.Done {
			p.Reload = asked.State != store.Failed
			p.add(block{Heading: fmt.Sprintf("Plan %d is %s", id, asked.State), Steps: []step{{Text: asked.Detail, Tone: map[bool]string{true: "info", false: "bad"}[p.Reload]}}})
			return
		}
	}
	summary, changes := p.add(block{Plain: true}), p.add(block{Heading: "Settings to change"})
	p.later("plan-changes", func(a asked) {
		if notes := plainNotes(a.Notes); len(notes) > 0 {
			summary.Steps, a.Notes = []step{{Text: notes[0], Tone: map[bool]string{true: "good", false: "info"}[len(a.Rows) > 0]}}, nil
		}
		if len(a.Rows) > 0 {
			p.fill(changes, a, "setting from to reason")
			changes.Notes = []string{"For the files that apply and undo it, run thrum plan --scheduler capacity-scheduler.xml --out plan."}
			if p.ClaimedAdmin(p.request) != "" && p.isWritable() {
				changes.Form = &form{Method: "post", Action: p.to("admin-plan", "plan", p.query.Get("plan")), Button: "Preview applying it"}
			}
		}
	})
	queues := p.add(block{Heading: "Who gains and who loses", Lead: "A delay is how much later applications end than with no limit and no rival."})
	p.later("plan-queues", func(a asked) {
		if len(a.Rows) > 0 {
			a.Notes = a.Notes[1:]
			p.fill(queues, a, planColumns)
		}
	})
	p.add(block{Plain: true, Links: []link{{Text: "What came of the last plan that was applied", To: p.to("outcome")}}, Form: &form{Method: "post", Action: p.to("plans"), Button: "Make a new plan"}})
}

func makePlan(p *page) {
	asked, err := question.AskForPlan(p.ctx, p.Sources, store.PlanRequest{Parameters: url.Values{"cluster": p.query["cluster"]}}, p.now)
	if errors.Is(err, store.ErrPlansWaiting) {
		p.add(block{Plain: true, Steps: []step{{Text: err.Error(), Tone: "warn"}}})
	} else if p.fail(err); err == nil {
		p.redirect = p.to("plans", "plan", strconv.FormatInt(asked.ID, 10))
	}
}
