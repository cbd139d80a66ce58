package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"thrum/collector"
	"thrum/internal/config"
	"thrum/internal/question"
	"thrum/model"
	"thrum/store"
	"thrum/store/embedded"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "doctor", Short: "Try each source, and say what would fix or improve it", Args: cobra.NoArgs,
		Long: "Try each source, and say what would fix or improve it. It takes serve's flags, and changes nothing."}
	flags, format := addSettingFlags(cmd), addFormatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := flags.load()
		if err != nil {
			return err
		}
		var rows []question.Status
		for _, cluster := range settings.Collector.Clusters {
			for _, status := range collector.Examine(cmd.Context(), cluster, settings.Collector.Poll) {
				rows = append(rows, question.Status{SourceStatus: status, Cluster: cluster.Name})
			}
		}
		rows = append(rows, question.Status{SourceStatus: examineDatabase(cmd.Context(), settings)})
		if err := format.print(cmd, question.DoctorAnswer(rows)); err != nil {
			return err
		}
		for _, row := range rows {
			if row.State == model.Down {
				return fmt.Errorf("%s is down", row.Source)
			}
		}
		return nil
	}
	return cmd
}

func examineDatabase(ctx context.Context, settings config.Config) model.SourceStatus {
	status := model.SourceStatus{Source: model.SourceDatabase, State: model.OK}
	var err error
	if settings.Database == "" {
		if status.Detail, err = embedded.Describe(ctx, settings.Embedded); err != nil {
			status.Fix = "pass another --data-dir, or --database"
		}
	} else {
		var server store.Server
		server, err = store.Probe(ctx, settings.Database)
		status.Identity, status.Detail = server.User, server.String()
		if err != nil {
			status.Fix = "check --database"
		} else if server.Timescale == "" {
			status.Fix = "for cheap retention, add timescaledb to shared_preload_libraries; serve then sets it up"
		}
	}
	if err != nil {
		status.State, status.Detail = model.Down, err.Error()
	}
	return status
}
