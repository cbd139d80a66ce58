package yarn

import (
	"context"
	"fmt"
	"math"

	"thrum/collector/hadoop"
	"thrum/model"
)

// Scheduler is the queue tree, flattened.
type Scheduler struct {
	Kind         string
	CPUScheduled *bool
	Settings     map[model.QueueKey]model.QueueSettings
	Queues       map[model.QueueKey]model.QueueSample
	Users        map[model.QueueUserKey]model.QueueUserSample

	partitions []model.PartitionSample
}

type wireScheduler struct {
	// The Capacity Scheduler's root queue is the object itself.
	capacityQueue

	FairRoot *fairQueue `json:"rootQueue"`

	FIFOState   string `json:"qstate"`
	FIFOUsedMB  *int64 `json:"usedNodeCapacity"`
	FIFOTotalMB *int64 `json:"totalNodeCapacity"`
	FIFOMaxMB   *int64 `json:"maxQueueMemoryCapacity"`
}

// Scheduler reads the queues. Before 3.1 guarantees come as percentages only, of these partitions.
func (rm *RM) Scheduler(ctx context.Context, partitions []model.PartitionSample) (*Scheduler, error) {
	var wire struct {
		Scheduler struct {
			Info wireScheduler `json:"schedulerInfo"`
		} `json:"scheduler"`
	}
	reply, err := rm.client.Get(ctx, rm.request("scheduler", nil, maxSchedulerBytes))
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	if err := hadoop.ReadJSON(newLean(reply), &wire); err != nil {
		return nil, err
	}
	return wire.Scheduler.Info.flatten(partitions)
}

func (info *wireScheduler) flatten(partitions []model.PartitionSample) (*Scheduler, error) {
	s := &Scheduler{partitions: partitions, Settings: map[model.QueueKey]model.QueueSettings{},
		Queues: map[model.QueueKey]model.QueueSample{}, Users: map[model.QueueUserKey]model.QueueUserSample{}}
	switch {
	case info.Type == "capacityScheduler":
		s.Kind = "capacity"
		info.AbsoluteCapacity, info.AbsoluteMaxCapacity = info.Capacity, info.MaxCapacity
		s.addCapacityQueue(&info.capacityQueue, "root")
	case info.Type == "fairScheduler" && info.FairRoot != nil:
		s.Kind, s.CPUScheduled = "fair", new(info.FairRoot.usesDRF())
		s.addFairQueue(info.FairRoot)
	case info.Type == "fifoScheduler":
		s.Kind, s.CPUScheduled = "fifo", new(false)
		s.addFIFO(info)
	default:
		return nil, fmt.Errorf("%w: no Capacity, Fair or FIFO scheduler", hadoop.ErrMalformed)
	}
	return s, nil
}

// addFIFO gives its one queue the path that the other schedulers would.
func (s *Scheduler) addFIFO(info *wireScheduler) {
	for _, path := range []string{"root", "root.default"} {
		key := model.QueueKey{Path: path}
		s.Settings[key] = model.QueueSettings{Leaf: path != "root", Mode: "fifo", State: hadoop.Text(info.FIFOState, maxKeyBytes),
			CapacityPercent: new(100.0), MaxCapacityPercent: new(100.0), MaxContainerMB: amount(info.FIFOMaxMB), Ordering: "fifo"}
		s.Queues[key] = model.QueueSample{GuaranteedMB: amount(info.FIFOTotalMB), MaxMB: amount(info.FIFOTotalMB),
			AllocatedMB: amount(info.FIFOUsedMB), Containers: amount(info.Containers)}
	}
}

// limit turns Java's largest int, which stands for "no limit", into none.
func limit(value *int64) *int64 {
	if value != nil && *value == math.MaxInt32 {
		return nil
	}
	return amount(value)
}
