package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/online"
)

func clockTime(t time.Time) string { return t.UTC().Format(time.DateTime) }

// eventTime writes an event's time, which need not be on the calendar.
func eventTime(t time.Time, undated bool) string {
	if undated {
		return string(ingest.AppendTime(nil, event.FromTime(t), true)) + "s"
	}
	return clockTime(t)
}

func words[S ~string](name S) string { return strings.ReplaceAll(string(name), "_", " ") }

// learningRows describes the state of learning, as pairs of label and text.
func learningRows(s online.Status) [][]string {
	model, learner, last := "none yet: a running Markov baseline answers", "none is alive", "none yet"
	if s.Model != nil {
		model = describeVersion(s.Model)
	}
	if s.Waiting != 0 {
		model += fmt.Sprintf("; version %d waits for 'nextwhen models promote'", s.Waiting)
	}
	if l := s.Learner; l != nil {
		if learner = "idle, on " + l.Host; l.Running != nil {
			learner = fmt.Sprintf("training (%s, %.0f%%), on %s", words(l.Running.Trigger), 100*l.Running.Done, l.Host)
		}
	}
	if r := s.LastRun; r != nil {
		last = fmt.Sprintf("%s UTC, %s: %s", clockTime(r.Started), describeVerdict(r), r.Reason)
	}
	rows := append([][]string{{"Model", model}, {"Learner", learner}, {"Last retrain", last}}, qualityRows(s.Quality)...)
	if s.Model != nil {
		rows = append(rows, remarkRows(s.Model)...)
	}
	return rows
}

func remarkRows(v *online.VersionInfo) [][]string {
	return slices.DeleteFunc([][]string{{"Why this family", v.Choice}, {"Warning", v.Warning}}, func(row []string) bool { return row[1] == "" })
}

func describeVersion(v *online.VersionInfo) string {
	text := fmt.Sprintf("version %d (%s, %s, fitted on %s)", v.Version, v.Family, display.Counted(v.Types, "type"), display.Counted(v.Events, "event"))
	if v.Pinned {
		text += ", pinned"
	}
	return text
}

func describeVerdict(r *online.Run) string {
	switch {
	case r.Verdict == online.Published:
		return fmt.Sprintf("published version %d", r.Version)
	case r.Verdict == online.Waiting:
		return fmt.Sprintf("version %d waits", r.Version)
	case r.DryRun:
		return words(r.Verdict) + " (dry run)"
	}
	return words(r.Verdict)
}

func runRows(r *online.Run) [][]string {
	why := words(r.Trigger)
	if r.Cause != "" {
		why += ": " + r.Cause
	}
	rows := [][]string{
		{"Verdict", describeVerdict(r)},
		{"Reason", r.Reason},
		{"Run", fmt.Sprintf("%d, at %s UTC, in %s (%s)", r.Number, clockTime(r.Started), display.Seconds(r.Seconds), why)},
	}
	add := func(label, format string, args ...any) {
		rows = append(rows, []string{label, fmt.Sprintf(format, args...)})
	}
	if w := r.Window; w.Events > 0 {
		add("Data", "%s after the first of each of %s, %s to %s", display.Counted(w.Events, "event"), display.Counted(w.Users, "user"), eventTime(w.From, w.Undated), eventTime(w.Until, w.Undated))
		if r.Log.Share < 1 {
			add("", "from %.3g%% of all users", 100*r.Log.Share)
		}
		if w.Ahead > 0 {
			add("", "%s %s left out, as some partition lags", display.Counted(w.Ahead, "later event"), display.Agreeing(w.Ahead, "was", "were"))
		}
		if w.Change != nil {
			add("", "mostly those since a change at %s", eventTime(*w.Change, w.Undated))
		}
	}
	for _, o := range r.Window.Omitted {
		if o.Held {
			add("Held back", "%s", describeOmission(o, r.Window.Undated))
		} else {
			add("Left out", "%s", describeOmission(o, r.Window.Undated))
		}
	}
	if r.WarmFrom != 0 {
		add("Candidate", "%s, started from version %d", r.Family, r.WarmFrom)
	} else if r.Family != "" {
		add("Candidate", "%s, from scratch", r.Family)
	}
	if g := r.Gate; g != nil {
		add("Gate", "log-likelihood %.3f nats per event, on %s", g.LogLikelihood, display.Counted(g.Events, "held-out event"))
		if g.Live != nil {
			add("", "%s against the model that was live", g.Live)
		}
		if g.Baseline != nil {
			add("", "%s against the Markov baseline", g.Baseline)
		}
	}
	return rows
}

func describeOmission(o online.Omission, undated bool) string {
	span := eventTime(o.From, undated) + " to " + eventTime(o.Until, undated)
	if o.Events > 0 {
		span += ", with " + display.Counted(o.Events, "event")
	}
	return span + ": " + o.Reason
}

func qualityRows(q *online.Quality) [][]string {
	if q == nil {
		return nil
	}
	describe := func(s online.LiveScores) string {
		return fmt.Sprintf("log-likelihood %.3f, accuracy %s (expected %s), waits within p10 to p90 %s",
			s.LogLikelihood, display.Percent(s.Accuracy), display.Percent(s.Confidence), display.Percent(s.WaitCoverage))
	}
	return [][]string{
		{"Live quality", describe(q.LiveScores) + ", on " + display.Counted(q.Events, "event")},
		{"Its baseline", describe(q.Baseline)},
	}
}
