package question

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"thrum/analyzer/queues"
	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

func contentionQuestion() Question {
	return Question{ignores: appFilters, answer: answerContention, Question: answer.Question{
		Name: "contention", Summary: "Show demand by weekday and hour", Parameters: parameters(entire)}}
}

func peaksQuestion() Question {
	return Question{ignores: appFilters, answer: answerPeaks, Question: answer.Question{
		Name: "peaks", Summary: "List the recurring peak and quiet windows", Parameters: parameters(ranking)}}
}

// heatMap is a queue's week.
type heatMap struct {
	queue model.QueueKey
	week  *queues.Week[queues.Cell]
}

// heatMaps are of the root in each partition, or of just the queues asked for.
func heatMaps(ctx context.Context, span store.Range, filter store.Filter) (all []heatMap, err error) {
	paths, zone := filter.Queues, span.Cluster.Zone
	if paths == nil {
		paths = []string{"root"}
	}
	loads, err := span.QueueSteps(ctx, filter, paths, time.Hour)
	if err != nil {
		return nil, err
	}
	launches := map[string][]queues.Launches{}
	for _, path := range paths {
		if launches[path], err = span.HourlyLaunches(ctx, path, filter.Partitions); err != nil {
			return nil, err
		}
	}
	byQueue := groupByQueue(queues.Merge(loads, hourIn(zone)))
	for _, key := range slices.SortedFunc(maps.Keys(byQueue), model.CompareQueues) {
		h := heatMap{key, queues.HeatMap(byQueue[key], zone)}
		for _, launch := range launches[key.Path] {
			if launch.Queue.Partition == key.Partition {
				h.week.At(launch.At.In(zone)).Submitted += launch.Apps
			}
		}
		all = append(all, h)
	}
	return all, err
}

func weekday(fromMonday int) string { return time.Weekday((fromMonday + 1) % 7).String() }

// slot is an hour of the week, or a window.
type slot struct {
	queue model.QueueKey
	queues.Window
}

func answerContention(ctx context.Context, r *request) (*answer.Answer, error) {
	cells, err := gather(ctx, r, "No queue matches", func(span store.Range) (cells []slot, err error) {
		all, err := heatMaps(ctx, span, r.filter)
		for _, h := range all {
			for day, hours := range h.week {
				for hour, cell := range hours {
					cells = append(cells, slot{h.queue, queues.Window{Day: day, Start: hour, Cell: cell}})
				}
			}
			r.noteOn(span, "%s", h.describe())
		}
		return cells, err
	})
	a := tabulate(r, slotFields(
		field("weekday", answer.Text, "Day", 1, func(s *slot) any { return weekday(s.Day) }),
		field("hour", answer.Count, "Hour", 1, func(s *slot) any { return int64(s.Start) })), cells)
	if r.offset == 0 {
		a.Grid = &answer.Grid{Panel: []string{"cluster", "queue", "partition"}, Row: "weekday", Column: "hour", Value: "demand_share", Alert: "contended_share",
			Legend: "work waited on a full cluster. Shades are demand against the guarantee; a blank was not observed."}
	}
	return a, err
}

func answerPeaks(ctx context.Context, r *request) (*answer.Answer, error) {
	windows, err := gather(ctx, r, "No peak or quiet window came back on three days, or in two weeks,", func(span store.Range) (windows []slot, err error) {
		all, err := heatMaps(ctx, span, r.filter)
		for _, h := range all {
			for _, window := range queues.Windows(h.week) {
				windows = append(windows, slot{h.queue, window})
			}
		}
		return windows, err
	})
	return tabulate(r, slotFields(
		field("kind", answer.Text, "Kind", 1, func(s *slot) any { return map[bool]string{true: "peak", false: "quiet"}[s.Peak] }),
		field("when", answer.Text, "When", 1, func(s *slot) any { return describeWindow(s.Window) }),
		field("start_hour", answer.Count, "Start", 0, func(s *slot) any { return int64(s.Start) }),
		field("length_hours", answer.Count, "Hours", 0, func(s *slot) any { return int64(s.Length) })), windows), err
}

func slotFields(own ...answer.Field[slot]) []answer.Field[slot] {
	return slices.Concat([]answer.Field[slot]{
		field("partition", answer.Text, "Label", 0, func(s *slot) any { return s.queue.Partition }),
		elastic(field("queue", answer.Text, "Queue", 4, func(s *slot) any { return s.queue.Path })),
	}, own, []answer.Field[slot]{
		field("observed_seconds", answer.Seconds, "Observed", 0, func(s *slot) any { return rounded(&s.Seconds) }),
		field("guaranteed_mb", answer.MB, "Guarantee", 3, func(s *slot) any { return whole(s.Mean(s.GuaranteedMBSeconds)) }),
		field("allocated_mb", answer.MB, "Alloc", 2, func(s *slot) any { return whole(s.Mean(s.AllocatedMBSeconds)) }),
		field("pending_mb", answer.MB, "Pending", 2, func(s *slot) any { return whole(s.MeanPendingMB()) }),
		field("demand_share", answer.Share, "Demand", 1, func(s *slot) any { return demandShare(&s.Load) }),
		field("contended_share", answer.Share, "Full", 1, func(s *slot) any { return rounded(s.Mean(&s.FullSeconds)) }),
		field("hourly_apps", answer.Number, "Apps/h", 2, func(s *slot) any { return rounded(s.Mean(new(3600 * s.Submitted))) }),
	})
}

func describeWindow(w queues.Window) string {
	end := w.Start + w.Length
	switch {
	case w.Day == queues.EveryDay && w.Length == 24:
		return "all day"
	case w.Day == queues.EveryDay:
		return fmt.Sprintf("daily %02d:00 to %02d:00", w.Start, end%24)
	case end <= 24:
		return fmt.Sprintf("%s %02d:00 to %02d:00", weekday(w.Day), w.Start, end)
	}
	return fmt.Sprintf("%s %02d:00 to %s %02d:00", weekday(w.Day), w.Start, weekday(w.Day+end/24), end%24)
}

// describe names the longest peak and quiet windows, and the pile-up of starts behind the peak.
func (h heatMap) describe() string {
	name := h.queue.Path
	if name == "root" {
		name = "the cluster"
	}
	if h.queue.Partition != "" {
		name += " under the label " + h.queue.Partition
	}
	windows := queues.Windows(h.week)
	text := "No peak recurs in " + name
	if len(windows) > 0 && windows[0].Peak {
		text = fmt.Sprintf("Demand peaks in %s %s%s", name, describeWindow(windows[0]), h.pileUp(windows[0]))
	}
	if quiet := slices.IndexFunc(windows, func(w queues.Window) bool { return !w.Peak }); quiet >= 0 {
		text += "; it is quiet " + describeWindow(windows[quiet])
	}
	return text + "."
}

func (h heatMap) pileUp(peak queues.Window) string {
	const notable = 3.0 / 24 // three times an even spread
	var first, all float64
	for day, hours := range h.week {
		for hour, cell := range hours {
			if peak.Day == queues.EveryDay || peak.Day == day {
				if all += cell.Submitted; hour == peak.Start {
					first += cell.Submitted
				}
			}
		}
	}
	if all == 0 || first < notable*all {
		return ""
	}
	return fmt.Sprintf(", as %s of the day's applications start in its first hour", model.Percent(first, all))
}
