package question

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"thrum/analyzer/queues"
	"thrum/analyzer/scheduler"
	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

func amShareQuestion() Question {
	return Question{ignores: appFilters, offline: "containers", answer: answerAMShare, Question: answer.Question{
		Name: "am-share", Summary: "Work out maximum-am-resource-percent, from history or from numbers alone",
		Parameters: parameters(ranking,
			answer.Parameter{Name: "containers", Help: "use no history: the queue holds this many workers' containers"},
			answer.Parameter{Name: "share", Help: "with containers: a share to try, from 0 to 1 (default 0.1, 0.2, 0.3 and 0.5)", Repeats: true},
			answer.Parameter{Name: "container_mb", Help: "with containers: a worker's size", Default: "1024"},
			answer.Parameter{Name: "am_mb", Help: "with containers: an AM's size (default: a worker's)"},
			answer.Parameter{Name: "workers_per_app", Help: "with containers: the workers that one application wants", Default: "1"})}}
}

type amShare struct {
	queue    model.QueueKey
	workload queues.Workload
	current  *queues.AMPlan
	advised  queues.AMPlan
	setting  string
	reason   string
}

func answerAMShare(ctx context.Context, r *request) (*answer.Answer, error) {
	plan := []answer.Field[amShare]{
		field("am_share", answer.Number, "Set to", 1, func(s *amShare) any { return s.advised.Share }),
		field("apps", answer.Count, "Apps", 1, func(s *amShare) any { return s.advised.Apps }),
		field("workers", answer.Count, "Workers", 1, func(s *amShare) any { return s.advised.Workers }),
		field("risk", answer.Text, "Risk", 1, func(s *amShare) any { return s.advised.Risk }),
	}
	if r.values.Get("containers") != "" {
		rows, err := sharesFromNumbers(r)
		return page(r, plan, rows), err
	} else if r.values.Get("share") != "" {
		return nil, refuse("share", "it goes with containers")
	}
	rows, err := gather(ctx, r, "No queue that matches ran an application under a known AM limit", func(span store.Range) ([]amShare, error) {
		partitions := r.filter.Partitions
		all, err := loadQueues(ctx, r, span, store.Filter{Queues: r.filter.Queues}, percentiles{})
		if err != nil {
			return nil, err
		}
		rows, err := sharesFromHistory(ctx, span, all)
		return slices.DeleteFunc(rows, func(s amShare) bool { return partitions != nil && !slices.Contains(partitions, s.queue.Partition) }), err
	})
	now := func(value func(*queues.AMPlan) any) func(*amShare) any {
		return func(s *amShare) any {
			if s.current == nil {
				return nil
			}
			return value(s.current)
		}
	}
	return tabulate(r, slices.Concat([]answer.Field[amShare]{
		field("partition", answer.Text, "Label", 0, func(s *amShare) any { return s.queue.Partition }),
		field("queue", answer.Text, "Queue", 1, func(s *amShare) any { return s.queue.Path }),
		field("kind", answer.Text, "Kind", 2, func(s *amShare) any { return s.workload.Kind }),
		field("am_mb", answer.MB, "AM", 4, func(s *amShare) any { return s.workload.AMMB }),
		field("worker_mb", answer.MB, "Worker", 5, func(s *amShare) any { return s.workload.WorkerMB }),
		field("workers_per_app", answer.Number, "Per app", 4, func(s *amShare) any { return rounded(&s.workload.Workers) }),
		field("peak_apps", answer.Count, "Wanted", 3, func(s *amShare) any { return s.workload.PeakApps }),
		field("current_am_share", answer.Number, "Now", 1, now(func(p *queues.AMPlan) any { return p.Share })),
		field("current_apps", answer.Count, "Apps", 2, now(func(p *queues.AMPlan) any { return p.Apps })),
	}, plan, []answer.Field[amShare]{
		prose("reason", "", func(s *amShare) any { return s.reason }),
		prose("setting", "Set", func(s *amShare) any { return s.setting }),
	}), rows), err
}

func sharesFromNumbers(r *request) ([]amShare, error) {
	const most = 100_000_000
	if r.values.Get("am_mb") == "" {
		r.values["am_mb"] = r.values["container_mb"]
	}
	containers, containersErr := r.number("containers", 1, most)
	workerMB, workerErr := r.number("container_mb", 1, most)
	amMB, amErr := r.number("am_mb", 1, most)
	workers, workersErr := r.number("workers_per_app", 0, most)
	if err := cmp.Or(containersErr, workerErr, amErr, workersErr); err != nil {
		return nil, err
	}
	// Both sizes are as granted, so the scheduler's step divides them.
	step := int64(workerMB)
	for rest := int64(amMB); rest != 0; {
		step, rest = rest, step%rest
	}
	size := scheduler.Resource{MB: int64(containers) * int64(workerMB)}
	limits := scheduler.Limits{Calculator: scheduler.Calculator{Min: scheduler.Resource{MB: step, Vcores: 1}, Total: size}, Guarantee: size, Max: size, UserLimitFactor: -1}
	workload := queues.Workload{AMMB: int64(amMB), WorkerMB: int64(workerMB), Workers: float64(workers), Users: 1}
	texts := r.values["share"]
	if texts == nil {
		texts = []string{"0.1", "0.2", "0.3", "0.5"}
	}
	var rows []amShare
	for _, text := range texts {
		share, err := strconv.ParseFloat(text, 64)
		if inRange := share >= 0 && share <= 1; err != nil || !inRange {
			return nil, refuse("share", "%q is not from 0 to 1; despite its name, the setting writes 10%% as 0.1", text)
		}
		rows = append(rows, amShare{advised: queues.PlanAMs(limits, share, workload)})
	}
	return rows, nil
}

// acrossPartitions gives each queue's use in all partitions together, since applications are counted
// for the queue as a whole, and the queue within the partition in which it holds most.
func acrossPartitions(all []*queue) (merged []queue) {
	place := map[string]int{}
	for _, q := range all { // the default partition comes first
		i, seen := place[q.Queue.Path]
		if !seen {
			place[q.Queue.Path], merged = len(merged), append(merged, *q)
			continue
		}
		m := &merged[i]
		if model.Or(q.AllocatedMBSeconds, 0) > model.Or(m.AllocatedMBSeconds, 0) && q.settings.Leaf {
			m.Queue, m.settings, m.last, m.byUser, m.LimitedSeconds = q.Queue, q.settings, q.last, q.byUser, q.LimitedSeconds
		}
		model.Add(&m.AllocatedMBSeconds, q.AllocatedMBSeconds)
		model.Add(&m.AMUsedMBSeconds, q.AMUsedMBSeconds)
		m.submitted += q.submitted
	}
	return merged
}

// sharesFromHistory advises each leaf, and the root as the cluster's own setting.
func sharesFromHistory(ctx context.Context, span store.Range, all []*queue) (rows []amShare, err error) {
	info, err := span.Cluster.Info(ctx)
	rounding := cmp.Or(info.Rounding, model.DefaultRounding())
	for _, q := range acrossPartitions(all) {
		end, isRoot := q.atEnd(), q.Queue.Path == "root"
		workload := queues.WorkloadOf(q.Use, q.submitted, mainUsers(q.byUser), rounding)
		if (!q.settings.Leaf && !isRoot) || workload.Kind == queues.Idle || model.Or(end.GuaranteedMB, 0) == 0 {
			continue
		}
		limits := scheduler.Limits{Calculator: scheduler.Calculator{Min: scheduler.Resource{MB: rounding.StepMB, Vcores: 1}},
			Guarantee: scheduler.Resource{MB: *end.GuaranteedMB}, Max: scheduler.Resource{MB: model.Or(end.MaxMB, *end.GuaranteedMB)},
			UserLimitFactor: float32(model.Or(q.settings.UserLimitFactor, -1)), MinUserLimitPercent: float32(model.Or(q.settings.MinUserLimitPercent, 100))}
		row := amShare{queue: q.Queue, workload: workload}
		key := scheduler.Setting(info.Scheduler, q.Queue, scheduler.AMShareKey, "maxAMShare")
		if isRoot {
			key = map[string]string{"capacity": scheduler.Prefix + scheduler.AMShareKey, "fair": "queueMaxAMShareDefault in fair-scheduler.xml"}[info.Scheduler]
		}
		if q.settings.AMShare == nil {
			row.advised = queues.ShareFor(limits, workload)
			row.reason = fmt.Sprintf("for a daily peak of %s; the scheduler does not report today's value", model.Count(workload.PeakApps, "application"))
		} else {
			limits.AMShare = float32(*q.settings.AMShare)
			row.current = new(queues.PlanAMs(limits, *rounded(q.settings.AMShare), workload))
			row.advised, row.reason = queues.AdviseAMs(limits, *row.current, workload)
		}
		if row.current == nil || row.advised.Share != row.current.Share {
			row.setting = fmt.Sprintf("%s=%g", key, row.advised.Share)
		}
		rows = append(rows, row)
	}
	return rows, err
}

// mainUsers counts those who submitted a tenth of the applications or more.
func mainUsers(apps map[string]float64) (users int64) {
	total := 0.0
	for _, count := range apps {
		total += count
	}
	for _, count := range apps {
		if count >= total/10 {
			users++
		}
	}
	if users == 0 { // many, none of whom stands out
		return int64(len(apps))
	}
	return users
}
