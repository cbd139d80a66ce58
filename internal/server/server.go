// Package server serves the JSON API, the pages and the health checks.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"thrum/internal/answer"
	"thrum/internal/change"
	"thrum/internal/question"
	"thrum/internal/report"
	"thrum/internal/web"
)

const questionTimeout = time.Minute

type api struct {
	sources question.Sources
	changer change.Changer
	reports report.Service
	options Options
	log     *slog.Logger
}

// Handler serves the pages and every question, and takes plans and changes.
func Handler(sources question.Sources, changer change.Changer, reports report.Service, options Options, log *slog.Logger) http.Handler {
	a, site := api{sources, changer, reports, options, log}, web.Site{Sources: sources, Changer: changer, ClaimedAdmin: options.claimedAdmin, AdminOf: options.adminOf, Log: log}
	mux := http.NewServeMux()
	site.Register(mux)
	var catalogue answer.Catalogue
	for _, q := range question.All() {
		catalogue.Questions = append(catalogue.Questions, q.Question)
		mux.HandleFunc("GET /api/v1/"+q.Name, func(w http.ResponseWriter, r *http.Request) { a.ask(w, r, q) })
	}
	mux.HandleFunc("GET /api/v1/questions", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, catalogue) })
	mux.HandleFunc("GET /api/v1/openapi.json", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, openAPI()) })
	mux.HandleFunc("GET /api/v1/letters", a.letters)
	mux.HandleFunc("POST /api/v1/test-mail", a.testMail)
	mux.HandleFunc("GET /api/v1/trace", a.trace)
	mux.HandleFunc("POST /api/v1/plans", a.askForPlan)
	mux.HandleFunc("GET /api/v1/plans/{id}", func(w http.ResponseWriter, r *http.Request) { show(a, w, r, "plan", sources.Store.Plan) })
	mux.HandleFunc("POST /api/v1/changes", a.change)
	mux.HandleFunc("POST /api/v1/backfills", a.askForBackfill)
	mux.HandleFunc("GET /api/v1/backfills/{id}", func(w http.ResponseWriter, r *http.Request) { show(a, w, r, "backfill", sources.Store.Backfill) })
	mux.Handle("GET /metrics", a.metrics())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, map[string]string{"state": "ok"})
	})
	mux.HandleFunc("GET /readyz", a.ready)
	mux.HandleFunc("GET /", site.NotFound)
	mux.HandleFunc("GET /api/", func(w http.ResponseWriter, r *http.Request) {
		fail(w, http.StatusNotFound, fmt.Sprintf("there is no %q; /api/v1/questions lists what can be asked", r.URL.Path))
	})
	return http.NewCrossOriginProtection().Handler(mux)
}

func (a api) ask(w http.ResponseWriter, r *http.Request, q question.Question) {
	a.withParameters(w, r, func(ctx context.Context, parameters url.Values) error {
		result, err := q.Ask(ctx, a.sources, parameters, time.Now())
		if err == nil {
			reply(w, http.StatusOK, result)
		}
		return err
	})
}

// withParameters replies only if serve fails.
func (a api) withParameters(w http.ResponseWriter, r *http.Request, serve func(context.Context, url.Values) error) {
	// URL.Query would drop a parameter that it cannot read, and the answer would be to another question.
	parameters, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		fail(w, http.StatusBadRequest, "the query cannot be read: "+err.Error())
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), questionTimeout)
	defer cancel()
	err = serve(ctx, parameters)
	switch _, mistake := errors.AsType[*answer.ParameterError](err); {
	case err == nil:
	case mistake:
		fail(w, http.StatusBadRequest, err.Error())
	case ctx.Err() != nil:
		fail(w, http.StatusGatewayTimeout, fmt.Sprintf("no answer within %s: narrow the range", questionTimeout))
	default:
		a.log.Error("a request failed", "path", r.URL.Path, "error", err)
		fail(w, http.StatusServiceUnavailable, "the database did not answer: see `thrum status` and the server's log")
	}
}

func (a api) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
	defer cancel()
	if _, err := a.sources.Store.Server(ctx); err != nil {
		fail(w, http.StatusServiceUnavailable, "the database does not answer")
		return
	}
	reply(w, http.StatusOK, map[string]string{"state": "ok"})
}

func fail(w http.ResponseWriter, status int, message string) {
	reply(w, status, failure{message})
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has left
}
