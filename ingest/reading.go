package ingest

import (
	"context"
	"fmt"
	"os"

	"github.com/nextwhen/nextwhen/ingest/internal/clock"
	"github.com/nextwhen/nextwhen/ingest/internal/format"
	"github.com/nextwhen/nextwhen/ingest/internal/numeral"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
	"github.com/nextwhen/nextwhen/ingest/internal/spool"
	"github.com/nextwhen/nextwhen/ingest/internal/timeline"
	"github.com/nextwhen/nextwhen/internal/display"
)

// reading is one pass over some files, and what they have shown so far.
type reading struct {
	ctx   context.Context
	files *Files
	// all has the paths with each folder's files in its place.
	all     []string
	visit   func(*spool.Event) error
	meter   meter
	summary Summary

	calendar calendar
	// findings are kept by the names of the rows that they are about.
	findings map[string]fileFindings
	tally    valueTally
	// paths are those of the last file that was examined, for suggestions.
	paths []string

	layout timeline.Layout
	days   timeline.Days
	// newestFirst says of each file whether it runs back in time.
	newestFirst []bool
	hasOrders   bool
}

func (f *Files) newReading(ctx context.Context) *reading {
	return &reading{ctx: ctx, files: f, summary: Summary{Skipped: map[Skip]int{}}, findings: map[string]fileFindings{}, tally: valueTally{}}
}

// each reads the files, as the given share of the work.
func (r *reading) each(share float64, visit func(*spool.Event) error) error {
	r.visit, r.meter.report = visit, func(done float64) { r.report(share * done) }
	for _, path := range r.files.Paths {
		files, others, err := format.Expand(path)
		if err != nil {
			return err
		}
		if r.all = append(r.all, files...); others != nil {
			r.summary.note(fmt.Sprintf("%s has files of other kinds, which were left out: %s", path, row.QuoteAll(others)))
		}
	}
	r.meter.measure(r.all)
	for i := 0; i < len(r.all) && !r.summary.Cut; i++ {
		if err := r.readFile(i); err != nil {
			return err
		}
	}
	return r.tally.report(&r.files.Options, &r.summary)
}

func (r *reading) readFile(file int) error {
	options := r.files.Options
	options.Guess = true
	d, err := NewDecoder(options)
	if err != nil {
		return err
	}
	d.inFile, d.verbatim, d.describing = true, r.files.Verbatim, r.files.Describe
	d.clock.File, d.values.usual, d.partition = &clock.File{}, numeral.Point, format.Partition(r.all[file])
	reader := &fileReader{Decoder: d, reading: r, path: r.all[file], file: file}
	r.layout.NextFile()
	if err = reader.read(); d.last != nil {
		r.summary.Layout = d.Layout()
	}
	if r.newestFirst = append(r.newestFirst, r.layout.NewestFirst()); reader.hour.Times > 0 {
		r.summary.note(fmt.Sprintf("%s: times in the hour that %s repeats as its clocks go back: %s. The order of the rows told the second pass from the first",
			reader.name(), d.clock.Zone, display.Count(reader.hour.Times)))
	}
	return err
}

// drain empties a spool, as what is left of the work after the given share.
func (r *reading) drain(s *spool.Spool, done float64, visit func(*spool.Event) error) error {
	visited, total := 0, s.Len()
	return s.Drain(func(e *spool.Event) error {
		if visited++; visited%checkEvery == 0 {
			r.report(done + (1-done)*float64(visited)/float64(total))
			if err := r.ctx.Err(); err != nil {
				return err
			}
		}
		return visit(e)
	})
}

// checkEvery is how many rows pass between looks at the context.
const checkEvery = 1024

func (r *reading) report(share float64) {
	if r.files.Progress != nil {
		r.files.Progress(share)
	}
}

func (r *reading) position(e *spool.Event) Position { return Position{r.all[e.File], e.Line, e.Index} }

// meter turns the bytes that are read into a share of all the files'.
type meter struct {
	done, total int64
	report      func(share float64)
}

func (m *meter) measure(paths []string) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			m.total += info.Size()
		}
	}
}

func (m *meter) add(n int64) {
	if m.done += n; m.total > 0 {
		m.report(min(1, float64(m.done)/float64(m.total)))
	}
}

// calendar is whether the events so far were dated, which all must agree on.
type calendar struct{ known, undated bool }

func (c *calendar) check(e *Event) error {
	if !c.known {
		c.known, c.undated = true, e.Undated
	}
	switch time := func() []byte { return AppendTime(nil, e.Time, e.Undated) }; {
	case e.Undated == c.undated:
		return nil
	case e.Undated:
		return fmt.Errorf("time %s is too small to be a date, as the earlier ones were; check --time-unit, or if none is a date, give --undated", time())
	default:
		return fmt.Errorf("time %s is a date, but the earlier ones were small numbers; if none is a date, give --undated", time())
	}
}
