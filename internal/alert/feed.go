package alert

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/model"
)

// FeedKey is the key of the records that are about the feed.
const FeedKey = "(feed)"

const (
	// stallShare is the least share of users, beyond the usual one, whose silence is a stall.
	stallShare = 0.15
	// A stall takes manyUsers, or more than half of a small fleet, and never fewer than fewUsers. That of one log takes logUsers.
	fewUsers, logUsers, manyUsers = 3, 5, 20
	// leastFleet is the fewest users whose alerts are a storm. Those of a smaller fleet are never held.
	leastFleet = 10
	// unlikely is −ln of the chance under which so many late users are no accident.
	unlikely = 10
	// leastLook is how long a window is watched before a small share of late users counts as a stall, or as none.
	leastLook = 5 * time.Second
	// verdictDelay is about how long a reading takes to be made and judged.
	verdictDelay = 2 * time.Second
	keptStalls   = 8
	// longestTail bounds the time that users get to come back after most have.
	longestTail = 2 * time.Hour
)

// Reading is the state of the whole feed at one moment.
type Reading struct {
	// Swept is the time up to which overdue users are counted.
	Swept event.Time
	// Logs are by input log, and count from any start.
	Logs Tallies
	// Fleet is the number of users who have a deadline.
	Fleet int64
	// Ran returns the spans in which the feed is known to have run, in order.
	Ran     func() []Span
	Undated bool
}

// Monitor tells a stall of the feed from the silence of single users. One serves a
// whole deployment. encoding/json stores it, and the zero value knows nothing yet.
//
// It keeps a window open from the first overdue user until the events heard since
// show that the feed is running, or the users who follow show that it is not.
type Monitor struct {
	Verdict
	// Last is the previous reading, and Window that at the window's start. The window has had late users since LateAt.
	Last   mark       `json:"last"`
	Window mark       `json:"window"`
	LateAt event.Time `json:"late_at"`
	Habits habits     `json:"habits"`
	// Course is that of the open stall.
	Course *course `json:"course,omitempty"`
}

type mark struct {
	At   event.Time `json:"at"`
	Logs Tallies    `json:"logs"`
}

// course follows a stall to its end.
type course struct {
	// Start is the reading before it. Whole is set if it left no part of the feed running.
	Start Tallies `json:"start"`
	Whole bool    `json:"whole"`
	// Missing users have not come back. Silent are the logs that bring nothing, unless that is all of them.
	Missing int64    `json:"missing"`
	Silent  []string `json:"silent,omitempty"`
	// Peak is the most that were missing, and nearly as many still were at PeakAt.
	Peak     int64      `json:"peak"`
	PeakAt   event.Time `json:"peak_at"`
	RaisedAt event.Time `json:"raised_at"`
	// The feed's rate is measured from RateAt, when Heard events had come since the start.
	RateAt event.Time `json:"rate_at"`
	Heard  int64      `json:"heard"`
}

// Missing returns the number of users whom the open stall keeps silent, and its logs unless it has them all.
func (m *Monitor) Missing() (users int64, logs []string) {
	if m.Course == nil {
		return 0, nil
	}
	return m.Course.Missing, m.Course.Silent
}

// Read takes a reading, which should come about every second, and raises and resolves the feed's alerts.
func (m *Monitor) Read(r *Reading, o Options, sink Sink) {
	now := mark{r.Swept, r.Logs}
	if m.Last.Logs == nil {
		m.Last, m.Window, m.LateAt, m.Cleared = now, now, now.At, now.At
		m.Habits.Began, m.Habits.HeardAt = now.At, now.At
	}
	alive := r.Logs.since(m.Last.Logs).sum().Heard > 0
	if alive {
		m.Habits.hear(now.At, m.stalledAt(m.Last.At))
	}
	if s := m.OpenStall(); s != nil {
		s.Until = max(s.Until, now.At)
	}
	calm := m.judgeWindow(r, alive)
	if s := m.OpenStall(); s != nil && m.Course != nil {
		m.follow(s, r, o, sink, calm, alive)
	}
	m.Last = now
}

// judgeWindow moves Cleared on as far as the window allows, and reports whether it shows no sign of a stall.
func (m *Monitor) judgeWindow(r *Reading, alive bool) (calm bool) {
	logs := r.Logs.since(m.Window.Logs)
	w, usual := logs.sum(), m.Habits.lateShare()
	// Each user counts once, however often they were heard.
	others := max(0, r.Fleet-w.Late)
	late, expected := float64(w.Late), float64(w.Late+min(w.Heard, others))
	excess, striking := late-usual*expected, w.Late >= fewUsers && evidence(late, expected, usual) >= unlikely
	lasted := r.Swept.Since(m.LateAt) >= max(leastLook.Seconds(), 1.5*m.Habits.Pause)
	_, onSilentLogs := logs.silent(logUsers)

	many := w.Late >= min(manyUsers, r.Fleet/2+1) && excess >= stallShare*expected
	if r.Fleet >= leastFleet && striking && (many && (lasted || late >= stallShare*float64(r.Fleet)) || lasted && w.Heard > 2*w.Late && 2*onSilentLogs > w.Late) {
		m.stall(r, 2*w.Heard <= w.Late)
		m.closeWindow(r, r.Swept)
		return false
	}
	isolated := excess <= fewUsers-1+2*math.Sqrt(usual*expected) && !striking
	unheard, _ := logs.silent(1)
	answered := w.Heard >= others || excess <= stallShare/3*expected && len(unheard) == 0
	switch {
	case w.Late == 0 || r.Fleet < leastFleet || isolated && answered && alive:
		m.learn(r, late, expected, w.Heard)
		m.closeWindow(r, r.Swept)
	case answered && alive && (lasted || !striking) && m.Last.At > m.LateAt:
		if m.learn(r, late, expected, w.Heard); striking {
			m.Cluster = Span{m.Window.At, r.Swept}
		}
		// The newest of them may be the first of a stall.
		m.closeWindow(r, m.Last.At)
	case isolated && alive && m.Course == nil:
		m.Cleared = r.Swept
	}
	return !striking
}

// evidence returns −ln of Chernoff's bound on the chance that so many of those expected are late, if the usual share of them is.
func evidence(late, expected, usual float64) float64 {
	if late <= usual*expected {
		return 0
	}
	nats := late * math.Log(late/expected/usual)
	if prompt := expected - late; prompt > 0 {
		nats += prompt * math.Log(prompt/expected/(1-usual))
	}
	return nats
}

func (m *Monitor) learn(r *Reading, late, expected float64, heard int64) {
	if m.Course == nil {
		m.Habits.learn(late, expected, float64(heard), r.Swept.Since(m.Window.At), r.Fleet)
	}
}

func (m *Monitor) closeWindow(r *Reading, cleared event.Time) {
	m.Cleared, m.Window, m.LateAt = cleared, mark{cleared, r.Logs}, r.Swept
}

// stall opens a stall at the window's start, or widens the open one.
func (m *Monitor) stall(r *Reading, whole bool) {
	if m.OpenStall() == nil || m.Course == nil {
		kept := m.Stalls[max(0, len(m.Stalls)+1-keptStalls):]
		m.Stalls = append(slices.Clone(kept), Stall{Span: Span{m.Window.At, r.Swept}, Open: true})
		m.Course = &course{Start: m.Window.Logs, Whole: whole, RateAt: r.Swept}
	}
	m.OpenStall().Covers = r.Swept
}

// follow raises the open stall's alert, and ends it once the feed is back.
func (m *Monitor) follow(s *Stall, r *Reading, o Options, sink Sink, calm, alive bool) {
	c, logs := m.Course, r.Logs.since(m.Course.Start)
	all := logs.sum()
	c.Missing = all.missing()
	if c.Peak = max(c.Peak, c.Missing); 10*c.Missing >= 9*c.Peak {
		c.PeakAt = r.Swept
	}
	silent, _ := logs.silent(fewUsers)
	if c.Silent = silent; 2*all.Heard <= all.Late {
		c.Silent = nil
	}
	recovered := c.recovered(r.Swept, all.Heard, &m.Habits)
	switch {
	case calm && len(silent) == 0 && (2*c.Missing <= c.Peak || c.Missing < fewUsers || recovered):
		m.end(s, r, o, sink)
		m.Habits.rememberQuiet(s.Span)
	case s.Raised && alive && r.Swept.Since(c.RaisedAt) > o.MaxHold.Seconds():
		m.end(s, r, o, sink)
		m.Habits.rememberQuiet(s.Span)
	case !s.Raised && 2*c.Missing > c.Peak && c.Missing >= fewUsers && !m.Habits.usuallyQuiet(r.Swept, r.Ran):
		s.Raised, c.RaisedAt = true, r.Swept
		text := output.AppendTime(append(beginRecord(s.ID(), Feed, s.ID()), `,"time":`...), s.From, r.Undated)
		text = append(strconv.AppendInt(append(text, `,"feed":{"users":`...), c.Missing, 10), `,"partitions":[`...)
		for i, log := range c.Silent {
			if i > 0 {
				text = append(text, ',')
			}
			text = output.AppendString(text, log)
		}
		sink.Raise(FeedKey, Feed, append(text, "]}}"...))
	}
}

// recovered reports whether a feed that had stopped runs at two thirds of its usual rate. Its users need not be the same.
func (c *course) recovered(now event.Time, heard int64, usual *habits) bool {
	events, seconds := float64(heard-c.Heard), now.Since(c.RateAt)
	if !c.Whole || events < 50 || seconds < max(leastLook.Seconds(), 3*usual.Pause) {
		return false
	}
	c.RateAt, c.Heard = now, heard
	return events*usual.Seconds >= 2./3*usual.Heard*seconds
}

func (m *Monitor) end(s *Stall, r *Reading, o Options, sink Sink) {
	// Events are heard as they come, but deadlines are swept a grace later.
	s.Open, s.Until = false, model.After(s.Until, (o.Grace+verdictDelay).Seconds())
	if c := m.Course; 10*c.Missing > c.Peak && 2*c.Missing <= c.Peak { // the rest get twice as long as the first half took
		s.Settled = model.After(s.Until, min(2*max(0, r.Swept.Since(c.PeakAt)), longestTail.Seconds()))
	}
	if m.Course = nil; s.Raised {
		text := output.AppendTime(append(beginRecord(s.ID()+"/resolved", Resolved, s.ID()), `,"time":`...), s.Until, r.Undated)
		sink.Raise(FeedKey, Resolved, appendResolved(text, s.ID(), Feed, s.seconds()))
	}
}
