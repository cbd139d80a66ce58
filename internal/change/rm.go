package change

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"thrum/analyzer/scheduler"
	"thrum/collector/hadoop"
	"thrum/collector/yarn"
	"thrum/model"
)

const maxReplyBytes = 64 << 20

// resourceManager is the active one.
type resourceManager struct {
	*yarn.RM
	client *hadoop.Client
}

func connect(ctx context.Context, cluster Cluster) (*resourceManager, error) {
	client := hadoop.NewClient(cluster.Options)
	active, err := yarn.FindActive(ctx, client, cluster.RM, "")
	return &resourceManager{active, client}, err
}

func (rm *resourceManager) get(ctx context.Context, path string) (*hadoop.Reply, error) {
	return rm.client.Get(ctx, hadoop.Request{URL: rm.URL(path), Accept: "application/xml", MaxBytes: maxReplyBytes})
}

func (rm *resourceManager) send(ctx context.Context, method, path string, body []byte) error {
	return rm.client.Send(ctx, method, rm.URL(path), body)
}

// reported gives the queues as the scheduler runs them.
func (rm *resourceManager) reported(ctx context.Context) (scheduler.Properties, error) {
	live, err := rm.Scheduler(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("read the queues: %w", err)
	} else if live.Kind != "capacity" {
		return nil, fmt.Errorf("only the Capacity Scheduler can be changed, and this is the %s scheduler", live.Kind)
	}
	return scheduler.Reported(live.Settings, model.ClusterInfo{}), nil
}

// stored gives the scheduler's settings as they were written. It is nil if they are in a file, or if
// the ResourceManager is too old to give them out.
func (rm *resourceManager) stored(ctx context.Context) (hadoop.Configuration, error) {
	reply, err := rm.get(ctx, "scheduler-conf")
	if status, is := errors.AsType[*hadoop.StatusError](err); errors.Is(err, hadoop.ErrNotFound) || (is && status.Code/100 == 4) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the scheduler's settings: %w", explained(err))
	}
	defer reply.Close()
	return hadoop.ReadConfiguration(reply)
}

func sizesOf(nodes []model.Node) map[string]scheduler.Resource {
	sizes := map[string]scheduler.Resource{}
	for _, partition := range yarn.Partitions(nodes) {
		sizes[partition.Partition] = scheduler.Resource{MB: partition.TotalMB, Vcores: model.Or(partition.TotalVcores, 0)}
	}
	return sizes
}

// Payload is the body of a PUT to /ws/v1/cluster/scheduler-conf. queues are the tree's, by path.
func Payload(edits []model.Edit, queues map[string]*scheduler.Queue) []byte {
	type entry struct {
		Key   string `xml:"key"`
		Value string `xml:"value"`
	}
	type update struct {
		Queue   string  `xml:"queue-name"`
		Entries []entry `xml:"params>entry"`
	}
	type globals struct {
		Entries []entry `xml:"entry"`
	}
	var wire struct {
		XMLName xml.Name `xml:"sched-conf"`
		Updates []update `xml:"update-queue"`
		Global  *globals `xml:"global-updates"`
	}
	places := map[string]int{}
	for _, edit := range edits {
		queue, _ := scheduler.Split(edit.Key, queues)
		if queue.Path == "" {
			wire.Global = cmp.Or(wire.Global, &globals{})
			wire.Global.Entries = append(wire.Global.Entries, entry{edit.Key, edit.To})
			continue
		}
		if _, has := places[queue.Path]; !has {
			places[queue.Path], wire.Updates = len(wire.Updates), append(wire.Updates, update{Queue: queue.Path})
		}
		own := &wire.Updates[places[queue.Path]]
		own.Entries = append(own.Entries, entry{strings.TrimPrefix(edit.Key, scheduler.Prefix+queue.Path+"."), edit.To})
	}
	text, _ := xml.MarshalIndent(wire, "", "  ") // it has only strings
	return append(text, '\n')
}

// wireLabels lists labels. Hadoop 2.7 gives only their names.
type wireLabels struct {
	Infos []struct {
		Name      string `xml:"name"`
		Exclusive bool   `xml:"exclusivity"`
	} `xml:"nodeLabelInfo"`
	Names []string `xml:"nodeLabels"`
}

func (w wireLabels) exclusivity() map[string]bool {
	labels := map[string]bool{}
	for _, info := range w.Infos {
		labels[info.Name] = info.Exclusive
	}
	for _, name := range w.Names {
		labels[name] = true
	}
	return labels
}

func readXML[T any](ctx context.Context, rm *resourceManager, path string) (wire T, err error) {
	reply, err := rm.get(ctx, path)
	if err == nil {
		defer reply.Close()
		err = xml.NewDecoder(reply).Decode(&wire)
	}
	if err != nil {
		err = fmt.Errorf("read the labels: %w", err)
	}
	return wire, err
}

// hostLabels gives the labels that are set for whole hosts.
func (rm *resourceManager) hostLabels(ctx context.Context) (map[string]string, error) {
	wire, err := readXML[struct {
		Entries []struct {
			Node   string     `xml:"key"`
			Labels wireLabels `xml:"value"`
		} `xml:"nodeToLabels>entry"`
	}](ctx, rm, "get-node-to-labels")
	labels := map[string]string{}
	for _, entry := range wire.Entries {
		if host, whole := strings.CutSuffix(entry.Node, ":0"); whole {
			for label := range entry.Labels.exclusivity() {
				labels[host] = label
			}
		}
	}
	return labels, err
}

// isBefore29 is known by the version alone. There, a new label kills the node's containers.
func (rm *resourceManager) isBefore29() bool {
	var major, minor int
	_, err := fmt.Sscanf(rm.Version, "%d.%d", &major, &minor)
	return err != nil || major < 2 || (major == 2 && minor < 9)
}

// setLabels sets each edit's node to its label, in one request.
func (rm *resourceManager) setLabels(ctx context.Context, edits []model.Edit) error {
	type assignment struct {
		Node   string   `xml:"nodeId"`
		Labels []string `xml:"labels"`
	}
	type oldAssignment struct {
		Node   string   `xml:"key"`
		Labels []string `xml:"value>nodeLabels"`
	}
	var (
		wire struct {
			XMLName xml.Name     `xml:"nodeToLabelsName"`
			List    []assignment `xml:"nodeToLabels"`
		}
		old struct {
			XMLName xml.Name        `xml:"nodeToLabelsInfo"`
			List    []oldAssignment `xml:"nodeToLabels>entry"`
		}
	)
	for _, edit := range edits {
		wire.List, old.List = append(wire.List, assignment{edit.Key, strings.Fields(edit.To)}), append(old.List, oldAssignment{edit.Key, strings.Fields(edit.To)})
	}
	body, err := xml.Marshal(wire)
	if strings.HasPrefix(rm.Version, "2.6.") || strings.HasPrefix(rm.Version, "2.7.") {
		body, err = xml.Marshal(old)
	}
	if err != nil || len(edits) == 0 {
		return err
	}
	return rm.send(ctx, http.MethodPost, "replace-node-to-labels", body)
}
