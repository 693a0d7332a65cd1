package backtest

import (
	"cmp"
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
	options alert.Options
	query   model.Query
	limits  event.Limits
	cuts    []Moment
	undated bool
}

// Alerts returns the check that takes all events through the stream's rules for alerts.
// Each cut's model serves until the next cut. The events before the first raise nothing.
func Alerts(options alert.Options, query model.Query, limits event.Limits) Check {
	return &alertCheck{options: options, query: query, limits: limits}
}

func (c *alertCheck) Ask(_ context.Context, m *Moment) error {
	if m.Past != nil {
		c.cuts, c.undated = append(c.cuts, Moment{At: m.At, Snapshot: m.Snapshot}), m.Past.Undated
	}
	return nil
}

func (c *alertCheck) Score(f *Future, r *Result) error {
	figures := &AlertFigures{Days: f.End.Since(c.cuts[0].At) / 86400, Kinds: map[alert.Kind]int{}, Raised: []RaisedAlert{}}
	rows, incidents, raised := [][]string{{"at", "kind", "what"}}, map[string]bool{}, map[string]bool{}
	c.replay(f, func(at event.Time, text []byte) {
		record, _ := alert.ParseRecord(text)
		when := string(ingest.AppendTime(nil, at, c.undated))
		if record.Resolved == nil {
			figures.Count, incidents[record.Incident], raised[record.ID] = figures.Count+1, true, true
			if len(rows) <= mostOnPage {
				rows = append(rows, []string{when, string(record.Kind), record.Summary()})
			}
		} else if !raised[record.Resolved.ID] { // its alert was before the cut
			return
		}
		if figures.Kinds[record.Kind]++; len(figures.Raised) < mostListed {
			figures.Raised = append(figures.Raised, RaisedAlert{when, text})
		}
	})
	figures.PerDay, figures.Incidents = float64(figures.Count)/figures.Days, len(incidents)
	r.Alerts, r.Sections = figures, append(r.Sections, figures.section(rows))
	return nil
}

func (c *alertCheck) replay(f *Future, raised func(at event.Time, record []byte)) {
	type userEvent struct {
		user  string
		entry *event.Entry
	}
	var events []userEvent
	for user := range f.Users.All() {
		for i := range user.Entries {
			events = append(events, userEvent{user.ID, &user.Entries[i]})
		}
	}
	slices.SortStableFunc(events, func(a, b userEvent) int {
		return cmp.Or(cmp.Compare(a.entry.Time, b.entry.Time), cmp.Compare(a.user, b.user))
	})
	// The table starts empty, so that a type is new when it first comes.
	types, version := event.NewTypes(), 0
	replay := alert.NewReplay(c.options, c.query, c.limits, types, raised)
	replay.Use(1, c.cuts[0].Snapshot)
	passCuts := func(before event.Time) {
		for ; version < len(c.cuts) && c.cuts[version].At < before; version++ {
			replay.Advance(c.cuts[version].At)
			replay.Use(version+1, c.cuts[version].Snapshot)
		}
	}
	for _, e := range events {
		entry, timeliness := *e.entry, alert.Fresh
		if passCuts(entry.Time); version == 0 {
			timeliness = alert.Rebuilt
		}
		entry.Type = types.Intern(f.Users.Types().Name(entry.Type))
		replay.Add(e.user, entry, c.undated, timeliness)
	}
	passCuts(f.End)
	replay.Advance(f.End)
}

// section takes a table of the first alerts.
func (f *AlertFigures) section(rows [][]string) report.Section {
	section := report.Section{Title: "Alerts", Summary: fmt.Sprintf("These settings would have raised %s alerts in %s, or %s a day, in %s incidents.",
		display.Count(f.Count), display.Seconds(f.Days*86400), display.Total(f.PerDay), display.Count(f.Incidents))}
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
