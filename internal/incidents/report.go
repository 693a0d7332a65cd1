package incidents

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/internal/output"
)

// What a report may list.
const (
	ListTypes     = "types"
	ListIncidents = "incidents"
	ListEvents    = "events"
)

// A table has room for so many types and incidents.
const tableTypes, tableIncidents = 30, 10

// Report is the incidents of a log. They are numbered from 1, in order.
type Report struct {
	Incidents []Incident
	// Events counts all those of the log.
	Events  int
	Undated bool
	// List says what the rows of CSV are. With ListEvents, JSON has each incident's events too.
	List string
}

func (r *Report) grouped() (events int) {
	for i := range r.Incidents {
		events += len(r.Incidents[i].Members)
	}
	return events
}

func (r *Report) time(t event.Time) string { return string(ingest.AppendTime(nil, t, r.Undated)) }

// WriteTable writes the types that start most incidents, and the largest incidents.
func (r *Report) WriteTable(w io.Writer) error {
	starters := Starters(r.Incidents)
	types := [][]string{{"started by", "incidents", "events", "largest", "median length"}}
	for _, s := range starters[:min(len(starters), tableTypes)] {
		types = append(types, []string{s.Type, display.Count(s.Incidents), display.Count(s.Events), display.Count(s.Largest), display.Seconds(s.MedianSeconds)})
	}
	largest := [][]string{nil, {"user", "started by", "at", "events", "length"}}
	bySize := slices.SortedStableFunc(slices.Values(r.Incidents), func(a, b Incident) int { return cmp.Compare(len(b.Members), len(a.Members)) })
	for _, i := range bySize[:min(len(bySize), tableIncidents)] {
		largest = append(largest, []string{i.User, i.Root().Type, r.time(i.Root().Time), display.Count(len(i.Members)), display.Seconds(i.Seconds())})
	}
	summary := fmt.Sprintf("%s %s %s of %s.", display.Counted(len(r.Incidents), "incident"), display.Agreeing(len(r.Incidents), "holds", "hold"), display.Count(r.grouped()), display.Counted(r.Events, "event"))
	if len(starters) > 0 {
		if err := cmp.Or(display.Table(w, types), display.Table(w, append(largest, nil))); err != nil {
			return err
		}
		summary += " These are the types that start most, and the largest: --format csv has them all."
	}
	_, err := fmt.Fprintf(w, "%s\n%s\n", summary, graph.TriggerCaveat)
	return err
}

// WriteCSV writes a row for each type that starts incidents, for each incident, or for each of their events.
func (r *Report) WriteCSV(w io.Writer) error {
	out, number := csv.NewWriter(w), func(x float64) string { return string(output.AppendNumber(nil, x)) }
	write := func(cells ...string) { _ = out.Write(cells) } // Error reports a failure
	switch r.List {
	case ListTypes:
		write("type", "incidents", "events", "largest", "median_seconds")
		for _, s := range Starters(r.Incidents) {
			write(display.Cell(s.Type), strconv.Itoa(s.Incidents), strconv.Itoa(s.Events), strconv.Itoa(s.Largest), number(s.MedianSeconds))
		}
	case ListIncidents:
		write("incident", "user", "root", "start", "end", "events")
		for n, i := range r.Incidents {
			write(strconv.Itoa(1+n), display.Cell(i.User), display.Cell(i.Root().Type), r.time(i.Root().Time), r.time(i.End()), strconv.Itoa(len(i.Members)))
		}
	case ListEvents:
		write("incident", "user", "type", "time", "cause_type", "cause_time", "cause_p")
		for n, i := range r.Incidents {
			write(strconv.Itoa(1+n), display.Cell(i.User), display.Cell(i.Root().Type), r.time(i.Root().Time), "", "", "")
			for _, m := range i.Members[1:] {
				parent := i.Members[m.Parent]
				write(strconv.Itoa(1+n), display.Cell(i.User), display.Cell(m.Type), r.time(m.Time), display.Cell(parent.Type), r.time(parent.Time), number(m.P))
			}
		}
	}
	out.Flush()
	return out.Error()
}

type writtenIncident struct {
	Incident int             `json:"incident"`
	User     string          `json:"user"`
	Root     string          `json:"root"`
	Start    json.RawMessage `json:"start"`
	End      json.RawMessage `json:"end"`
	Events   int             `json:"events"`
	Members  []writtenMember `json:"members,omitempty"`
}

type writtenMember struct {
	Type   string          `json:"type"`
	Time   json.RawMessage `json:"time"`
	Parent *int            `json:"parent"`
	P      json.RawMessage `json:"p"`
}

// MarshalJSON implements json.Marshaler.
func (r *Report) MarshalJSON() ([]byte, error) {
	time := func(t event.Time) []byte { return output.AppendTime(nil, t, r.Undated) }
	incidents := make([]writtenIncident, len(r.Incidents))
	for n, i := range r.Incidents {
		incidents[n] = writtenIncident{Incident: 1 + n, User: i.User, Root: i.Root().Type, Start: time(i.Root().Time), End: time(i.End()), Events: len(i.Members)}
		for j := 0; j < len(i.Members) && r.List == ListEvents; j++ {
			m := &i.Members[j]
			written := writtenMember{Type: m.Type, Time: time(m.Time)}
			if j > 0 {
				written.Parent, written.P = &m.Parent, output.AppendNumber(nil, m.P)
			}
			incidents[n].Members = append(incidents[n].Members, written)
		}
	}
	return json.Marshal(struct {
		Events    int               `json:"events"`
		Grouped   int               `json:"grouped"`
		Note      string            `json:"note"`
		Types     []Starter         `json:"types"`
		Incidents []writtenIncident `json:"incidents"`
	}{r.Events, r.grouped(), graph.TriggerCaveat, Starters(r.Incidents), incidents})
}
