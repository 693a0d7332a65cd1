package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/nextwhen/nextwhen/internal/chart"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model/eval"
)

// watchView puts one watch's scores in words, for a terminal and a page alike.
type watchView struct {
	Title, Summary string
	// Rows is a table of thresholds, with its header. It is nil if no outcome is known.
	Rows  [][]string
	Chart chart.Chart
}

func viewWatches(scores []eval.WatchScores, ends []string) (views []watchView) {
	for _, s := range scores {
		title := fmt.Sprintf("%s within %s, asked ", display.Text(s.Type), display.Seconds(s.Seconds))
		if len(ends) > 0 {
			title += "until " + display.Text(strings.Join(ends, " or ")) + ", "
		}
		views = append(views, viewChances(title+"at each event", &s.MomentScores), viewChances(title+"as in a worklist", &s.InSilences))
	}
	return views
}

func viewChances(title string, s *eval.MomentScores) watchView {
	if s.Known == 0 {
		return watchView{Title: title, Summary: "No outcome is known: the data ends too soon."}
	}
	v := watchView{Title: title, Chart: reliabilityChart(reliabilitySeries("", s.Calibration))}
	v.Summary = fmt.Sprintf("It came true in %s of %s, and %s were expected. The chance is off by %.1f points on average.\n"+
		"Of the tenth with the highest chances, %s came true and %s were expected.\n"+
		"Its Brier score is %.3g, against %.3g for the rate given the last type; lower is better.",
		display.Percent(s.Rate), display.Counted(s.Known, "case"), display.Percent(s.Expected), 100*s.Calibration.Error,
		display.Percent(s.TopTenth.Rate), display.Percent(s.TopTenth.Expected), s.Brier, s.LastTypeBrier)
	v.Rows = thresholdRows(&s.ChanceScores)
	return v
}

func thresholdRows(s *eval.ChanceScores) [][]string {
	rows := [][]string{{"threshold", "flagged", "precision", "recall"}}
	for _, t := range s.Thresholds {
		rows = append(rows, []string{fmt.Sprint(t.P), display.Percent(t.Flagged), display.Percent(t.Precision), display.Percent(t.Recall)})
	}
	return rows
}

func writeWatches(w io.Writer, scores []eval.WatchScores, ends []string) error {
	for _, v := range viewWatches(scores, ends) {
		fmt.Fprintf(w, "\nWatch: %s\n%s\n\n", v.Title, v.Summary)
		if err := display.Table(w, v.Rows); err != nil {
			return err
		}
	}
	return nil
}
