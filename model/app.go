// Package model holds the domain's values. A quantity carries its unit in its name, and "MB" is
// MiB, as in YARN. A nil pointer or a zero time means unknown, which is never the same as zero.
package model

import (
	"strings"
	"time"
)

// The states that end an application. StateUnknown is ours: the ResourceManager forgot the
// application before we saw it end.
const (
	StateFinished = "FINISHED"
	StateFailed   = "FAILED"
	StateKilled   = "KILLED"
	StateUnknown  = "UNKNOWN"
)

// The ways to run out of memory. YARN makes the first two kills. PossibleKill is that of a job
// that failed for a reason that it did not give.
const (
	KillPhysical = "physical"
	KillVirtual  = "virtual"
	KillHeap     = "heap"
	KillPython   = "python"
	PossibleKill = "possible"
)

// App is an application as the ResourceManager describes it.
type App struct {
	ID          string
	Name        string
	User        string
	Queue       string // the full path, where the scheduler's tree gives one
	Partition   string
	Type        string
	Tags        []string
	Priority    int32
	State       string
	FinalStatus string
	Attempts    int32 // 0 if unknown

	Submitted time.Time
	Launched  time.Time
	Finished  time.Time

	// Hidden is set when ACLs keep the times and the allocation from us.
	Hidden bool
	// Estimated is set when only a history server tells of its end. Its allocation is then worked out from its record.
	Estimated          bool
	MBSeconds          *int64
	VcoreSeconds       *int64
	PreemptedMBSeconds *int64
	// MemoryKill is KillPhysical, KillVirtual or PossibleKill if the diagnostics tell of one. They can
	// hold secrets, so their text is not kept.
	MemoryKill string

	// Set by the waste analyzer, before the application is stored.
	Owner  string
	JobKey string
}

// Ended reports whether the application will run no more.
func (a *App) Ended() bool {
	return a.State == StateFinished || a.State == StateFailed || a.State == StateKilled || a.State == StateUnknown
}

// Failed is false for an application that somebody killed, or whose end was not seen.
func (a *App) Failed() bool { return a.FinalStatus == StateFailed || a.State == StateFailed }

// WaitSeconds is the wait for the AM.
func (a *App) WaitSeconds() *float64 { return between(a.Submitted, a.Launched) }

// RunSeconds is the time from the AM's launch, or else from submission, to the end.
func (a *App) RunSeconds() *float64 { return between(Later(a.Submitted, a.Launched), a.Finished) }

func between(from, to time.Time) *float64 {
	if from.IsZero() || to.Before(from) {
		return nil
	}
	return new(to.Sub(from).Seconds())
}

// IsFlink reports whether it is a Flink cluster, whatever its version calls itself.
func (a *App) IsFlink() bool { return strings.Contains(strings.ToUpper(a.Type), "FLINK") }

// Engine names a kind of application whose use we can look up, and the kind of server that knows it.
type Engine string

// The engines with a history server that we read.
const (
	MapReduce Engine = "mapreduce"
	Spark     Engine = "spark"
	Tez       Engine = "tez"
)

// Engines lists them.
func Engines() []Engine { return []Engine{MapReduce, Spark, Tez} }

// Title is the engine's name as people write it.
func (e Engine) Title() string {
	return map[Engine]string{MapReduce: "MapReduce", Spark: "Spark", Tez: "Tez"}[e]
}

// Engine is "" for a type that has no history server that we read.
func (a *App) Engine() Engine {
	switch a.Type {
	case "MAPREDUCE":
		return MapReduce
	case "SPARK", "APACHE SPARK":
		return Spark
	case "TEZ":
		return Tez
	}
	return ""
}
