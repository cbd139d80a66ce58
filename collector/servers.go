package collector

import (
	"cmp"
	"context"
	"io/fs"
	"sync"

	"thrum/collector/mapreduce"
	"thrum/collector/tez"
	"thrum/model"
)

// servers are a cluster's folders and history servers for one engine.
type servers struct {
	reader   *reader
	engine   model.Engine
	spoolDir string

	lock      sync.Mutex
	byAddress map[string]*server
}

func newServers(r *reader, engine model.Engine, spoolDir string) *servers {
	return &servers{reader: r, engine: engine, spoolDir: spoolDir, byAddress: map[string]*server{}}
}

// list gives the folders, and then the configured servers or else the discovered ones. Until
// settled, more may be discovered.
func (s *servers) list() (list []*server, settled bool) {
	cluster, client := s.reader.cluster, s.reader.historyClient
	addresses, settled := cluster.History[s.engine], true
	if len(addresses) == 0 {
		addresses, settled, _ = s.reader.shared.history(s.engine)
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	add := func(address, at string, open func() source) {
		if s.byAddress[address] == nil {
			s.byAddress[address] = &server{engine: s.engine, address: address, identity: func() string { return client.Identity(at) },
				source: open(), budget: newBudget(cluster.HistoryRequests)}
		}
		list = append(list, s.byAddress[address])
	}
	for _, place := range cluster.Folders[s.engine] {
		add(place.String(), place.Server, func() source {
			return folder{s.engine, func(ctx context.Context) fs.FS { return place.Tree(ctx, client, s.reader.shared.isNode) }}
		})
	}
	for _, address := range addresses {
		add(address, address, func() source {
			switch s.engine {
			case model.MapReduce:
				return jobServer{mapreduce.NewHistory(client, address, cluster.JobLimits)}
			case model.Tez:
				return timelineServer{tez.Timeline{Client: client, Address: address, DetailMBSeconds: cluster.JobLimits.DetailMBSeconds}}
			}
			return sparkServer{client, address, s.spoolDir}
		})
	}
	return list, settled
}

// await is list for work that can do nothing until the servers are known.
func (s *servers) await(ctx context.Context) ([]*server, error) {
	if list, settled := s.list(); settled {
		return list, nil
	}
	select {
	case <-s.reader.shared.settled:
		list, _ := s.list()
		return list, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// absent is the status of having no server. That is no fault on a cluster that does not use the engine.
func (s *servers) absent() model.SourceStatus {
	status := model.SourceStatus{Source: s.engine.Source(), State: model.Degraded, Fix: map[model.Engine]string{
		model.MapReduce: "pass --mr-history http://HOST:19888, or set mapreduce.jobhistory.webapp.address on the ResourceManager",
		model.Spark:     "pass --spark-history http://HOST:18080, or --spark-logs FOLDER",
		model.Tez:       "pass --tez-history http://HOST:8188; " + model.TezLoggingSettings,
	}[s.engine]}
	switch _, settled, seen := s.reader.shared.history(s.engine); {
	case !settled:
		status.Detail = "none is configured, and the ResourceManager has not answered to name one"
	case seen:
		if s.engine == model.Tez { // by default it writes to no server
			status.State = model.OK
		}
		status.Detail = "none is configured or named by the ResourceManager, so these applications are not measured"
	default:
		status.State, status.Detail = model.OK, "none is known, and no such application has been seen"
	}
	return status
}

func (s *servers) rounding() model.Rounding {
	return cmp.Or(s.reader.shared.knownRounding(), model.DefaultRounding())
}
