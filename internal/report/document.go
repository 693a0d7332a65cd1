package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/nextwhen/nextwhen/internal/chart"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model/eval"
)

// Document is some sections of figures, for a terminal and a page alike.
type Document struct {
	Title, Basis string
	Warnings     []string
	Sections     []Section
}

// Section is about one question. A table's first row is its header.
type Section struct {
	Title, Summary string
	Tables         [][][]string
	// Figures and Details are only for the page.
	Figures []Figure
	Details [][][]string
}

// Figure is a chart with its explanation.
type Figure struct {
	chart.Chart
	Caption string
}

// AddChances adds the calibration of the model's chances, and what acting on them would do.
func (s *Section) AddChances(c *eval.ChanceScores) {
	s.Figures = append(s.Figures, Figure{reliabilityChart(reliabilitySeries("model", c.Calibration)), "Chances that can be believed lie on the dashed line. Larger dots hold more answers."})
	rows := [][]string{{"chance given", "answers", "came true"}}
	for _, bin := range c.Calibration.Bins {
		rows = append(rows, []string{display.Percent(bin.Predicted), display.Count(bin.Count), display.Percent(bin.Observed)})
	}
	s.Details = append(s.Details, rows, thresholdRows(c))
}

// AddRival adds other chances to the chart that AddChances last added.
func (s *Section) AddRival(name string, c *eval.ChanceScores) {
	last := &s.Figures[len(s.Figures)-1]
	last.Series = append(last.Series, reliabilitySeries(name, c.Calibration))
}

// WriteText writes the main figures for a terminal.
func (d *Document) WriteText(w io.Writer) error {
	if _, err := fmt.Fprintln(w, strings.Join(append([]string{d.Basis}, d.Warnings...), "\n")); err != nil {
		return err
	}
	for _, s := range d.Sections {
		fmt.Fprintf(w, "\n%s\n%s\n", s.Title, s.Summary)
		for _, rows := range s.Tables {
			fmt.Fprintln(w)
			if err := display.Table(w, rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// WriteHTML writes one page that needs no other file, script or network.
func (d *Document) WriteHTML(w io.Writer) error { return render(w, "document.html", d) }
