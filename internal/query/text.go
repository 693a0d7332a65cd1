package query

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model"
)

// listed is the most rows of a list that text shows. JSON has them all.
const listed = 20

func (h *Heading) writeText(w io.Writer) {
	fmt.Fprintf(w, "%s at %s, %s after their last event, by model %d.\n", display.Text(h.User), h.At, display.Seconds(float64(h.Silence)), h.Model)
	if h.Silence > h.Horizon && h.Model != 0 {
		fmt.Fprintf(w, "That is longer than any silence that the model learned from (%s). For old events, try --at last.\n", display.Seconds(float64(h.Horizon)))
	}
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
	if 1e-6 < p && p < 0.01 {
		return fmt.Sprintf("%.2g%%", 100*p)
	}
	return display.Percent(p)
}

func wait(seconds float64) string {
	if math.IsInf(seconds, 1) {
		return "too long to tell"
	}
	return display.Seconds(seconds)
}

// rate words an intensity by the mean time between its events.
func rate(intensity float64) string { return "one every " + display.Seconds(1/intensity) }

// WriteText writes the answer for a terminal.
func (s *Shown) WriteText(w io.Writer) error {
	s.writeText(w)
	p := s.Prediction
	events := [][]string{{"history, newest first", "time", "ago", ""}}
	for i := range s.Events {
		e := s.Events[len(s.Events)-1-i]
		events = append(events, []string{e.Type, e.Time.String(), display.Seconds(e.Age), describeValues(e.Attributes)})
	}
	next := [][]string{{"next", "chance", "intensity"}}
	for _, c := range p.Next {
		next = append(next, []string{c.Type, chance(c.P), rate(c.Intensity)})
	}
	when := [][]string{
		{"intensity", rate(p.Intensity)},
		{"wait", quantiles(p.Wait)},
	}
	for _, c := range p.Within {
		if c.Seconds >= s.tick || !s.usualHorizons { // shorter ones say nothing
			when = append(when, []string{"any event within " + display.Seconds(c.Seconds), chance(c.P)})
		}
	}
	for _, w := range p.Watched {
		when = append(when, []string{w.Type + " within " + display.Seconds(w.Seconds), watched(w)})
	}
	for _, d := range p.Deadlines {
		when = append(when, []string{d.Type + " by " + display.Seconds(d.Seconds) + " from the start", due(d)})
	}
	if p.Ended {
		next = [][]string{{"This case has ended."}}
		when = when[len(when)-len(p.Watched)-len(p.Deadlines):]
	}
	err := cmp.Or(section(w, events), s.Life.writeText(w), section(w, next), section(w, when))
	if err == nil && len(p.Next) > 0 && math.IsInf(p.Wait.P50, 1) && s.Silence <= s.Horizon {
		_, err = fmt.Fprintln(w, "More likely than not, no event comes for as long as the data can tell. The next types' chances hold only if one does.")
	}
	return err
}

func describeValues(values map[string]Value) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+"="+values[name].Text())
	}
	return strings.Join(pairs, " ")
}

func (l *Life) writeText(w io.Writer) error {
	types := [][]string{{"since " + l.First.String(), "events", "last", ""}}
	for _, t := range l.Types {
		row := []string{t.Type, display.Count(t.Count), t.Last.String(), ""}
		if l.Amount != nil {
			types[0][3], row[3] = "amount", fmt.Sprintf("%.2f", t.Amount)
		}
		types = append(types, row)
	}
	if err := section(w, types); err != nil || len(l.Attributes) == 0 {
		return err
	}
	attributes := [][]string{{"attribute", "in force", "given at"}}
	for _, a := range l.Attributes {
		attributes = append(attributes, []string{a.Name, a.Value.Text(), a.At.String()})
	}
	return section(w, attributes)
}

func quantiles(w model.Wait) string {
	return fmt.Sprintf("%s (p10 %s, p90 %s)", wait(w.P50), wait(w.P10), wait(w.P90))
}

func watched(w model.Watched) string {
	text := chance(w.P)
	if math.IsNaN(w.Count) {
		return text
	}
	if text += fmt.Sprintf("; %.3g expected", w.Count); !math.IsNaN(w.Amount) {
		text += fmt.Sprintf(", worth %.2f", w.Amount)
	}
	return text + "; the first in " + quantiles(w.Until)
}

func due(d model.Due) string {
	switch {
	case d.Open:
		return fmt.Sprintf("%s to miss, with %s left", chance(d.Miss), display.Seconds(d.Left))
	case d.Miss == 0:
		return "met"
	case d.Miss == 1:
		return "missed"
	}
	return "unknown"
}

func (x *Explanation) writeAttributes(w io.Writer) error {
	if len(x.Attributes) == 0 {
		return nil
	}
	rows := [][]string{{"attribute", "is", "moves the chance by", "and the intensity by"}}
	for _, a := range x.Attributes {
		rows = append(rows, append([]string{a.Name, a.Value}, a.cells()...))
	}
	return section(w, rows)
}

func (e Effect) cells() []string {
	return []string{fmt.Sprintf("%+.3g points", 100*e.Change), fmt.Sprintf("×%.3g", e.Lift)}
}

// WriteText writes the answer for a terminal.
func (x *Explanation) WriteText(w io.Writer) error {
	x.writeText(w)
	fmt.Fprintf(w, "%s comes next with a chance of %s; its intensity is %s.\n", display.Text(x.Type), chance(float64(x.P)), rate(float64(x.Intensity)))
	if err := x.writeAttributes(w); err != nil {
		return err
	}
	if len(x.Events) == 1 {
		_, err := fmt.Fprintf(w, "That rests on their only event, %s, which cannot be left out.\n", display.Text(x.Events[0].Type))
		return err
	}
	rows := [][]string{{"event", "ago", "moves the chance by", "and the intensity by", ""}}
	slight := 0
	for _, e := range x.Events {
		if math.Abs(float64(e.Change)) < 0.005*float64(x.P) {
			slight++
			continue
		}
		row := slices.Concat([]string{e.Type, display.Seconds(e.Age)}, e.cells(), []string{""})
		if e.Hidden {
			row[4] = "masked: acts through its time, or rival types"
		}
		rows = append(rows, row)
	}
	if err := section(w, rows); err != nil || slight == 0 {
		return err
	}
	_, err := fmt.Fprintf(w, "%s %s it.\n", display.Counted(slight, "other event"), display.Agreeing(slight, "hardly moves", "hardly move"))
	return err
}

// WriteText writes the answer for a terminal.
func (f *Forecast) WriteText(w io.Writer) error {
	f.writeText(w)
	for _, h := range f.Within {
		rows, drawn, doubt := [][]string{{"within " + display.Seconds(h.Seconds), "chance", "expected count"}}, false, 0.0
		for _, t := range h.Types {
			if t.Source == fromRollouts {
				drawn, doubt = true, max(doubt, 2*float64(t.PError))
			}
			rows = append(rows, []string{t.Type, chance(float64(t.P)), fmt.Sprintf("%.3g", t.Count)})
		}
		if err := section(w, rows); err != nil {
			return err
		}
		if drawn {
			fmt.Fprintf(w, "Types that the model does not watch are counted in %s, each step of which adds the model's error.\n", display.Counted(h.Rollouts, "rollout"))
		}
		if doubt >= 0.02 {
			fmt.Fprintf(w, "With so few, a chance may be off by %.0f points, and horizons may seem alike. --rollouts draws more.\n", 100*doubt)
		}
		if drawn && h.Extrapolated {
			fmt.Fprintln(w, "Some held so many events that the rest was extrapolated from their pace. --rollouts lets them run further.")
		}
	}
	return nil
}
