package backtest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/alert"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/report"
	"github.com/nextwhen/nextwhen/model"
)

// The most alerts that are listed in JSON, on the page and on a terminal. All are counted.
const mostListed, mostOnPage, mostInText = 100_000, 500, 10

// AlertFigures say which alerts the settings would have raised, from the first cut to the end.
type AlertFigures struct {
	Days float64 `json:"days"`
	// Count and PerDay leave out resolved notices, and Incidents counts the groups that the alerts form.
	Count     int                `json:"count"`
	PerDay    float64            `json:"per_day"`
	Incidents int                `json:"incidents"`
	Kinds     map[alert.Kind]int `json:"kinds"`
	Raised    []RaisedAlert      `json:"raised"`
}

// RaisedAlert is a record of the alerts topic, and when it would have been written.
type RaisedAlert struct {
	At     string          `json:"at"`
	Record json.RawMessage `json:"record"`
}

type alertCheck struct {
	replay *alert.Replay
	// early are the events that wait for the first cut's model, and cuts counts the cuts so far.
	early    []ingest.Event
	cuts     int
	firstCut event.Time
	undated  bool

	figures           AlertFigures
	rows              [][]string
	incidents, raised map[string]bool
}

// Alerts returns the check that takes all events through the stream's rules for alerts.
// Each cut's model serves until the next cut. The events before the first raise nothing.
func Alerts(options alert.Options, query model.Query, limits event.Limits, debounce ingest.Debounce) Check {
	c := &alertCheck{
		figures: AlertFigures{Kinds: map[alert.Kind]int{}, Raised: []RaisedAlert{}},
		rows:    [][]string{{"at", "kind", "what"}}, incidents: map[string]bool{}, raised: map[string]bool{},
	}
	c.replay = alert.NewReplay(options, query, limits, debounce, c.count)
	return c
}

func (c *alertCheck) follow(e ingest.Event) {
	if c.cuts == 0 {
		c.early = append(c.early, e)
	} else {
		c.replay.Add(e, alert.Fresh)
	}
}

func (c *alertCheck) Ask(_ context.Context, m *Moment) error {
	if m.Past == nil {
		return nil
	}
	if c.cuts++; c.cuts == 1 {
		c.replay.Use(1, m.Snapshot)
		for _, e := range c.early {
			c.replay.Add(e, alert.Rebuilt)
		}
		c.early, c.firstCut, c.undated = nil, m.At, m.Past.Undated
	}
	c.replay.Advance(m.At)
	c.replay.Use(c.cuts, m.Snapshot)
	return nil
}

func (c *alertCheck) count(at event.Time, text []byte) {
	record, _ := alert.ParseRecord(text)
	when := string(ingest.AppendTime(nil, at, c.undated))
	if record.Resolved == nil {
		c.figures.Count, c.incidents[record.Incident], c.raised[record.ID] = c.figures.Count+1, true, true
		if len(c.rows) <= mostOnPage {
			c.rows = append(c.rows, []string{when, string(record.Kind), record.Summary()})
		}
	} else if !c.raised[record.Resolved.ID] { // its alert was before the cut
		return
	}
	if c.figures.Kinds[record.Kind]++; len(c.figures.Raised) < mostListed {
		c.figures.Raised = append(c.figures.Raised, RaisedAlert{when, text})
	}
}

func (c *alertCheck) Score(f *Future, r *Result) error {
	c.replay.Advance(f.End)
	figures := &c.figures
	figures.Days = f.End.Since(c.firstCut) / 86400
	figures.PerDay, figures.Incidents = float64(figures.Count)/figures.Days, len(c.incidents)
	r.Alerts, r.Sections = figures, append(r.Sections, figures.section(c.rows))
	return nil
}

// section takes a table of the first alerts.
func (f *AlertFigures) section(rows [][]string) report.Section {
	section := report.Section{Title: "Alerts", Summary: fmt.Sprintf("These settings would have raised %s in %s, or %s a day, in %s.",
		display.Counted(f.Count, "alert"), display.Seconds(f.Days*86400), display.Total(f.PerDay), display.Counted(f.Incidents, "incident"))}
	if f.Count == 0 {
		return section
	}
	kinds := [][]string{{"kind", "count", "a day"}}
	for _, kind := range slices.Sorted(maps.Keys(f.Kinds)) {
		kinds = append(kinds, []string{string(kind), display.Count(f.Kinds[kind]), display.Total(float64(f.Kinds[kind]) / f.Days)})
	}
	if section.Tables = [][][]string{kinds, rows[:min(len(rows), 1+mostInText)]}; f.Count > mostInText {
		section.Summary += " The first are below, and --json lists the rest."
		section.Details = [][][]string{append(rows[:1:1], rows[1+mostInText:]...)}
	}
	return section
}
