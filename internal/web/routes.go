package web

import "net/url"

const (
	jobColumns = "name:Job weekly_reclaimable_mb_seconds:Reclaimable weekly_allocated_mb_seconds:Allocated weekly_unused_core_seconds:Unused_CPU runs owner queue remark:Measured_by verdict paste"
	appColumns = "name:Application reclaimable_mb_seconds:Reclaimable unused_mb_seconds allocated_mb_seconds:Allocated unused_core_seconds:Unused_CPU " +
		"requested_mb peak_mb owner queue finished_at remark:Measured_by"
	sumColumns  = "apps allocated_mb_seconds:Allocated measured_mb_seconds unused_mb_seconds reclaimable_mb_seconds:Reclaimable unused_core_seconds:Unused_CPU"
	waitColumns = "name:Application owner queue partition cause waiting_now:Still_waits waited_seconds:Waited holder:Held_by detail fix"
	loadColumns = "total_mb allocated_mb:Allocated used_mb stranded_mb total_vcores allocated_vcores:Allocated_vcores used_vcores:Used_vcores"
	planColumns = "queue partition verdict guaranteed_mb:Guarantee new_guaranteed_mb:New_guarantee mean_delay_seconds:Mean_delay new_mean_delay_seconds:New_mean " +
		"p95_delay_seconds:P95_delay new_p95_delay_seconds:New_p95 observed_delay_seconds replayed_delay_seconds"
)

// routes are in the menu's order.
func routes() []route {
	return []route{
		{path: "", group: "Thrum", title: "Overview", takes: "range", build: overview},

		{path: "jobs", group: "Waste", title: "Recurring jobs", lead: "What each could give back in a week, and the settings that would do it.",
			takes: "search owner queue range sort! offset!", build: func(p *page) { p.showPaged(block{}, "jobs?", jobColumns) }},
		{path: "apps", group: "Waste", title: "Applications", lead: "Every run, by what it was allocated and did not need. Asked and peak are for one container.",
			takes: "search owner queue rule range sort! offset! user!", build: func(p *page) { p.showPaged(block{}, "apps?", appColumns) }},
		{path: "users", group: "Waste", title: "People", lead: "Each person's applications, with their part of the range.",
			takes: "queue range sort! offset!", build: func(p *page) { p.showPaged(block{}, "apps?group=owner&", "owner:Person "+sumColumns) }},
		{path: "idle", group: "Waste", title: "Idle sessions", lead: "Running applications that hold resources and show no sign of work.", takes: "owner queue offset!", build: func(p *page) {
			p.showPaged(block{}, "idle?", "name:Application owner queue type age_seconds allocated_mb:Holds idle_seconds evidence verdict")
		}},

		{path: "queues", group: "Capacity", title: "Queues", lead: "Which are too big, too small or held back. Above its guarantee, a queue is borrowing.", takes: "queue range", build: func(p *page) {
			p.show(block{}, "queues?limit=2500", "queue partition verdict guaranteed_mb mean_allocated_mb p95_allocated_mb daily_peak_allocated_mb:Daily_peak p95_demand_mb borrowing_share starved_share p95_wait_seconds reason")
		}},
		{path: "contention", group: "Capacity", title: "Contention", lead: "When the cluster is full, and who holds it then.", takes: "queue range", build: contention},
		{path: "waiting", group: "Capacity", title: "Waiting", lead: "Those that wait now, and then the longest waits, each with the one limit that binds.",
			takes: "owner queue cause range offset!", build: func(p *page) { p.showPaged(block{}, "waiting?", waitColumns) }},
		{path: "nodes", group: "Capacity", title: "Nodes and labels", lead: "Means over the range. Stranded memory was free but could not be granted.", takes: "range offset!", build: func(p *page) {
			p.show(block{Heading: "Labels"}, "nodes?group=partition&offset=", "partition nodes "+loadColumns)
			p.showPaged(block{Heading: "Nodes"}, "nodes?", "node rack partition state "+loadColumns)
		}},
		{path: "chargeback", group: "Capacity", title: "Chargeback", lead: "What each was allocated. The rows add up to the cluster.", takes: "group range", build: func(p *page) {
			p.show(block{}, "chargeback", "team:Team queue:Queue user:User owner:Person apps allocated_mb_seconds estimated_mb_seconds:Of_it_estimated allocated_vcore_seconds memory_share cost currency:Currency")
		}},

		{path: "plans", group: "Maintenance", title: "Capacity plan", lead: "Queue settings that would have meant less delay, found by replaying the history.", takes: "plan!", build: plans, post: makePlan},
		{path: "stagger", group: "Maintenance", title: "Start times", lead: "Scheduled work that starts in the peak, and a quieter start for what may move.", takes: "movable max_delay range offset!", build: func(p *page) {
			p.showPaged(block{}, "stagger?", "job cron new_cron later_seconds peak_demand_mb movable queue partition runs")
		}},
		{path: "am-share", group: "Maintenance", title: "AM calculator", lead: "What maximum-am-resource-percent should be: from history, or from the numbers that you give.",
			takes: "containers container_mb am_mb workers_per_app", build: amShare},
		{path: "audit", group: "Maintenance", title: "Audit", lead: "Mistakes in the queues' and the NodeManagers' settings.", takes: "offset!", build: func(p *page) {
			p.showPaged(block{}, "audit?", "severity key:Setting message where")
		}},

		{path: "reports", group: "More", title: "Weekly reports", lead: "Every report that was made, and how its delivery went.", takes: "owner offset!", build: func(p *page) {
			p.showPaged(block{Links: []link{{Text: "The last 7 days, now", To: p.to("report")}}}, "reports?",
				"report to:Week_until kind name reclaimable_mb_seconds:Reclaimable previous_reclaimable_mb_seconds:Week_before saved_mb_seconds measured_share delivery")
		}},
		{path: "rules", group: "More", title: "Rules", lead: "What each finding means, and what to try.", takes: "rule", build: func(p *page) {
			p.show(block{}, "rules", "rule enabled finds fix mapreduce_fix spark_fix tez_fix thresholds")
		}},
		{path: "status", group: "More", title: "Status", lead: "Whether each source is being collected, and how much was measured.", takes: "range", build: func(p *page) {
			p.show(block{Heading: "Sources"}, "status", "source state address identity succeeded_at lag_seconds detail fix")
			p.show(block{Heading: "Gaps"}, "gaps", "kind start length_seconds lost_apps detail")
		}},

		{path: "app", title: "Application", takes: "id!", build: application},
		{path: "job", title: "Job", takes: "id!", build: job},
		{path: "compare", title: "Runs side by side", lead: "What differs from the first is marked.", takes: "id!", build: compare},
		{path: "user", title: "Person", takes: "owner! range", build: person},
		{path: "queue", title: "Queue", takes: "queue! label! range", build: queue},
		{path: "report", title: "Waste report", takes: "id! owner! queue! team! range", build: report},
		{path: "outcome", title: "What came of the plan", lead: "Its prediction against the week after it was applied.", takes: "plan!", build: func(p *page) {
			p.show(block{}, "outcome", "queue partition apps before_delay_seconds predicted_delay_seconds observed_delay_seconds unchanged_delay_seconds")
		}},
		{path: "holders", title: "Who held the cluster", lead: "What each held and wanted at one instant.", takes: "at queue", build: func(p *page) {
			p.show(block{Heading: "By person"}, "holders?group=owner", "owner:Person partition apps waiting_apps allocated_mb pending_mb polled_at")
			p.show(block{Heading: "By application"}, "holders", "name:Application owner queue partition allocated_mb pending_mb cause")
		}},
	}
}

func contention(p *page) {
	heats := p.add(block{Heading: "Demand by hour of the week", Lead: "In percent of the guarantee, in the cluster's time.", Links: []link{{Text: "What could start later", To: p.to("stagger")}}})
	p.later("contention", func(a asked) {
		p.fill(heats, a, "")
		heats.Table, heats.Heats = nil, heatsOf(a.Answer)
	})
	p.show(block{Heading: "Windows that keep coming back"}, "peaks", "kind when partition queue demand_share contended_share hourly_apps:Applications_an_hour")
	p.show(block{Heading: "When it was full", Links: []link{{Text: "Any other instant", To: p.to("holders")}}}, "episodes?limit=10&queue=",
		"start partition length_seconds worst_at:Worst_moment peak_unmet_mb waiting_apps holders waiters")
}

func amShare(p *page) {
	if p.query.Has("containers") {
		p.show(block{Heading: "From your numbers"}, "am-share", "am_share:Share apps:Applications_at_once workers risk")
	}
	p.show(block{Heading: "From the last 7 days", Lead: "The risk is that of AMs crowding out their own workers."}, "am-share?containers=",
		"queue partition kind am_mb peak_apps:Wanted_at_once current_am_share:Share_now current_apps:Run_now am_share apps:Would_run risk reason setting")
}

func escaped(text string) string { return url.QueryEscape(text) }
