package query

import (
	"cmp"
	"fmt"
	"io"
	"math"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model/sim"
)

// listed is the most rows of a list that text shows. JSON has them all.
const listed = 20

func (h *Heading) writeText(w io.Writer) {
	fmt.Fprintf(w, "%s at %s, %s after their last event, by model %d.\n", display.Text(h.User), h.At, display.Seconds(float64(h.Silence)), h.Model)
	if h.Model == 0 {
		fmt.Fprintln(w, "No model is trained yet, so a baseline of this user's own events answers.")
	}
}

// section writes a table after an empty line, with at most listed rows under its header.
func section(w io.Writer, rows [][]string) error {
	fmt.Fprintln(w)
	if err := display.Table(w, rows[:min(len(rows), 1+listed)]); err != nil || len(rows) <= 1+listed {
		return err
	}
	_, err := fmt.Fprintf(w, "… and %d more, which --json has.\n", len(rows)-1-listed)
	return err
}

func chance(p float64) string {
	if math.IsNaN(p) {
		return "unknown"
	}
	return display.Percent(p)
}

// rate words an intensity by the mean time between its events.
func rate(intensity float64) string { return "one in " + display.Seconds(1/intensity) }

// WriteText writes the answer for a terminal.
func (s *Shown) WriteText(w io.Writer) error {
	s.writeText(w)
	p := s.Prediction
	events := [][]string{{"history, newest first", "time", "ago"}}
	for i := range s.Events {
		e := s.Events[len(s.Events)-1-i]
		events = append(events, []string{e.Type, e.Time.String(), display.Seconds(e.Age)})
	}
	next := [][]string{{"next", "chance", "intensity"}}
	for _, c := range p.Next {
		next = append(next, []string{c.Type, chance(c.P), rate(c.Intensity)})
	}
	when := [][]string{
		{"intensity", rate(p.Intensity)},
		{"wait", fmt.Sprintf("%s (p10 %s, p90 %s)", display.Seconds(p.Wait.P50), display.Seconds(p.Wait.P10), display.Seconds(p.Wait.P90))},
	}
	for _, c := range p.Within {
		when = append(when, []string{"any event within " + display.Seconds(c.Seconds), chance(c.P)})
	}
	for _, c := range p.Watched {
		when = append(when, []string{c.Type + " within " + display.Seconds(c.Seconds), chance(c.P)})
	}
	return cmp.Or(section(w, events), section(w, next), section(w, when))
}

// WriteText writes the answer for a terminal.
func (x *Explanation) WriteText(w io.Writer) error {
	x.writeText(w)
	fmt.Fprintf(w, "%s comes next with a chance of %s; its intensity is %s.\n", display.Text(x.Type), chance(float64(x.P)), rate(float64(x.Intensity)))
	if len(x.Events) == 1 {
		_, err := fmt.Fprintf(w, "That rests on their only event, %s, which cannot be left out.\n", display.Text(x.Events[0].Type))
		return err
	}
	rows := [][]string{{"event", "ago", "moves the chance by", "and the intensity by", ""}}
	for _, e := range x.Events {
		row := []string{e.Type, display.Seconds(e.Age), fmt.Sprintf("%+.1f points", 100*e.Change), fmt.Sprintf("×%.3g", e.Lift), ""}
		if e.Hidden {
			row[4] = "its type is hidden by the mask"
		}
		rows = append(rows, row)
	}
	return section(w, rows)
}

// WriteText writes the answer for a terminal.
func (f *Forecast) WriteText(w io.Writer) error {
	f.writeText(w)
	for _, h := range f.Within {
		rows, bound := [][]string{{"within " + display.Seconds(h.Seconds), "chance", "expected count"}}, ""
		if h.AtLeast {
			bound = "at least "
		}
		for _, t := range h.Types {
			rows = append(rows, []string{t.Type, fmt.Sprintf("%s%s ± %.1f", bound, chance(float64(t.P)), 100*t.PError), fmt.Sprintf("%s%.2f ± %.2f", bound, t.Count, t.CountError)})
		}
		if err := section(w, rows); err != nil {
			return err
		}
		fmt.Fprintf(w, "From %s rollouts; ± is a standard error.\n", display.Count(h.Rollouts))
		if h.AtLeast {
			fmt.Fprintf(w, "Some were cut short at %s events.\n", display.Count(sim.MaxRolloutEvents))
		}
	}
	return nil
}
