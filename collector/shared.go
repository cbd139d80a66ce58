package collector

import (
	"slices"
	"strings"
	"sync"

	"thrum/collector/yarn"
	"thrum/model"
)

// shared is what the polls learn and the lookups need.
type shared struct {
	firstPoll chan struct{}
	polled    func()
	// settled closes once the ResourceManager has been asked for its history servers, and has answered.
	settled chan struct{}

	lock       sync.Mutex
	rounding   model.Rounding
	discovered map[model.Engine][]string // nil until the ResourceManager has answered, if only with a no
	seen       map[model.Engine]bool
	nodes      []model.Node
	nodeScheme string
}

func newShared() *shared {
	s := &shared{firstPoll: make(chan struct{}), settled: make(chan struct{}), seen: map[model.Engine]bool{}}
	s.polled = sync.OnceFunc(func() { close(s.firstPoll) })
	return s
}

// configure takes nil for a configuration that we may not read.
func (s *shared) configure(configuration *yarn.Configuration) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.discovered == nil {
		close(s.settled)
	}
	if configuration != nil {
		s.rounding, s.discovered = configuration.Rounding, configuration.History
	} else if s.discovered == nil {
		s.discovered = map[model.Engine][]string{}
	}
}

func (s *shared) setRounding(rounding model.Rounding) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.rounding = rounding
}

func (s *shared) knownRounding() model.Rounding {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.rounding
}

func (s *shared) see(engine model.Engine) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.seen[engine] = true
}

// history gives the servers that the configuration names, whether it has been asked, and whether
// the cluster has run any application of the engine.
func (s *shared) history(engine model.Engine) (addresses []string, settled, seen bool) {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.discovered[engine], s.discovered != nil, s.seen[engine]
}

// setNodes takes the address of the ResourceManager, whose HTTP policy the nodes share.
func (s *shared) setNodes(nodes []model.Node, rm string) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.nodes = nodes
	s.nodeScheme, _, _ = strings.Cut(rm, ":")
}

// nodeAddresses gives the web addresses of the nodes that work.
func (s *shared) nodeAddresses() (addresses []string) {
	s.lock.Lock()
	defer s.lock.Unlock()
	for _, node := range s.nodes {
		if node.Works() && node.HTTPAddress != "" && !strings.ContainsAny(node.HTTPAddress, "/@?#") {
			addresses = append(addresses, s.nodeScheme+"://"+node.HTTPAddress)
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func (s *shared) isNode(host string) bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	return slices.ContainsFunc(s.nodes, func(node model.Node) bool { return strings.EqualFold(node.Host, host) })
}
