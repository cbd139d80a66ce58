package collector

import (
	"cmp"
	"context"
	"errors"
	"time"

	"thrum/analyzer/scheduler"
	"thrum/collector/hadoop"
	"thrum/collector/yarn"
	"thrum/model"
)

const (
	nodesEvery         = 5 * time.Minute
	configurationEvery = 10 * time.Minute
	// longestCover is in poll intervals. A longer silence is a gap.
	longestCover = 3
)

// reader turns a ResourceManager's replies into batches. It remembers the last poll only to leave
// out what has not changed.
type reader struct {
	cluster                           Cluster
	interval                          time.Duration
	client, historyClient, nodeClient *hadoop.Client
	shared                            *shared
	paths                             queuePaths
	now                               func() time.Time

	active, identity  string
	configurationRead time.Time
	rmStarted         int64
	garbled           int // replies for the configuration, since the last that counted
	nodeCount         int
	hiddenPolls       int // in a row that listed fewer applications than are running
	memory
}

type memory struct {
	settings         series[model.QueueKey, model.QueueSettings]
	queues           series[model.QueueKey, model.QueueSample]
	users            series[model.QueueUserKey, model.QueueUserSample]
	apps             series[model.AppKey, model.AppSample]
	nodesRead, swept time.Time
	waiting          map[string]bool
	placed, placing  map[string]placement // by the last poll, and by this one
}

func newReader(cluster Cluster, interval time.Duration) *reader {
	return &reader{cluster: cluster, interval: interval, shared: newShared(), now: time.Now, paths: queuePaths{former: model.QueuePaths{}},
		client:        hadoop.NewClient(hadoop.Options{Access: cluster.Access, Timeout: cluster.RMTimeout}),
		historyClient: hadoop.NewClient(hadoop.Options{Access: cluster.Access, Timeout: cluster.HistoryTimeout}),
		// A connection kept to each of thousands of nodes would run out of descriptors.
		nodeClient: hadoop.NewClient(hadoop.Options{Access: cluster.Access, Timeout: nodeTimeout, OneUse: true})}
}

func (r *reader) close() {
	r.client.Close()
	r.historyClient.Close()
}

// forget makes the next poll a full one.
func (r *reader) forget() { r.memory = memory{} }

// read polls once. What one endpoint fails to give does not hold back the rest.
func (r *reader) read(ctx context.Context, before model.Progress, commit func(*model.Batch) error) outcome {
	defer r.shared.polled()
	for attempt := 1; ; attempt++ {
		rm, err := yarn.FindActive(ctx, r.client, r.cluster.RM, r.active)
		if err != nil {
			return r.unreachable(err)
		}
		r.active, rm.NodesBefore = rm.Address, r.nodeCount
		p := &poll{reader: r, rm: rm, before: before, commit: commit, Batch: model.Batch{At: r.now(), Poll: &model.Poll{}}}
		p.readAll(ctx)
		// It lost its role while we asked. What the first one said is not mixed with the second's.
		if attempt == 1 && len(r.cluster.RM) > 1 && p.failedOver() {
			r.forget()
			continue
		}
		_ = commit(&p.Batch) // the caller knows its own errors
		return p.outcome()
	}
}

// discover learns what lookups need, for an instance that does not poll.
func (r *reader) discover(ctx context.Context) {
	defer r.shared.polled()
	if time.Since(r.configurationRead) < configurationEvery {
		return
	}
	if rm, err := yarn.FindActive(ctx, r.client, r.cluster.RM, r.active); err == nil { // else the poller says what is wrong
		p := &poll{reader: r, rm: rm, Batch: model.Batch{At: r.now()}}
		p.readConfiguration(ctx)
		if nodes, err := rm.Nodes(ctx, &p.rejects); err == nil {
			r.shared.setNodes(nodes, rm.Address)
		}
	}
}

// poll is one reading of one ResourceManager.
type poll struct {
	model.Batch
	*reader
	rm     *yarn.RM
	before model.Progress
	commit func(*model.Batch) error

	failures      []failure
	rejects       yarn.Rejects
	configuration model.SourceStatus
	counts        counts
}

type failure struct {
	part string
	err  error
}

type counts struct {
	nodes, queues, unfinished, finished, hidden int
	// An application is listed as finished while its AM exits, but still counted as running.
	justFinished int
}

func (p *poll) check(part string, err error) bool {
	if err != nil {
		p.failures = append(p.failures, failure{part, err})
	}
	return err == nil
}

func (p *poll) failedOver() bool {
	for _, f := range p.failures {
		if errors.Is(f.err, hadoop.ErrRedirected) {
			return true
		}
	}
	return false
}

func (p *poll) readAll(ctx context.Context) {
	poll := p.Poll
	poll.Info.Version, poll.ClockSkew, poll.Covers = p.rm.Version, p.rm.Now.Sub(p.At), p.interval
	if since := p.At.Sub(p.before.LastPoll); since > 0 && since <= longestCover*p.interval {
		poll.Covers = since
	}
	if p.rm.Started != p.rmStarted || p.At.Sub(p.configurationRead) >= configurationEvery {
		p.readConfiguration(ctx)
	}
	poll.Info.Rounding = p.shared.knownRounding()

	var err error
	poll.Metrics, err = p.rm.Metrics(ctx)
	p.check("metrics", err)

	if nodes, err := p.rm.Nodes(ctx, &p.rejects); p.check("nodes", err) {
		poll.Partitions, p.counts.nodes = yarn.Partitions(nodes), len(nodes)
		p.nodeCount = len(nodes)
		p.shared.setNodes(nodes, p.rm.Address)
		if slot := p.At.Truncate(nodesEvery); !slot.Equal(p.nodesRead) {
			poll.Nodes, p.nodesRead = nodes, slot
		}
	}
	queues, err := p.rm.Scheduler(ctx, poll.Partitions)
	if p.check("scheduler", err) {
		poll.Info.Scheduler, poll.Info.CPUScheduled = queues.Kind, queues.CPUScheduled
		p.counts.queues = p.paths.update(queues.Settings)
	}
	apps := p.readApps(ctx)
	p.explainWaits(queues, apps)

	hour := p.At.Truncate(time.Hour)
	if queues != nil {
		poll.QueueSettings = p.settings.next(time.Time{}, queues.Settings)
		poll.Queues, poll.QueueUsers = p.queues.next(hour, queues.Queues), p.users.next(hour, queues.Users)
	}
	if apps != nil {
		poll.LiveApps = p.apps.next(hour, apps)
	}
	poll.Rejected = int32(p.rejects.Count)
}

// explainWaits is done now, while the limits and who holds them are all at hand.
func (p *poll) explainWaits(queues *yarn.Scheduler, apps map[model.AppKey]model.AppSample) {
	seen := scheduler.Observation{Rounding: cmp.Or(p.Poll.Info.Rounding, model.DefaultRounding()), Partitions: p.Poll.Partitions, Apps: apps}
	if queues != nil {
		seen.Kind, seen.CPUScheduled = queues.Kind, model.Or(queues.CPUScheduled, false)
		seen.Settings, seen.Queues, seen.Users = queues.Settings, queues.Queues, queues.Users
	}
	waiting := map[string]bool{}
	for _, wait := range seen.Explain() {
		// Every request takes a heartbeat or two, so with no limit in sight it has to last.
		if waiting[wait.AppID] = true; wait.Cause != model.CauseUnknown || p.waiting[wait.AppID] {
			p.Poll.Waits = append(p.Poll.Waits, wait)
		}
	}
	p.waiting = waiting
	for i, partition := range p.Poll.Partitions {
		if root, known := seen.Queues[model.QueueKey{Path: "root", Partition: partition.Partition}]; root.Cause == model.CauseClusterFull {
			// Where demand is not reported, those that wait want one container at least.
			p.Poll.Partitions[i].UnmetMB = new(max(model.Or(root.PendingMB, 0), seen.Rounding.MinMB))
		} else if known {
			p.Poll.Partitions[i].UnmetMB = new(int64(0))
		}
	}
}

func (p *poll) readConfiguration(ctx context.Context) {
	configuration, err := p.rm.Configuration(ctx)
	const passingGarbage = 3
	if errors.Is(err, hadoop.ErrMalformed) {
		p.garbled++
	}
	if lasting := err == nil || errors.Is(err, hadoop.ErrNotFound) || errors.Is(err, hadoop.ErrDenied) || p.garbled > passingGarbage; lasting {
		p.garbled = 0
		p.configurationRead, p.rmStarted = p.At, p.rm.Started
		p.shared.configure(configuration)
	}
	p.identity = p.rm.Identity(ctx)
	p.configuration = p.configurationStatus(configuration, err)
}
