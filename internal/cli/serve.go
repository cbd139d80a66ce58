package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"thrum/collector"
	"thrum/internal/change"
	"thrum/internal/config"
	"thrum/internal/question"
	"thrum/internal/report"
	"thrum/internal/server"
	"thrum/store"
	"thrum/store/embedded"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Collect from YARN, and answer questions", Args: cobra.NoArgs,
		Example: "  thrum serve --rm http://rm:8088"}
	flags := addSettingFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := flags.load()
		if err != nil {
			return err
		}
		return serve(cmd, settings, slog.LevelInfo, nil)
	}
	return cmd
}

// service is the running parts.
type service struct {
	sources question.Sources
	address string
}

// serve collects and answers until it is told to stop. With prepare, the database is the demo's, and
// prepare runs before collection starts.
func serve(cmd *cobra.Command, settings config.Config, level slog.Level, prepare func(context.Context, service) error) (err error) {
	ctx := cmd.Context()
	defer func() {
		if cmd.Context().Err() != nil {
			err = nil
		}
	}()
	logger := func(level slog.Level) *slog.Logger {
		if settings.JSONLogs {
			return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
		}
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
	}
	log, quiet := logger(level), logger(slog.LevelWarn) // the libraries get the quiet one
	listener, err := server.Listen(ctx, settings.Server)
	if err != nil {
		return err
	}
	defer listener.Close()
	dsn := settings.Database
	if dsn == "" {
		postgres, err := embedded.Start(ctx, settings.Embedded, log)
		if err != nil {
			return err
		}
		defer postgres.Stop()
		dsn = postgres.DSN
		log.Info("started a private PostgreSQL", "folder", settings.Embedded.Dir)
	}
	db, err := store.Open(ctx, dsn, quiet)
	if err != nil {
		return err
	}
	defer db.Close()
	db.Rules = settings.Rules
	if prepare != nil {
		if err := db.DropSimulated(ctx); err != nil {
			return err
		}
	}
	readers, err := db.ForReaders(ctx)
	if err != nil {
		return err
	}
	defer readers.Close()
	s := service{sources: question.Sources{Store: readers, Billing: settings.Billing, Movable: settings.Movable, Reporting: settings.Reporting, Site: settings.Reports.Site,
		Replaying: semaphore.NewWeighted(1)},
		address: listener.Addr().String()}
	if prepare != nil {
		s.sources.Site = "http://" + s.address
	}
	if s.sources.Collector, err = collector.New(ctx, db, settings.Collector, log); err != nil {
		return err
	}
	db.Planner = s.sources.MakePlan
	if prepare != nil {
		if err := prepare(ctx, s); err != nil {
			return err
		}
	}

	log.Info("collecting; open that address in a browser, or try `thrum apps` and `thrum status`", "listen", s.address, "version", version())
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.sources.Collector.Run(ctx) })
	reports := report.Service{Options: settings.Reports, Sources: s.sources, Log: log}
	group.Go(func() error {
		reports.Run(ctx)
		return nil
	})
	handler := server.Handler(s.sources, change.Changer{Store: db, Clusters: settings.Changes, Log: log}, reports, settings.Server, log)
	group.Go(func() error { return listener.Serve(ctx, handler, quiet) })
	return group.Wait()
}
