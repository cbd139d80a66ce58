package yarn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"thrum/collector/hadoop"
	"thrum/model"
)

// Sighting is an application as it was listed, with what it holds if it has not ended.
type Sighting struct {
	App     model.App
	Samples map[string]model.AppSample // by partition
}

// Rejects counts the records of a list that could not be read.
type Rejects struct {
	Count int
	First error
}

func (r *Rejects) add(err error) {
	r.Count++
	r.First = cmp.Or(r.First, err)
}

// UnfinishedApps streams the applications that wait or run.
func (rm *RM) UnfinishedApps(ctx context.Context, rejects *Rejects, each func(Sighting) error) error {
	return rm.apps(ctx, url.Values{"states": {"NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING"}}, rejects, each)
}

// FinishedApps streams the applications that ended at or after a time, or with the zero time all of them.
func (rm *RM) FinishedApps(ctx context.Context, since time.Time, rejects *Rejects, each func(Sighting) error) error {
	query := url.Values{"states": {"FINISHED,FAILED,KILLED"}}
	if since.UnixMilli() > 0 {
		query.Set("finishedTimeBegin", strconv.FormatInt(since.UnixMilli(), 10))
	}
	return rm.apps(ctx, query, rejects, each)
}

func (rm *RM) apps(ctx context.Context, query url.Values, rejects *Rejects, each func(Sighting) error) error {
	query.Set("deSelects", "resourceRequests") // they can be most of a 300 MB reply (YARN-6871)
	reply, err := rm.client.Get(ctx, rm.request("apps", query, maxListBytes))
	if err != nil {
		return err
	}
	defer reply.Close()
	return hadoop.EachRecord(newLean(reply), func(record []byte) error {
		sighting, err := readApp(record, rm.Now)
		if err != nil {
			rejects.add(err)
			return nil
		}
		return each(sighting)
	}, "apps", "app")
}

// App reads one application. The error is hadoop.ErrNotFound once it has been forgotten.
func (rm *RM) App(ctx context.Context, id string) (Sighting, error) {
	var wire struct {
		App json.RawMessage `json:"app"`
	}
	query := url.Values{"deSelects": {"resourceRequests"}}
	if err := rm.client.GetJSON(ctx, rm.request("apps/"+url.PathEscape(id), query, maxSmallBytes), &wire); err != nil {
		return Sighting{}, err
	}
	if wire.App == nil {
		return Sighting{}, fmt.Errorf("%w: no app", hadoop.ErrMalformed)
	}
	return readApp(wire.App, rm.Now)
}

// ErrBadRecord means that one application cannot be read, in a reply that can.
var ErrBadRecord = errors.New("a bad record")

func readApp(record []byte, now time.Time) (Sighting, error) {
	var wire wireApp
	err := hadoop.Unmarshal(record, &wire)
	if err == nil {
		err = wire.check(now)
	}
	if err != nil {
		return Sighting{}, fmt.Errorf("%w of %s: %w", ErrBadRecord, cmp.Or(appIDPattern.FindString(wire.ID), "an application"), err)
	}
	return wire.sighting(), nil
}

type wireApp struct {
	ID          string `json:"id"`
	User        string `json:"user"`
	Name        string `json:"name"`
	Queue       string `json:"queue"`
	State       string `json:"state"`
	FinalStatus string `json:"finalStatus"`
	Diagnostics string `json:"diagnostics"`
	Type        string `json:"applicationType"`
	Tags        string `json:"applicationTags"`
	Priority    int32  `json:"priority"`
	Label       string `json:"appNodeLabelExpression"`
	AMLogs      string `json:"amContainerLogs"`

	Started  int64 `json:"startedTime"`
	Launched int64 `json:"launchTime"`
	Finished int64 `json:"finishedTime"`

	MBSeconds          *int64 `json:"memorySeconds"`
	VcoreSeconds       *int64 `json:"vcoreSeconds"`
	PreemptedMBSeconds *int64 `json:"preemptedMemorySeconds"`

	AllocatedMB     *int64          `json:"allocatedMB"`
	AllocatedVcores *int64          `json:"allocatedVCores"`
	ReservedMB      *int64          `json:"reservedMB"`
	Containers      *int64          `json:"runningContainers"`
	Usage           partitionUsages `json:"resourceInfo"`
}

var (
	appIDPattern = regexp.MustCompile(`^application_\w{1,60}$`)
	states       = []string{"NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", model.StateFinished, model.StateFailed, model.StateKilled}
)

func (w *wireApp) check(now time.Time) error {
	const year = 365 * 24 * time.Hour
	latest := now.Add(24 * time.Hour).UnixMilli()
	switch {
	case !appIDPattern.MatchString(w.ID):
		return errors.New("no application id")
	case !slices.Contains(states, w.State):
		return errors.New("an unknown state")
	case max(w.Started, w.Launched, w.Finished) > latest:
		return errors.New("a time in the future")
	case w.Started > 0 && cmp.Or(max(w.Finished, 0), latest)-w.Started > (20*year).Milliseconds():
		return errors.New("a life of over 20 years")
	}
	return nil
}

func (w *wireApp) sighting() Sighting {
	app := model.App{
		ID: strings.Clone(w.ID), Name: hadoop.Text(w.Name, maxNameBytes), User: hadoop.Text(w.User, maxKeyBytes),
		Queue: hadoop.Text(w.Queue, maxKeyBytes), Partition: partitionName(w.Label), Type: strings.ToUpper(hadoop.Text(w.Type, maxKeyBytes)),
		Priority: w.Priority, State: strings.Clone(w.State), FinalStatus: hadoop.Text(w.FinalStatus, maxKeyBytes), Attempts: attemptNumber(w.AMLogs),
		Submitted: instant(w.Started), Launched: instant(w.Launched), Finished: instant(w.Finished),
		MemoryKill: memoryKill(w.Diagnostics),
		// To a caller that may not view an application, its times and amounts are all 0.
		Hidden: w.Started <= 0,
	}
	if w.Tags != "" {
		app.Tags = strings.Split(hadoop.Text(w.Tags, maxNameBytes), ",")
	}
	if !app.Hidden {
		app.MBSeconds, app.VcoreSeconds, app.PreemptedMBSeconds = amount(w.MBSeconds), amount(w.VcoreSeconds), amount(w.PreemptedMBSeconds)
	}
	if app.Ended() {
		return Sighting{App: app}
	}
	return Sighting{App: app, Samples: w.samples(&app)}
}

func (w *wireApp) samples(app *model.App) map[string]model.AppSample {
	sample := model.AppSample{State: app.State, User: app.User}
	if app.State == "ACCEPTED" {
		sample.Wait = wait(w.Diagnostics)
	}
	if app.Hidden {
		return map[string]model.AppSample{app.Partition: sample}
	}
	sample.Containers = amount(w.Containers)
	if len(w.Usage.List) == 0 { // only the Capacity Scheduler has it, from 2.9
		sample.AllocatedMB, sample.AllocatedVcores, sample.ReservedMB = amount(w.AllocatedMB), amount(w.AllocatedVcores), amount(w.ReservedMB)
		return map[string]model.AppSample{app.Partition: sample}
	}
	samples := map[string]model.AppSample{}
	slices.SortFunc(w.Usage.List, func(a, b partitionUsage) int { return cmp.Compare(a.Partition, b.Partition) })
	for _, u := range w.Usage.List {
		sample.AllocatedMB, sample.AllocatedVcores, sample.ReservedMB = amount(u.Used.MB), amount(u.Used.Vcores), amount(u.Reserved.MB)
		sample.PendingMB, sample.PendingVcores, sample.AMMB = amount(u.Pending.MB), amount(u.Pending.Vcores), amount(u.AMUsed.MB)
		samples[partitionName(u.Partition)] = sample
		sample.Containers = nil
	}
	return samples
}

func instant(epochMS int64) time.Time {
	if epochMS <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(epochMS).UTC()
}

// attemptNumber reads the AM's container id, container_[eEPOCH_]CLUSTER_APP_ATTEMPT_SEQUENCE, from its log address.
func attemptNumber(logs string) int32 {
	_, id, _ := strings.Cut(logs, "/container_")
	id, _, _ = strings.Cut(id, "/")
	fields := strings.Split(id, "_")
	if len(fields) < 4 {
		return 0
	}
	number, _ := strconv.ParseInt(fields[len(fields)-2], 10, 32)
	return int32(number)
}
