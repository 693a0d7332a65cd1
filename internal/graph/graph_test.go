package graph_test

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/model"
)

func shop() *graph.Graph {
	return &graph.Graph{Version: 3, Kind: model.Probability, Types: []string{"buy", "cart", "view"}, Edges: []graph.Edge{
		{Cause: "view", Effect: "buy", Theta: 0.03},
		{Cause: "buy", Effect: "view", Theta: 0.99, Active: true, Lift: 0.5, Gain: 0.01, Measured: true},
		{Cause: "cart", Effect: "buy", Theta: 0.98, Active: true, Lift: 7.25, Gain: 0.2, Measured: true},
	}}
}

// tested is the shop with triggers, of which the mask has closed one.
func tested() *graph.Graph {
	g := shop()
	g.Tested, g.Edges = true, append(g.Edges,
		graph.Edge{Cause: "view", Effect: "view", Theta: 0.9, Active: true, Lift: 2, Gain: 0.5, Measured: true, Trigger: true, Offspring: 0.7, Delay: 1},
		graph.Edge{Cause: "cart", Effect: "view", Theta: 0.8, Active: true, Lift: 1.5, Gain: 0.3, Measured: true})
	g.Edges[0].Trigger, g.Edges[0].Offspring, g.Edges[0].Delay = true, 0.5, 2
	g.Edges[2].Trigger, g.Edges[2].Offspring, g.Edges[2].Delay = true, 0.4, 90
	return g
}

// ring has an edge from each type to the next, the first ones the strongest.
func ring(kind model.GraphKind, names ...string) *graph.Graph {
	g := &graph.Graph{Kind: kind, Types: names}
	for i, name := range names {
		g.Edges = append(g.Edges, graph.Edge{Cause: name, Effect: names[(i+1)%len(names)], Theta: 1 / float64(i+1), Active: true})
	}
	return g
}

type writer interface {
	Write(w io.Writer, format string) error
}

func written(t *testing.T, what writer, format string) string {
	t.Helper()
	var out strings.Builder
	if err := what.Write(&out, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// texts returns the character data of an SVG file, which must be well formed and hold only shapes and text.
func texts(t *testing.T, svg string) (texts []string) {
	t.Helper()
	if strings.Contains(svg, "NaN") || strings.Contains(svg, "%!") {
		t.Errorf("a figure is broken in\n%s", svg)
	}
	for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return texts
		} else if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.CharData:
			texts = append(texts, string(token))
		case xml.StartElement:
			if !slices.Contains([]string{"svg", "g", "rect", "circle", "path", "text", "title"}, token.Name.Local) {
				t.Errorf("unexpected element <%s>", token.Name.Local)
			}
		}
	}
}

func TestCSVHoldsEveryEdge(t *testing.T) {
	const want = `cause,effect,theta,active,lift,gain,trigger,offspring,delay
buy,view,0.99,true,0.5,0.01,false,,
cart,buy,0.98,true,7.25,0.2,true,0.4,90
cart,view,0.8,true,1.5,0.3,false,,
view,buy,0.03,false,,,true,0.5,2
view,view,0.9,true,2,0.5,true,0.7,1
`
	if got := written(t, tested(), "csv"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestJSONHasNullForWhatIsNotMeasured(t *testing.T) {
	got, err := json.Marshal(shop())
	if want := `{"cause":"view","effect":"buy","theta":0.03,"active":false,"lift":null,"gain":null,"trigger":false,"offspring":null,"delay":null}`; err != nil || !strings.Contains(string(got), want) {
		t.Errorf("got %s, %v; want it to hold %s", got, err, want)
	}
}

func TestTableLeadsWithTriggersThenInhibitionsThenSelfEdges(t *testing.T) {
	const want = `cause  effect  relation  offspring  delay  θ      lift   gain
view   buy     triggers  0.500      2s     0.030
cart   buy     triggers  0.400      1.5m   0.980  ×7.25  0.2000
buy    view    inhibits                    0.990  ×0.50  0.0100
view   view    repeats   0.700      1s     0.900  ×2.00  0.5000
cart   view    predicts                    0.800  ×1.50  0.3000

Model 3 has 4 active edges between 3 types, and 2 triggers of one type by another.
`
	if got := written(t, tested(), "table"); !strings.HasPrefix(got, want) {
		t.Errorf("got\n%swant it to start\n%s", got, want)
	}
}

func TestTableOfAModelWithoutTriggersListsActiveEdgesByGain(t *testing.T) {
	const want = "cause  effect  θ      lift   gain\ncart   buy     0.980  ×7.25  0.2000\nbuy    view    0.990  ×0.50  0.0100\n\n"
	if got := written(t, shop(), "table"); !strings.HasPrefix(got, want) {
		t.Errorf("got\n%swant it to start\n%s", got, want)
	}
}

func TestALongTableKeepsSomeOfEachRelation(t *testing.T) {
	g := &graph.Graph{Tested: true}
	for i := range 300 {
		a, b := fmt.Sprint("a", i), fmt.Sprint("b", i)
		g.Edges = append(g.Edges, graph.Edge{Cause: a, Effect: b, Trigger: true}, graph.Edge{Cause: a, Effect: a, Trigger: true},
			graph.Edge{Cause: b, Effect: a, Active: true, Measured: true, Lift: 0.5})
	}
	got := written(t, g, "table")
	if strings.Count(got, "  triggers") != 160 || strings.Count(got, "  inhibits") != 20 || strings.Count(got, "  repeats") != 20 {
		t.Errorf("got\n%s", got)
	}
}

func TestDrawingsShowTriggersAndSayWhatTheyAre(t *testing.T) {
	for format, want := range map[string]string{
		"table": "2s", "json": `"offspring": 0.5`, "dot": `"view" -> "buy" [label="0.5 after 2s", style=bold]`, "svg": "view → buy: θ 0.030; a trigger, of 0.5 after 2s",
	} {
		if got := written(t, tested(), format); !strings.Contains(got, want) || !strings.Contains(got, "not proof of cause") {
			t.Errorf("%s lacks %s, or the caveat:\n%s", format, want, got)
		}
	}
	texts(t, written(t, tested(), "svg"))
}

func TestDiffListsTriggersIfBothVersionsHaveThem(t *testing.T) {
	after := tested()
	after.Edges[0].Trigger, after.Edges[0].Offspring = false, 0
	after.Edges[4].Trigger, after.Edges[4].Offspring = true, 0.25
	const want = "change,cause,effect,before,after\ntrigger_gained,cart,view,0,0.25\ntrigger_lost,view,buy,0.5,0\n"
	if changes := graph.Diff(tested(), after); written(t, changes, "csv") != want || !strings.Contains(written(t, changes, "table"), "1 gained, 1 lost, 2 kept") {
		t.Errorf("got\n%s", written(t, changes, "table"))
	}
	if got := graph.Diff(shop(), after).Triggers; got != nil {
		t.Errorf("got %+v", got)
	}
}

func TestFormatsForPeopleSayWhatTheGraphIs(t *testing.T) {
	for _, format := range []string{"table", "json", "dot", "svg"} {
		got := written(t, ring(model.Offspring, "a", "b"), format)
		if !strings.Contains(got, "not causation") || !strings.Contains(got, "number of effects") || strings.Contains(got, "probability") {
			t.Errorf("%s lacks the caveat, or mislabels offspring:\n%s", format, got)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	g := ring(model.Probability, "<script>x</script>", `say "hi"\`, "=1+1", "a\x1b[2J\uffff", "%s&amp;")
	if got := texts(t, written(t, g, "svg")); !slices.Contains(got, "<script>x</script>") || !slices.Contains(got, "%s&amp;") {
		t.Errorf("the drawing's texts are %q", got)
	}
	for format, want := range map[string]string{"dot": `"say \"hi\"\\" -> "=1+1"`, "csv": "\n'=1+1,", "table": `a\x1b[2J`} {
		if got := written(t, g, format); !strings.Contains(got, want) {
			t.Errorf("%s lacks %s:\n%s", format, want, got)
		}
	}
}

func TestDrawingsOfAnySizeKeepTheStrongestEdges(t *testing.T) {
	for _, count := range []int{1, 2, 5, 75, 1000} {
		names := make([]string, count)
		for i := range names {
			names[i] = fmt.Sprint("type", count-i)
		}
		got := texts(t, written(t, ring(model.Offspring, names...), "svg"))
		saysSo := slices.ContainsFunc(got, func(text string) bool { return strings.HasPrefix(text, "Shown:") })
		if !slices.Contains(got, names[0]) || slices.Contains(got, "type1") == (count == 1000) || saysSo != (count == 1000) {
			t.Errorf("with %d types, the texts are %q", count, got)
		}
	}
}

func TestDiff(t *testing.T) {
	after := shop()
	after.Version, after.Edges = 4, after.Edges[:2]
	after.Edges[0].Theta, after.Edges[0].Active = 0.9, true
	changes := graph.Diff(shop(), after)
	const want = "change,cause,effect,before,after\nopened,view,buy,0.03,0.9\nclosed,cart,buy,0.98,0\n"
	if got := written(t, changes, "csv"); got != want || changes.Kept != 1 || changes.From != 3 || changes.To != 4 {
		t.Errorf("got %+v as\n%swant\n%s", changes, got, want)
	}
}

func TestAroundKeepsTheEdgesAtOneType(t *testing.T) {
	around := shop().Around("view")
	if want := shop().Edges[:2]; !slices.Equal(around.Edges, want) || !slices.Equal(around.Types, []string{"buy", "view"}) {
		t.Errorf("got %+v", around)
	}
}

func TestAColumnFitsAPhoneWhateverTheNames(t *testing.T) {
	long := strings.Repeat("shop.", 20)
	svg := ring(model.Probability, long+"payment.succeeded", long+"refund.succeeded").ColumnLike(shop())
	if labels := strings.Join(texts(t, svg), "\n"); !strings.Contains(svg, `width="330"`) || !strings.Contains(labels, "…payment.succeeded\n") || !strings.Contains(labels, "…refund.succeeded\n") {
		t.Errorf("got %s", svg)
	}
}

func TestSmallEdgesKeepTwoDigits(t *testing.T) {
	g := ring(model.Offspring, "a", "b")
	g.Edges[1].Theta = 0.000123
	if table := written(t, g, "table"); !strings.Contains(table, "1.000") || !strings.Contains(table, "0.00012\n") {
		t.Errorf("got\n%s", table)
	}
}

func TestNodesLikeSetsTypesWhereAnotherGraphDoes(t *testing.T) {
	names := []string{"a", "b", "c", "d"}
	order := func(svg string) []string {
		return slices.DeleteFunc(texts(t, svg), func(text string) bool { return !slices.Contains(names, text) })
	}
	g, other := ring(model.Probability, names...), ring(model.Probability, "c", "a", "d", "b")
	if got := order(g.NodesLike(other)); !slices.Equal(got, other.Types) || !slices.Equal(order(g.Nodes()), names) {
		t.Errorf("the order is %q", got)
	}
}
