package backtest

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/eval"
)

// question is a watch or a deadline, with all its answers.
type question struct {
	model.Watch
	deadline bool
	// position is that among the query's watches, or its deadlines.
	position int
	// baseline is that of the newest cut.
	baseline *baseline
	answers  []answer
}

// answer is what was said of one user at one moment.
type answer struct {
	user string
	at   event.Time
	cut  int
	// seconds is the time that it is about.
	seconds        float64
	model, simple  guess
	earliest, late float64 // the model's p10 and p90 of the wait
}

// guess holds a chance, a count, an amount and a median wait. What cannot be told is NaN.
type guess struct{ chance, count, amount, wait float64 }

// truth is what followed a moment. wait is +Inf if the type did not come in time.
type truth struct{ count, amount, wait float64 }

func (t truth) came() float64 { return min(1, t.count) }

func follow(entries []event.Entry, marked []bool, at event.Time, seconds float64) truth {
	t, end := truth{wait: math.Inf(1)}, model.After(at, seconds)
	for i := upTo(entries, at); i < len(entries) && entries[i].Time <= end; i++ {
		if e := entries[i]; marked[e.Type] {
			amount, _ := e.Attributes.Amount()
			t = truth{t.count + 1, t.amount + amount, min(t.wait, e.Time.Since(at))}
		}
	}
	return t
}

// upTo returns the number of entries up to a time.
func upTo(entries []event.Entry, t event.Time) int {
	return sort.Search(len(entries), func(i int) bool { return entries[i].Time > t })
}

// outcomes checks a query's watches and deadlines.
type outcomes struct {
	query     model.Query
	all       bool
	questions []*question
	oracle    *model.Oracle
	// endings are the types that seem to end cases, if the query names none.
	endings []string
}

// Outcomes returns the check of a query's watches and deadlines. It asks about every user so far,
// but for the cases that have ended, unless all is set. It asks about a deadline only while that is open.
func Outcomes(query model.Query, all bool) Check {
	o := &outcomes{query: query, all: all}
	for i, w := range query.Watch {
		o.questions = append(o.questions, &question{Watch: w, position: i})
	}
	for i, d := range query.Deadlines {
		o.questions = append(o.questions, &question{Watch: model.Watch(d), deadline: true, position: i})
	}
	return o
}

func (o *outcomes) Ask(ctx context.Context, m *Moment) error {
	ends := model.NewTypeSet(m.Users.Types())
	if !o.all {
		ends = model.NewTypeSet(m.Users.Types(), o.query.End...)
	}
	if m.Past != nil {
		if err := m.Snapshot.CheckQuery(o.query); err != nil {
			return err
		}
		for _, q := range o.questions {
			q.baseline = newBaseline(q, m.Past, m.At, ends, m.Snapshot.Schema.Amount() != "")
		}
		if o.oracle = m.Snapshot.NewOracle(m.Users.Types(), o.query); len(o.query.End) == 0 {
			o.endings = eval.Endings(model.NewData(m.Past, model.Observation{Limits: m.Snapshot.Limits, Until: &m.At}))
		}
	}
	var life model.Life
	for user := range m.Users.All() {
		if life.Had(&user.History, ends) {
			continue
		}
		p := o.oracle.Outcomes(&user.History, m.At.Since(user.Last().Time))
		for _, q := range o.questions {
			a := answer{user: user.ID, at: m.At, cut: m.Cut, seconds: q.Seconds}
			if !q.deadline {
				w := &p.Watched[q.position]
				a.model, a.earliest, a.late = guess{w.P, w.Count, w.Amount, w.Until.P50}, w.Until.P10, w.Until.P90
			} else if d := &p.Deadlines[q.position]; d.Open {
				a.model, a.seconds = guess{chance: 1 - d.Miss}, d.Left
			} else {
				continue
			}
			a.simple = q.baseline.guess(user.Entries, m.At)
			q.answers = append(q.answers, a)
		}
	}
	return ctx.Err()
}

func (o *outcomes) Score(f *Future, r *Result) error {
	for _, q := range o.questions {
		// Drop every answer whose window passes the end of the data. Keeping those whose event came early would bias the rate upwards.
		q.answers = slices.DeleteFunc(q.answers, func(a answer) bool { return model.After(a.at, a.seconds) > f.End })
		if len(q.answers) == 0 {
			return fmt.Errorf("nothing to score for %s: nobody was open, or the events end, at %s, too soon after the cut", q.title(), r.End)
		}
		marked, truths := model.NewTypeSet(f.Users.Types(), q.Type).Marked(), make([]truth, len(q.answers))
		for i, a := range q.answers {
			truths[i].wait = math.Inf(1)
			if user := f.Users.Find(a.user); user != nil {
				truths[i] = follow(user.Entries, marked, a.at, a.seconds)
			}
		}
		scores := q.score(truths, r.Cuts)
		if r.Sections = append(r.Sections, q.section(&scores)); q.deadline {
			r.Deadlines = append(r.Deadlines, scores)
		} else {
			r.Watches = append(r.Watches, scores)
		}
		for cut, c := range r.Cuts {
			if !slices.ContainsFunc(q.answers, func(a answer) bool { return a.cut == cut }) {
				r.Warnings = append(r.Warnings, fmt.Sprintf("The cut %s has nothing to score for %s.", c.Time, q.title()))
			}
		}
	}
	if names := display.Text(strings.Join(o.endings, ",")); names != "" && !o.all {
		r.Warnings = append(r.Warnings, fmt.Sprintf("Nothing follows %s. Cases that have ended are easy to predict, and flatter these scores: leave them out with --end %q.", names, names))
	}
	return nil
}

func (q *question) title() string {
	if q.deadline {
		return fmt.Sprintf("a miss of %s within %s of the start", display.Text(q.Type), display.Seconds(q.Seconds))
	}
	return fmt.Sprintf("%s within %s", display.Text(q.Type), display.Seconds(q.Seconds))
}
