package store

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"thrum/analyzer/queues"
	"thrum/model"
)

// Resolution is the longest time that one load may stand for.
type Resolution = grain

// The resolutions. Pieces at the range's edges, or not yet rolled up, are shorter.
const (
	Hourly = hourGrain
	Daily  = dayGrain
)

func histogramColumns(name string, h *queues.Histogram) columns {
	return columns{{"array_send(" + name + "_bins)", numbers[int16]{&h.Bins, 2, func(b []byte) int16 { return int16(binary.BigEndian.Uint16(b)) }}},
		{"array_send(" + name + "_bin_weights)", numbers[float64]{&h.Weights, 4, func(b []byte) float64 { return float64(math.Float32frombits(binary.BigEndian.Uint32(b))) }}}}
}

// numbers reads an array of one dimension and no NULL. The driver's own way took most of the time of a long range.
type numbers[T any] struct {
	into  *[]T
	width int
	read  func([]byte) T
}

func (n numbers[T]) ScanBytes(array []byte) error {
	const header, length = 20, 4
	*n.into = make([]T, max(0, len(array)-header)/(length+n.width))
	for i := range *n.into {
		(*n.into)[i] = n.read(array[header+length+i*(length+n.width):])
	}
	return nil
}

// orZero reads a sum that is NULL when nothing was known, where the caller has the known time beside it.
func orZero(name string, field *float64) column { return column{"coalesce(" + name + ", 0)", field} }

// QueueDays gives each queue's loads over the range, by day and in order. The histograms of all its
// days are merged into one day's, as they are most of the memory and are only read together.
func (r Range) QueueDays(ctx context.Context, filter Filter, withHistograms bool) (map[model.QueueKey][]*queues.Load, error) {
	days, holders := map[model.QueueKey][]*queues.Load{}, map[model.QueueKey]*queues.Load{}
	var start, end time.Time
	err := r.queueLoads(ctx, filter, nil, Daily, withHistograms, func(load queues.Load) {
		if load.At.Before(start) || !load.At.Before(end) {
			start, end = model.DayOf(load.At, r.Cluster.Zone)
		}
		own := days[load.Queue]
		i, found := slices.BinarySearchFunc(own, start, func(day *queues.Load, t time.Time) int { return day.At.Compare(t) })
		if holder := holders[load.Queue]; holder == nil {
			holders[load.Queue] = &load
		} else {
			holder.Allocated.Add(load.Allocated)
			holder.Demand.Add(load.Demand)
			load.Allocated, load.Demand = queues.Histogram{}, queues.Histogram{}
		}
		if load.At = start; found {
			own[i].Add(&load)
		} else {
			days[load.Queue] = slices.Insert(own, i, &load)
		}
	})
	return days, err
}

// resolutionFor takes a step of an hour or more.
func resolutionFor(step time.Duration) Resolution {
	if step > time.Hour {
		return Daily
	}
	return Hourly
}

func (r Range) queueLoads(ctx context.Context, filter Filter, exact []string, resolution Resolution, withHistograms bool, visit func(queues.Load)) error {
	of := queueRollup.withHistograms(withHistograms)
	if exact != nil || filter.Queues != nil { // which spares rolling up the others' samples
		args := parameters{r.Cluster.id}
		var ids string
		sql := "SELECT ARRAY(SELECT id" + filter.fromQueues(&args, exact) + ")::text"
		if err := r.Cluster.store.pool.QueryRow(ctx, sql, args...).Scan(&ids); err != nil {
			return err
		}
		of.only = " AND queue_id = ANY('" + ids + "')"
		of.raw = queueSampleWeights(of.only)
	}
	return visitRows(ctx, r, of, resolution, func(l *queues.Load) columns {
		all := append(queueKeyColumns(&l.Queue), columns{{"at", &l.At}, {"observed_seconds", &l.Seconds}, orZero("demand_known_seconds", &l.DemandSeconds),
			{"borrowing_seconds", &l.BorrowingSeconds}, {"starved_seconds", &l.StarvedSeconds}, orZero(causeColumn(model.CauseClusterFull), &l.FullSeconds),
			{"guaranteed_mb_seconds", &l.GuaranteedMBSeconds}, {"max_mb_seconds", &l.MaxMBSeconds}, {"allocated_mb_seconds", &l.AllocatedMBSeconds},
			{"pending_mb_seconds", &l.PendingMBSeconds}, {"am_used_mb_seconds", &l.AMUsedMBSeconds}, {"am_limit_mb_seconds", &l.AMLimitMBSeconds},
			{"active_app_seconds", &l.ActiveAppSeconds}, {"pending_app_seconds", &l.PendingAppSeconds}, {"container_seconds", &l.ContainerSeconds},
			{"peak_allocated_mb", &l.PeakAllocatedMB}, {"peak_demand_mb", &l.PeakDemandMB}, {"peak_wanted_apps", &l.PeakWantedApps}}...)
		for i, cause := range model.LimitCauses() {
			all = append(all, orZero(causeColumn(cause), &l.LimitedSeconds[i]))
		}
		if withHistograms {
			all = slices.Concat(all, histogramColumns("allocated", &l.Allocated), histogramColumns("demand", &l.Demand))
		}
		return all
	}, visit, func(args *parameters) string {
		return "SELECT %s FROM rows" + namedQueues + filter.whereQueues(args, exact) + map[bool]string{false: " ORDER BY at"}[withHistograms]
	})
}

// whereQueues filters by queue and partition. With exact paths, it leaves their descendants out.
func (f Filter) whereQueues(args *parameters, exact []string) string {
	where := f.ofQueues().where(args)
	if exact != nil {
		where += " AND queue = ANY(" + args.add(exact) + ")"
	}
	return where
}

// HasSamples is false if the range begins before the samples' retention, so that only rollups cover it.
func (r Range) HasSamples(ctx context.Context) (has bool, err error) {
	err = r.Cluster.store.pool.QueryRow(ctx, "SELECT kept_from <= $1 FROM horizons WHERE kind = $2", r.From, samplesKind).Scan(&has)
	return has, err
}

// fromQueues selects from the queues that pass, of the cluster in $1.
func (f Filter) fromQueues(args *parameters, exact []string) string {
	return " FROM (SELECT *, path AS queue FROM queues) AS q" + f.whereQueues(args, exact) + " AND cluster_id = $1"
}

// QueuePolls gives the number of the range's polls times that of the queues which pass, and so bounds their samples.
func (r Range) QueuePolls(ctx context.Context, filter Filter, exact []string) (count int64, err error) {
	args := parameters{r.Cluster.id, r.From, r.To}
	sql := "SELECT count(*) * (SELECT count(*) FROM polls WHERE cluster_id = $1 AND at >= $2 AND at < $3)" + filter.fromQueues(&args, exact)
	err = r.Cluster.store.pool.QueryRow(ctx, sql, args...).Scan(&count)
	return count, err
}

// QueueSteps gives loads of a step at most each, oldest first. Below an hour, they come from the samples themselves.
func (r Range) QueueSteps(ctx context.Context, filter Filter, exact []string, step time.Duration) ([]queues.Load, error) {
	if step >= time.Hour {
		var loads []queues.Load
		err := r.queueLoads(ctx, filter, exact, resolutionFor(step), false, func(load queues.Load) { loads = append(loads, load) })
		return loads, err
	}
	db, id := r.Cluster.store.pool, r.Cluster.id
	f, err := r.Cluster.frameAt(ctx, "queues_extent", r.From)
	if err != nil {
		return nil, err
	}
	since := model.Later(f.full, r.From.Add(-2*time.Hour))
	polls, err := selectRows(ctx, db, func(p *queues.Poll) columns {
		return columns{{"at", &p.At}, {"covers_seconds", &p.Seconds}, {"queues_extent = 'full'", &p.Full}}
	}, "SELECT %s FROM polls WHERE cluster_id = $1 AND at >= $2 AND at < $3 AND queues_extent <> '' ORDER BY at", id, since, r.To)
	if err != nil {
		return nil, err
	}
	args := parameters{id, since, r.To}
	where := filter.whereQueues(&args, exact)
	samples, err := selectRows(ctx, db, func(s *queues.Sample) columns {
		return append(append(queueColumns(&s.Sample), queueKeyColumns(&s.Key)...), column{"at", &s.At})
	}, "SELECT %s FROM queue_samples"+namedQueues+where+" AND cluster_id = $1 AND at >= $2 AND at < $3 ORDER BY at", args...)
	return queues.Steps(polls, samples, r.From, step), err
}

// Launches gives the range's submissions and their waits for an AM, by leaf queue.
func (r Range) Launches(ctx context.Context, filter Filter, withWaits bool) (map[model.QueueKey]*queues.Launches, error) {
	sums := map[model.QueueKey]*queues.Launches{}
	err := visitRows(ctx, r, launchRollup.withHistograms(withWaits), Daily, func(l *queues.Launches) columns {
		all := append(queueKeyColumns(&l.Queue), column{"apps", &l.Apps})
		if withWaits {
			all = append(all, histogramColumns("wait", &l.WaitMS)...)
		}
		return all
	}, func(l queues.Launches) {
		if sum := sums[l.Queue]; sum == nil {
			sums[l.Queue] = new(l)
		} else {
			sum.Apps += l.Apps
			sum.WaitMS.Add(l.WaitMS)
		}
	}, func(args *parameters) string { return "SELECT %s FROM rows" + filter.whereQueues(args, nil) })
	return sums, err
}

// HourlyLaunches gives the submissions to a queue and its descendants, with no waits.
func (r Range) HourlyLaunches(ctx context.Context, path string, partitions []string) ([]queues.Launches, error) {
	of, filter := launchRollup.withHistograms(false), Filter{Queues: []string{path}, Partitions: partitions}
	if path == "root" {
		of, filter.Queues = startRollup, nil
	}
	return readRows(ctx, r, of, Hourly, func(l *queues.Launches) columns {
		return columns{{"partition", &l.Queue.Partition}, {"at", &l.At}, {"sum(apps)", &l.Apps}}
	}, func(args *parameters) string {
		return "SELECT %s FROM rows" + filter.where(args) + " GROUP BY partition, at"
	})
}
