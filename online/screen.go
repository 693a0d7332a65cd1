package online

import (
	"cmp"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// screening takes out of a log's samples what is not its users' own behaviour.
type screening struct {
	Screen
	log *event.Log
	// times is the log's timeline, and end the newest of them that was observed.
	times timeline
	end   event.Time
	// accepted is a time up to which a garbled period that goes on is no longer held back. It moves on with such a period.
	accepted event.Time

	// incidents are all that were cut, and omissions those that changed something.
	incidents []incident
	omissions []Omission
}

// screen cleans the samples of a run, and describes what is left. newest and last are those of timeline.window.
func (a Attempt) screen(data *model.Data, times timeline, newest, last event.Time) Window {
	s := screening{Screen: a.Config.Settings.Screen, log: a.Log, times: times, end: last, accepted: math.MinInt64}
	if a.Accept {
		s.Hold = 0
	}
	if a.Live != nil && a.Live.Accepted != nil {
		s.accepted = event.FromTime(*a.Live.Accepted)
	}
	s.leaveOut(data)
	s.findIncidents(data)
	if len(times.through(newest)) < len(times) {
		s.note(incident{Span: Span{newest + 1, Open}, cause: WrongClock, reason: "a few users' events are dated well after all others"})
	}
	first := last
	for i := range data.Samples {
		first = min(first, data.Samples[i].Start())
	}
	w := Window{
		From: first.UTC(), Until: last.UTC(), Undated: a.Log.Undated, Events: data.Events(),
		Ahead: len(times.through(newest)) - len(times.through(last)), Omitted: s.omissions,
	}
	if w.Users, _ = countCells(data, 0); s.accepted != math.MinInt64 {
		w.Accepted = new(s.accepted.UTC())
	}
	return w
}

// screen returns the clean samples of a log, and a function that leaves the same spans out of any log's.
func (o TrainOptions) screen(log *event.Log) (data *model.Data, samplesOf func(*event.Log) *model.Data, omitted []Omission) {
	s := screening{Screen: *cmp.Or(o.Screen, new(DefaultScreen())), log: log, accepted: math.MinInt64}
	data = model.NewData(log, o.Observation)
	if o.Observation.Until != nil || len(s.LeaveOut) > 0 {
		s.times = timelineOf(log)
	}
	if s.leaveOut(data); o.Observation.Until != nil && len(data.Samples) > 0 {
		seen := s.times.through(*o.Observation.Until)
		s.end = seen[len(seen)-1]
		s.findIncidents(data)
	}
	return data, func(log *event.Log) *model.Data {
		data := model.NewData(log, o.Observation)
		for _, in := range s.incidents {
			in.cut(data)
		}
		return data
	}, s.omissions
}

func (s *screening) leaveOut(data *model.Data) {
	for _, span := range s.LeaveOut {
		s.cut(data, incident{Span: span, cause: LeftOut, reason: "an operator left it out"})
	}
}

// findIncidents is for users who share a clock. Each search sees only what the one before has left.
func (s *screening) findIncidents(data *model.Data) {
	if s.KeepIncidents || len(data.Samples) == 0 {
		return
	}
	start := s.times.start(s.log)
	s.cut(data, incident{Span: Span{math.MinInt64, start}, cause: WrongClock, reason: "a few users' events are dated long before all others"})
	s.cut(data, findBlanks(s.times.within(Span{start, s.end + 1}))...)
	s.cut(data, findOutages(data, s.end)...)
	s.dropClockSilences(data)
	s.cut(data, s.findGarbled(data)...)
}

func (s *screening) cut(data *model.Data, incidents ...incident) {
	for _, in := range incidents {
		if s.incidents = append(s.incidents, in); in.cut(data) {
			s.note(in)
		}
	}
}

func (s *screening) note(in incident) {
	s.add(Omission{
		Cause: in.cause, Reason: in.reason, Held: in.held, Events: len(s.times.within(in.Span)),
		From: max(in.From, s.times[0]).UTC(), Until: min(in.Until, s.times[len(s.times)-1]).UTC(),
	})
}

func (s *screening) add(o Omission) {
	s.omissions = append(s.omissions, o)
	slices.SortStableFunc(s.omissions, func(a, b Omission) int { return a.From.Compare(b.From) })
}
