package alert

import (
	"container/heap"
	"math"
	"strconv"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

const (
	// sweepEvery is how often the stream looks for users who are due.
	sweepEvery = event.Time(time.Second)
	replayLog  = "events/0"
	never      = event.Time(math.MaxInt64)
)

// Replay raises the alerts that a stream would have, had it been given some events as they happened.
type Replay struct {
	alerter   *Alerter
	predictor *output.Predictor
	monitor   Monitor
	raised    func(at event.Time, record []byte)

	users   *profile.Users[struct{}]
	records int64
	// undated and timeliness are those of the newest event.
	undated    bool
	timeliness Timeliness
	// due holds each user's time in the schedule, which may also list earlier ones.
	due      map[string]event.Time
	schedule schedule
	logs     Tallies
	ran      []Span
	// now is the present, and next the time of the next sweep. swept is nil before the first.
	now, next event.Time
	swept     *Clock
}

// NewReplay returns a replay that has met no user and no type. It calls raised for each alert.
func NewReplay(options Options, query model.Query, limits event.Limits, debounce profile.Debounce, raised func(at event.Time, record []byte)) *Replay {
	types := event.NewTypes()
	r := &Replay{
		alerter: New(options, query, limits, types), predictor: output.NewPredictor(types, query), raised: raised,
		users: profile.NewUsers[struct{}](profile.Step{Limits: limits, Debounce: debounce, Types: types}), due: map[string]event.Time{}, logs: Tallies{}, next: never,
	}
	r.alerter.Sink, r.users.Applied = replaySink{r}, r.applied
	r.alerter.Calibrate(1, nil)
	return r
}

// Use makes a model predict from now on.
func (r *Replay) Use(version int, snapshot *families.Snapshot) { r.predictor.Use(version, snapshot) }

// Add takes the next event in time order. Unless it is Fresh, it is a backlog from before the stream's start.
func (r *Replay) Add(e event.Message, timeliness Timeliness) {
	if timeliness == Fresh {
		r.Advance(e.Time)
		r.next = min(r.next, e.Time+sweepEvery)
	}
	r.undated, r.now, r.timeliness = e.Undated, e.Time, timeliness
	if r.users.Add(e, struct{}{}); !e.LinkOnly() {
		r.hear(e.Time)
	}
}

// applied does what a home does once the step has changed a profile.
func (r *Replay) applied(to *profile.User[struct{}], m *profile.Message, outcome profile.Outcome) {
	if outcome == profile.HandedOver {
		r.alerter.Clear(to.ID, &to.Profile, &m.Event)
	}
	if !outcome.Inserted() {
		return
	}
	if outcome == profile.Appended {
		r.predictor.Observe(&to.History)
	}
	record, timeliness := r.predictor.Record(&to.History, m.Event, 0), r.timeliness
	record.ID, record.Late = strconv.AppendInt([]byte(replayLog+"/"), r.records, 10), outcome == profile.Late
	if r.records++; m.Moved {
		timeliness = Moved
	}
	r.alerter.Observe(&to.Profile, &record, timeliness)
}

// hear notes that the feed was running.
func (r *Replay) hear(at event.Time) {
	r.logs.Add(replayLog, Tally{Heard: 1})
	if last := len(r.ran) - 1; last >= 0 && at.Since(r.ran[last].Until) < leastQuiet.Seconds() {
		r.ran[last].Until = at
	} else {
		r.ran = append(r.ran[max(0, len(r.ran)-keptQuiet):], Span{at, at})
	}
}

// Advance lets time pass. The first call starts the stream. It skips the sweeps that would find nothing to do.
func (r *Replay) Advance(to event.Time) {
	if r.swept == nil {
		r.next = to
	}
	for grace := event.Time(r.alerter.options.Grace); r.next <= to; {
		r.now, r.next = r.next, never
		if r.sweep(r.now - grace); len(r.schedule) > 0 {
			r.next = max(r.now, r.schedule[0].due+grace) + sweepEvery
		}
	}
}

func (r *Replay) sweep(until event.Time) {
	now, a := Clock{until, until.UTC()}, r.alerter
	var users []string
	for len(r.schedule) > 0 && r.schedule[0].due < until {
		first := heap.Pop(&r.schedule).(appointment)
		if due, ok := r.due[first.user]; ok && due == first.due {
			users = append(users, first.user)
		}
	}
	for _, user := range users {
		delete(r.due, user)
		a.Due(user, &r.users.Own(user).Profile, now, r.swept)
	}
	if r.swept = &now; a.query.Overdue > 0 && a.options.MaxHold > 0 {
		r.monitor.Read(&Reading{
			Swept: until, Logs: Tallies{replayLog: r.logs[replayLog]}, Fleet: int64(len(r.due)), Ran: func() []Span { return r.ran }, Undated: r.undated,
		}, a.options, a.Sink)
		a.Verdict = r.monitor.Verdict
	}
}

type replaySink struct{ *Replay }

func (s replaySink) Raise(_ string, _ Kind, record []byte) { s.raised(s.now, record) }

func (replaySink) Withhold(Kind) {}

func (s replaySink) Count(log string, more Tally) { s.logs.Add(log, more) }

func (s replaySink) Schedule(user string, due *event.Time) {
	if due == nil {
		delete(s.due, user)
	} else if old, ok := s.due[user]; !ok || old != *due {
		s.due[user] = *due
		heap.Push(&s.schedule, appointment{user, *due})
	}
}

type appointment struct {
	user string
	due  event.Time
}

// schedule is a heap, with the earliest first.
type schedule []appointment

func (s schedule) Len() int           { return len(s) }
func (s schedule) Less(i, j int) bool { return s[i].due < s[j].due }
func (s schedule) Swap(i, j int)      { s[i], s[j] = s[j], s[i] }
func (s *schedule) Push(a any)        { *s = append(*s, a.(appointment)) }

func (s *schedule) Pop() any {
	last := (*s)[len(*s)-1]
	*s = (*s)[:len(*s)-1]
	return last
}
