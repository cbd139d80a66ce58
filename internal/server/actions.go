package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"thrum/collector/sls"
	"thrum/internal/change"
	"thrum/internal/question"
	"thrum/internal/report"
	"thrum/store"
)

const maxBodyBytes = 16 << 20

// readBody replies itself if the body is not one JSON value of the type's own fields.
func readBody[T any](w http.ResponseWriter, r *http.Request) (body T, ok bool) {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		fail(w, http.StatusBadRequest, fmt.Sprintf("the body must be JSON of up to %d MiB: %v", maxBodyBytes>>20, err))
		return body, false
	}
	return body, true
}

func (a api) trace(w http.ResponseWriter, r *http.Request) {
	a.withParameters(w, r, func(ctx context.Context, parameters url.Values) error {
		workload, err := question.Workload(ctx, a.sources, parameters, time.Now())
		if err == nil {
			w.Header().Set("Content-Type", "application/jsonl")
			_ = sls.Write(w, workload.All(), workload.From) // the client has left
		}
		return err
	})
}

func (a api) askForPlan(w http.ResponseWriter, r *http.Request) {
	request, ok := readBody[store.PlanRequest](w, r)
	if !ok {
		return
	}
	a.withParameters(w, r, func(ctx context.Context, _ url.Values) error {
		asked, err := question.AskForPlan(ctx, a.sources, request, time.Now())
		if errors.Is(err, store.ErrPlansWaiting) {
			fail(w, http.StatusTooManyRequests, err.Error())
			return nil
		} else if err == nil {
			reply(w, http.StatusOK, asked)
		}
		return err
	})
}

func (a api) askForBackfill(w http.ResponseWriter, r *http.Request) {
	if !a.isAdmins(w, r, "a backfill") {
		return
	}
	parameters, ok := readBody[url.Values](w, r)
	if !ok {
		return
	}
	a.withParameters(w, r, func(ctx context.Context, _ url.Values) error {
		asked, err := question.AskForBackfill(ctx, a.sources, parameters, time.Now())
		if err == nil {
			reply(w, http.StatusOK, asked)
		}
		return err
	})
}

// isAdmins replies itself if the request is not.
func (a api) isAdmins(w http.ResponseWriter, r *http.Request, what string) bool {
	is := a.options.adminOf(r) != ""
	if !is {
		fail(w, http.StatusForbidden, what+" takes the login of someone whom the config names in admins")
	}
	return is
}

// show gives the long work whose id is in the path.
func show[T any](a api, w http.ResponseWriter, r *http.Request, kind string, find func(context.Context, int64) (*T, error)) {
	a.withParameters(w, r, func(ctx context.Context, _ url.Values) error {
		id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64)
		found, err := find(ctx, id)
		if found != nil {
			reply(w, http.StatusOK, found)
		} else if err == nil {
			fail(w, http.StatusNotFound, fmt.Sprintf("there is no %s %q", kind, r.PathValue("id")))
		}
		return err
	})
}

func (a api) change(w http.ResponseWriter, r *http.Request) {
	request, ok := readBody[change.Request](w, r)
	if !ok {
		return
	}
	result, err := a.changer.Do(r.Context(), request, a.options.adminOf(r))
	switch {
	case errors.Is(err, change.ErrForbidden):
		fail(w, http.StatusForbidden, err.Error())
	case err != nil:
		fail(w, http.StatusConflict, err.Error())
	default:
		reply(w, http.StatusOK, question.ChangeAnswer(result))
	}
}

func (a api) letters(w http.ResponseWriter, r *http.Request) {
	a.withParameters(w, r, func(ctx context.Context, parameters url.Values) error {
		reports, err := question.Reports(ctx, a.sources, parameters, time.Now())
		letters := make([]report.Letter, len(reports))
		for i := range reports {
			letters[i] = report.Write(reports[i], cmp.Or(a.sources.Site, "http://"+r.Host))
		}
		if err == nil {
			reply(w, http.StatusOK, letters)
		}
		return err
	})
}

func (a api) testMail(w http.ResponseWriter, r *http.Request) {
	if !a.isAdmins(w, r, "sending") {
		return
	}
	test, ok := readBody[report.Test](w, r)
	if !ok {
		return
	}
	a.withParameters(w, r, func(ctx context.Context, _ url.Values) error {
		reports, err := question.Reports(ctx, a.sources, test.Parameters, time.Now())
		if err != nil {
			return err
		} else if len(reports) == 0 {
			fail(w, http.StatusConflict, "there is no such report to send: no application that matches ran in the range")
		} else if letter, err := a.reports.SendTest(ctx, test.To, reports[0]); err != nil {
			fail(w, http.StatusConflict, "it was not sent: "+err.Error())
		} else {
			reply(w, http.StatusOK, letter)
		}
		return nil
	})
}
