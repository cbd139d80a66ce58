// Package yarn reads the ResourceManager's REST API into model values. Vendors backport a lot, so
// a feature is known by its field, never by the version.
package yarn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"thrum/collector/hadoop"
	"thrum/model"
)

// Limits on replies. Lists are streamed; the others are held whole.
const (
	maxListBytes              = 8 << 30
	maxSchedulerBytes         = 256 << 20
	maxSmallBytes             = 16 << 20
	maxKeyBytes, maxNameBytes = hadoop.MaxKeyBytes, hadoop.MaxNameBytes
)

// ErrStandby means that a ResourceManager answered, but is not the active one.
var ErrStandby = fmt.Errorf("%w: it is a standby ResourceManager", hadoop.ErrRedirected)

// RM is one ResourceManager that was active when it was found.
type RM struct {
	Address string
	Version string
	// Started is the time it became active. Its counters start again then.
	Started int64
	// Now is its clock, to the second, or ours if it did not say.
	Now time.Time
	// NodesBefore, if set, spares growing the list of nodes.
	NodesBefore int

	client *hadoop.Client
}

// FindActive asks each address in turn, the preferred one first, and gives the active one.
func FindActive(ctx context.Context, client *hadoop.Client, addresses []string, preferred string) (*RM, error) {
	first := max(0, slices.Index(addresses, preferred))
	var failures []error
	for _, address := range slices.Concat(addresses[first:], addresses[:first]) {
		rm := &RM{Address: address, client: client}
		err := rm.readInfo(ctx)
		if err == nil {
			return rm, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", address, err))
	}
	return nil, errors.Join(failures...)
}

// URL gives the address of a part of the cluster's API.
func (rm *RM) URL(path string) string {
	if strings.HasSuffix(rm.Address, hadoop.KnoxRM) {
		return rm.Address + "/v1/cluster/" + path
	}
	return rm.Address + "/ws/v1/cluster/" + path
}

func (rm *RM) request(path string, query url.Values, maxBytes int64) hadoop.Request {
	return hadoop.Request{URL: rm.URL(path), Query: query, MaxBytes: maxBytes}
}

func (rm *RM) readInfo(ctx context.Context) error {
	reply, err := rm.client.Get(ctx, rm.request("info", nil, maxSmallBytes))
	if err != nil {
		return err
	}
	defer reply.Close()
	var wire struct {
		Info *struct {
			ID      int64  `json:"id"`
			HAState string `json:"haState"`
			Version string `json:"hadoopVersion"`
		} `json:"clusterInfo"`
	}
	switch err := hadoop.ReadJSON(reply, &wire); {
	case err != nil:
		return err
	case wire.Info == nil:
		return fmt.Errorf("%w: no clusterInfo", hadoop.ErrMalformed)
	case cmp.Or(wire.Info.HAState, "ACTIVE") != "ACTIVE":
		return ErrStandby
	}
	rm.Version, rm.Started, rm.Now = hadoop.Text(wire.Info.Version, maxKeyBytes), wire.Info.ID, cmp.Or(reply.Date, time.Now())
	return nil
}

// Metrics reads the counters.
func (rm *RM) Metrics(ctx context.Context) (*model.Metrics, error) {
	var wire struct {
		Metrics *struct {
			Submitted         int64 `json:"appsSubmitted"`
			Completed         int64 `json:"appsCompleted"`
			Failed            int64 `json:"appsFailed"`
			Killed            int64 `json:"appsKilled"`
			Running           int64 `json:"appsRunning"`
			Pending           int64 `json:"appsPending"`
			ContainersPending int64 `json:"containersPending"`
		} `json:"clusterMetrics"`
	}
	if err := rm.client.GetJSON(ctx, rm.request("metrics", nil, maxSmallBytes), &wire); err != nil {
		return nil, err
	}
	m := wire.Metrics
	if m == nil {
		return nil, fmt.Errorf("%w: no clusterMetrics", hadoop.ErrMalformed)
	}
	return &model.Metrics{AppsSubmitted: m.Submitted, AppsEnded: m.Completed + m.Failed + m.Killed,
		AppsRunning: m.Running, AppsPending: m.Pending, ContainersPending: m.ContainersPending}, nil
}

// Identity is who the ResourceManager takes us for. Before Hadoop 3.2 it does not say.
func (rm *RM) Identity(ctx context.Context) string {
	var wire struct {
		User string `json:"requestedUser"`
	}
	_ = rm.client.GetJSON(ctx, rm.request("userinfo", nil, maxSmallBytes), &wire)
	return cmp.Or(hadoop.Text(wire.User, maxKeyBytes), rm.client.Identity(rm.Address))
}

// resource is Hadoop's pair of memory and vcores.
type resource struct {
	MB     *int64 `json:"memory"`
	Vcores *int64 `json:"vCores"`
}

// partitionUsage is an element of resourceUsagesByPartition, for a queue, a user or an application.
type partitionUsage struct {
	Partition   string   `json:"partitionName"`
	Used        resource `json:"used"`
	Reserved    resource `json:"reserved"`
	Pending     resource `json:"pending"`
	AMUsed      resource `json:"amUsed"`
	AMLimit     resource `json:"amLimit"`
	UserAMLimit resource `json:"userAmLimit"`
}

type partitionUsages struct {
	List []partitionUsage `json:"resourceUsagesByPartition"`
}

// maxAmount is far above any real amount, and low enough for sums to fit.
const maxAmount = 1 << 53

// amount turns Hadoop's -1, and its "unlimited", into unknown.
func amount(value *int64) *int64 {
	if value == nil || *value < 0 || *value > maxAmount {
		return nil
	}
	return value
}

func partitionName(wire string) string {
	if wire == "<DEFAULT_PARTITION>" || wire == "<Not set>" {
		return ""
	}
	return hadoop.Text(wire, maxKeyBytes)
}
