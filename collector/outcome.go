package collector

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"thrum/collector/hadoop"
	"thrum/collector/yarn"
	"thrum/model"
)

const (
	unfinishedPart = "unfinished applications"
	finishedPart   = "finished applications"

	notableSkew = time.Minute
)

// outcome is how a poll went, in words for status and doctor.
type outcome struct {
	rm            model.SourceStatus
	configuration model.SourceStatus // zero unless this poll read it
	failed        bool               // some request did
}

func (r *reader) unreachable(err error) outcome {
	status := model.SourceStatus{Source: model.SourceRM, Address: strings.Join(r.cluster.RM, ","), State: model.Down,
		Identity: cmp.Or(r.identity, r.client.Identity(r.cluster.RM[0])), Detail: strings.ReplaceAll(err.Error(), "\n", "; "), Fix: hadoop.Fix(err)}
	if errors.Is(err, yarn.ErrStandby) {
		status.Fix = "give every ResourceManager of the HA group, as --rm A,B, and check that one is active"
	}
	return outcome{rm: status, failed: true}
}

func (p *poll) outcome() outcome {
	status := model.SourceStatus{Source: model.SourceRM, Address: strings.Join(p.cluster.RM, ","), State: model.OK, Identity: p.identity}
	var troubles []string
	trouble := func(fix, format string, args ...any) {
		status.State, status.Fix = model.Degraded, cmp.Or(status.Fix, fix)
		troubles = append(troubles, fmt.Sprintf(format, args...))
	}
	listsFailed := 0
	for _, f := range p.failures {
		trouble(hadoop.Fix(f.err), "%s: %v", f.part, f.err)
		if f.part == unfinishedPart || f.part == finishedPart {
			listsFailed++
		}
	}
	if p.counts.hidden > 0 {
		trouble(hadoop.Fix(hadoop.ErrDenied), "no access to %s, hidden by ACLs", model.Count(p.counts.hidden, "application"))
	}
	// Applications end between the two requests, so one poll proves nothing.
	p.hiddenPolls++
	if m := p.Poll.Metrics; m == nil || listsFailed > 0 || float64(p.counts.unfinished+p.counts.justFinished) >= 0.9*float64(m.AppsRunning) {
		p.hiddenPolls = 0
	} else if p.hiddenPolls > 1 {
		trouble(hadoop.Fix(hadoop.ErrDenied), "it lists %d of %d running applications: the list is filtered (yarn.webapp.filter-entity-list-by-user)",
			p.counts.unfinished, m.AppsRunning)
	}
	if p.rejects.Count > 0 {
		trouble("the other records were stored; see the ResourceManager's own page for this one",
			"%s could not be read, such as %v", model.Count(p.rejects.Count, "record"), p.rejects.First)
	}
	if skew := p.Poll.ClockSkew; skew.Abs() > notableSkew {
		trouble("synchronise the clocks", "its clock is %s from ours", skew.Round(time.Second))
	}
	if listsFailed == 2 {
		status.State = model.Down
	}
	status.Detail = strings.Join(append(troubles, p.yield(listsFailed == 0)), "; ")
	return outcome{rm: status, configuration: p.configuration, failed: len(p.failures) > 0}
}

func (p *poll) yield(listsRead bool) string {
	facts := []string{"Hadoop " + p.rm.Version}
	if len(p.cluster.RM) > 1 {
		facts[0] += " active at " + p.rm.Address
	}
	if info := p.Poll.Info; info.Scheduler != "" {
		facts = append(facts, info.Scheduler+" scheduler with "+model.Count(p.counts.queues, "leaf queue"))
		if info.CPUScheduled != nil && !*info.CPUScheduled {
			facts = append(facts, "vcores not scheduled")
		}
	}
	if p.Poll.Partitions != nil {
		facts = append(facts, model.Count(p.counts.nodes, "node"))
	}
	if listsRead {
		facts = append(facts, fmt.Sprintf("%d unfinished and %s listed", p.counts.unfinished, model.Count(p.counts.finished, "finished application")))
	}
	return strings.Join(facts, ", ")
}

func (p *poll) configurationStatus(configuration *yarn.Configuration, err error) model.SourceStatus {
	status := model.SourceStatus{Source: model.SourceConfiguration, Address: p.rm.Address + "/conf", State: model.OK, Identity: p.identity}
	if err != nil {
		rounding := cmp.Or(p.shared.knownRounding(), model.DefaultRounding())
		status.State = model.Degraded
		status.Detail = fmt.Sprintf("%v; containers are taken to grow in steps of %d MiB, and no history server can be discovered", err, rounding.StepMB)
		status.Fix = "with hadoop.security.instrumentation.requires.admin on, Thrum's account must be an admin; else pass --mr-history and --spark-history"
		return status
	}
	status.Detail = fmt.Sprintf("containers start at %d MiB and grow in steps of %d", configuration.Rounding.MinMB, configuration.Rounding.StepMB)
	if configuration.KeptApps > 0 {
		status.Detail += fmt.Sprintf("; it remembers %d finished applications", configuration.KeptApps)
	}
	return status
}
