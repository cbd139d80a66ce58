// Package web serves the pages. Each lays out answers to questions, and computes nothing itself.
package web

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"thrum/internal/answer"
	"thrum/internal/change"
	"thrum/internal/question"
	"thrum/internal/render"
)

var (
	//go:embed assets
	assets embed.FS
	//go:embed templates
	templateFiles embed.FS

	// Parsed on first use, as most commands show no page.
	templates = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(template.FuncMap{"words": strings.Fields}).ParseFS(templateFiles, "templates/*.html"))
	})
)

const (
	pageTimeout = time.Minute
	policy      = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)

// Site is what the pages are made from.
type Site struct {
	Sources question.Sources
	Changer change.Changer
	// AdminOf gives the admin whose request it is, or "". ClaimedAdmin does too, without checking a password.
	AdminOf, ClaimedAdmin func(*http.Request) string
	Log                   *slog.Logger
}

// Register adds the pages. They link to each other by relative addresses, so they also work under a proxy's path.
func (s Site) Register(mux *http.ServeMux) {
	for _, r := range slices.Concat(routes(), adminRoutes()) {
		pattern := "/" + r.path
		if r.path == "" {
			pattern = "/{$}"
		}
		if r.build != nil {
			mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, request *http.Request) { s.serve(w, request, r, r.build) })
		}
		if r.post != nil {
			mux.HandleFunc("POST "+pattern, func(w http.ResponseWriter, request *http.Request) { s.serve(w, request, r, r.post) })
		}
	}
	mux.Handle("GET /assets/", http.FileServerFS(assets))
	for _, q := range question.All() {
		mux.HandleFunc("GET /"+q.Name+".csv", func(w http.ResponseWriter, r *http.Request) { s.download(w, r, q) })
	}
}

// NotFound is the page for an address that has none.
func (s Site) NotFound(w http.ResponseWriter, r *http.Request) {
	s.serve(w, r, route{title: "Not found"}, func(p *page) { p.fail(missing("There is no such page.")) })
}

// missing is something that an address names and that does not exist.
type missing string

func (m missing) Error() string { return string(m) }

func (s Site) statusOf(ctx context.Context, err error) (status int, message string) {
	_, mistake := errors.AsType[*answer.ParameterError](err)
	switch _, absent := errors.AsType[missing](err); {
	case mistake:
		return http.StatusBadRequest, err.Error()
	case absent:
		return http.StatusNotFound, err.Error()
	case ctx.Err() != nil:
		return http.StatusGatewayTimeout, "There was no answer within a minute. Narrow the range."
	}
	s.Log.Error("a page failed", "error", err)
	return http.StatusServiceUnavailable, "The database did not answer. See the server's log."
}

func readQuery(r *http.Request) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, &answer.ParameterError{Name: "the query", Problem: err.Error()}
	}
	// A form sends its empty fields too.
	maps.DeleteFunc(query, func(name string, values []string) bool {
		return name != "partition" && strings.TrimSpace(strings.Join(values, "")) == ""
	})
	return query, nil
}

func (s Site) serve(w http.ResponseWriter, request *http.Request, r route, build func(*page)) {
	ctx, cancel := context.WithTimeout(request.Context(), pageTimeout)
	defer cancel()
	p := &page{Site: s, ctx: ctx, request: request, route: r, now: time.Now(), Title: r.title, Lead: r.lead}
	if p.query, p.err = readQuery(request); r.admin {
		if p.admin = s.AdminOf(request); p.admin == "" || !s.isWritable() {
			p.Title, p.Lead, p.err = "Not found", "", missing("There is no such page.")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.query)) {
		if r.build != nil && name != "cluster" && !r.accepts(name) {
			p.fail(&answer.ParameterError{Name: fmt.Sprintf("%q", name), Problem: "this page has no such parameter"})
		}
	}
	if p.loadClusters(); p.err == nil {
		build(p)
	}
	status := http.StatusOK
	if p.finish(); p.redirect != "" {
		w.Header().Set("Location", p.redirect)
		w.WriteHeader(http.StatusSeeOther)
		return
	} else if p.err != nil {
		status, p.Error = s.statusOf(ctx, p.err)
		p.Blocks = nil
	}
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, "page.html", p); err != nil {
		s.Log.Error("a page could not be drawn", "path", request.URL.Path, "error", err)
		http.Error(w, "this page could not be drawn", http.StatusInternalServerError)
		return
	}
	maps.Copy(w.Header(), http.Header{"Content-Type": {"text/html; charset=utf-8"}, "Content-Security-Policy": {policy},
		"X-Content-Type-Options": {"nosniff"}, "Referrer-Policy": {"same-origin"}})
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // the reader has left
}

func (s Site) isWritable() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.Changer.Clusters)), func(c change.Cluster) bool { return c.Writable })
}

// download gives an answer as CSV. With list, it gives the rows of that column instead.
func (s Site) download(w http.ResponseWriter, r *http.Request, q question.Question) {
	ctx, cancel := context.WithTimeout(r.Context(), pageTimeout)
	defer cancel()
	query, err := readQuery(r)
	list := query.Get("list")
	var a *answer.Answer
	if delete(query, "list"); err == nil {
		a, err = q.Ask(ctx, s.Sources, query, time.Now())
	}
	if err == nil && list != "" {
		if a = listOf(a, list); a == nil {
			err = &answer.ParameterError{Name: "list", Problem: fmt.Sprintf("%s has no list %q", q.Name, list)}
		}
	}
	if err != nil {
		status, message := s.statusOf(ctx, err)
		http.Error(w, message, status)
		return
	}
	maps.Copy(w.Header(), http.Header{"Content-Type": {"text/csv; charset=utf-8"}, "X-Content-Type-Options": {"nosniff"},
		"Content-Disposition": {`attachment; filename="` + q.Name + `.csv"`}})
	_ = render.CSV(w, a) // the reader has left
}

// listOf gives the rows in one of the answer's columns, or nil if that is no list.
func listOf(a *answer.Answer, name string) *answer.Answer {
	i := slices.IndexFunc(a.Columns, func(c answer.Column) bool { return c.Name == name && c.Unit == answer.List })
	if i < 0 {
		return nil
	}
	list := &answer.Answer{Columns: a.Columns[i].Columns, Zone: a.Zone}
	for _, row := range a.Rows {
		list.Rows = append(list.Rows, row.Items(name)...)
	}
	return list
}
