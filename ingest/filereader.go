package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/nextwhen/nextwhen/event"
)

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
		return fmt.Errorf("time %s is too small to be a date, as the earlier ones were; if none is a date, give --undated", time())
	default:
		return fmt.Errorf("time %s is a date, but the earlier ones were small numbers; if none is a date, give --undated", time())
	}
}

// fileReader reads one file. Each format's reader fills the decoder, and calls endRow.
type fileReader struct {
	*Decoder
	ctx      context.Context
	files    *Files
	file     int
	summary  *Summary
	calendar *calendar
	tally    valueTally
	visit    func(*placed) error
	// held has the events from the first date whose order is in doubt, which is on heldFrom.
	held     *spool
	heldFrom int
	current  placed
}

// finalError is an error that already says all it should: a row's, or the visitor's own.
type finalError struct{ error }

func (r *fileReader) read(meter *meter) error {
	defer func() { r.held.close() }()
	r.begin()
	err := r.open(meter)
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
	if err != nil {
		return fmt.Errorf("%s: %w", r.name(), err)
	}
	return nil
}

func (r *fileReader) name() string {
	if path := r.files.Paths[r.file]; path != "-" {
		return path
	}
	return "standard input"
}

func (r *fileReader) locate(line int, err error) error {
	if errors.Is(err, errNotUTF8) {
		err = fmt.Errorf("%w: save the file as UTF-8, or give --encoding, such as windows-1252", err)
	}
	return fmt.Errorf("%s:%d: %w", r.name(), line, err)
}

// endRow passes on what the decoder made of a row, or its error, and readies it for the next.
func (r *fileReader) endRow(line int, cause error) error {
	err := r.passOn(line, cause)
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
	s := r.summary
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
	if err := r.countValues(line); err != nil {
		return err
	}
	if r.skip != "" {
		s.Skipped[r.skip]++
	}
	s.Undated, r.clock.file.undated = r.calendar.undated, r.calendar.undated
	next := r.visit
	if r.held != nil {
		next = r.held.add
	}
	for i := range r.events {
		if !r.events[i].LinkOnly() {
			s.Events++
		}
		index := 0
		if line == r.current.line {
			index = r.current.index + 1
		}
		r.current = placed{Event: r.events[i], file: r.file, line: line, index: index, monthFirst: r.monthFirst[i]}
		if r.held == nil {
			r.current.settle(r.clock.order)
		}
		if err := next(&r.current); err != nil {
			return err
		}
	}
	return nil
}

// refuse counts a bad row, or returns the error that stops the reading.
func (r *fileReader) refuse(line int, cause error) error {
	switch s := r.summary; {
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
	switch doubt := r.clock.file.doubtful != ""; {
	case doubt && r.held == nil:
		r.held, r.heldFrom = r.files.newSpool(false), line
	case !doubt && r.held != nil:
		held := r.held
		defer held.close()
		r.held = nil
		return held.drain(func(e *placed) error {
			e.settle(r.clock.order)
			return r.visit(e)
		})
	}
	return nil
}

// placed is an event with its position.
type placed struct {
	Event
	file, line, index int
	// monthFirst is the time if the file's dates turn out to be month-first.
	monthFirst event.Time
}

func (e *placed) settle(order DateOrder) {
	if order == MonthFirst {
		e.Time = e.monthFirst
	}
	e.monthFirst = e.Time
}
