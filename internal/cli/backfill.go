package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"thrum/internal/client"
	"thrum/internal/question"
	"thrum/internal/render"
	"thrum/store"
)

func backfillCommand() *cobra.Command {
	q := question.BackfillQuestion()
	cmd := &cobra.Command{Use: q.Name, Short: q.Summary, Args: cobra.NoArgs, Example: "  THRUM_USER=ann THRUM_PASSWORD=... thrum backfill --from 30d"}
	given, server := addParameters(cmd, q.Parameters), addConnectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return server.use(func(thrum client.Client) error {
			progress, isBackfill := progressLines(cmd), func(b *store.Backfill) bool { return b.ID > 0 }
			asked, err := client.Call(cmd.Context(), thrum, "backfills", &given, isBackfill)
			for err == nil && asked.State != store.Done {
				if asked.State == store.Failed {
					return errors.New(asked.Detail)
				}
				progress(asked.Detail)
				time.Sleep(200 * time.Millisecond)
				asked, err = client.Get(cmd.Context(), thrum, fmt.Sprint("backfills/", asked.ID), nil, isBackfill)
			}
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), render.Line(asked.Detail), "The new ones are measured in the background: see `thrum status`.")
			}
			return err
		})
	}
	return cmd
}
