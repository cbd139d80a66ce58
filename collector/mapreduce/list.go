package mapreduce

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"strings"
	"time"

	"thrum/collector/hadoop"
	"thrum/model"
)

// listedJob is a row of the job list, which the server makes without parsing any job's file.
type listedJob struct {
	ID        string        `json:"id"`
	Name      hadoop.String `json:"name"`
	User      hadoop.String `json:"user"`
	Queue     hadoop.String `json:"queue"`
	State     string        `json:"state"`
	Submitted int64         `json:"submitTime"`
	Started   int64         `json:"startTime"`
	Finished  int64         `json:"finishTime"`
	Maps      int32         `json:"mapsTotal"`
	Reduces   int32         `json:"reducesTotal"`
}

func millis(t time.Time) []string { return []string{strconv.FormatInt(max(0, t.UnixMilli()), 10)} }

// jobs lists jobs, and remembers their sizes for their lookups.
func (h *History) jobs(ctx context.Context, query url.Values) ([]listedJob, error) {
	var wire struct {
		Jobs struct {
			List hadoop.List[listedJob] `json:"job"`
		} `json:"jobs"`
	}
	if err := h.client.GetJSON(ctx, h.request("mapreduce/jobs", query), &wire); err != nil {
		return nil, err
	}
	h.lock.Lock()
	defer h.lock.Unlock()
	if len(h.tasks) > maxRemembered {
		clear(h.tasks)
	}
	for _, job := range wire.Jobs.List {
		h.tasks[strings.Clone(job.ID)] = int64(job.Maps) + int64(job.Reduces)
	}
	return wire.Jobs.List, nil
}

// List gives the applications whose jobs ended in a range, as far as the server's list reaches back.
func (h *History) List(ctx context.Context, from, to time.Time) (apps []model.App, err error) {
	jobs, err := h.jobs(ctx, url.Values{"finishedTimeBegin": millis(from), "finishedTimeEnd": millis(to)})
	for _, job := range jobs {
		app, ok := hadoop.Listed("application"+strings.TrimPrefix(job.ID, "job"), string(job.Name), string(job.User), string(job.Queue),
			cmp.Or(max(0, job.Submitted), job.Started), job.Started, job.Finished)
		if app.Type, app.FinalStatus = "MAPREDUCE", model.StateFailed; job.State == "SUCCEEDED" || job.State == model.StateKilled {
			app.FinalStatus = strings.Clone(job.State)
		}
		if ok {
			apps = append(apps, app)
		}
	}
	return apps, err
}
