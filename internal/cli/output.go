package cli

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"
)

// offerJSON gives a command the --json flag.
func (a *app) offerJSON(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "Print the result as JSON.")
}

// report prints a command's result: as JSON if that was asked for, and otherwise through text.
func (a *app) report(result any, text func() error) error {
	if !a.json {
		return text()
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// notef tells the person at the terminal something that is not the result.
// Users' text must first go through display.Text, or be quoted with %q.
func (a *app) notef(format string, args ...any) {
	fmt.Fprintf(a.stderr, format+"\n", args...)
}
