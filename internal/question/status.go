package question

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"thrum/collector"
	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

// notableLag is how long a lookup may be pending before status calls it a backlog.
const notableLag = time.Hour

const appsSource = "applications"

// Status is one row of status or doctor.
type Status struct {
	model.SourceStatus
	Cluster   string
	Succeeded time.Time
	Lag       *int64
	// The row of the applications has these.
	Coverage []store.Coverage
	Backlog  *int64
}

// Severity is the state as a number, for alert rules.
func (s *Status) Severity() int64 {
	return map[model.Health]int64{model.Degraded: 1, model.Down: 2}[s.State]
}

func statusQuestion() Question {
	return Question{answer: answerStatus, Question: answer.Question{
		Name: "status", Summary: "Show whether each source is being collected, and how much was measured", Parameters: parameters(ranking)}}
}

func answerStatus(ctx context.Context, r *request) (*answer.Answer, error) {
	rows, err := statusRows(ctx, r)
	if _, mistake := errors.AsType[*answer.ParameterError](err); mistake {
		return nil, err
	} else if err != nil { // this is the one question that a broken database must not silence
		rows = []Status{r.outage(err)}
	}
	return page(r, statusFields(rows), rows), nil
}

// LastDay is status over the last day, with the backlog.
func LastDay(ctx context.Context, sources Sources, now time.Time) []Status {
	r := &request{Sources: sources, now: now, defaultRange: 24 * time.Hour}
	rows, err := statusRows(ctx, r)
	for _, span := range r.ranges {
		if i := slices.IndexFunc(rows, func(s Status) bool { return s.Cluster == span.Cluster.Name && s.Source == appsSource }); i >= 0 && err == nil {
			rows[i].Backlog, err = span.Cluster.Backlog(ctx)
		}
	}
	if err != nil {
		return []Status{r.outage(err)}
	}
	return rows
}

func (r *request) spools() []collector.Spooled {
	if r.Collector == nil {
		return nil
	}
	return r.Collector.Spools()
}

func (r *request) outage(err error) Status {
	details := []string{"it does not answer: " + err.Error()}
	for _, spool := range r.spools() {
		if words := describeSpool(spool); words != "" {
			details = append(details, spool.Cluster+": "+words)
		}
	}
	return Status{SourceStatus: model.SourceStatus{Source: model.SourceDatabase, State: model.Down, Detail: strings.Join(details, "; "), Fix: "check the database server"}}
}

func describeSpool(spool collector.Spooled) string {
	switch waiting := fmt.Sprintf("%s of polls wait in the spool", model.Size(float64(spool.Bytes)/(1<<20))); {
	case spool.Losing:
		return waiting + ", and the last could not be kept, which leaves a gap"
	case spool.Batches > 0:
		return waiting
	}
	return ""
}

// pollerStatus has a row where there are several instances, or polls wait.
func (r *request) pollerStatus(ctx context.Context, cluster *store.Cluster) ([]Status, error) {
	lease, err := cluster.Lease(ctx)
	row := Status{Cluster: cluster.Name, SourceStatus: model.SourceStatus{Source: model.SourcePoller, State: model.OK, Address: lease.Host}}
	var details []string
	if lease.Standbys > 0 {
		details = append(details, model.Count(lease.Standbys, "other instance")+" can take over")
	}
	for _, spool := range r.spools() {
		if words := describeSpool(spool); words != "" && spool.Cluster == cluster.Name {
			row.State, row.Fix, details = model.Degraded, "see Thrum's log, and the free space of the database and of spool_dir", append(details, words)
		}
	}
	if row.Detail = strings.Join(details, "; "); details == nil {
		return nil, err
	}
	return []Status{row}, err
}

func statusRows(ctx context.Context, r *request) (rows []Status, err error) {
	const patience = 5 * time.Second // one that hangs is down too
	soon, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	server, err := r.Store.Server(soon)
	if err != nil {
		return nil, err
	}
	selection, err := r.selection(ctx)
	if err != nil {
		return nil, err
	}
	for _, span := range selection.Ranges {
		sources, sourcesErr := currentSources(ctx, span.Cluster, r.now)
		poller, pollerErr := r.pollerStatus(ctx, span.Cluster)
		backfill, backfillErr := backfillStatus(ctx, span.Cluster)
		apps, appsErr := coverage(ctx, span, selection.Filter, r.now)
		if err := cmp.Or(sourcesErr, pollerErr, backfillErr, appsErr); err != nil {
			return nil, err
		}
		rows = slices.Concat(rows, sources, poller, backfill, []Status{apps})
	}
	database := model.SourceStatus{Source: model.SourceDatabase, State: model.OK, Identity: server.User, Detail: server.String()}
	return append(rows, Status{SourceStatus: database}), nil
}

// currentSources gives the cluster's sources, the ResourceManager first. One whose check is overdue is down.
func currentSources(ctx context.Context, cluster *store.Cluster, now time.Time) ([]Status, error) {
	sources, err := cluster.Sources(ctx)
	var rows []Status
	if len(sources) == 0 || sources[0].Source != model.SourceRM {
		rows = append(rows, Status{Cluster: cluster.Name, SourceStatus: model.SourceStatus{Source: model.SourceRM, State: model.Degraded, Detail: "the first poll has not ended yet"}})
	}
	for _, source := range sources {
		row := Status{SourceStatus: source.SourceStatus, Cluster: cluster.Name, Succeeded: source.Succeeded}
		if !source.Succeeded.IsZero() {
			row.Lag = secondsSince(source.Succeeded, now)
		}
		if !source.DueBy.IsZero() && now.After(source.DueBy) {
			row.State, row.Fix = model.Down, "a request is stalled, or no thrum serve collects this cluster"
			row.Detail = fmt.Sprintf("no check has ended for %s; the last said: %s", now.Sub(source.Checked).Round(time.Second), source.Detail)
		}
		rows = append(rows, row)
	}
	return rows, err
}

// coverage says how many applications are stored and measured, with a reason for each that is not.
func coverage(ctx context.Context, span store.Range, filter store.Filter, now time.Time) (Status, error) {
	row := Status{Cluster: span.Cluster.Name, SourceStatus: model.SourceStatus{Source: appsSource, State: model.OK}}
	reasons, err := span.Coverage(ctx, filter)
	if err != nil {
		return row, err
	}
	row.Coverage = reasons
	apps, measured := countApps(reasons)
	details := []string{fmt.Sprintf("%d stored in the range, %d measured", apps, measured)}
	for _, c := range reasons {
		if c.Apps == c.Measured {
			continue
		}
		meaning, fix := c.Reason.Explain()
		details, row.Fix = append(details, fmt.Sprintf("%s: %d", meaning, c.Apps-c.Measured)), cmp.Or(row.Fix, fix)
		if c.Reason == model.ReasonPending {
			row.Lag = secondsSince(c.OldestEnd, now)
		}
		if c.Reason == model.ReasonHidden || (c.Reason == model.ReasonPending && now.Sub(c.OldestEnd) > notableLag) {
			row.State = model.Degraded
		}
	}
	gaps, err := span.Gaps(ctx)
	if len(gaps) > 0 {
		details = append(details, describeGaps(gaps, span.Cluster.Zone))
		row.State, row.Fix = model.Degraded, "keep thrum serve running, and poll faster than the ResourceManager forgets"
	}
	row.Detail = strings.Join(details, "; ")
	return row, err
}

func countApps(reasons []store.Coverage) (apps, measured int64) {
	for _, c := range reasons {
		apps, measured = apps+c.Apps, measured+c.Measured
	}
	return apps, measured
}

func secondsSince(t, now time.Time) *int64 { return new(max(0, int64(now.Sub(t).Seconds()))) }

// DoctorAnswer lays out the states of sources, with the access that each needs.
func DoctorAnswer(rows []Status) *answer.Answer {
	return answer.Tabulate(append(statusFields(rows), prose("needs", "Needs", func(s *Status) any { return collector.LeastAccess(s.Source) })), rows)
}

func statusFields(rows []Status) []answer.Field[Status] {
	clusterPriority, lagPriority := 0, 0
	for _, row := range rows {
		if row.Cluster != "" && row.Cluster != rows[0].Cluster {
			clusterPriority = 1
		}
		if row.Lag != nil {
			lagPriority = 3
		}
	}
	return []answer.Field[Status]{
		field("cluster", answer.Text, "Cluster", clusterPriority, func(s *Status) any { return s.Cluster }),
		field("source", answer.Text, "Source", 1, func(s *Status) any { return s.Source }),
		field("state", answer.Text, "State", 1, func(s *Status) any { return string(s.State) }),
		field("severity", answer.Count, "Severity", 0, func(s *Status) any { return s.Severity() }),
		elastic(field("address", answer.Text, "Address", 1, func(s *Status) any { return s.Address })),
		elastic(field("identity", answer.Text, "As", 2, func(s *Status) any { return s.Identity })),
		field("succeeded_at", answer.Time, "Last success", 0, func(s *Status) any { return s.Succeeded }),
		field("lag_seconds", answer.Seconds, "Lag", lagPriority, func(s *Status) any { return s.Lag }),
		prose("detail", "", func(s *Status) any { return s.Detail }),
		prose("fix", "Try", func(s *Status) any { return s.Fix }),
	}
}
