package yarn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"thrum/collector/hadoop"
	"thrum/model"
)

type wireNode struct {
	ID              string   `json:"id"`
	Host            string   `json:"nodeHostName"`
	Rack            string   `json:"rack"`
	HTTPAddress     string   `json:"nodeHTTPAddress"`
	Version         string   `json:"version"`
	State           string   `json:"state"`
	Labels          []string `json:"nodeLabels"`
	Containers      int32    `json:"numContainers"`
	AllocatedMB     int32    `json:"usedMemoryMB"` // "used" here means allocated
	AvailableMB     int32    `json:"availMemoryMB"`
	AllocatedVcores *int64   `json:"usedVirtualCores"`
	AvailableVcores int32    `json:"availableVirtualCores"` // below 0 when vcores are not scheduled
	Use             *struct {
		HostMB       int32        `json:"nodePhysicalMemoryMB"`
		ContainersMB int32        `json:"aggregatedContainersPhysicalMemoryMB"`
		Vcores       hadoop.Float `json:"containersCPUUsage"`
	} `json:"resourceUtilization"`
}

// Nodes reads the nodes in every state, by id.
func (rm *RM) Nodes(ctx context.Context, rejects *Rejects) ([]model.Node, error) {
	reply, err := rm.client.Get(ctx, rm.request("nodes", nil, maxListBytes))
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	nodes := make([]model.Node, 0, rm.NodesBefore)
	if err := hadoop.EachRecord(newLean(reply), func(record []byte) error {
		var wire wireNode
		err := hadoop.Unmarshal(record, &wire)
		if err == nil && wire.ID == "" {
			err = errors.New("no id")
		}
		if err != nil {
			rejects.add(fmt.Errorf("a node: %w", err))
		} else {
			nodes = append(nodes, wire.node())
		}
		return nil
	}, "nodes", "node"); err != nil {
		return nil, err
	}
	// A node that has come back can be listed as lost too.
	slices.SortFunc(nodes, func(a, b model.Node) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(b.TotalMB, a.TotalMB)) })
	return slices.CompactFunc(nodes, func(a, b model.Node) bool { return a.ID == b.ID }), nil
}

func (w *wireNode) node() model.Node {
	text := func(s string) string { return hadoop.Text(s, maxKeyBytes) }
	node := model.Node{ID: text(w.ID), Host: text(w.Host), Rack: text(w.Rack), HTTPAddress: text(w.HTTPAddress), Version: text(w.Version),
		State: text(w.State), Containers: int64(w.Containers), AllocatedMB: int64(w.AllocatedMB),
		TotalMB: int64(w.AllocatedMB) + int64(w.AvailableMB), AllocatedVcores: amount(w.AllocatedVcores)}
	if len(w.Labels) > 0 {
		node.Partition = partitionName(w.Labels[0])
	}
	if node.AllocatedVcores != nil {
		node.TotalVcores = new(*node.AllocatedVcores + int64(w.AvailableVcores))
	}
	if use := w.Use; use != nil {
		if use.HostMB > 0 {
			node.HostUsedMB = new(int64(use.HostMB))
		}
		// Containers that use no memory at all have not been sampled.
		if use.ContainersMB > 0 || w.Containers == 0 {
			node.UsedMB, node.UsedVcores = new(int64(use.ContainersMB)), use.Vcores.Amount()
		}
	}
	return node
}

// Partitions sums the working nodes by label. The cluster's own totals cover the default one only.
func Partitions(nodes []model.Node) []model.PartitionSample {
	sums := map[string]model.PartitionSample{"": {}}
	for _, node := range nodes {
		sum := sums[node.Partition]
		sum.Partition = node.Partition
		if node.State == "UNHEALTHY" || node.State == "LOST" {
			sum.UnusableNodes++
			sums[node.Partition] = sum
		}
		if !node.Works() {
			continue
		}
		sum.Nodes++
		sum.LargestFreeMB = max(sum.LargestFreeMB, node.TotalMB-node.AllocatedMB)
		sum.Containers += node.Containers
		sum.TotalMB += node.TotalMB
		sum.AllocatedMB += node.AllocatedMB
		model.Add(&sum.TotalVcores, node.TotalVcores)
		model.Add(&sum.AllocatedVcores, node.AllocatedVcores)
		model.Add(&sum.UsedMB, node.UsedMB)
		model.Add(&sum.UsedVcores, node.UsedVcores)
		if node.UsedMB != nil {
			sum.MeasuredMB += node.AllocatedMB
		}
		sums[node.Partition] = sum
	}
	return slices.SortedFunc(maps.Values(sums), func(a, b model.PartitionSample) int { return cmp.Compare(a.Partition, b.Partition) })
}
