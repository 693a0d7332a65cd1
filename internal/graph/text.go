package graph

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model"
)

// tableRows bounds the edges of a table.
const tableRows = 200

func (g *Graph) writeTable(w io.Writer) error {
	edges := g.Strongest()
	notes := []string{"", fmt.Sprintf("%s active edges between %s types.", display.Count(len(edges)), display.Count(len(g.Types)))}
	if g.Version > 0 {
		notes[1] = fmt.Sprintf("Model %d has %s", g.Version, notes[1])
	}
	if len(edges) > tableRows {
		// Self-edges would fill the table, and say least.
		edges = g.Between()
		edges = edges[:min(len(edges), tableRows)]
		notes[1] += fmt.Sprintf(" These are the strongest %d, self-edges aside: --format csv has them all.", len(edges))
	}
	notes = append(notes, g.Meaning())
	rows := [][]string{{"cause", "effect", g.Measure()}}
	if slices.ContainsFunc(edges, func(e Edge) bool { return e.Measured }) {
		rows[0] = append(rows[0], "lift", "gain")
		notes = append(notes,
			"Lift is the factor by which the cause changes the effect's rate: under 1, it inhibits.",
			"Gain is the held-out log-likelihood lost without the edge, in nats per event.")
	}
	for _, e := range edges {
		row := []string{e.Cause, e.Effect, fmt.Sprintf("%.3f", e.Theta)}
		if e.Measured {
			row = append(row, factor(e.Lift), fmt.Sprintf("%.4f", e.Gain))
		}
		rows = append(rows, row)
	}
	if err := display.Table(w, rows); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w, strings.Join(append(notes, Caveat), "\n"))
	return err
}

func (g *Graph) writeCSV(w io.Writer) error {
	rows := [][]string{{"cause", "effect", "theta", "active", "lift", "gain"}}
	for _, e := range slices.SortedFunc(slices.Values(g.Edges), byName) {
		lift, gain := "", ""
		if e.Measured {
			lift, gain = decimal(e.Lift), decimal(e.Gain)
		}
		rows = append(rows, []string{display.Cell(e.Cause), display.Cell(e.Effect), decimal(e.Theta), strconv.FormatBool(e.Active), lift, gain})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// factor keeps two digits of a lift that all but silences the effect.
func factor(lift float64) string {
	if lift < 0.1 {
		return fmt.Sprintf("×%.2g", lift)
	}
	return fmt.Sprintf("×%.2f", lift)
}

// decimal keeps six digits, about what a model knows.
func decimal(x float64) string { return strconv.FormatFloat(x, 'g', 6, 64) }

// MarshalJSON implements json.Marshaler. Lift and gain are null where they are not measured.
func (e Edge) MarshalJSON() ([]byte, error) { return json.Marshal(e.written()) }

type writtenEdge struct {
	Cause  string       `json:"cause"`
	Effect string       `json:"effect"`
	Theta  json.Number  `json:"theta"`
	Active bool         `json:"active"`
	Lift   *json.Number `json:"lift"`
	Gain   *json.Number `json:"gain"`
}

func (e Edge) written() writtenEdge {
	w := writtenEdge{Cause: e.Cause, Effect: e.Effect, Theta: json.Number(decimal(e.Theta)), Active: e.Active}
	if e.Measured {
		w.Lift, w.Gain = new(json.Number(decimal(e.Lift))), new(json.Number(decimal(e.Gain)))
	}
	return w
}

// MarshalJSON implements json.Marshaler.
func (g *Graph) MarshalJSON() ([]byte, error) {
	edges := make([]writtenEdge, len(g.Edges))
	for i, e := range slices.SortedFunc(slices.Values(g.Edges), byName) {
		edges[i] = e.written()
	}
	return json.Marshal(struct {
		Version int             `json:"version,omitempty"`
		Kind    model.GraphKind `json:"kind"`
		Note    string          `json:"note"`
		Types   []string        `json:"types"`
		Edges   []writtenEdge   `json:"edges"`
	}{g.Version, g.Kind, g.Meaning() + " " + Caveat, g.Types, edges})
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// Graphviz reads backslashes and HTML entities even in quoted strings.
var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func quoteDOT(s string) string { return `"` + dotEscaper.Replace(display.Text(s)) + `"` }

func (g *Graph) writeDOT(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintf(&b, "digraph theta {\n  label=%s;\n  rankdir=LR;\n  node [shape=box, style=rounded];\n", quoteDOT(g.Meaning()+" "+Caveat))
	for _, name := range g.Types {
		fmt.Fprintf(&b, "  %s;\n", quoteDOT(name))
	}
	for _, e := range g.Strongest() {
		look := ""
		if e.Inhibits() {
			look = ", arrowhead=tee, style=dashed"
		}
		fmt.Fprintf(&b, "  %s -> %s [label=\"%.2f\"%s];\n", quoteDOT(e.Cause), quoteDOT(e.Effect), e.Theta, look)
	}
	_, err := io.WriteString(w, b.String()+"}\n")
	return err
}
