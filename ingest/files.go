package ingest

import (
	"bufio"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/nextwhen/nextwhen/event"
)

// Files reads events from files.
type Files struct {
	// Paths are read in order. "-" is Stdin.
	Paths   []string
	Options Options
	Stdin   io.Reader
	// SkipBad counts and skips the rows that would stop the reading.
	SkipBad bool
	// MaxEvents, unless 0, makes Log keep a sample of users that has at most so many events.
	MaxEvents int
	// Progress, if not nil, is told the share of the work that is done.
	Progress func(share float64)
}

// Position is where an event was read.
type Position struct {
	File string
	// Line counts from 1. In a file without lines, it counts rows.
	Line int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Summary says what was read.
type Summary struct {
	// Events counts events, links aside.
	Events int
	// Skipped counts the rows left out on purpose.
	Skipped map[Skip]int
	// Bad counts the rows that SkipBad skipped.
	Bad int
	// FirstBad is the position and cause of the first of them.
	FirstBad error
	// Sampled is the share of users that Log kept, or 0 if it kept all.
	Sampled float64
	Undated bool
}

// Each visits every event in file order. An event's strings may be slices of a larger buffer.
func (f *Files) Each(ctx context.Context, visit func(Event, Position) error) (Summary, error) {
	summary := Summary{Skipped: map[Skip]int{}}
	for _, path := range f.Paths {
		if err := f.read(ctx, path, &summary, visit); err != nil {
			return summary, err
		}
	}
	return summary, nil
}

func (f *Files) read(ctx context.Context, path string, summary *Summary, visit func(Event, Position) error) error {
	d, err := NewDecoder(f.Options)
	if err != nil {
		return err
	}
	d.inFile, d.guess = true, true
	source := f.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		source = file
	}
	in := bufio.NewReader(source)
	if start, _ := in.Peek(2); string(start) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return err
		}
		in = bufio.NewReader(unzipped)
	}
	emit := func(line int, err error) error {
		at := Position{path, line}
		if err != nil && f.SkipBad {
			summary.Bad++
			summary.FirstBad = cmp.Or(summary.FirstBad, fmt.Errorf("%s: %w", at, err))
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", at, err)
		}
		if d.skip != "" {
			summary.Skipped[d.skip]++
		}
		for _, e := range d.events {
			summary.Events++
			summary.Undated = e.Undated
			if err := visit(e, at); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	start, _ := in.Peek(200)
	if strings.HasPrefix(string(start), "{") {
		lines := bufio.NewScanner(in)
		lines.Buffer(nil, MaxRecordBytes)
		for line := 1; lines.Scan(); line++ {
			d.begin()
			if err := emit(line, d.readJSON(lines.Text())); err != nil {
				return err
			}
		}
		return lines.Err()
	}
	table := csv.NewReader(in)
	if strings.Contains(string(start), ";") {
		table.Comma = ';'
	}
	names, err := table.Read()
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	b, cells := d.bind(names, d.preset), make([]cell, len(names))
	for {
		values, err := table.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		for i, value := range values {
			cells[i] = cell{value, text}
		}
		line, _ := table.FieldPos(0)
		d.begin()
		if err := emit(line, d.readEvent(b, cells)); err != nil {
			return err
		}
	}
}

// InTimeOrder visits every event in time order, ties in file order.
func (f *Files) InTimeOrder(ctx context.Context, visit func(Event, Position) error) (Summary, error) {
	type placed struct {
		Event
		at Position
	}
	var all []placed
	summary, err := f.Each(ctx, func(e Event, at Position) error {
		all = append(all, placed{e, at})
		return nil
	})
	slices.SortStableFunc(all, func(x, y placed) int { return cmp.Compare(x.Time, y.Time) })
	for i := 0; i < len(all) && err == nil; i++ {
		err = visit(all[i].Event, all[i].at)
	}
	return summary, err
}

// Log reads the files into a log that names its types in the given table.
func (f *Files) Log(ctx context.Context, types *event.Types) (*event.Log, Summary, error) {
	builder := event.NewLogBuilder(types)
	summary, err := f.Each(ctx, func(e Event, _ Position) error {
		if !e.LinkOnly() {
			builder.Add(e.Event)
		}
		return nil
	})
	return builder.Log(), summary, err
}
