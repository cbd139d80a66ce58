// Command generate writes the manual's reference pages.
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"strconv"

	"thrum/analyzer/diagnose"
	"thrum/model"
)

//go:generate go run .

const introduction = `# Rules

<!-- Written by go generate ./docs/..., from analyzer/diagnose. -->

Each [finding](advice.md#findings) comes from one of these rules, which apply to every engine that records what they
need. ` + "`thrum rules NAME`" + ` shows the same text. The [config file](configuration.md#rules) sets the thresholds. The last
three sections are thresholds that belong to no one rule.
`

func pages() map[string][]byte {
	return map[string][]byte{"../rules.md": rules(), "../commands.md": commands()}
}

func main() {
	for path, text := range pages() {
		if err := os.WriteFile(path, text, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func rules() []byte {
	text := bytes.NewBufferString(introduction)
	for _, rule := range append(diagnose.Rules(), diagnose.Parts()...) {
		fmt.Fprintf(text, "\n## %s\n\n%s\n", rule.Name, rule.Finds)
		if rule.Fix != "" {
			fmt.Fprintf(text, "\n**Fix.** %s\n", rule.Fix)
		}
		separator := "\n"
		for _, engine := range model.Engines() {
			if fix := rule.Fixes[engine]; fix != "" {
				fmt.Fprintf(text, "%s- %s: %s\n", separator, engine.Title(), fix)
				separator = ""
			}
		}
		if len(rule.Limits) > 0 {
			text.WriteString("\n| Threshold | Default | |\n|---|---|---|\n")
		}
		for _, limit := range rule.Limits {
			fmt.Fprintf(text, "| `%s` | %s | %s |\n", limit.Name, strconv.FormatFloat(limit.Default, 'f', -1, 64), limit.Help)
		}
	}
	return text.Bytes()
}
