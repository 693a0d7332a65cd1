package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/internal/incidents"
)

type incidentFlags struct {
	format, list string
	options      incidents.Options
}

func (a *app) incidentsCommand() *cobra.Command {
	var f incidentFlags
	cmd := &cobra.Command{
		Use:   "incidents MODEL FILE...",
		Short: "Group events into incidents, and rank the types that start them",
		Long: `Each event is joined to the earlier event of its user that most likely set it off.
An incident is an event that nothing set off, and all that followed from it.

` + graph.TriggerCaveat,
		Example: `  nextwhen incidents alarms.model alarms.csv
  nextwhen incidents alarms.model alarms.csv --format csv --list events > grouped.csv`,
		Args: needs("MODEL", "FILE..."),
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.json {
				f.format = "json"
			} else if cmd.Flags().Changed("list") && !cmd.Flags().Changed("format") {
				f.format = "csv"
			}
			switch {
			case !slices.Contains([]string{"table", "csv", "json"}, f.format):
				return usagef("--format is %q: choose from table, csv, json", f.format)
			case !slices.Contains([]string{incidents.ListTypes, incidents.ListIncidents, incidents.ListEvents}, f.list):
				return usagef("--list is %q: choose from types, incidents, events", f.list)
			case f.format == "table" && cmd.Flags().Changed("list"):
				return usagef("--list is for csv and json, not for a table")
			case f.options.MinEvents < 1:
				return usagef("--min-events must be at least 1")
			}
			if err := checkPaths("", args); err != nil {
				return err
			}
			a.json = f.format == "json"
			return a.incidents(cmd.Context(), args[0], args[1:], f)
		},
	}
	cmd.Flags().StringVar(&f.format, "format", "table", "One of table, csv, json.")
	cmd.Flags().StringVar(&f.list, "list", incidents.ListTypes, "Write CSV with a row for each of these `things`: types, incidents or events. With events, JSON lists them too.")
	cmd.Flags().IntVar(&f.options.MinEvents, "min-events", 2, "Leave out incidents of fewer than this `number` of events.")
	cmd.Flags().Func("max-gap", "Start a new incident at an event that comes more than this `duration` after its cause.", func(text string) (err error) {
		f.options.MaxGap, err = config.ParseDuration(text)
		return err
	})
	offerInput(cmd)
	a.offerJSON(cmd)
	cmd.MarkFlagsMutuallyExclusive("json", "format")
	return cmd
}

func (a *app) incidents(ctx context.Context, modelPath string, files []string, f incidentFlags) error {
	snapshot, err := a.openModel(modelPath)
	if err != nil {
		return err
	}
	if err := snapshot.CheckTriggers(); err != nil {
		return err
	}
	log, err := a.readLog(ctx, files, event.NewTypes())
	if err != nil {
		return err
	}
	if err := checkCalendar(snapshot.Model, log.Undated); err != nil {
		return err
	}
	report := &incidents.Report{Events: log.Events(), Undated: log.Undated, List: f.list}
	if report.Incidents, err = incidents.Find(ctx, snapshot, log, f.options); err != nil {
		return err
	}
	return a.report(report, func() error {
		if f.format == "csv" {
			return buffered(a.stdout, report.WriteCSV)
		}
		return report.WriteTable(a.stdout)
	})
}
