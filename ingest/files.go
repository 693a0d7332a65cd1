package ingest

import (
	"cmp"
	"context"
	"io"
	"strconv"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/numeral"
	"github.com/nextwhen/nextwhen/internal/codec"
)

// Files reads events from files, whose formats and compression their content tells.
type Files struct {
	// Paths are read in order. "-" is Stdin.
	Paths   []string
	Options Options
	Stdin   io.Reader
	// Encoding names the character set of text without a byte order mark. Empty is UTF-8.
	Encoding string
	// SkipBad counts and skips the rows that would stop the reading.
	SkipBad bool
	// Verbatim keeps all the attributes of the records that AppendRecord wrote, as a topic does.
	Verbatim bool
	// MaxRows, unless 0, ends the reading after about so many rows.
	MaxRows int
	// MaxEvents, unless 0, makes Log keep a sample of whole users that has about so many events.
	MaxEvents int
	// Limits are those of the histories that Log's sequences will be cut into. The zero value is the default.
	Limits event.Limits
	// Memory is how many bytes of events are held before they go to a temporary file. 0 means 64 MiB.
	Memory int
	// Progress, if not nil, is told the share of the work that is done.
	Progress func(share float64)
}

// Position is where an event was read.
type Position struct {
	File string
	// Line counts from 1. In a Parquet file, it counts rows.
	Line int
	// Index counts, from 0, the events before this one that were on the same line.
	Index int
}

// String gives file:line, and file:line.index for the later events of a line.
func (p Position) String() string {
	name := p.File + ":" + strconv.Itoa(p.Line)
	if p.Index > 0 {
		name += "." + strconv.Itoa(p.Index)
	}
	return name
}

// Summary says what was read.
type Summary struct {
	// Rows counts every row, and Events the events in them, links aside.
	Rows, Events int
	// Skipped counts the rows left out on purpose.
	Skipped map[Skip]int
	// Bad counts the rows that SkipBad skipped.
	Bad int
	// FirstBad is the position and cause of the first of them.
	FirstBad error
	// Notes say, each in a sentence, what else was left out or assumed.
	Notes []string
	// Sampled is the share of users that Log kept, or 0 if it kept all.
	Sampled float64
	// Cut is set if MaxRows ended the reading.
	Cut, Undated bool
	// Format and Layout describe the last file.
	Format string
	Layout Layout
}

// Each visits every event in file order. An event's strings may be slices of a larger buffer.
func (f *Files) Each(ctx context.Context, visit func(Event, Position) error) (Summary, error) {
	return f.each(ctx, 1, func(e *placed) error { return visit(e.Event, f.position(e)) })
}

// InTimeOrder visits every event in time order, ties in file order. It reads all the files first.
func (f *Files) InTimeOrder(ctx context.Context, visit func(Event, Position) error) (Summary, error) {
	const readingShare = 0.25
	all := f.newSpool(true)
	defer all.close()
	summary, err := f.each(ctx, readingShare, all.add)
	if err != nil {
		return summary, err
	}
	return summary, f.drain(ctx, all, readingShare, func(e *placed) error { return visit(e.Event, f.position(e)) })
}

// each reads the files, as the given share of the work.
func (f *Files) each(ctx context.Context, share float64, visit func(*placed) error) (Summary, error) {
	summary := Summary{Skipped: map[Skip]int{}}
	meter := newMeter(f.Paths, func(done float64) { f.report(share * done) })
	dated, values := new(calendar), valueTally{}
	for i := range f.Paths {
		options := f.Options
		options.Guess = true
		d, err := NewDecoder(options)
		if err != nil {
			return summary, err
		}
		d.inFile, d.verbatim, d.clock.file = true, f.Verbatim, &fileTimes{}
		d.values.usual = numeral.Point
		r := &fileReader{Decoder: d, ctx: ctx, files: f, file: i, summary: &summary, calendar: dated, tally: values, visit: visit}
		err = r.read(meter)
		if summary.Layout = d.Layout(); err != nil {
			return summary, err
		} else if summary.Cut {
			break
		}
	}
	var err error
	summary.Notes, err = values.report(&f.Options, &summary)
	return summary, err
}

// drain empties a spool, as what is left of the work after the given share.
func (f *Files) drain(ctx context.Context, s *spool, done float64, visit func(*placed) error) error {
	visited, total := 0, s.count
	return s.drain(func(e *placed) error {
		if visited++; visited%checkEvery == 0 {
			f.report(done + (1-done)*float64(visited)/float64(total))
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		return visit(e)
	})
}

// checkEvery is how many rows pass between looks at the context.
const checkEvery = 1024

func (f *Files) report(share float64) {
	if f.Progress != nil {
		f.Progress(share)
	}
}

func (f *Files) position(e *placed) Position { return Position{f.Paths[e.file], e.line, e.index} }

func (f *Files) newSpool(inTimeOrder bool) *spool {
	return &spool{memory: cmp.Or(f.Memory, 64<<20), inTimeOrder: inTimeOrder, writer: codec.Writer{Standalone: true}}
}
