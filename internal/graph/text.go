package graph

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model"
)

// tableRows bounds the edges of a table.
const tableRows = 200

func (g *Graph) writeTable(w io.Writer) error {
	ranked := g.Ranked()
	edges := g.Abridge(ranked, tableRows)
	if err := display.Table(w, g.Rows(edges)); err != nil {
		return err
	}
	summary := g.summary(ranked)
	if len(edges) < len(ranked) {
		summary += fmt.Sprintf(" These are the strongest %d: --format csv has them all.", len(edges))
	}
	_, err := fmt.Fprintln(w, strings.Join(slices.Concat([]string{"", summary}, g.Legend(), g.Caveats()), "\n"))
	return err
}

func (g *Graph) summary(ranked []Edge) (text string) {
	active, triggers := 0, 0
	for _, e := range ranked {
		if e.Active {
			active++
		}
		if e.Relation() == Triggers {
			triggers++
		}
	}
	if g.Version > 0 {
		text = fmt.Sprintf("Model %d has ", g.Version)
	}
	text += fmt.Sprintf("%s between %s", display.Counted(active, "active edge"), display.Counted(len(g.Types), "type"))
	if g.Tested {
		return text + fmt.Sprintf(", and %s of one type by another.", display.Counted(triggers, "trigger"))
	}
	return text + ". For triggers, train the model again."
}

func (g *Graph) measured() bool {
	return slices.ContainsFunc(g.Edges, func(e Edge) bool { return e.Measured })
}

// Rows returns a header, and the cells of some edges as a person reads them. Names are not escaped.
func (g *Graph) Rows(edges []Edge) [][]string {
	measured := g.measured()
	row := func(ends, trigger, theta, measures []string) []string {
		if !g.Tested {
			trigger = nil
		}
		if !measured {
			measures = nil
		}
		return slices.Concat(ends, trigger, theta, measures)
	}
	rows := [][]string{row([]string{"cause", "effect"}, []string{"relation", "offspring", "delay"}, []string{g.Measure()}, []string{"lift", "gain"})}
	for _, e := range edges {
		trigger, measures := []string{e.Verb(), "", ""}, []string{"", ""}
		if e.Trigger {
			trigger[1], trigger[2] = fixed(e.Offspring, 3), display.Seconds(e.Delay)
		}
		if e.Measured && e.Active {
			measures = []string{factor(e.Lift), fixed(e.Gain, 4)}
		}
		rows = append(rows, row([]string{e.Cause, e.Effect}, trigger, []string{fixed(e.Theta, 3)}, measures))
	}
	return rows
}

// Legend explains the columns of Rows.
func (g *Graph) Legend() (lines []string) {
	if g.Tested {
		lines = append(lines, "Offspring is the number of effects that one cause brings directly, and delay the median time until them.")
	}
	if lines = append(lines, g.Meaning()); g.measured() {
		lines = append(lines,
			"Lift is the factor by which the cause changes the effect's rate: under 1, it inhibits.",
			"Gain is the held-out log-likelihood lost without the edge, in nats per event.")
	}
	return lines
}

func (g *Graph) writeCSV(w io.Writer) error {
	rows := [][]string{{"cause", "effect", "theta", "active", "lift", "gain", "trigger", "offspring", "delay"}}
	cell := func(known bool, x float64) string {
		if !known {
			return ""
		}
		return decimal(x)
	}
	for _, e := range slices.SortedFunc(slices.Values(g.Edges), byName) {
		rows = append(rows, []string{
			display.Cell(e.Cause), display.Cell(e.Effect), decimal(e.Theta), strconv.FormatBool(e.Active), cell(e.Measured, e.Lift), cell(e.Measured, e.Gain),
			strconv.FormatBool(e.Trigger), cell(e.Trigger, e.Offspring), cell(e.Trigger, e.Delay),
		})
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

// fixed writes some decimals or, if those would leave under two digits, two significant ones.
func fixed(x float64, decimals int) string {
	if x != 0 && math.Abs(x) < math.Pow10(1-decimals) {
		return strconv.FormatFloat(x, 'g', 2, 64)
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

// decimal keeps six digits, about what a model knows.
func decimal(x float64) string { return strconv.FormatFloat(x, 'g', 6, 64) }

// MarshalJSON implements json.Marshaler. Lift and gain are null where they are not measured, and offspring and delay where there is no trigger.
func (e Edge) MarshalJSON() ([]byte, error) { return json.Marshal(e.written()) }

type writtenEdge struct {
	Cause     string       `json:"cause"`
	Effect    string       `json:"effect"`
	Theta     json.Number  `json:"theta"`
	Active    bool         `json:"active"`
	Lift      *json.Number `json:"lift"`
	Gain      *json.Number `json:"gain"`
	Trigger   bool         `json:"trigger"`
	Offspring *json.Number `json:"offspring"`
	Delay     *json.Number `json:"delay"`
}

func (e Edge) written() writtenEdge {
	w := writtenEdge{Cause: e.Cause, Effect: e.Effect, Theta: json.Number(decimal(e.Theta)), Active: e.Active, Trigger: e.Trigger}
	if e.Measured {
		w.Lift, w.Gain = new(json.Number(decimal(e.Lift))), new(json.Number(decimal(e.Gain)))
	}
	if e.Trigger {
		w.Offspring, w.Delay = new(json.Number(decimal(e.Offspring))), new(json.Number(decimal(e.Delay)))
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
	}{g.Version, g.Kind, g.note(), g.Types, edges})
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
	fmt.Fprintf(&b, "digraph theta {\n  label=%s;\n  rankdir=LR;\n  node [shape=box, style=rounded];\n", quoteDOT(g.note()))
	for _, name := range g.Types {
		fmt.Fprintf(&b, "  %s;\n", quoteDOT(name))
	}
	for _, e := range g.Ranked() {
		text, look := fmt.Sprintf("%.2f", e.Theta), ""
		switch {
		case e.Trigger:
			text, look = brings(e), ", style=bold"
		case e.Inhibits():
			look = ", arrowhead=tee, style=dashed"
		case g.Tested:
			look = ", color=gray"
		}
		fmt.Fprintf(&b, "  %s -> %s [label=%s%s];\n", quoteDOT(e.Cause), quoteDOT(e.Effect), quoteDOT(text), look)
	}
	_, err := io.WriteString(w, b.String()+"}\n")
	return err
}
