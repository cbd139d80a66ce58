package main

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"thrum/internal/cli"
)

// commands lists each command's flags. Those that most questions share stand once.
func commands() []byte {
	text := bytes.NewBufferString("# Commands\n\n<!-- Written by go generate ./docs/..., from internal/cli. -->\n\n" +
		"`thrum COMMAND --help` shows the same text. [Questions](questions.md) describes the answers.\n")
	root, seen := cli.Root(), map[string]string{}
	row := func(flag *pflag.Flag) string {
		_, usage := pflag.UnquoteUsage(flag)
		return fmt.Sprintf("| `--%s` | %s |\n", flag.Name, strings.ReplaceAll(usage, "|", `\|`))
	}
	const mostNamed = 10
	const header = "\n| Flag | Meaning |\n|---|---|\n"
	for _, name := range []string{"status", "serve"} {
		title := map[string]string{"status": "the questions' flags", "serve": "the service's flags"}[name]
		fmt.Fprintf(text, "\n## T%s\n%s", title[1:], header)
		cmd, _, _ := root.Find([]string{name})
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if seen[row(flag)] == "" {
				seen[row(flag)] = title
				text.WriteString(row(flag))
			}
		})
	}
	for _, cmd := range root.Commands() {
		var own, shared []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if seen[row(flag)] == "" {
				own = append(own, row(flag))
			} else {
				shared = append(shared, "`--"+flag.Name+"`")
			}
		})
		fmt.Fprintf(text, "\n## %s\n\n%s.", cmd.Use, cmd.Short)
		if len(shared) > mostNamed {
			fmt.Fprintf(text, " It takes %s.", seen[row(cmd.Flags().Lookup(strings.Trim(shared[0], "`-")))])
		} else if len(shared) > 0 {
			fmt.Fprintf(text, " It takes %s.", strings.Join(shared, ", "))
		}
		if text.WriteString("\n"); own != nil {
			text.WriteString(header + strings.Join(own, ""))
		}
	}
	return text.Bytes()
}
