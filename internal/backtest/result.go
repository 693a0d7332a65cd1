package backtest

import (
	"fmt"
	"io"
	"strings"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/report"
)

// Result is what a backtest found.
type Result struct {
	Cuts      []Cut         `json:"cuts"`
	End       string        `json:"end"`
	Watches   []Scores      `json:"watch,omitempty"`
	Deadlines []Scores      `json:"deadline,omitempty"`
	Alerts    *AlertFigures `json:"alerts,omitempty"`
	Totals    []TotalScores `json:"totals,omitempty"`
	// Warnings are what a reader must know before believing the scores.
	Warnings []string `json:"warnings,omitempty"`
	// Sections put the figures in words.
	Sections []report.Section `json:"-"`
}

// Cut is a time at which a model was trained, and what it learned from.
type Cut struct {
	Time   string `json:"time"`
	Users  int    `json:"users"`
	Events int    `json:"events"`
}

func (r *Result) document(title string) *report.Document {
	times, last := make([]string, len(r.Cuts)), r.Cuts[len(r.Cuts)-1]
	for i, cut := range r.Cuts {
		times[i] = cut.Time
	}
	basis := fmt.Sprintf("Trained on the %s of %s up to %s", display.Counted(last.Events, "event"), display.Counted(last.Users, "user"), last.Time)
	if len(times) > 1 {
		basis = "Trained on the events up to each of " + strings.Join(times, ", ")
	}
	return &report.Document{Title: title, Basis: basis + ", and scored on what followed, until " + r.End + ".", Warnings: r.Warnings, Sections: r.Sections}
}

// WriteText writes the main figures for a terminal.
func (r *Result) WriteText(w io.Writer) error { return r.document("").WriteText(w) }

// WriteHTML writes one page that needs no other file, script or network.
func (r *Result) WriteHTML(w io.Writer, files []string) error {
	return r.document("Backtest of " + report.BaseNames(files...)).WriteHTML(w)
}
