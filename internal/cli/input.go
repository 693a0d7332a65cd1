package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/store"
)

// offerInput gives a command the flags for reading files of events.
func offerInput(cmd *cobra.Command) { config.AddFlags(cmd.Flags(), "input", "files") }

// visitor takes the events of files, one at a time. It must expect some that are LinkOnly.
type visitor = func(ingest.Event, ingest.Position) error

// readInTimeOrder visits the events of files in time order. The label names the visitor's work.
func (a *app) readInTimeOrder(ctx context.Context, paths []string, label string, visit visitor) (ingest.Summary, error) {
	return a.read(paths, label, func(files *ingest.Files) (ingest.Summary, error) { return files.InTimeOrder(ctx, visit) })
}

// readLog reads files into a log that names its types in the given table.
func (a *app) readLog(ctx context.Context, paths []string, types *event.Types) (log *event.Log, err error) {
	_, err = a.read(paths, "Reading", func(files *ingest.Files) (summary ingest.Summary, err error) {
		log, summary, err = files.Log(ctx, types)
		return summary, err
	})
	if err != nil {
		return nil, err
	}
	a.noteAll(ingest.Doubts(log))
	return log, nil
}

func (a *app) noteAll(notes []string) {
	for _, note := range notes {
		a.notef("Note: %s.", display.Text(note))
	}
}

// read runs one way of reading with a progress bar, says what it left out, and fails if it found no event.
func (a *app) read(paths []string, label string, how func(*ingest.Files) (ingest.Summary, error)) (ingest.Summary, error) {
	bar := a.progress(label)
	files := a.files(paths)
	files.Progress = bar.set
	summary, err := how(files)
	bar.done()
	if err != nil {
		return summary, err
	}
	for _, skip := range slices.Sorted(maps.Keys(summary.Skipped)) {
		a.noteSkipped(skip, summary.Skipped[skip])
	}
	if summary.Bad > 0 {
		a.notef("Bad rows skipped: %s. The first: %s", display.Count(summary.Bad), display.Text(summary.FirstBad.Error()))
	}
	a.noteAll(summary.Notes)
	if summary.Sampled > 0 {
		a.notef("Read %s, which is over --max-events: kept a sample of %s of the users.", display.Counted(summary.Events, "event"), display.Percent(summary.Sampled))
	}
	if summary.Events == 0 {
		return summary, fmt.Errorf("no events in %s", strings.Join(paths, ", "))
	}
	return summary, nil
}

func (a *app) namesValues() bool {
	return len(a.config.Input.Options.Attributes) > 0 || a.config.Input.Options.Amount != ""
}

// adoptValues reads files with the attributes and the amount that a deployment names, unless the settings name any.
func (a *app) adoptValues(ctx context.Context, s *store.Store) error {
	states, err := s.Partitions(ctx)
	if err != nil || len(states) == 0 || a.namesValues() {
		return err
	}
	newest := slices.MaxFunc(states, func(x, y store.PartitionState) int { return x.Updated.Compare(y.Updated) })
	a.config.Input.Options.Adopt(newest.Attributes, newest.Amount)
	var flags []string
	for _, attribute := range newest.Attributes {
		flags = append(flags, "--attribute "+attribute)
	}
	if newest.Amount != "" {
		flags = append(flags, "--amount-field "+newest.Amount)
	}
	if flags != nil {
		a.notef("Reading the fields that the deployment names: %s.", display.Text(strings.Join(flags, " ")))
	}
	return nil
}

func (a *app) noteSkipped(skip ingest.Skip, count int) {
	if count > 0 {
		a.notef("Left out as %s: %s. For each, %s.", skip, display.Count(count), skip.Why())
	}
}

func (a *app) files(paths []string) *ingest.Files {
	in := &a.config.Input
	return &ingest.Files{
		Paths: paths, Options: in.Options, Stdin: a.stdin, Encoding: in.Encoding, SkipBad: in.SkipBad,
		Ties: in.Ties, KeepStrays: in.KeepStrays, MaxEvents: in.MaxEvents, Limits: a.config.History,
	}
}

// observation says how logs were recorded, by --tick and --observed-until or
// else by the logs themselves. The first one gives the tick.
func (a *app) observation(limits event.Limits, logs ...*event.Log) (model.Observation, error) {
	o := model.Observation{Limits: limits, Tick: a.config.Input.Tick.Seconds()}
	if o.Tick == 0 {
		o.Tick = model.DetectTick(logs[0])
	}
	var err error
	o.Until, err = a.config.Input.ObservedUntil(logs...)
	if err = errors.Join(err, a.config.Learn.CheckSpans(logs[0].Undated)); err != nil {
		return o, usageError{err}
	}
	if o.Until == nil || a.config.Input.EndIsGiven() {
		return o, nil
	}
	if end, _ := ingest.End(logs...); *o.Until < end {
		a.notef("Note: all but a few users stop at %s, and later events, up to %s, are put down to wrong clocks. --observed-until overrules that.", clockTime(o.Until.UTC()), clockTime(end.UTC()))
	}
	return o, nil
}
