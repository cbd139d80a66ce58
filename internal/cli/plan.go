package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"thrum/analyzer/plan"
	"thrum/analyzer/scheduler"
	"thrum/collector/hadoop"
	"thrum/internal/client"
	"thrum/internal/question"
	"thrum/internal/render"
	"thrum/store"
)

func planCommand() *cobra.Command {
	q := question.PlanQuestion()
	cmd := &cobra.Command{Use: q.Name, Short: q.Summary, Args: cobra.NoArgs,
		Long: q.Summary + ". It changes nothing. With --trace it needs no server.",
		Example: "  thrum plan --scheduler /etc/hadoop/conf/capacity-scheduler.xml --out plan\n" +
			"  thrum plan --trace jobs.json --scheduler capacity-scheduler.xml --nodes 120 --node-mb 65536 --out plan"}
	out := cmd.Flags().String("out", "", "`folder` for the report, and the files that apply and undo the plan")
	given, s, format, server := addParameters(cmd, q.Parameters), addSimulationFlags(cmd), addFormatFlag(cmd), addConnectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		folder := planFolder{dir: *out}
		if err := folder.check(s.scheduler); err != nil {
			return err
		}
		progress := progressLines(cmd)
		switch {
		case s.trace != "":
			err = folder.planOffline(cmd.Context(), s, given, progress)
		case s.nodes != 0 || s.nodeMB != 0 || s.nodeVcores != 0 || s.labels != nil || s.settings != nil:
			err = errors.New("the nodes and --set go with --trace; from history, use --add-nodes and --try")
		default:
			err = server.use(func(thrum client.Client) error {
				return folder.planFromHistory(cmd.Context(), thrum, s.scheduler, given, progress)
			})
		}
		if errors.Is(err, context.Canceled) {
			return errors.New("interrupted")
		} else if err != nil {
			return err
		}
		if folder.dir != "" {
			if err := folder.write(); err != nil {
				return err
			}
			defer cmd.PrintErrln(render.Line(folder.advice()))
		}
		if *format == "table" {
			return writeReport(cmd.OutOrStdout(), folder.Result, terminalWidth())
		}
		_, queues := question.PlanAnswers(folder.Result)
		return format.print(cmd, queues)
	}
	return cmd
}

// progressLines prints each new step, and repeats of one at most every two seconds.
func progressLines(cmd *cobra.Command) func(string) {
	var (
		lastStep, lastText string
		printed            time.Time
	)
	return func(text string) {
		if step, _, _ := strings.Cut(text, ":"); text != "" && text != lastText && (step != lastStep || time.Since(printed) > 2*time.Second) {
			cmd.PrintErrln(render.Line(text))
			lastStep, lastText, printed = step, text, time.Now()
		}
	}
}

func (f *planFolder) planOffline(ctx context.Context, s *simulation, given url.Values, progress func(string)) error {
	options, err := question.PlanOptions(given)
	if err != nil {
		return err
	}
	loaded, err := s.load()
	if err != nil {
		return err
	}
	c := plan.Case{Workload: plan.FromTrace(loaded.jobs), Options: options, Settings: loaded.settings, Cluster: loaded.cluster, Progress: progress}
	f.file = loaded.file
	f.Result, err = c.Make(ctx)
	return err
}

func (f *planFolder) planFromHistory(ctx context.Context, thrum client.Client, path string, given url.Values, progress func(string)) (err error) {
	request := store.PlanRequest{Parameters: given}
	if path != "" {
		if f.file, err = hadoop.ReadDocument(path); err != nil {
			return err
		}
		request.Scheduler = f.file.Configuration().Under(scheduler.Prefix)
		if _, err := scheduler.ParseTree(request.Scheduler.Get, request.Scheduler.Labels()...); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	isPlan := func(p *store.Plan) bool { return p.ID > 0 && (p.State != store.Done || p.Result != nil) }
	asked, err := client.Call(ctx, thrum, "plans", &request, isPlan)
	for pause := 50 * time.Millisecond; err == nil && asked.State != store.Done; pause = min(2*pause, 400*time.Millisecond) {
		if asked.State == store.Failed {
			return errors.New(asked.Detail)
		}
		progress(asked.Detail)
		time.Sleep(pause)
		asked, err = client.Get(ctx, thrum, fmt.Sprint("plans/", asked.ID), nil, isPlan)
	}
	if err == nil {
		f.Plan = *asked
	}
	return err
}

func traceCommand() *cobra.Command {
	q := question.TraceQuestion()
	cmd := &cobra.Command{Use: q.Name, Short: q.Summary, Args: cobra.NoArgs, Example: "  thrum trace --from 7d > jobs.json"}
	given, server := addParameters(cmd, q.Parameters), addConnectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return server.use(func(thrum client.Client) error {
			return thrum.Download(cmd.Context(), q.Name, given, cmd.OutOrStdout())
		})
	}
	return cmd
}
