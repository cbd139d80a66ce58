package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"thrum/analyzer/engine"
	"thrum/collector/hadoop"
	"thrum/model"
)

// doctorTries is how many recent applications a server is asked for. The newest may not be there yet.
const doctorTries = 5

// Examine tries each of a cluster's sources as serve would, and stores nothing.
func Examine(ctx context.Context, cluster Cluster, poll time.Duration) []model.SourceStatus {
	r := newReader(cluster, poll)
	defer r.close()
	recent := map[model.Engine][]model.App{}
	// Everybody may read their own applications, so only another user's proves anything.
	isOwn := func(app model.App) int { return map[bool]int{true: 1}[app.User == shortName(r.identity)] }
	var proof *model.App
	keep := func(batch *model.Batch) error {
		for _, app := range batch.Apps {
			if !app.Hidden && isOwn(app) == 0 && proof == nil {
				proof = &app
			}
			if app.FinalStatus == "SUCCEEDED" && !app.Hidden {
				recent[app.Engine()] = append(recent[app.Engine()], app)
			}
		}
		for kind, apps := range recent {
			slices.SortFunc(apps, func(a, b model.App) int {
				return cmp.Or(isOwn(a)-isOwn(b), b.Finished.Compare(a.Finished), cmp.Compare(a.ID, b.ID))
			})
			apps = slices.CompactFunc(apps, func(a, b model.App) bool { return a.ID == b.ID })
			recent[kind] = apps[:min(len(apps), doctorTries)]
		}
		return nil
	}
	result := r.read(ctx, model.Progress{}, keep)
	if r.hiddenPolls > 0 { // it takes two polls to tell a filtered list from bad timing
		result.rm = r.read(ctx, model.Progress{}, keep).rm
	}
	if proof != nil {
		result.rm.Detail += fmt.Sprintf("; read %s of user %s", proof.ID, proof.User)
	} else if result.rm.State == model.OK {
		result.rm.Detail += "; it lists no application of another user, so that access is unproven"
	}
	statuses := []model.SourceStatus{result.rm}
	if result.configuration.Source != "" {
		statuses = append(statuses, result.configuration)
	}
	for _, kind := range model.Engines() {
		statuses = append(statuses, newServers(r, kind, "").examine(ctx, recent[kind])...)
	}
	if cluster.NodeRequests > 0 && result.rm.State != model.Down {
		statuses = append(statuses, (&nodeSampler{reader: r}).examine(ctx))
	}
	return statuses
}

// shortName is what Hadoop's default rule makes of a principal.
func shortName(principal string) string { return principal[:strings.IndexAny(principal+"@", "/@")] }

// LeastAccess says what an account needs in order to read a kind of source, where ACLs are on.
func LeastAccess(source string) string {
	return map[string]string{
		model.SourceRM:            "to view every application: yarn.admin.acl, or acl_administer_queue on root. YARN has no read-only role for that",
		model.SourceConfiguration: "any login; with hadoop.security.instrumentation.requires.admin, yarn.admin.acl",
		model.SourceNodes:         "any login; with hadoop.security.instrumentation.requires.admin, yarn.admin.acl",
		model.MapReduce.Source():  "mapreduce.job.acl-view-job of each job, or mapreduce.cluster.administrators; for a folder, its group",
		model.Spark.Source():      "spark.history.ui.admin.acls; for a folder, its group",
		model.Tez.Source():        "tez.am.view-acls of each application, or yarn.admin.acl on the Timeline Server",
		model.SourceDatabase:      "to own one database",
	}[source]
}

func (s *servers) examine(ctx context.Context, recent []model.App) []model.SourceStatus {
	list, _ := s.list()
	if len(list) == 0 {
		return []model.SourceStatus{s.absent()}
	}
	statuses := make([]model.SourceStatus, len(list))
	var all sync.WaitGroup
	for i, server := range list {
		all.Go(func() { statuses[i] = server.examine(ctx, recent, s.rounding()) })
	}
	all.Wait()
	return statuses
}

func (s *server) examine(ctx context.Context, recent []model.App, rounding model.Rounding) model.SourceStatus {
	s.probe(ctx)
	status, _ := s.status()
	if serverFault(s.probeErr) {
		return status
	}
	for _, app := range recent {
		found, err := s.lookUp(ctx, maxPause, &app, rounding)
		if errors.Is(err, hadoop.ErrNotFound) {
			continue
		}
		if status, _ = s.status(); err == nil {
			appraise(&status, &app, found.Facts)
		}
		return status
	}
	switch {
	case status.State != model.OK:
	case len(recent) == 0:
		status.Detail += "; no application of its kind has succeeded yet, so there is nothing to read"
		if s.engine == model.Spark {
			status.Fix = "to record memory peaks for every task, set " + model.SparkSamplingSettings
		}
	default:
		status.State = model.Degraded
		status.Detail += "; it has none of the last " + model.Count(len(recent), "application") + " of its kind"
		_, status.Fix = model.ReasonNotFound.Explain()
	}
	return status
}

// appraise says what one application's record yields, and what would make it yield more.
func appraise(status *model.SourceStatus, app *model.App, facts model.Facts) {
	meaning, fix := facts.Reason.Explain()
	status.Detail += fmt.Sprintf("; read %s of user %s: ", app.ID, app.User)
	var tasks, sampled float64
	meanOnly := false
	for _, g := range facts.Groups {
		tasks, sampled, meanOnly = tasks+g.TaskSeconds, sampled+g.SampledTaskSeconds, meanOnly || (g.Basis != "" && g.PeakMB() == nil)
	}
	switch {
	case sampled == 0:
		status.State, status.Detail, status.Fix = model.Degraded, status.Detail+meaning, fix
	case meanOnly:
		status.State, status.Detail = model.Degraded, status.Detail+"mean memory only, which is no ground for shrinking"
		if status.Fix = "MapReduce records peaks from Hadoop 3.0"; app.Engine() == model.Tez {
			status.State, status.Fix = model.OK, "Tez records no peaks; the NodeManagers do, with "+model.NodeMetricsSettings
		}
	default:
		status.Detail += fmt.Sprintf("memory peaks cover %.0f%% of its task time", 100*sampled/tasks)
		if app.Engine() == model.Spark && !engine.SparkSamplesWell(facts.Settings) {
			status.Fix = "to measure short tasks, Python and overhead too, set " + model.SparkSamplingSettings
		}
	}
}
