// Package queues judges queues from their history: their use, when the cluster is contended, and
// what share of a queue its AMs should have. Time that was not observed counts for nothing.
package queues

import (
	"math"
	"slices"
	"time"

	"thrum/model"
)

// Load is one queue over a time that begins At. Each sum is of value × seconds, and nil if the
// scheduler does not report the value.
type Load struct {
	Queue model.QueueKey
	At    time.Time
	// Seconds were observed, and in DemandSeconds of them the pending demand was known.
	Seconds, DemandSeconds float64

	BorrowingSeconds, StarvedSeconds *float64
	// FullSeconds is the time in which it waited on a full partition, and LimitedSeconds on each of
	// model.LimitCauses.
	FullSeconds    float64
	LimitedSeconds [6]float64

	GuaranteedMBSeconds, MaxMBSeconds, AllocatedMBSeconds, PendingMBSeconds *float64
	AMUsedMBSeconds, AMLimitMBSeconds                                       *float64
	ActiveAppSeconds, PendingAppSeconds, ContainerSeconds                   *float64

	PeakAllocatedMB, PeakDemandMB, PeakWantedApps *int64
	Allocated, Demand                             Histogram
}

// Add merges another load into this one. Peaks are never added.
func (l *Load) Add(other *Load) {
	l.Seconds, l.DemandSeconds, l.FullSeconds = l.Seconds+other.Seconds, l.DemandSeconds+other.DemandSeconds, l.FullSeconds+other.FullSeconds
	for i, seconds := range other.LimitedSeconds {
		l.LimitedSeconds[i] += seconds
	}
	theirs := other.sums()
	for i, sum := range l.sums() {
		model.Add(sum, *theirs[i])
	}
	l.PeakAllocatedMB, l.PeakDemandMB = higher(l.PeakAllocatedMB, other.PeakAllocatedMB), higher(l.PeakDemandMB, other.PeakDemandMB)
	l.PeakWantedApps = higher(l.PeakWantedApps, other.PeakWantedApps)
	l.Allocated.Add(other.Allocated)
	l.Demand.Add(other.Demand)
}

func (l *Load) sums() [11]**float64 {
	return [...]**float64{&l.BorrowingSeconds, &l.StarvedSeconds, &l.GuaranteedMBSeconds, &l.MaxMBSeconds, &l.AllocatedMBSeconds, &l.PendingMBSeconds,
		&l.AMUsedMBSeconds, &l.AMLimitMBSeconds, &l.ActiveAppSeconds, &l.PendingAppSeconds, &l.ContainerSeconds}
}

func higher(a, b *int64) *int64 {
	if a == nil || (b != nil && *b > *a) {
		return b
	}
	return a
}

// Mean turns one of the load's sums into a mean over the observed time.
func (l *Load) Mean(sum *float64) *float64 { return Ratio(sum, &l.Seconds) }

// MeanPendingMB is over the time in which it was known.
func (l *Load) MeanPendingMB() *float64 { return Ratio(l.PendingMBSeconds, &l.DemandSeconds) }

// MeanDemandMB is what was allocated and what was pending.
func (l *Load) MeanDemandMB() *float64 {
	allocated, pending := l.Mean(l.AllocatedMBSeconds), l.MeanPendingMB()
	if allocated == nil || pending == nil {
		return nil
	}
	return new(*allocated + *pending)
}

// Ratio is unknown if either part is, or if there is nothing to divide by.
func Ratio(part, whole *float64) *float64 {
	if part == nil || whole == nil || *whole <= 0 {
		return nil
	}
	return new(*part / *whole)
}

// Merge sums loads by queue and by the start that each is given, in the order in which they first come.
func Merge(loads []Load, start func(time.Time) time.Time) []*Load {
	type key struct {
		queue model.QueueKey
		at    int64
	}
	var merged []*Load
	byKey := map[key]*Load{}
	for i := range loads {
		at := start(loads[i].At)
		k := key{loads[i].Queue, at.UnixMicro()}
		if byKey[k] == nil {
			byKey[k] = &Load{Queue: k.queue, At: at}
			merged = append(merged, byKey[k])
		}
		byKey[k].Add(&loads[i])
	}
	return merged
}

// Histogram is a weight for each bin, in order. Bin 0 is zero, and bin n is within 1% of 1.02^(n−1).
type Histogram struct {
	Bins    []int16
	Weights []float64
}

// Add merges another histogram into this one.
func (h *Histogram) Add(other Histogram) {
	size, at := len(h.Bins), 0
	for _, bin := range other.Bins {
		for at < len(h.Bins) && h.Bins[at] < bin {
			at++
		}
		if at == len(h.Bins) || h.Bins[at] != bin {
			size++
		}
	}
	// From the back, so that it can be done in place.
	own := len(h.Bins) - 1
	h.Bins, h.Weights = slices.Grow(h.Bins, size-own-1)[:size], slices.Grow(h.Weights, size-own-1)[:size]
	for i, bin := range slices.Backward(other.Bins) {
		for size--; own >= 0 && h.Bins[own] > bin; size, own = size-1, own-1 {
			h.Bins[size], h.Weights[size] = h.Bins[own], h.Weights[own]
		}
		weight := other.Weights[i]
		if own >= 0 && h.Bins[own] == bin {
			weight, own = weight+h.Weights[own], own-1
		}
		h.Bins[size], h.Weights[size] = bin, weight
	}
}

// Quantile gives the least value at or below which a share of the weight lies.
func (h *Histogram) Quantile(share float64) *float64 {
	total := 0.0
	for _, weight := range h.Weights {
		total += weight
	}
	left := share * total * (1 - 1e-7) // the weights are stored in 32 bits
	for i, bin := range h.Bins {
		if left -= h.Weights[i]; left > 0 {
			continue
		} else if bin == 0 {
			return new(0.0)
		}
		return new(math.Pow(1.02, float64(bin-1)))
	}
	return nil
}

// Launches are the applications submitted to a leaf queue over a time that begins At.
type Launches struct {
	Queue  model.QueueKey
	At     time.Time
	Apps   float64
	WaitMS Histogram // of those whose AM has been launched
}
