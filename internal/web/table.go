package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"thrum/internal/answer"
	"thrum/internal/render"
)

type table struct {
	Label   string
	Headers []header
	Rows    []tableRow
}

type header struct {
	Title, Unit, SortTo string
	Number, Sorted      bool
}

type tableRow struct {
	Cells []cell
	Prose []string
	Paste string
}

type cell struct {
	Column, Text, To, Class string
	// Tone colours a word that is a verdict.
	Tone string
}

// columnsOf reads "name:Job_name owner". A column that the answer lacks is left out, and the title is optional.
func columnsOf(a *answer.Answer, names string) (columns []answer.Column) {
	for word := range strings.FieldsSeq(names) {
		name, title, _ := strings.Cut(word, ":")
		if i := slices.IndexFunc(a.Columns, func(c answer.Column) bool { return c.Name == name }); i >= 0 {
			column := a.Columns[i]
			column.Title = cmp.Or(strings.ReplaceAll(title, "_", " "), column.Title)
			columns = append(columns, column)
		}
	}
	return columns
}

var (
	sortOrders = map[string]string{"reclaimable_mb_seconds": "reclaimable", "weekly_reclaimable_mb_seconds": "reclaimable", "unused_mb_seconds": "unused-memory",
		"unused_core_seconds": "unused-cpu", "weekly_unused_core_seconds": "unused-cpu", "allocated_mb_seconds": "allocation", "weekly_allocated_mb_seconds": "allocation"}
	toned = []string{"verdict", "severity", "state", "final_status", "cause", "risk", "kind"}
	tones = map[string]string{"balanced": "good", "ok": "good", "gains": "good", "SUCCEEDED": "good", "applied": "good", "leave it": "good", "low": "good", "quiet": "good",
		"limited": "warn", "warning": "warn", "degraded": "warn", "loses": "warn", "shrink": "warn", "KILLED": "warn", "idle": "warn", "medium": "warn", "unconfirmed": "warn",
		"over-used": "bad", "error": "bad", "down": "bad", "harmed": "bad", "grow": "bad", "FAILED": "bad", "failed": "bad", "high": "bad", "peak": "bad", "LOST": "bad", "UNHEALTHY": "bad",
		"under-used": "info", "note": "info", "measure": "info"}
)

func zoneOf(a *answer.Answer) *time.Location {
	zone, err := time.LoadLocation(a.Zone)
	if err != nil {
		return time.UTC
	}
	return zone
}

func (p *page) tableOf(a asked, names, label string) *table {
	if len(a.Rows) == 0 {
		return nil
	} else if len(p.clusters) > 1 {
		names = "cluster " + names
	}
	t, zone := &table{Label: cmp.Or(label, p.Title)}, zoneOf(a.Answer)
	columns := slices.DeleteFunc(columnsOf(a.Answer, names), func(c answer.Column) bool {
		rare := c.Name == "partition" || c.Name == "estimated_mb_seconds"
		return rare && !slices.ContainsFunc(a.Rows, func(row answer.Row) bool { return row[c.Name] != "" && row[c.Name] != nil })
	})
	for _, column := range columns {
		if column.Prose {
			continue
		}
		h := header{Title: cmp.Or(column.Title, column.Name), Number: column.Unit.IsNumber()}
		if h.Unit, _ = column.Unit.ForPeople(); column.Unit == answer.Time {
			h.Unit = zone.String()
		}
		if order := sortOrders[column.Name]; order != "" && p.accepts("sort") {
			h.SortTo, h.Sorted = p.here("sort", order), order == cmp.Or(p.query.Get("sort"), "reclaimable")
		}
		t.Headers = append(t.Headers, h)
	}
	for _, row := range a.Rows {
		var own tableRow
		for _, column := range columns {
			switch text, _ := row[column.Name].(string); {
			case !column.Prose:
				own.Cells = append(own.Cells, p.cellOf(a, row, column, zone))
			case column.Verbatim:
				own.Paste = render.Line(text)
			case text != "":
				own.Prose = append(own.Prose, strings.TrimPrefix(column.Title+": ", ": ")+render.Line(text))
			}
		}
		t.Rows = append(t.Rows, own)
	}
	return t
}

func (p *page) cellOf(a asked, row answer.Row, column answer.Column, zone *time.Location) cell {
	c := cell{Column: column.Name, Text: render.Cell(row[column.Name], column.Unit, zone), To: p.linkOf(a, row, column.Name)}
	switch {
	case row[column.Name] == nil:
		c.Text, c.Class = "–", "unknown"
	case column.Name == "partition" && c.Text == "":
		c.Text, c.Class = "default", "unknown"
	case slices.Contains(toned, column.Name) && c.Text != "":
		c.Tone = cmp.Or(tones[c.Text], "none")
	case column.Name == "name" || column.Name == "job" || column.Name == "key" || column.Name == "setting" || column.Name == "address":
		c.Class = "long"
	case column.Name == "queue" && a.name == "queues" && p.path == "queues":
		c.Class = "depth" + string(rune('0'+min(4, strings.Count(c.Text, "."))))
	}
	if column.Unit.IsNumber() {
		c.Class += " number"
	}
	return c
}

// linkOf gives where a value leads, or "".
func (p *page) linkOf(a asked, row answer.Row, column string) string {
	text := func(name string) string {
		value, _ := row[name].(string)
		return value
	}
	to := func(path string, pairs ...string) string {
		if len(p.clusters) > 1 && text("cluster") != "" {
			pairs = append(pairs, "cluster", text("cluster"))
		}
		return p.to(path, pairs...)
	}
	switch value := text(column); {
	case column == "report":
		return to("report", "id", fmt.Sprint(row[column]))
	case value == "":
	case column == "app_id", column == "name" && text("app_id") != "":
		return to("app", "id", text("app_id"))
	case column == "name" && text("job") != "":
		return to("job", "id", text("job"))
	case column == "owner":
		return to("user", "owner", value)
	case column == "queue" && !strings.HasSuffix(value, ")"):
		return to("queue", "queue", value, "label", text("partition"))
	case column == "rule" && a.name != "rules":
		return to("rules", "rule", value)
	case column == "worst_at":
		return to("holders", "at", value)
	}
	return ""
}

// tilesOf shows a row's figures large.
func tilesOf(a *answer.Answer, row answer.Row, names string) (tiles []tile) {
	for _, column := range columnsOf(a, names) {
		t := tile{Label: column.Title, Value: "unknown"}
		if value := row[column.Name]; value != nil {
			t.Value = render.Cell(value, column.Unit, zoneOf(a))
			t.Unit, _ = column.Unit.ForPeople()
		}
		tiles = append(tiles, t)
	}
	return tiles
}

// sideBySide has a row for each column and setting, and a column for each application.
func (p *page) sideBySide(a asked, names string) *table {
	t := &table{Label: p.Title, Headers: []header{{Title: "Run"}}}
	add := func(title string, value func(answer.Row) cell) {
		row := tableRow{Cells: []cell{{Text: title, Class: "long"}}}
		for _, app := range a.Rows {
			if row.Cells = append(row.Cells, value(app)); row.Cells[len(row.Cells)-1].Text != row.Cells[1].Text {
				row.Cells[len(row.Cells)-1].Class += " differs"
			}
			row.Cells[len(row.Cells)-1].Class = strings.ReplaceAll(row.Cells[len(row.Cells)-1].Class, "number", "")
		}
		t.Rows = append(t.Rows, row)
	}
	settings := map[string]map[any]string{}
	for i, app := range a.Rows {
		t.Headers = append(t.Headers, header{Title: string(rune('A' + i))})
		for _, setting := range app.Items("settings") {
			key, _ := setting["key"].(string)
			if settings[key] == nil {
				settings[key] = map[any]string{}
			}
			settings[key][app["app_id"]], _ = setting["value"].(string)
		}
	}
	for _, column := range columnsOf(a.Answer, names) {
		unit, _ := column.Unit.ForPeople()
		add(strings.TrimSuffix(column.Title+", "+unit, ", "), func(app answer.Row) cell { return p.cellOf(a, app, column, zoneOf(a.Answer)) })
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		add(key, func(app answer.Row) cell {
			return cell{Text: cmp.Or(render.Line(settings[key][app["app_id"]]), "not set")}
		})
	}
	return t
}
