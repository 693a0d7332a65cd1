package report

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"path/filepath"
	"strings"

	"github.com/nextwhen/nextwhen/internal/chart"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/model/eval"
)

//go:embed *.html
var templates embed.FS

// Longer lists than these are for --json and 'nextwhen theta'.
const (
	listedTypes = 100
	listedEdges = 15
)

type page struct {
	*Evaluation
	Model, Files, Basis, Verdict string
	Measures                     []measure
	Listed                       []eval.TypeScores
	NextChart, WithinChart, QQ   chart.Chart
	Graph                        *graph.Graph
	Edges                        [][]string
	Grouping                     *grouping
	Watched                      []watchView
}

// WriteHTML writes one page that needs no other file, script or network.
func (e *Evaluation) WriteHTML(w io.Writer, modelPath string, files []string) error {
	p := page{
		Evaluation: e, Model: BaseNames(modelPath), Files: BaseNames(files...), Basis: e.basis(), Verdict: e.verdict(),
		Measures: e.measures(), Listed: e.Types[:min(len(e.Types), listedTypes)],
		Graph: graph.OfSnapshot(e.snapshot), Grouping: groupingOf(e.snapshot.Model), Watched: viewWatches(e.Watches, e.Ends),
		NextChart: reliabilityChart(reliabilitySeries("", e.Calibration.Next)), WithinChart: reliabilityChart(), QQ: qqChart(e.Calibration.Rescaling),
	}
	for _, within := range e.Calibration.Within {
		p.WithinChart.Series = append(p.WithinChart.Series, reliabilitySeries("within "+display.Seconds(within.Seconds), within.Reliability))
	}
	if p.Graph != nil {
		p.Edges = p.Graph.Rows(p.Graph.Abridge(p.Graph.Between(), listedEdges))
	}
	return render(w, "page.html", p)
}

func render[Page any](w io.Writer, name string, p Page) error {
	layout, err := template.New(name).Funcs(template.FuncMap{
		"count": display.Count[int], "percent": display.Percent, "seconds": display.Seconds, "text": display.Text,
		"points": func(share float64) string { return fmt.Sprintf("%.1f points", 100*share) },
		// Charts and graphs escape their own labels.
		"drawing": func(svg string) template.HTML { return template.HTML(svg) },
	}).ParseFS(templates, name, "head.html")
	if err != nil {
		return err
	}
	return layout.Execute(w, p)
}

// BaseNames leaves directories out, because pages get passed around.
func BaseNames(paths ...string) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = filepath.Base(path)
	}
	return display.Short(strings.Join(names, ", "), 80)
}

// verdict puts the main comparison in words.
func (e *Evaluation) verdict() string {
	markov := e.Baselines.Markov
	text := fmt.Sprintf("The model names the next event %s of the time, against %s for the Markov baseline, which sees only the last event. ",
		display.Percent(e.Accuracy), display.Percent(markov.Accuracy))
	switch ratio := math.Exp(e.LogLikelihood - markov.LogLikelihood); {
	case ratio >= 1.01:
		return text + fmt.Sprintf("Taking type and time together, it finds each event %.2f times as likely as that baseline does.", ratio)
	case ratio > 0.99:
		return text + "Taking type and time together, the two are level."
	}
	return text + "Taking type and time together, it is worse than that baseline."
}

func reliabilityChart(series ...chart.Series) chart.Chart {
	return chart.Chart{
		X: chart.Axis{Label: "probability given", To: 1}, Y: chart.Axis{Label: "share that came true", To: 1},
		Diagonal: true, Series: series,
	}
}

func reliabilitySeries(name string, r eval.Reliability) chart.Series {
	s, total := chart.Series{Name: name, Dots: true}, 0
	for _, bin := range r.Bins {
		total += bin.Count
	}
	for _, bin := range r.Bins {
		s.X, s.Y, s.Sizes = append(s.X, bin.Predicted), append(s.Y, bin.Observed), append(s.Sizes, float64(bin.Count)/float64(total))
	}
	return s
}

func qqChart(r eval.Rescaling) chart.Chart {
	s, end := chart.Series{Dots: true}, 1.0
	for _, point := range r.QQ {
		s.X, s.Y, end = append(s.X, point.Expected), append(s.Y, point.Observed), max(end, point.Expected)
	}
	return chart.Chart{
		X: chart.Axis{Label: "quantile under a true model", To: end}, Y: chart.Axis{Label: "quantile of the rescaled waits", To: end},
		Diagonal: true, Series: []chart.Series{s},
	}
}
