package model

import "time"

// Batch is what one poll read. It is plain data, so it can be written to disk, and committing it
// is safe to repeat and safe out of order. A long list of applications goes ahead in batches of
// its own, which have no Poll.
type Batch struct {
	At time.Time
	// Term is that of the lease under which it was read.
	Term int64
	Apps []App
	// Forgotten are applications, last seen unfinished, that the ResourceManager no longer knows.
	Forgotten []string
	// Facts, by application, spare those that have them a lookup.
	Facts map[string]Facts
	Poll  *Poll
}

// Poll is the state of the cluster at one time.
type Poll struct {
	// Covers is the time that this poll stands for in averages. What no poll covers is a gap.
	Covers time.Duration
	// ClockSkew is the ResourceManager's clock minus ours.
	ClockSkew time.Duration
	Info      ClusterInfo
	Metrics   *Metrics
	Position  *Position // nil unless the finished applications were all read
	Gap       *Gap
	Backfill  *Backfill
	Rejected  int32 // records that could not be read

	QueueSettings Series[QueueKey, QueueSettings]
	Queues        Series[QueueKey, QueueSample]
	QueueUsers    Series[QueueUserKey, QueueUserSample]
	LiveApps      Series[AppKey, AppSample]
	Waits         []Waiting
	Partitions    []PartitionSample
	Nodes         []Node // empty on most polls
}

// Extent says how much of a series a poll holds.
type Extent string

// With Full, whatever is not listed does not exist. With Changes, it is as it was.
const (
	Unread  Extent = ""
	Changes Extent = "changes"
	Full    Extent = "full"
)

// Series is one poll's part of a series that is stored only when it changes.
type Series[K comparable, V any] struct {
	Extent  Extent
	Samples []Sample[K, V]
}

// Sample is one entity's value from now on, or its end.
type Sample[K comparable, V any] struct {
	Key   K
	Gone  bool
	Value V
}

// QueueKey names a queue within a partition (node label). The default partition is "".
type QueueKey struct {
	Path      string
	Partition string
}

// QueueSettings are a queue's settings as the scheduler reports them.
type QueueSettings struct {
	Leaf    bool
	Dynamic bool
	State   string
	Mode    string // percentage, weight, absolute or mixed; fair or fifo for those schedulers

	CapacityPercent    *float64 // of the parent
	MaxCapacityPercent *float64
	Weight             *float64
	CapacityVector     string
	MinMB              *int64 // in absolute mode, and the Fair Scheduler's minimum
	MaxMB              *int64
	MinVcores          *int64
	MaxVcores          *int64

	UserLimitFactor     *float64
	MinUserLimitPercent *float64
	AMShare             *float64 // 0 to 1
	MaxApps             *int64
	MaxAppsPerUser      *int64
	MaxRunningApps      *int64
	MaxContainerMB      *int64
	Priority            *int64
	Ordering            string
	PreemptionDisabled  *bool
}

// QueueSample is a queue's load. A parent's includes its children's.
type QueueSample struct {
	GuaranteedMB     *int64
	GuaranteedVcores *int64
	MaxMB            *int64
	AllocatedMB      *int64
	AllocatedVcores  *int64
	ReservedMB       *int64
	PendingMB        *int64
	PendingVcores    *int64
	AMUsedMB         *int64
	AMLimitMB        *int64
	UserAMLimitMB    *int64
	// Applications and containers are counted in the default partition's sample alone.
	ActiveApps  *int64
	PendingApps *int64
	Containers  *int64
	// Cause is why most of its demand waits, or "".
	Cause string
}

// QueueUserKey names a user within a queue.
type QueueUserKey struct {
	Queue QueueKey
	User  string
}

// QueueUserSample is what a user holds in a queue, against the user limit.
type QueueUserSample struct {
	AllocatedMB *int64
	LimitMB     *int64
	AMUsedMB    *int64
	AMLimitMB   *int64
	ActiveApps  *int64
	PendingApps *int64
}

// AppKey names an unfinished application within a partition.
type AppKey struct {
	ID        string
	Partition string
}

// AppSample is what an unfinished application holds and wants.
type AppSample struct {
	State           string
	Queue           string
	User            string
	AllocatedMB     *int64
	AllocatedVcores *int64
	ReservedMB      *int64
	PendingMB       *int64
	PendingVcores   *int64
	AMMB            *int64
	Containers      *int64 // over all partitions, in the first one's sample
	Wait            Wait
	Cause           string // "" unless it waits
}

// Node is a NodeManager.
type Node struct {
	ID          string
	Host        string
	Rack        string
	HTTPAddress string
	Version     string
	State       string
	Partition   string
	Containers  int64

	TotalMB         int64
	TotalVcores     *int64
	AllocatedMB     int64
	AllocatedVcores *int64
	UsedMB          *int64 // the containers' resident memory
	UsedVcores      *float64
	HostUsedMB      *int64
}

// Works reports whether the node can hold containers.
func (n *Node) Works() bool { return n.State == "RUNNING" || n.State == "DECOMMISSIONING" }

// PartitionSample sums the nodes that can run containers.
type PartitionSample struct {
	Partition       string
	Nodes           int64
	Containers      int64
	TotalMB         int64
	TotalVcores     *int64
	AllocatedMB     int64
	AllocatedVcores *int64
	LargestFreeMB   int64 // on one node
	// UnusableNodes are unhealthy or lost.
	UnusableNodes int64
	// UnmetMB is the demand that waits because the partition is full.
	UnmetMB *int64
	// MeasuredMB is the allocation on the nodes that report real use, and UsedMB is that use.
	MeasuredMB int64
	UsedMB     *int64
	UsedVcores *float64
}
