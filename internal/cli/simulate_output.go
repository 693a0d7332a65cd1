package cli

import (
	"context"
	"encoding/csv"
	"io"
	"slices"
	"strconv"

	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model/sim"
)

// simulationWriter takes each event in turn, and is flushed after the last.
type simulationWriter struct {
	write func(sim.Event) error
	flush func() error
}

// writeSimulation draws the events, and hands each to the writers.
func (a *app) writeSimulation(ctx context.Context, s *simulation, process sim.Process, writers ...simulationWriter) error {
	bar, o, count := a.progress("Simulating"), &s.options, 0
	defer bar.done()
	for e := range sim.Events(process, *o) {
		for _, w := range writers {
			if err := w.write(e); err != nil {
				return err
			}
		}
		if count++; count%256 != 0 {
			continue
		}
		if o.Duration > 0 {
			bar.set(e.Time.Since(o.Start) / o.Duration.Seconds())
		} else {
			bar.set(float64(count) / float64(o.Users) / float64(o.Events))
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	for _, w := range writers {
		if err := w.flush(); err != nil {
			return err
		}
	}
	return nil
}

func eventWriter(w io.Writer, format string, process sim.Process) simulationWriter {
	if format == "csv" {
		var fields []string
		if marked, ok := process.(interface{ Fields() []string }); ok {
			fields = marked.Fields()
		}
		return csvEventWriter(w, fields, func(row []string, e sim.Event) []string {
			cells := make([]string, len(fields))
			for _, a := range e.Attributes.All() {
				cells[slices.Index(fields, a.Name())] = a.Text()
			}
			return append(row, cells...)
		})
	}
	var line []byte
	write := func(e sim.Event) error {
		line = append(ingest.AppendRecord(line[:0], ingest.Event{Event: e.Event}), '\n')
		_, err := w.Write(line)
		return err
	}
	return simulationWriter{write, func() error { return nil }}
}

// intensityWriter adds a column for each type, which is empty where the process does not say.
func intensityWriter(w io.Writer, process sim.Process) simulationWriter {
	var columns []string
	for _, name := range process.Types().Names() {
		columns = append(columns, "intensity:"+name)
	}
	var rates []float64
	return csvEventWriter(w, columns, func(row []string, e sim.Event) []string {
		rates = e.Intensities(rates)
		for _, rate := range rates {
			row = append(row, strconv.FormatFloat(rate, 'g', 7, 64))
		}
		return append(row, make([]string, len(columns)-len(rates))...)
	})
}

// csvEventWriter writes user, type and time, then the columns that extend appends.
func csvEventWriter(w io.Writer, columns []string, extend func(row []string, e sim.Event) []string) simulationWriter {
	table := csv.NewWriter(w)
	row := append([]string{"user", "type", "time"}, columns...)
	_ = table.Write(row) // a failure shows again in every later call
	write := func(e sim.Event) error {
		row = extend(append(row[:0], e.User, display.Cell(e.Type), string(ingest.AppendTime(nil, e.Time, e.Undated))), e)
		return table.Write(row)
	}
	return simulationWriter{write, func() error { return table.WriteAll(nil) }}
}

func (a *app) writeTrueGraph(path string, process sim.Process) error {
	if path == "" {
		return nil
	}
	rows := [][]string{{"cause", "effect"}}
	for _, e := range process.Graph() {
		rows = append(rows, []string{display.Cell(e.Cause), display.Cell(e.Effect)})
	}
	return a.writeFile(path, func(w io.Writer) error { return csv.NewWriter(w).WriteAll(rows) })
}
