package cli

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

func (a *app) backfillCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "backfill FILE...",
		Short: "Load past events into histories and the training log, without predictions",
		Long: `Loads past events, such as a warehouse export, through the running processors. The stream
may go on meanwhile. Rows from periods in which the stream has events are left out, so a file can
reach up to the present, or fill a gap.

A file is known by its events, so loading it again, whole or after a failure, adds none twice.
A different file with some of the same events adds them again, unless they have ids.`,
		Example: "  nextwhen backfill export/*.parquet && nextwhen retrain --wait",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			return a.withOperator(cmd.Context(), func(operator *stream.Operator, s *store.Store) error {
				return a.backfill(cmd.Context(), operator, s, paths, force)
			})
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "Also load the rows from periods in which the stream has events. Without ids, those that it has count twice.")
	offerInput(cmd)
	offerServers(cmd)
	a.offerJSON(cmd)
	return cmd
}

// stagedFile holds one file's events in time order, under a name that only they decide.
type stagedFile struct{ path, name string }

func (a *app) backfill(ctx context.Context, operator *stream.Operator, s *store.Store, paths []string, force bool) error {
	dir, err := os.MkdirTemp("", "nextwhen-backfill-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := a.adoptValues(ctx, s); err != nil {
		return err
	}
	// Every file is read before any is sent, so that a bad one loads nothing.
	var staged []stagedFile
	read, err := a.read(paths, "Reading", func(files *ingest.Files) (summary ingest.Summary, err error) {
		staged, summary, err = stageFiles(ctx, *files, dir)
		return summary, err
	})
	if err == nil {
		err = online.CheckTimes(ctx, s, "these events have", read.Undated)
	}
	if err != nil {
		return err
	}
	var total stream.Backfill
	progress := a.progress("Loading")
	for i, file := range staged {
		var loaded *stream.Backfill
		if loaded, err = file.load(ctx, operator, force, progressOfPart(progress.set, i, len(staged))); err != nil {
			break
		}
		total.Loaded, total.Repeated = total.Loaded+loaded.Loaded, total.Repeated+loaded.Repeated
		total.Overlapping, total.Future, total.Covered = total.Overlapping+loaded.Overlapping, total.Future+loaded.Future, loaded.Covered
	}
	if progress.done(); err != nil {
		return fmt.Errorf("%w\nThe same command can be run again: it adds no event twice", err)
	}
	return a.report(total, func() error { return display.Table(a.stdout, backfillRows(&total, read.Undated)) })
}

func progressOfPart(set func(float64), part, parts int) func(float64) {
	return func(done float64) { set((float64(part) + done) / float64(parts)) }
}

func stageFiles(ctx context.Context, files ingest.Files, dir string) (staged []stagedFile, total ingest.Summary, err error) {
	for i, path := range files.Paths {
		one, file, hash := files, stagedFile{path: filepath.Join(dir, strconv.Itoa(i)+".jsonl")}, sha256.New()
		one.Paths, one.Progress = []string{path}, progressOfPart(files.Progress, i, len(files.Paths))
		out, err := os.Create(file.path)
		if err != nil {
			return nil, total, err
		}
		var summary ingest.Summary
		var line []byte
		err = buffered(io.MultiWriter(out, hash), func(w io.Writer) (err error) {
			summary, err = one.InTimeOrder(ctx, func(e ingest.Event, _ ingest.Position) error {
				line = append(ingest.AppendRecord(line[:0], e), '\n')
				_, err := w.Write(line)
				return err
			})
			return err
		})
		if err := errors.Join(err, out.Close()); err != nil {
			return nil, total, err
		}
		if file.name = hex.EncodeToString(hash.Sum(nil)[:12]); line != nil {
			if len(staged) > 0 && summary.Undated != total.Undated {
				return nil, total, fmt.Errorf("%s has %s, but the files before it have %s", path, event.TimeKind(summary.Undated), event.TimeKind(total.Undated))
			}
			staged, total.Undated = append(staged, file), summary.Undated
		}
		total.Add(&summary)
	}
	return staged, total, nil
}

func (f stagedFile) load(ctx context.Context, operator *stream.Operator, force bool, progress func(float64)) (*stream.Backfill, error) {
	backfill, err := operator.Backfill(ctx, f.name, force)
	if err != nil {
		return nil, err
	}
	files := ingest.Files{Paths: []string{f.path}, Verbatim: true, Progress: progress}
	if _, err := files.Each(ctx, func(e ingest.Event, _ ingest.Position) error { return backfill.Add(ctx, e) }); err != nil {
		return nil, err
	}
	return backfill, backfill.Finish(ctx)
}

func backfillRows(b *stream.Backfill, undated bool) [][]string {
	rows := [][]string{{"Loaded", display.Counted(b.Loaded, "event")}}
	leftOut := func(count int, why string) {
		if count > 0 {
			rows = append(rows, []string{"Left out", display.Count(count) + " " + why})
		}
	}
	leftOut(b.Repeated, "that were loaded before")
	zone := " UTC"
	if undated {
		zone = ""
	}
	var periods []string
	for i, period := range b.Covered {
		until := " to " + eventTime(period.Until.UTC(), undated) + zone
		if i == len(b.Covered)-1 {
			until = zone + " on"
		}
		periods = append(periods, "from "+eventTime(period.From.UTC(), undated)+until)
	}
	const listed = 3
	if len(periods) > listed {
		periods = append(periods[:listed-1], "…", periods[len(periods)-1])
	}
	leftOut(b.Overlapping, strings.Join(periods, ", ")+", when the stream has its own events: --force loads them too")
	leftOut(b.Future, "dated more than an hour ahead")
	return rows
}
