package question

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

const (
	maxRows    = 100_000
	maxOffset  = 10_000_000
	maxRepeats = 1000
)

// SimulatedNote is on every answer about the demo.
const SimulatedNote = "This data is simulated."

// Default limits. A series, a heat map or a bill is no use in part.
const (
	ranking = "100"
	entire  = "10000"
)

func parameters(defaultLimit string, own ...answer.Parameter) []answer.Parameter {
	return append(own, []answer.Parameter{
		{Name: "from", Help: "start of the range: RFC 3339, a date in the cluster's zone, or a time ago such as 7d (default 7 days before its end)"},
		{Name: "to", Help: "end of the range, not included (default now)"},
		{Name: "cluster", Help: "cluster name", Repeats: true},
		{Name: "queue", Help: "full queue path; includes its descendants", Repeats: true},
		{Name: "partition", Help: "node label; empty for the default partition", Repeats: true},
		{Name: "user", Help: "the account that submitted", Repeats: true},
		{Name: "owner", Help: "the person behind the account", Repeats: true},
		{Name: "id", Help: "application id", Repeats: true},
		{Name: "column", Help: "give only this column, and those that a series needs", Repeats: true},
		{Name: "limit", Help: fmt.Sprintf("most rows to give, up to %d", maxRows), Default: defaultLimit},
		{Name: "offset", Help: "rows to skip", Default: "0"},
	}...)
}

// request is a question's parameters, checked.
type request struct {
	Sources
	values        url.Values
	now           time.Time
	filter        store.Filter
	limit, offset int
	defaultRange  time.Duration

	// These fill as it is answered.
	ranges []store.Range
	notes  []string
}

func (r *request) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// noteOn names the cluster if there are several.
func (r *request) noteOn(span store.Range, format string, args ...any) {
	if len(r.ranges) > 1 {
		format, args = "%s: "+format, append([]any{span.Cluster.Name}, args...)
	}
	r.note(format, args...)
}

func refuse(name, format string, args ...any) error {
	return &answer.ParameterError{Name: name, Problem: fmt.Sprintf(format, args...)}
}

func parse(q answer.Question, given url.Values, now time.Time) (*request, error) {
	r := &request{values: url.Values{"limit": {ranking}, "offset": {"0"}}, now: now, defaultRange: 7 * 24 * time.Hour}
	var names []string
	for _, p := range q.Parameters {
		values, err := check(p, given[p.Name])
		if err != nil {
			return nil, err
		}
		names, r.values[p.Name] = append(names, p.Name), values
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			return nil, refuse(strconv.Quote(name), "%s has no such parameter; it takes %s", q.Name, strings.Join(names, ", "))
		}
	}
	r.filter = store.Filter{Queues: r.values["queue"], Users: r.values["user"], Owners: r.values["owner"], Partitions: r.values["partition"], IDs: r.values["id"]}
	var limitErr, offsetErr error
	r.limit, limitErr = r.number("limit", 1, maxRows)
	r.offset, offsetErr = r.number("offset", 0, maxOffset)
	_, fromErr := r.instant("from", time.UTC, now)
	_, toErr := r.instant("to", time.UTC, now)
	return r, cmp.Or(limitErr, offsetErr, fromErr, toErr)
}

// check gives a parameter's values, or its default. An empty one is not given, except that it
// names the default partition.
func check(p answer.Parameter, given []string) (values []string, err error) {
	for _, value := range given {
		if !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
			return nil, refuse(p.Name, "%q is not text", value)
		}
		if value = strings.TrimSpace(value); value != "" || p.Name == "partition" {
			values = append(values, value)
		}
	}
	switch {
	case len(values) == 0 && p.Default != "":
		return []string{p.Default}, nil
	case len(values) > 1 && !p.Repeats:
		return nil, refuse(p.Name, "give it once")
	case len(values) > maxRepeats:
		return nil, refuse(p.Name, "give at most %d values", maxRepeats)
	case len(values) > 0 && p.Choices != nil && !slices.Contains(p.Choices, values[0]):
		return nil, refuse(p.Name, "%q is not one of %s", values[0], strings.Join(p.Choices, ", "))
	}
	return values, nil
}

func (r *request) number(name string, least, most int) (int, error) {
	number, err := strconv.Atoi(r.values.Get(name))
	if err != nil || number < least || number > most {
		return 0, refuse(name, "%q is not a whole number from %d to %d", r.values.Get(name), least, most)
	}
	return number, nil
}

func (r *request) instant(name string, zone *time.Location, fallback time.Time) (time.Time, error) {
	text := r.values.Get(name)
	t, err := time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+")) // an unescaped + arrives as a space
	if date, dateErr := time.Parse(time.DateOnly, text); dateErr == nil {
		t, err = model.Midnight(date.Year(), date.Month(), date.Day(), zone), nil
	} else if ago, agoErr := answer.ParseDuration(text); agoErr == nil {
		t, err = r.now.Add(-ago), nil
	} else if text == "now" {
		t, err = r.now, nil
	} else if text == "" {
		t, err = fallback, nil
	}
	if err != nil {
		return t, refuse(name, "%q is not a time like 2027-01-02T15:04:05Z, a date like 2027-01-02, or a time ago like 7d", text)
	}
	if t.Year() < 1900 || t.Year() > 2200 {
		return t, refuse(name, "%q is outside the years 1900 to 2200", text)
	}
	return t.Truncate(time.Microsecond), nil
}

// selection gives the range in each chosen cluster.
func (r *request) selection(ctx context.Context) (store.Selection, error) {
	clusters, err := r.Store.Clusters(ctx)
	if err != nil {
		return store.Selection{}, err
	}
	wanted := r.values["cluster"]
	var known []string
	for _, cluster := range clusters {
		known = append(known, cluster.Name)
		if len(wanted) > 0 && !slices.Contains(wanted, cluster.Name) {
			continue
		}
		to, _ := r.instant("to", cluster.Zone, r.now) // parse has checked both
		from, _ := r.instant("from", cluster.Zone, to.Add(-r.defaultRange))
		if !from.Before(to) {
			return store.Selection{}, refuse("from", "%s is not before the end of the range, %s", from.Format(time.RFC3339), to.Format(time.RFC3339))
		}
		r.ranges = append(r.ranges, store.Range{Cluster: cluster, From: from, To: to})
	}
	for _, name := range wanted {
		if !slices.Contains(known, name) {
			r.note("No cluster is named %q. The clusters are: %s.", name, strings.Join(known, ", "))
		}
	}
	return store.Selection{Ranges: r.ranges, Filter: r.filter}, nil
}

// oneRange is for what is about exactly one cluster.
func (r *request) oneRange(ctx context.Context) (store.Range, error) {
	if _, err := r.selection(ctx); err != nil {
		return store.Range{}, err
	} else if len(r.ranges) != 1 {
		return store.Range{}, refuse("cluster", "say which one. %s", strings.Join(r.notes, " "))
	}
	return r.ranges[0], nil
}

// describeClusters fits an answer to the clusters that it is about.
func (r *request) describeClusters(a *answer.Answer) {
	if len(r.ranges) == 0 {
		return
	}
	first := r.ranges[0].Cluster
	if !slices.ContainsFunc(r.ranges, func(span store.Range) bool { return span.Cluster.Zone.String() != first.Zone.String() }) {
		a.Zone = first.Zone.String()
	}
	if len(r.ranges) > 1 {
		show(a, "cluster")
	}
	if first.Simulated {
		a.Notes = append(a.Notes, SimulatedNote)
	}
}

// show makes a table show a column.
func show(a *answer.Answer, name string) {
	for i := range a.Columns {
		if a.Columns[i].Name == name {
			a.Columns[i].Priority = 1
		}
	}
}

// cut trims an answer that starts at the offset and may have rows to spare, and says so.
func (r *request) cut(a *answer.Answer) {
	if a.Truncated = len(a.Rows) > r.limit; a.Truncated {
		a.Rows = a.Rows[:r.limit]
		r.note("Cut at %s. For more, raise limit or set offset to %d.", model.Count(r.limit, "row"), r.offset+r.limit)
	}
}

// page lays out the part of all the items that was asked for.
func page[T any](r *request, fields []answer.Field[T], items []T) *answer.Answer {
	if r.offset >= len(items) && len(items) > 0 {
		r.note("The offset, %d, is past the last row.", r.offset)
	}
	items = items[min(r.offset, len(items)):]
	a := answer.Tabulate(fields, items[:min(len(items), r.limit+1)])
	r.cut(a)
	return a
}
