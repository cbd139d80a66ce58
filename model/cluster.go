package model

import (
	"maps"
	"slices"
	"time"
)

// Rounding is how a scheduler turns a request into a container.
type Rounding struct {
	MinMB  int64
	StepMB int64
	MaxMB  int64 // the largest container, or 0 if unknown
}

// DefaultRounding is Hadoop's, assumed when the ResourceManager's configuration cannot be read.
func DefaultRounding() Rounding { return Rounding{MinMB: 1024, StepMB: 1024} }

// Grant rounds a request up: with the defaults, 4505 MB becomes 5120.
func (r Rounding) Grant(mb int64) int64 {
	step := max(r.StepMB, 1)
	return (max(mb, r.MinMB) + step - 1) / step * step
}

// ClusterInfo is what changes seldom. A zero field was not learned by this poll.
type ClusterInfo struct {
	Version   string
	Scheduler string // capacity, fair or fifo
	Rounding  Rounding
	// CPUScheduled is nil until containers show it. Under the default resource calculator each is
	// booked as one vcore.
	CPUScheduled *bool
}

// Position is how far finished applications have been read, in the ResourceManager's own terms.
type Position struct {
	RMStarted int64     // changes on restart and failover
	Cursor    time.Time // the latest finish seen
	Ended     *int64    // the ResourceManager's count of ended applications since it started
}

// Progress is where the stored polls have left off.
type Progress struct {
	Position
	LastPoll   time.Time
	ClockSkew  time.Duration // as that poll found it
	Unfinished []string      // the applications that were last seen waiting or running
}

// After gives the progress once a batch is stored too.
func (p Progress) After(batch *Batch) Progress {
	unfinished := make(map[string]bool, len(p.Unfinished))
	for _, id := range p.Unfinished {
		unfinished[id] = true
	}
	for i := range batch.Apps {
		if app := &batch.Apps[i]; app.Ended() {
			delete(unfinished, app.ID)
		} else {
			unfinished[app.ID] = true
		}
	}
	for _, id := range batch.Forgotten {
		delete(unfinished, id)
	}
	if p.Unfinished = slices.Collect(maps.Keys(unfinished)); batch.Poll != nil {
		if p.LastPoll, p.ClockSkew = batch.At, batch.Poll.ClockSkew; batch.Poll.Position != nil {
			p.Position = *batch.Poll.Position
		}
	}
	return p
}

// The causes of a backfill.
const (
	BackfillFirst = "first-start"
	BackfillGap   = "gap"
	BackfillAsked = "asked"
)

// Backfill asks the history servers for the applications that ended in a range.
type Backfill struct {
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Cause string    `json:"cause"`
	// AnyID also takes those whose ids do not show that they ran on this cluster.
	AnyID bool `json:"any_id"`
}

// Gap is a time in which applications ended that the ResourceManager forgot before we asked.
type Gap struct {
	From, To time.Time
	Apps     *int64
}

// Metrics are the ResourceManager's own counters.
type Metrics struct {
	AppsSubmitted     int64
	AppsEnded         int64
	AppsRunning       int64
	AppsPending       int64
	ContainersPending int64
}

// The kinds of source.
const (
	SourceRM            = "resourcemanager"
	SourceConfiguration = "configuration"
	SourceNodes         = "nodemanagers"
	SourcePoller        = "poller"
	SourceBackfill      = "backfill"
	SourceDatabase      = "database"
)

// Source is the kind of source that holds the engine's history.
func (e Engine) Source() string { return string(e) + "-history" }

// Health is the state of a source.
type Health string

// The states.
const (
	OK       Health = "ok"
	Degraded Health = "degraded"
	Down     Health = "down"
)

// SourceStatus is the outcome of the latest contact with a source.
type SourceStatus struct {
	Source   string
	Address  string
	State    Health
	Identity string
	Detail   string
	Fix      string
}
