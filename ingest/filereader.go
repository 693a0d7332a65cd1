package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/format"
	"github.com/nextwhen/nextwhen/ingest/internal/numeral"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
	"github.com/nextwhen/nextwhen/ingest/internal/spool"
	"github.com/nextwhen/nextwhen/ingest/internal/timeline"
)

// fileReader reads one file.
type fileReader struct {
	*Decoder
	*reading
	path string
	file int
	// preview holds the first records until they have been examined.
	preview *preview
	// table is the one that is being read. direct is its binding, if its rows need nothing added to them.
	table  *format.Table
	direct *binding
	// cause is why the row in hand is bad, while its further elements go by.
	cause error
	// held has the events from the first date whose order is in doubt, which is on heldFrom.
	held     *spool.Spool
	heldFrom int
	current  spool.Event
	hour     timeline.RepeatedHour
}

// finalError is an error that already says all it should: a row's, or the visitor's own.
type finalError struct{ error }

func (r *fileReader) read() error {
	defer func() { r.held.Close() }()
	r.begin()
	r.preview = &preview{examination: r.examine()}
	err := r.open()
	if _, final := errors.AsType[finalError](err); r.preview != nil && !final {
		err = cmp.Or(r.endPreview(), err)
	}
	if r.summary.Cut {
		err = nil
	}
	if err == nil {
		if err = r.CheckTimes(); err != nil && r.held != nil {
			return r.locate(r.heldFrom, err)
		}
	}
	if err == nil {
		err = r.endValues()
	}
	if final, ok := errors.AsType[finalError](err); ok {
		return final.error
	}
	if at, ok := errors.AsType[*format.LineError](err); ok {
		return r.locate(at.Line, at.Err)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.name(), err)
	}
	return nil
}

func (r *fileReader) open() error {
	source := r.files.Stdin
	if r.path != "-" {
		file, err := os.Open(r.path)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return pathErr.Err
		}
		defer file.Close()
		source = file
	}
	reader := format.Reader{
		Encoding: r.files.Encoding, Score: r.score, Visit: r.take, Progress: r.meter.add,
		IsEnvelope: func(names []string) bool { return cmp.Or(r.preset, recognise(field.NewHeader(names))).reshape != nil },
	}
	err := reader.Read(source)
	r.summary.Format = reader.Format
	for _, note := range reader.Notes {
		r.summary.note(r.name() + ": " + note)
	}
	return err
}

// score counts the needed parts of an event that some names have, or have a choice for.
func (r *fileReader) score(names []string) int {
	score := format.FullScore
	for _, lack := range r.bind(slices.Concat(names, r.partition.Names), r.preset).lacks {
		if lack.Rivals == nil {
			score--
		}
	}
	return score
}

func (r *fileReader) name() string { return nameOf(r.path) }

func nameOf(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

func (r *fileReader) locate(line int, err error) error {
	if errors.Is(err, row.ErrNotUTF8) {
		err = fmt.Errorf("%w: save the file as UTF-8, or give --encoding, such as windows-1252", err)
	}
	if line == 0 {
		return fmt.Errorf("%s: %w", r.name(), err)
	}
	return fmt.Errorf("%s:%d: %w", r.name(), line, err)
}

// take reads a record, or keeps it for the preview.
func (r *fileReader) take(record *format.Record) error {
	switch {
	case r.preview != nil:
		return r.addToPreview(record)
	case record.IsHeader:
		return r.beginTable(record)
	case r.cause != nil:
	case r.direct != nil && record.Table != nil && record.JSON == "":
		r.cause = r.readCells(r.direct, record.Row.Cells)
	default:
		r.cause = r.decode(record)
	}
	if record.Continued {
		return nil
	}
	return r.endRow(record.Line)
}

// decode reads any record of a file but a header.
func (d *Decoder) decode(record *format.Record) error {
	switch {
	case record.Err != nil:
		return record.Err
	case record.JSON != "":
		return d.readJSON(record.JSON)
	case record.Snowplow != "":
		return d.readSnowplow(record.Snowplow)
	}
	d.row.Truncate(0)
	d.row.AddAll(&record.Row)
	return d.readRow(&d.row, d.preset)
}

func (r *fileReader) beginTable(header *format.Record) error {
	r.table, r.direct = header.Table, nil
	r.clock.File.Spreadsheet, r.clock.File.DecimalComma = r.table.Spreadsheet, r.table.Semicolons
	if r.table.Semicolons {
		r.values.usual = numeral.Comma
	}
	b := r.bind(slices.Concat(r.table.Names, r.partition.Names), r.preset)
	if b.preset.reshape != nil {
		return nil
	}
	if b.err != nil {
		return finalError{r.locate(header.Line, b.err)}
	}
	if len(r.partition.Names) == 0 && !b.list.Bound() {
		r.direct = b
	}
	r.narrow(r.table, func(string) bool { return false })
	return r.checkValues(b)
}

// narrow tells a table that is stored by column which ones to read: those that are needed, and some others.
func (r *fileReader) narrow(table *format.Table, also func(name string) bool) {
	if table.Needed == nil {
		return
	}
	b, list := r.bind(slices.Concat(table.Names, r.partition.Names), r.preset), ""
	for i, name := range table.Names {
		if prefix, _, isElement := strings.Cut(name, field.EachMark); isElement && b.uses(i) && list == "" {
			list = prefix
		}
	}
	for i, needed := range r.needs(table.Names) {
		prefix, _, isElement := strings.Cut(table.Names[i], field.EachMark)
		table.Needed[i] = table.Needed[i] && (needed || also(table.Names[i])) && (!isElement || prefix == list || b.uses(i) && !b.idIsOrder)
	}
}

// endRow passes on what the decoder made of a row, or its error, and readies it for the next.
func (r *fileReader) endRow(line int) error {
	err := r.passOn(line, r.cause)
	r.cause = nil
	if r.begin(); err == nil && r.summary.Rows%checkEvery == 0 {
		err = r.ctx.Err()
	}
	if r.summary.Cut = err == nil && r.held == nil && 0 < r.files.MaxRows && r.files.MaxRows <= r.summary.Rows; r.summary.Cut {
		err = io.EOF
	}
	if err != nil {
		return finalError{err}
	}
	return nil
}

func (r *fileReader) passOn(line int, cause error) error {
	s := &r.summary
	s.Rows++
	for i := 0; i < len(r.events) && cause == nil; i++ {
		cause = r.calendar.check(&r.events[i])
	}
	if err := r.holdWhileInDoubt(line); err != nil {
		return err
	}
	if cause != nil {
		return r.refuse(line, cause)
	}
	if question := cmp.Or(r.question, r.values.conflict); question != nil {
		return r.locate(line, question)
	}
	if r.countUnread(line); r.skip != "" {
		s.Skipped[r.skip]++
	}
	s.Undated, r.clock.File.Undated = r.calendar.undated, r.calendar.undated
	for i := range r.events {
		if !r.events[i].LinkOnly() {
			s.Events++
		}
		index, also := 0, &r.asides[i]
		if line == r.current.Line {
			index = r.current.Index + 1
		}
		e := &r.current
		*e = spool.Event{Message: r.events[i], File: r.file, Line: line, Index: index, Order: also.order, Refund: also.refund}
		if also.again != 0 {
			e.Time = r.hour.Place(&e.Event, also.again, &r.layout)
		}
		var err error
		if e.MonthFirst = cmp.Or(also.monthFirst, e.Time); r.held != nil {
			err = r.held.Add(e)
		} else {
			err = r.emit(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// emit passes on an event, now that the order of the file's dates is known.
func (r *fileReader) emit(e *spool.Event) error {
	if r.clock.Order == MonthFirst {
		e.Time = e.MonthFirst
	}
	e.MonthFirst = e.Time
	r.layout.Add(&e.Event)
	if r.hasOrders = r.hasOrders || e.Order != 0; !e.Undated {
		r.days.Add(e.Time)
	}
	return r.visit(e)
}

// refuse counts a bad row, or returns the error that stops the reading.
func (r *fileReader) refuse(line int, cause error) error {
	switch s := &r.summary; {
	case r.files.SkipBad:
		if s.Bad++; s.FirstBad == nil {
			s.FirstBad = r.locate(line, cause)
		}
		return nil
	case s.Events == 0: // the settings are as likely at fault as the row
		return r.locate(line, cause)
	}
	return fmt.Errorf("%w\n--skip-bad counts and skips such rows", r.locate(line, cause))
}

// holdWhileInDoubt starts to hold events back at a date whose order is in doubt,
// and lets them go once another date has settled it.
func (r *fileReader) holdWhileInDoubt(line int) error {
	switch doubt := r.clock.File.InDoubt(); {
	case doubt && r.held == nil:
		r.held, r.heldFrom = r.files.newSpool(false), line
	case !doubt && r.held != nil:
		held := r.held
		defer held.Close()
		r.held = nil
		return held.Drain(r.emit)
	}
	return nil
}
