package question

import (
	"context"
	"slices"
	"time"

	"thrum/analyzer/queues"
	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

func nodesQuestion() Question {
	return Question{ignores: append([]string{"queue"}, appFilters...), answer: answerNodes, Question: answer.Question{
		Name: "nodes", Summary: "Show each node's or label's size, allocation and real use",
		Parameters: parameters(ranking, answer.Parameter{Name: "group", Help: "sum the nodes that work now", Choices: []string{"partition"}})}}
}

type node struct {
	store.NodeUse
	nodes int64
}

func answerNodes(ctx context.Context, r *request) (*answer.Answer, error) {
	grouped := r.values.Get("group") != ""
	all, err := gather(ctx, r, "No node that matches was sampled", func(span store.Range) ([]node, error) {
		info, err := span.Cluster.Info(ctx)
		if err != nil {
			return nil, err
		}
		if !model.Or(info.CPUScheduled, true) {
			r.noteOn(span, "Vcores are not scheduled on this cluster, so they strand no memory.")
		}
		uses, err := span.Nodes(ctx, r.filter.Partitions)
		return groupNodes(uses, grouped), err
	})
	who := []answer.Field[node]{
		elastic(field("node", answer.Text, "Node", 1, func(n *node) any { return n.ID })),
		field("rack", answer.Text, "Rack", 0, func(n *node) any { return n.Rack }),
		field("state", answer.Text, "State", 2, func(n *node) any { return n.State }),
		field("seen_at", answer.Time, "Seen", 0, func(n *node) any { return n.Seen }),
		field("peak_allocated_mb", answer.MB, "Peak alloc", 0, func(n *node) any { return n.PeakAllocatedMB }),
		field("peak_used_mb", answer.MB, "Peak use", 0, func(n *node) any { return n.PeakUsedMB }),
	}
	if grouped { // with no peaks, which do not add up
		who = []answer.Field[node]{field("nodes", answer.Count, "Nodes", 1, func(n *node) any { return n.nodes })}
	}
	return tabulate(r, slices.Concat([]answer.Field[node]{field("partition", answer.Text, "Label", 0, func(n *node) any { return n.Partition })}, who, []answer.Field[node]{
		field("total_mb", answer.MB, "Size", 1, func(n *node) any { return n.TotalMB }),
		field("allocated_mb", answer.MB, "Alloc", 1, func(n *node) any { return whole(n.MeanAllocatedMB) }),
		field("used_mb", answer.MB, "Used", 1, func(n *node) any { return whole(n.MeanUsedMB) }),
		field("used_share", answer.Share, "Of alloc", 4, func(n *node) any { return rounded(queues.Ratio(n.MeanUsedMB, n.MeanAllocatedMB)) }),
		field("stranded_mb", answer.MB, "Stranded", 2, func(n *node) any { return whole(n.StrandedMB) }),
		field("total_vcores", answer.Count, "Vcores", 3, func(n *node) any { return n.TotalVcores }),
		field("allocated_vcores", answer.Number, "Alloc", 3, func(n *node) any { return rounded(n.MeanAllocatedVcores) }),
		field("used_vcores", answer.Number, "Used", 3, func(n *node) any { return rounded(n.MeanUsedVcores) }),
		field("stranded_vcores", answer.Number, "Stranded", 5, func(n *node) any { return rounded(n.StrandedVcores) }),
	}), all), err
}

// groupNodes sums only the nodes of the latest sample: one that came back on a new port has two ids.
func groupNodes(uses []store.NodeUse, grouped bool) (nodes []node) {
	var latest time.Time
	for _, use := range uses {
		latest = model.Later(latest, use.Seen)
	}
	for _, use := range uses {
		last := len(nodes) - 1
		switch {
		case grouped && (!use.Works() || use.Seen.Before(latest)):
		case !grouped || last < 0 || nodes[last].Partition != use.Partition:
			nodes = append(nodes, node{use, 1})
		default:
			sum := &nodes[last]
			sum.nodes, sum.TotalMB = sum.nodes+1, sum.TotalMB+use.TotalMB
			model.Add(&sum.TotalVcores, use.TotalVcores)
			model.Add(&sum.MeanAllocatedMB, use.MeanAllocatedMB)
			model.Add(&sum.MeanAllocatedVcores, use.MeanAllocatedVcores)
			model.Add(&sum.MeanUsedMB, use.MeanUsedMB)
			model.Add(&sum.MeanUsedVcores, use.MeanUsedVcores)
			model.Add(&sum.StrandedMB, use.StrandedMB)
			model.Add(&sum.StrandedVcores, use.StrandedVcores)
		}
	}
	return nodes
}
