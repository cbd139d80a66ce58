// Package mapreduce reads what a job used from its history file, or from the JobHistory server: in
// three requests, unless it was costly or tasks failed.
package mapreduce

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"thrum/analyzer/engine"
	"thrum/collector/hadoop"
	"thrum/model"
)

const (
	maxReplyBytes = 64 << 20
	// maxRemembered is over the 20,000 jobs that a server lists by default.
	maxRemembered = 50_000
)

// History is one JobHistory server.
type History struct {
	client  *hadoop.Client
	address string
	limits  Limits

	lock  sync.Mutex
	tasks map[string]int64 // by job, from earlier lists
}

// Limits spare the server.
type Limits struct {
	MaxTasks int64 // a job with more is not asked for
	// DetailMBSeconds is the allocation from which a job's single tasks are sampled.
	DetailMBSeconds int64
}

// NewHistory contacts nobody.
func NewHistory(client *hadoop.Client, address string, limits Limits) *History {
	return &History{client: client, address: address, limits: limits, tasks: map[string]int64{}}
}

func (h *History) request(path string, query url.Values) hadoop.Request {
	return hadoop.Request{URL: h.address + "/ws/v1/history/" + path, Query: query, MaxBytes: maxReplyBytes}
}

// Version costs the server nothing.
func (h *History) Version(ctx context.Context) (string, error) {
	var wire struct {
		Info *struct {
			Version string `json:"hadoopVersion"`
		} `json:"historyInfo"`
	}
	if err := h.client.GetJSON(ctx, h.request("info", nil), &wire); err != nil {
		return "", err
	}
	if wire.Info == nil {
		return "", fmt.Errorf("%w: no historyInfo", hadoop.ErrMalformed)
	}
	return "Hadoop " + hadoop.Text(wire.Info.Version, 100), nil
}

// JobID gives an application's job id.
func JobID(appID string) string { return "job" + strings.TrimPrefix(appID, "application") }

// Facts looks a job up. The error is hadoop.ErrNotFound if the server does not have it, or not yet.
func (h *History) Facts(ctx context.Context, app *model.App, rounding model.Rounding) (model.Facts, error) {
	jobID := JobID(app.ID)
	// Any request for one job makes the server parse its whole history, and a huge one freezes it
	// for everybody (MAPREDUCE-3971). The list parses nothing.
	tasks, listed, err := h.taskCount(ctx, jobID, app)
	switch {
	case err != nil:
		return model.Facts{}, err
	case tasks > h.limits.MaxTasks:
		return model.Facts{Reason: model.ReasonTooLarge}, nil
	case !listed && model.Or(app.VcoreSeconds, 0) > h.limits.MaxTasks:
		// Older jobs leave the list but still load. Only its allocation can vouch for such a job:
		// each task holds a vcore for a second at least.
		return model.Facts{}, hadoop.ErrNotFound
	}

	var counters wireCounters
	if err := h.client.GetJSON(ctx, h.request("mapreduce/jobs/"+jobID+"/counters", nil), &counters); err != nil {
		return model.Facts{}, err
	}
	if counters.Job == nil {
		return model.Facts{}, fmt.Errorf("%w: no jobCounters", hadoop.ErrMalformed)
	}
	job := counters.byName()
	var details [len(phaseNames)]*detail
	if job.unusable() != model.ReasonUber && (app.Failed() || job["NUM_FAILED_MAPS"].Total+job["NUM_FAILED_REDUCES"].Total > 0 ||
		model.Or(app.MBSeconds, 0) >= h.limits.DetailMBSeconds) {
		// A server that lacks the tasks still has the rest.
		if details, err = h.sample(ctx, jobID, job); err != nil && !errors.Is(err, hadoop.ErrNotFound) && !errors.Is(err, hadoop.ErrMalformed) {
			return model.Facts{}, err
		}
	}
	if reason := job.unusable(); reason != "" {
		return model.Facts{Reason: reason}, nil
	}
	settings, err := h.settings(ctx, jobID)
	if err != nil {
		return model.Facts{}, err
	}
	return job.facts(settings, rounding, details), nil
}

// taskCount lists the jobs that ended about when this one did, and remembers them for their own lookups.
func (h *History) taskCount(ctx context.Context, jobID string, app *model.App) (tasks int64, listed bool, err error) {
	h.lock.Lock()
	tasks, listed = h.tasks[jobID]
	delete(h.tasks, jobID)
	h.lock.Unlock()
	if listed {
		return tasks, true, nil
	}
	const slack = 10 * time.Minute // for an AM that is slow to exit, and for clocks that differ
	query := url.Values{"finishedTimeBegin": millis(app.Finished.Add(-slack)), "finishedTimeEnd": millis(app.Finished.Add(slack))}
	if app.Finished.IsZero() {
		query = url.Values{"user": {app.User}, "finishedTimeBegin": millis(app.Submitted.Add(-slack))}
	}
	if _, err := h.jobs(ctx, query); err != nil && !errors.Is(err, hadoop.ErrNotFound) {
		return 0, false, err
	}
	h.lock.Lock()
	defer h.lock.Unlock()
	tasks, listed = h.tasks[jobID]
	return tasks, listed, nil
}

func (h *History) settings(ctx context.Context, jobID string) (engine.Settings, error) {
	var wire struct {
		Conf *struct {
			Properties hadoop.List[struct {
				Name  hadoop.String `json:"name"`
				Value hadoop.String `json:"value"`
			}] `json:"property"`
		} `json:"conf"`
	}
	if err := h.client.GetJSON(ctx, h.request("mapreduce/jobs/"+jobID+"/conf", nil), &wire); err != nil {
		return nil, err
	}
	if wire.Conf == nil {
		return nil, fmt.Errorf("%w: no conf", hadoop.ErrMalformed)
	}
	settings := engine.Settings{}
	for _, property := range wire.Conf.Properties {
		settings.Keep(string(property.Name), string(property.Value))
	}
	return settings, nil
}
