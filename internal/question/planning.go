package question

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"thrum/analyzer/plan"
	"thrum/analyzer/scheduler"
	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

// PlanQuestion describes a plan's parameters. A plan is not among All, as it takes too long to wait for.
func PlanQuestion() answer.Question {
	return answer.Question{Name: "plan", Summary: "Find the queue settings with the least delay, by replaying history", Parameters: append(TraceQuestion().Parameters,
		answer.Parameter{Name: "pin", Help: "a queue that stays as it is, with its descendants", Repeats: true},
		answer.Parameter{Name: "floor", Help: "the least guarantee of a queue, as root.etl=20% or root.etl@gpu=512GiB", Repeats: true},
		answer.Parameter{Name: "max_step", Help: "the most that a guarantee moves, in percent of its partition", Default: "20"},
		answer.Switch("allow_worse", "let a queue's p95 delay or worst day grow by 10% and 15 minutes, or more"),
		answer.Parameter{Name: "try", Help: "what-if: a setting by hand, as root.etl.user-limit-factor=4", Repeats: true},
		answer.Parameter{Name: "add_nodes", Help: "what-if: more or fewer nodes, as 10, -5 or gpu=2", Repeats: true},
		answer.Switch("resized", "what-if: owners follow the sizing advice"))}
}

// TraceQuestion describes the parameters of a workload.
func TraceQuestion() answer.Question {
	return answer.Question{Name: "trace", Summary: "Write the workload, as rebuilt from history, as a trace for simulate and plan", Parameters: []answer.Parameter{
		{Name: "from", Help: "start of the history: RFC 3339, a date in the cluster's zone, or a time ago (default 35 days before its end)"},
		{Name: "to", Help: "end of the history, not included (default now)"}, {Name: "cluster", Help: "cluster name"}}}
}

var floorPattern = regexp.MustCompile(`^([^@=]+)(?:@([^=]+))?=(\d+(?:\.\d+)?) ?(%|[MGT]i?B?)$`)

func (r *request) planOptions() (plan.Options, error) {
	options := plan.Options{Pinned: r.values["pin"], AllowWorse: r.values.Get("allow_worse") == answer.Yes, Resized: r.values.Get("resized") == answer.Yes,
		Floors: map[model.QueueKey]scheduler.Amount{}, MoreNodes: map[string]int{}}
	step, err := strconv.ParseFloat(strings.TrimSuffix(r.values.Get("max_step"), "%"), 64)
	if inRange := step >= 0 && step <= 100; err != nil || !inRange {
		return options, refuse("max_step", "%q is not a percentage from 0 to 100", r.values.Get("max_step"))
	}
	options.MaxStep = step / 100
	for _, text := range r.values["floor"] {
		match := floorPattern.FindStringSubmatch(text)
		if match == nil {
			return options, refuse("floor", "%q is not like root.etl=20%% or root.etl@gpu=512GiB", text)
		}
		floor := scheduler.Amount{Mode: scheduler.Percent}
		if floor.Value, _ = strconv.ParseFloat(match[3], 64); match[4] != "%" {
			floor = scheduler.Amount{Value: floor.Value * float64(int64(1)<<(10*strings.IndexByte("MGT", match[4][0])))}
		}
		options.Floors[model.QueueKey{Path: match[1], Partition: match[2]}] = floor
	}
	for _, text := range r.values["add_nodes"] {
		at := strings.LastIndexByte(text, '=')
		count, err := strconv.ParseInt(text[at+1:], 10, 32)
		if err != nil {
			return options, refuse("add_nodes", "%q is not like 10, -5 or gpu=2", text)
		}
		options.MoreNodes[text[:max(0, at)]] += int(count)
	}
	options.Try, err = Edits("try", r.values["try"])
	return options, err
}

// Edits reads settings that are typed as KEY=VALUE, with or without the scheduler's prefix.
func Edits(parameter string, texts []string) (edits []model.Edit, err error) {
	for _, text := range texts {
		key, value, ok := strings.Cut(text, "=")
		if !ok {
			return nil, refuse(parameter, "%q is not like root.etl.user-limit-factor=4", text)
		} else if !strings.Contains(key, ".acl_") { // where a space parts the users from the groups
			value = strings.TrimSpace(value)
		}
		edits = append(edits, model.Edit{Key: scheduler.FullKey(key), To: value})
	}
	return edits, nil
}

// PlanOptions reads the parameters of a plan that is made with no history.
func PlanOptions(parameters url.Values) (plan.Options, error) {
	r, err := parse(PlanQuestion(), parameters, time.Now())
	if err != nil {
		return plan.Options{}, err
	}
	for _, name := range []string{"from", "to", "cluster", "resized"} {
		if parameters.Has(name) {
			return plan.Options{}, refuse(name, "it goes with a server's history, not with a trace")
		}
	}
	return r.planOptions()
}

// oneHistory parses a request that is about a single cluster.
func oneHistory(ctx context.Context, q answer.Question, sources Sources, parameters url.Values, now time.Time) (*request, store.Range, error) {
	r, err := parse(q, parameters, now)
	if err != nil {
		return nil, store.Range{}, err
	}
	r.Sources, r.defaultRange = sources, 35*24*time.Hour
	span, err := r.oneRange(ctx)
	return r, span, err
}

// Workload rebuilds what the applications wanted.
func Workload(ctx context.Context, sources Sources, parameters url.Values, now time.Time) (*plan.Workload, error) {
	_, span, err := oneHistory(ctx, TraceQuestion(), sources, parameters, now)
	if err != nil {
		return nil, err
	}
	done, err := sources.awaitReplay(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	c, _, err := loadCase(ctx, span, now)
	if problem, is := errors.AsType[noCase](err); is {
		return nil, refuse("from", "%s", problem)
	} else if err != nil {
		return nil, err
	}
	return &c.Workload, nil
}

// AskForPlan checks a request and queues it.
func AskForPlan(ctx context.Context, sources Sources, request store.PlanRequest, now time.Time) (*store.Plan, error) {
	r, span, err := oneHistory(ctx, PlanQuestion(), sources, request.Parameters, now)
	if err != nil {
		return nil, err
	} else if _, err := r.planOptions(); err != nil {
		return nil, err
	}
	for key, value := range request.Scheduler {
		if !strings.HasPrefix(key, scheduler.Prefix) || strings.ContainsRune(key+value, 0) {
			return nil, refuse("scheduler", "%q is not one of the Capacity Scheduler's settings", key)
		}
	}
	id, err := span.Cluster.AskForPlan(ctx, request)
	if err != nil {
		return nil, err
	}
	return sources.Store.Plan(ctx, id)
}

// Effect replays the last week under some edits, leaving out those that the replay does not read. It gives nil if there are no others.
func (s Sources) Effect(ctx context.Context, cluster string, edits []model.Edit) (*answer.Answer, error) {
	_, span, err := oneHistory(ctx, TraceQuestion(), s, url.Values{"cluster": {cluster}, "from": {"7d"}}, time.Now())
	if err != nil {
		return nil, err
	}
	c, _, err := loadCase(ctx, span, time.Now())
	if err != nil {
		return nil, err
	}
	edited := c.Settings.With(edits)
	if c.Try = slices.DeleteFunc(slices.Clone(edits), func(edit model.Edit) bool { return !scheduler.Reads(edited, edit.Key) }); len(c.Try) == 0 {
		return nil, nil
	}
	made, err := c.Make(ctx)
	if err != nil {
		return nil, err
	}
	_, queues := PlanAnswers(made)
	queues.Notes = slices.DeleteFunc(queues.Notes, func(note string) bool { return strings.HasPrefix(note, "Provisional") })
	return queues, nil
}

// MakePlan is the store's Planner.
func (s Sources) MakePlan(ctx context.Context, asked *store.Plan, progress func(string)) (*plan.Plan, error) {
	parameters := url.Values{}
	maps.Copy(parameters, asked.Request.Parameters)
	parameters.Set("cluster", asked.Cluster)
	r, span, err := oneHistory(ctx, PlanQuestion(), s, parameters, asked.Asked)
	if err != nil {
		return nil, err
	}
	options, err := r.planOptions()
	if err != nil {
		return nil, err
	}
	info, err := span.Cluster.Info(ctx)
	if err != nil {
		return nil, err
	} else if info.Scheduler == "fair" {
		return r.planFair(ctx, span, options, info, asked.Request)
	}
	progress("Reading the history")
	c, notes, err := loadCase(ctx, span, time.Now())
	if err != nil {
		return nil, err
	}
	if file := asked.Request.Scheduler; file != nil {
		if differences, err := scheduler.Differences(file, c.Settings); err != nil {
			return nil, fmt.Errorf("the scheduler's file: %w", err)
		} else if differences != nil {
			return nil, fmt.Errorf("the scheduler's file is not what the cluster runs: %s", model.Few(differences))
		}
		file[scheduler.MinMBKey], file[scheduler.PreemptionKey] = c.Settings[scheduler.MinMBKey], c.Settings[scheduler.PreemptionKey]
		c.Settings = file
	}
	c.Options, c.Progress = options, progress
	made, err := c.Make(ctx)
	if err != nil {
		return nil, err
	}
	if made.Notes = append(notes, made.Notes...); span.Cluster.Simulated {
		made.Notes = append(made.Notes, SimulatedNote)
	}
	return made, nil
}

func (r *request) planFair(ctx context.Context, span store.Range, options plan.Options, info model.ClusterInfo, request store.PlanRequest) (*plan.Plan, error) {
	if options.IsWhatIf() || request.Scheduler != nil {
		return nil, errors.New("this cluster has the Fair Scheduler, which is not replayed: leave out the what-ifs and the scheduler's file")
	}
	all, err := loadQueues(ctx, r, span, store.Filter{}, percentiles{ofLoad: true})
	if err != nil {
		return nil, err
	}
	known := map[model.QueueKey]plan.FairQueue{}
	for _, q := range slices.DeleteFunc(all, func(q *queue) bool { return q.last == nil }) {
		known[q.Queue] = plan.FairQueue{MinMB: float64(model.Or(q.settings.MinMB, 0)), ShareMB: float64(model.Or(q.last.GuaranteedMB, 0)),
			MeanMB: model.Or(q.Mean(q.AllocatedMBSeconds), 0), P95MB: max(model.Or(q.P95DemandMB, 0), model.Or(q.P95AllocatedMB, 0))}
	}
	if len(known) == 0 {
		return nil, noCase("no queue was observed " + during(span))
	}
	made := plan.Fair(known, options, max(1, info.Rounding.StepMB))
	made.From, made.Reported, made.To = span.From, span.From, span.To
	return made, nil
}
