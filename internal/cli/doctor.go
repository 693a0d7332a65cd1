package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/doctor"
)

// The default sizes of doctor's sample.
const fileSample, topicSample = 1_000_000, 10_000

func (a *app) inputCommands() []*cobra.Command { return []*cobra.Command{a.doctorCommand()} }

func (a *app) doctorCommand() *cobra.Command {
	var sample int
	cmd := &cobra.Command{
		Use:   "doctor [FILE…]",
		Short: "Check settings, servers and sample records, and say what to fix",
		Long: `Show what nextwhen would read: fields, time unit and tick, types, users, the shares of
ties and rejects, the fields that could be attributes, and the settings to paste.

With files, it samples the start of each. Without, it checks Redis, Kafka, the topics,
permissions and the eviction policy, and samples the end of each input topic.
It changes nothing, and exits 1 if a check fails.`,
		Example: `  nextwhen doctor events.csv
  nextwhen doctor --brokers kafka:9092 --preset segment`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if sample < 0 {
				return usagef("--sample must not be negative")
			}
			if err := checkPaths("", paths); err != nil {
				return err
			}
			ctx, report := cmd.Context(), &doctor.Report{Samples: []*doctor.Sample{}}
			if len(paths) == 0 {
				report.Servers(ctx, a.config, cmp.Or(sample, topicSample))
			}
			for _, path := range paths {
				report.File(ctx, &a.config.Input, *a.files([]string{path}), cmp.Or(sample, fileSample))
			}
			if err := cmp.Or(ctx.Err(), a.report(report, func() error { return a.printDiagnosis(report) })); err != nil {
				return err
			}
			if report.Failed() {
				return errors.New("a check failed")
			}
			return nil
		},
	}
	cmd.Flags().IntVar(&sample, "sample", 0, fmt.Sprintf("The records to read (default %s of a file, %s of a topic).", display.Count(fileSample), display.Count(topicSample)))
	offerInput(cmd)
	offerServers(cmd)
	a.offerJSON(cmd)
	return cmd
}

func (a *app) printDiagnosis(report *doctor.Report) error {
	var checks [][]string
	for _, c := range report.Checks {
		verdict, subject := string(c.Verdict), c.Subject
		for line := range strings.Lines(c.Detail) {
			checks = append(checks, []string{verdict, subject, strings.TrimSpace(line)})
			verdict, subject = "", ""
		}
	}
	err := display.Table(a.stdout, checks)
	for _, s := range report.Samples {
		fmt.Fprintln(a.stdout)
		err = cmp.Or(err, display.Table(a.stdout, sampleRows(s)))
		if len(s.Attributes) > 0 {
			fmt.Fprint(a.stdout, "\nFields for --attribute and --amount-field, as the first rows show them. None is kept unless you name it:\n\n")
			err = cmp.Or(err, display.Table(a.stdout, attributeRows(s.Attributes)))
		}
		fmt.Fprint(a.stdout, "\nSettings for nextwhen.yaml:\n\n")
		for line := range strings.Lines(s.Settings) {
			fmt.Fprintln(a.stdout, display.Text(strings.TrimSuffix(line, "\n")))
		}
	}
	return err
}

func sampleRows(s *doctor.Sample) [][]string {
	const shownTypes = 15
	records, times := display.Count(s.Records), "dates"
	if s.Partial {
		records += ", a sample"
	}
	if s.Undated {
		times = "numbers from an arbitrary start"
	}
	if s.TimeUnit != "" {
		times += ", read in units of " + s.TimeUnit
	}
	rows := [][]string{
		{"Source", s.Source},
		{"Format", s.Format},
		{"Preset", s.Preset},
		{"User field", s.Fields.User},
		{"Anonymous field", s.Fields.Anonymous},
		{"Type field", cmp.Or(s.Fields.Type, "none")},
		{"Stage field", s.Fields.Stage},
		{"Order field", s.Fields.Order},
		{"Time field", cmp.Or(s.Fields.Time, "none: the record's own timestamp")},
		{"Id field", cmp.Or(s.Fields.ID, "none: repeated records count twice")},
		{"Times", fmt.Sprintf("%s, from %s to %s", times, s.First, s.Last)},
		{"Tick", display.Seconds(s.Tick)},
		{"Records", records},
		{"Rejects", fmt.Sprintf("%s (%s)", display.Count(s.Rejects), display.Percent(s.RejectShare))},
	}
	for _, skip := range slices.Sorted(maps.Keys(s.Skipped)) {
		rows = append(rows, []string{"Skipped", fmt.Sprintf("%s as %s", display.Count(s.Skipped[skip]), skip)})
	}
	rows = append(rows,
		[]string{"Events", display.Count(s.Events)},
		[]string{"Users", display.Count(s.Users)},
		[]string{"Ties", display.Percent(s.TieShare) + " of gaps are 0"},
		[]string{"Types", display.Count(len(s.Types))},
	)
	for _, t := range s.Types[:min(shownTypes, len(s.Types))] {
		rows = append(rows, []string{"", fmt.Sprintf("%6s  %s", display.Percent(float64(t.Events)/float64(s.Events)), t.Type)})
	}
	return slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" })
}

func attributeRows(all []doctor.Attribute) [][]string {
	const shown, exampleRunes = 40, 30
	rows := [][]string{{"Field", "Kind", "Values", "Filled", "Example"}}
	for _, a := range all[:min(shown, len(all))] {
		row := []string{a.Field, a.Kind, "", "", fmt.Sprintf("%.*s", exampleRunes, a.Example)}
		if a.Values > 0 {
			row[2], row[3] = display.Count(a.Values), display.Percent(a.Filled)
		}
		rows = append(rows, row)
	}
	if len(all) > shown {
		rows = append(rows, []string{fmt.Sprintf("and %d more, with --json", len(all)-shown), "", "", "", ""})
	}
	return rows
}
