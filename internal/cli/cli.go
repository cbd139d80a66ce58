// Package cli is the thrum command: a file for each subcommand, and all the wiring.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"thrum/internal/question"
	"thrum/internal/render"
)

const (
	exitFindings = 1
	exitFailure  = 2
)

// Root gives all the commands.
func Root() *cobra.Command {
	root := &cobra.Command{Use: "thrum", Short: "Thrum finds the capacity that a Hadoop YARN cluster wastes", SilenceUsage: true, SilenceErrors: true, Version: version()}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath())
	})
	root.AddCommand(demoCommand(), serveCommand(), doctorCommand(), analyzeCommand(), simulateCommand(),
		planCommand(), traceCommand(), lintCommand(), applyCommand(), undoCommand(), labelsCommand(), backfillCommand(), versionCommand())
	for _, q := range question.All() {
		if q.Name == "report" {
			root.AddCommand(reportCommand(q))
		} else {
			root.AddCommand(questionCommand(q))
		}
	}
	return root
}

// Main runs the command line and gives the exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	err := Root().ExecuteContext(ctx)
	if status, said := errors.AsType[exitStatus](err); said {
		return int(status)
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "thrum:", strings.Join(strings.Fields(render.Line(err.Error())), " "))
		return exitFailure
	}
	return 0
}
