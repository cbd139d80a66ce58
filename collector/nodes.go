package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"thrum/analyzer/audit"
	"thrum/collector/hadoop"
	"thrum/collector/nodemanager"
	"thrum/model"
	"thrum/store"
)

const (
	nodeTimeout = 5 * time.Second
	// A node's settings change only with a restart.
	setupEvery = 30 * time.Minute
	// unknownAppWait is how long samples wait for the ResourceManager to list their application.
	unknownAppWait = 15 * time.Minute
	// auditsPerRound bounds the readings of a node's whole configuration, which is some 300 KB.
	auditsPerRound = 25
	// doctorNodes is how many nodes doctor tries.
	doctorNodes = 100
)

// nodeSampler reads the containers' use from those NodeManagers that are set up for it.
type nodeSampler struct {
	reader *reader
	poller *poller // nil for doctor
	term   int64
	since  time.Time

	nodes   map[string]*sampledNode // by address
	unsaved map[model.ContainerSetKey]*unsavedSet
	// uncertain is a round whose commit gave no answer. It is repeated as it was, which adds nothing twice.
	uncertain *round
	reported  model.SourceStatus
}

type sampledNode struct {
	nodemanager.Tracker
	setup   nodemanager.Setup
	checked time.Time
	audited time.Time
	err     error
}

type unsavedSet struct {
	model.ContainerSet
	first time.Time
}

type round struct {
	at   time.Time
	sets map[model.ContainerSetKey]*unsavedSet
}

// sample makes one round of the nodes, and stores what it adds.
func (n *nodeSampler) sample(ctx context.Context) error {
	select {
	case <-n.reader.shared.firstPoll:
	case <-ctx.Done():
		return nil
	}
	started, term := time.Now(), n.poller.term.Load()
	if term == 0 {
		return nil
	} else if term != n.term { // the time before was another instance's to sample
		*n = nodeSampler{reader: n.reader, poller: n.poller, term: term, since: started, unsaved: map[model.ContainerSetKey]*unsavedSet{}}
	}
	for _, set := range n.unsaved {
		set.Live = 0
	}
	var lock sync.Mutex
	n.visit(ctx, n.reader.shared.nodeAddresses(), func(address string, node *sampledNode) {
		if node.checkSetup(ctx, n.reader.nodeClient, address); node.setup.Period == 0 {
			return
		}
		node.err = node.Read(ctx, n.reader.nodeClient, address, func(usage nodemanager.Usage) {
			lock.Lock()
			defer lock.Unlock()
			if n.unsaved[usage.ContainerSetKey] == nil {
				n.unsaved[usage.ContainerSetKey] = &unsavedSet{model.ContainerSet{ContainerSetKey: usage.ContainerSetKey}, started}
			}
			n.unsaved[usage.ContainerSetKey].Add(usage)
		})
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	now := time.Now()
	source := store.Source{SourceStatus: n.status(), Checked: now}
	if slices.ContainsFunc(slices.Collect(maps.Values(n.nodes)), func(node *sampledNode) bool { return node.setup.Period > 0 && node.err == nil }) {
		source.Succeeded = now
	}
	logChange(n.poller.log, &n.reported, source.SourceStatus)
	n.poller.meters.observe(n.poller.cluster.Name, model.SourceNodes, started, source.State != model.OK)
	// The sums wait in memory until their applications are stored.
	online := n.poller.me.online()
	if spooled, _, _ := n.poller.spool.Size(); spooled > 0 || n.poller.me.isOffline() {
		return nil
	}
	return errors.Join(n.save(online, now), n.audit(online), n.poller.cluster.SaveSources(online, model.SourceNodes, source))
}

// audit reads the cgroup settings of the nodes that were read longest ago. One that does not answer keeps those it had.
func (n *nodeSampler) audit(ctx context.Context) error {
	addresses := slices.SortedFunc(maps.Keys(n.nodes), func(a, b string) int { return n.nodes[a].audited.Compare(n.nodes[b].audited) })
	var (
		lock   sync.Mutex
		visits errgroup.Group
	)
	visits.SetLimit(n.reader.cluster.NodeRequests)
	read := map[string]map[string]string{}
	for _, address := range addresses[:min(len(addresses), auditsPerRound)] {
		if node := n.nodes[address]; time.Since(node.audited) >= setupEvery {
			node.audited = time.Now()
			visits.Go(func() error {
				settings, err := nodemanager.ReadSettings(ctx, n.reader.nodeClient, address, audit.NodeKeys())
				lock.Lock()
				defer lock.Unlock()
				if err == nil {
					read[address] = settings
				}
				return nil
			})
		}
	}
	if _ = visits.Wait(); len(read) == 0 {
		return nil
	}
	return n.poller.cluster.SaveNodeSettings(ctx, read, addresses)
}

// visit forgets the nodes that have left, and goes to the others with a bounded number of requests in flight.
func (n *nodeSampler) visit(ctx context.Context, addresses []string, each func(address string, node *sampledNode)) {
	present := make(map[string]*sampledNode, len(addresses))
	var visits errgroup.Group
	visits.SetLimit(n.reader.cluster.NodeRequests)
	for _, address := range addresses {
		node := cmp.Or(n.nodes[address], &sampledNode{Tracker: nodemanager.Tracker{Since: n.since}})
		if present[address] = node; ctx.Err() == nil {
			visits.Go(func() error {
				each(address, node)
				return nil
			})
		}
	}
	_ = visits.Wait() // each node keeps its own error
	n.nodes = present
}

// checkSetup keeps what it knew of a node that does not answer, and asks that one again sooner.
func (node *sampledNode) checkSetup(ctx context.Context, client *hadoop.Client, address string) {
	if age := time.Since(node.checked); age < setupEvery && (node.err == nil || age < setupEvery/6) {
		return
	}
	setup, err := nodemanager.ReadSetup(ctx, client, address)
	if node.checked, node.err = time.Now(), err; err == nil || errors.Is(err, hadoop.ErrNotFound) {
		node.setup, node.err = setup, nil
	}
}

// save keeps the sets of applications that are not stored yet, for the next round to add to.
func (n *nodeSampler) save(ctx context.Context, now time.Time) error {
	if n.uncertain == nil {
		n.uncertain, n.unsaved = &round{now, n.unsaved}, map[model.ContainerSetKey]*unsavedSet{}
	}
	var sets []model.ContainerSet
	for _, set := range n.uncertain.sets {
		sets = append(sets, set.ContainerSet)
	}
	var unknown []model.ContainerSet
	var err error
	if len(sets) > 0 {
		if unknown, err = n.poller.cluster.AddSamples(ctx, n.term, n.uncertain.at, sets); err != nil && !store.Refused(err) {
			return err
		}
	}
	for _, set := range unknown {
		if waiting := n.uncertain.sets[set.ContainerSetKey]; now.Sub(waiting.first) <= unknownAppWait {
			if since := n.unsaved[set.ContainerSetKey]; since != nil {
				waiting.Live = 0
				waiting.Add(since.ContainerSet)
			}
			n.unsaved[set.ContainerSetKey] = waiting
		}
	}
	n.uncertain = nil
	return err
}

// status is ok for a cluster that does without this source, as most do.
func (n *nodeSampler) status() model.SourceStatus {
	status := model.SourceStatus{Source: model.SourceNodes, State: model.OK}
	var (
		setUp, missesEnds, failed int
		failure                   error
	)
	for _, address := range slices.Sorted(maps.Keys(n.nodes)) {
		node := n.nodes[address]
		if status.Identity == "" {
			status.Identity = n.reader.nodeClient.Identity(address)
		}
		if node.setup.Period > 0 {
			if setUp++; !node.setup.KeepsEnds(n.reader.interval) {
				missesEnds++
			}
		}
		if node.err != nil {
			failed, failure = failed+1, cmp.Or(failure, fmt.Errorf("%s: %w", address, node.err))
		}
	}
	details := []string{fmt.Sprintf("%d of %s report running containers", setUp, model.Count(len(n.nodes), "node"))}
	if missesEnds > 0 {
		details = append(details, fmt.Sprintf("%d drop a container's last figures before they can be read", missesEnds))
	}
	if missesEnds > 0 || setUp+failed < len(n.nodes) {
		status.Fix = "to measure every engine while it runs, set " + nodemanager.Settings(n.reader.interval) + ", and restart the NodeManagers"
	}
	if failed > 0 {
		details, status.Fix = append(details, fmt.Sprintf("%d could not be read, such as %v", failed, failure)), cmp.Or(status.Fix, hadoop.Fix(failure)+"; or set node_metrics to off")
	}
	if setUp > 0 && 10*failed > len(n.nodes) {
		status.State = model.Degraded
	}
	status.Detail = strings.Join(details, "; ")
	return status
}

// examine reads only the settings: reading a bean would take its record away from a running serve.
func (n *nodeSampler) examine(ctx context.Context) model.SourceStatus {
	addresses := n.reader.shared.nodeAddresses()
	n.visit(ctx, addresses[:min(len(addresses), doctorNodes)], func(address string, node *sampledNode) { node.checkSetup(ctx, n.reader.nodeClient, address) })
	status := n.status()
	if len(addresses) > doctorNodes {
		status.Detail += fmt.Sprintf("; the other %d were not tried", len(addresses)-doctorNodes)
	}
	return status
}
