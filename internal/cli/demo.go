package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"thrum/internal/config"
	"thrum/internal/demo"
	"thrum/internal/question"
	"thrum/internal/render"
	"thrum/store"
	"thrum/store/embedded"
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "demo", Short: "Try Thrum on a simulated cluster, with five weeks of history", Args: cobra.NoArgs}
	var (
		settings config.Settings
		options  demo.Options
	)
	flags := cmd.Flags()
	flags.StringVar(&settings.DataDir, "data-dir", "", "`folder` in which the demo keeps a database of its own, in demo/ (default: as for serve)")
	flags.StringVar(&settings.Listen, "listen", "", "`address` of the API (default "+config.DefaultListen+")")
	flags.Uint64Var(&options.Seed, "seed", 1, "another number gives another history")
	flags.BoolVar(&options.Healthy, "healthy", false, "simulate a cluster that has none of the troubles")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if settings.DataDir == "" {
			if settings.DataDir, err = embedded.DefaultDir(); err != nil {
				return err
			}
		}
		settings.DataDir = filepath.Join(settings.DataDir, "demo")
		cluster, err := demo.Start(cmd.Context(), options, time.Now())
		if err != nil {
			return err
		}
		defer cluster.Close()
		settings.Clusters = []config.Cluster{{Name: "demo", RM: config.Addresses{cluster.URL}, NodeMetrics: new(false), Backfill: new(false)}}
		settings.Clusters[0].Movable.Queues = []string{"root.etl"}
		checked, err := settings.Check()
		if err != nil {
			return err
		}
		checked.Collector.Clusters[0].Simulated = true
		checked.Billing["demo"] = question.Billing{GiBHour: new(0.005), VcoreHour: new(0.04), Currency: "USD", QueueTeams: demo.Teams()}
		cmd.PrintErrln("Simulating five weeks of a YARN cluster. None of this data is real.")
		return serve(cmd, checked, slog.LevelWarn, func(ctx context.Context, s service) error {
			history := cluster.History(func(week, weeks int) { cmd.PrintErrf("  collecting week %d of %d\n", week, weeks) })
			if err := s.sources.Collector.Load(ctx, demo.HistoryStep, history); err != nil {
				return err
			}
			if _, err := question.AskForPlan(ctx, s.sources, store.PlanRequest{}, time.Now()); err != nil { // for its dashboard
				return err
			}
			return printFindings(ctx, cmd, s)
		})
	}
	return cmd
}

func printFindings(ctx context.Context, cmd *cobra.Command, s service) error {
	summary, err := question.Named("summary").Ask(ctx, s.sources, url.Values{"from": {"4w"}}, time.Now())
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	fmt.Fprint(out, "\nThe last four weeks (thrum summary --from 4w):\n\n")
	if err := render.Table(out, summary, cmp.Or(terminalWidth(), 100)); err != nil {
		return err
	}
	server := ""
	if s.address != config.DefaultListen {
		server = " --server http://" + s.address
	}
	_, err = fmt.Fprintf(out, "\nThe cluster now runs live, and its pages are at http://%s/\n"+
		"In another terminal, try `thrum queues%s`, or contention, waiting, apps, stagger or plan. Ctrl-C ends the demo.\n", s.address, server)
	return err
}
