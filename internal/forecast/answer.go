package forecast

import (
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/query"
	"github.com/nextwhen/nextwhen/internal/report"
)

const (
	// EnoughPeriods is the number of past periods from which an interval can be believed.
	EnoughPeriods = 8
	knowsWeekdays = 14 * 24 * time.Hour
)

// Answer is the totals that are expected after a moment.
type Answer struct {
	At query.Time `json:"at"`
	// From is when the events that it rests on began.
	From query.Time `json:"from"`
	// Share is that of the users whose events were counted, and scaled up.
	Share    float64   `json:"share"`
	By       string    `json:"by,omitempty"`
	Within   []Horizon `json:"within"`
	Warnings []string  `json:"warnings,omitempty"`
}

// Horizon is the answer for one length of period.
type Horizon struct {
	Seconds float64 `json:"seconds"`
	// Periods counts the past ones whose errors the intervals rest on.
	Periods int     `json:"periods"`
	Total   Figures `json:"total"`
	// Types and Groups have the commonest first.
	Types  []Row   `json:"types"`
	Groups []Group `json:"groups,omitempty"`
	// Recent is of the total, the oldest first. The last ends at the answer's moment.
	Recent []Past `json:"recent"`
}

// Figures are what is expected in a period. The amounts are nil if no event has one.
type Figures struct {
	Count     query.Number  `json:"count"`
	P10       float64       `json:"p10"`
	P90       float64       `json:"p90"`
	Amount    *query.Number `json:"amount"`
	AmountP10 *query.Number `json:"amount_p10"`
	AmountP90 *query.Number `json:"amount_p90"`
}

// Row is the figures of one type.
type Row struct {
	Type string `json:"type"`
	Figures
}

// Group is the part of a total that comes from users with one value of an attribute.
type Group struct {
	Value string  `json:"value"`
	Total Figures `json:"total"`
	Types []Row   `json:"types"`
}

// Past is a period that is over: what was expected at its start, and what came.
type Past struct {
	From  query.Time `json:"from"`
	Until query.Time `json:"until"`
	Figures
	Actual       float64       `json:"actual"`
	ActualAmount *query.Number `json:"actual_amount"`
}

func (a *Answer) warn(end event.Time) {
	past := a.At.Time.Since(a.From.Time)
	rough := slices.IndexFunc(a.Within, func(h Horizon) bool { return h.Periods < EnoughPeriods })
	beyond := slices.IndexFunc(a.Within, func(h Horizon) bool { return h.Seconds > past })
	if rough != beyond {
		a.Warnings = append(a.Warnings, fmt.Sprintf("The events span only %s, so the intervals for %s or more are rough.", display.Seconds(past), display.Seconds(a.Within[rough].Seconds)))
	}
	if beyond >= 0 {
		a.Warnings = append(a.Warnings, fmt.Sprintf("The events span only %s, so the totals for %s or more just carry that pace forward: go by their intervals, which are rough.",
			display.Seconds(past), display.Seconds(a.Within[beyond].Seconds)))
	}
	if !a.At.Undated && past < knowsWeekdays.Seconds() {
		a.Warnings = append(a.Warnings, "The rhythm of days and weeks takes two weeks of events to learn.")
	}
	if silence := a.At.Time.Since(end); silence > past/10 && silence > a.Within[0].Seconds {
		a.Warnings = append(a.Warnings, fmt.Sprintf("No event has come for %s. --at end forecasts from the last one.", display.Seconds(silence)))
	}
	if a.Share < 1 {
		a.Warnings = append(a.Warnings, fmt.Sprintf("All totals are scaled up from a sample of %s of the users.", display.Percent(a.Share)))
	}
}

// WriteText writes the answer for a terminal.
func (a *Answer) WriteText(w io.Writer) error {
	d := report.Document{Basis: fmt.Sprintf("As of %s, from the events since %s.", a.At, a.From), Warnings: a.Warnings}
	for _, h := range a.Within {
		section := report.Section{Title: "Within " + display.Seconds(h.Seconds), Summary: "No such period is over yet.", Tables: [][][]string{table("type", h.Types, &h.Total)}}
		if n := len(h.Recent); n > 0 {
			last := h.Recent[n-1]
			section.Summary = fmt.Sprintf("In the last such period, %s came, and %s were expected.", display.Counted(int64(last.Actual), "event"), between(last.P10, last.P90))
		}
		for _, group := range h.Groups {
			section.Tables = append(section.Tables, table(a.By+" "+group.Value, group.Types, &group.Total))
		}
		d.Sections = append(d.Sections, section)
	}
	return d.WriteText(w)
}

func table(title string, types []Row, total *Figures) [][]string {
	rows := [][]string{{title, "count", "80% interval"}}
	if total.Amount != nil {
		rows[0] = append(rows[0], "amount", "80% interval")
	}
	for _, row := range types {
		rows = append(rows, row.cells(row.Type))
	}
	if len(types) > 1 {
		rows = append(rows, total.cells("in all"))
	}
	return rows
}

func (f *Figures) cells(name string) []string {
	cells := []string{name, display.Total(math.Round(100*float64(f.Count)) / 100), between(f.P10, f.P90)}
	if f.Amount != nil {
		cells = append(cells, display.Total(float64(*f.Amount)), between(float64(*f.AmountP10), float64(*f.AmountP90)))
	}
	return cells
}

func between(low, high float64) string { return display.Total(low) + " to " + display.Total(high) }
