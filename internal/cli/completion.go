package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/model/families"
)

// flagValues are what the shell offers for a flag, by "flag" or by "command flag".
var flagValues = map[string][]string{
	"family":          families.Names(),
	"preset":          ingest.Presets(),
	"role":            {config.RoleAll, config.RolePredict, config.RoleLearn},
	"generator":       {"logit", "embedding"},
	"date-order":      {string(ingest.DayFirst), string(ingest.MonthFirst)},
	"time-unit":       {"ns", "us", "ms", "s", "m", "h", "d", string(ingest.Spreadsheet), string(ingest.Compact)},
	"observed-until":  {"none"},
	"log-level":       {"debug", "info", "warn", "error"},
	"log-format":      {"text", "json"},
	"theta format":    graph.Formats(),
	"predict format":  {"json", "csv"},
	"simulate format": {"csv", "jsonl"},
}

// offerCompletions gives the shell the values of flags, and keeps it from offering files where help shows none.
func offerCompletions(cmd *cobra.Command) {
	if !cmd.HasSubCommands() && cmd.ValidArgs == nil && !strings.Contains(cmd.Use, "FILE") && !strings.Contains(cmd.Use, "MODEL") {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	offer := func(flag *pflag.Flag) {
		values := flagValues[flag.Name]
		if own, ok := flagValues[cmd.Name()+" "+flag.Name]; ok {
			values = own
		}
		if kind, _ := pflag.UnquoteUsage(flag); values != nil || kind == "number" || kind == "duration" || kind == "int" {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
		}
	}
	cmd.LocalFlags().VisitAll(offer)
	for _, sub := range cmd.Commands() {
		offerCompletions(sub)
	}
}
