package alert

import (
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/model"
)

// deadlineState is one deadline of one case. It alerts once at most.
type deadlineState struct {
	// key is a checksum of the deadline.
	key     uint32
	alerted bool
	// Until it has alerted, it does so at atRisk, unless an event comes first. By then the chance of a miss is miss.
	atRisk, at event.Time
	miss       float32
}

// deadlines alerts for each deadline whose chance of a miss is at its threshold, and times the alerts of the others.
func (a *Alerter) deadlines(record *output.Record, timeliness Timeliness) {
	s, last := &a.state, a.profile.Last().Time
	before := s.deadlines
	a.keptDeadlines, s.deadlines = before, a.keptDeadlines[:0]
	for i, due := range record.Prediction.Deadlines {
		d := deadlineState{key: a.deadlineNames[i].key, at: last + event.Time(min(due.Left, longestWait)*1e9), miss: float32(due.Threshold)}
		if at := slices.IndexFunc(before, func(old deadlineState) bool { return old.key == d.key }); at >= 0 {
			d.alerted = before[at].alerted || timeliness == Rebuilt && before[at].atRisk < last
		}
		switch missing := due.Miss >= due.Threshold; {
		case due.Threshold == 0 || record.Prediction.Ended || !due.Open && due.Miss != 1:
			continue
		case d.alerted:
		case missing && timeliness == Rebuilt:
			d.alerted = true
		case missing && timeliness == Fresh:
			d.alerted = true
			a.raiseDeadline(i, record.ID, record.Model, due.Miss, due.Left)
		case missing: // the backlog may still hold the event that meets it
			d.atRisk, d.miss = last, float32(due.Miss)
		case due.AtRisk < longestWait:
			d.atRisk = model.After(last, due.AtRisk)
		default:
			continue
		}
		s.deadlines = append(s.deadlines, d)
	}
	s.deadlinePrediction, s.deadlineModel = append(s.deadlinePrediction[:0], record.ID...), record.Model
}

// longestWait, in seconds, keeps times far from overflowing.
const longestWait = 50 * 365 * 86400

// deadlinesDue alerts for the deadlines that have come to be at risk. One that was at
// risk during a backlog still alerts, unless it passed in that backlog too.
func (a *Alerter) deadlinesDue(now Clock, previous *Clock) (changed bool) {
	for i := range a.state.deadlines {
		d := &a.state.deadlines[i]
		if d.alerted || d.atRisk >= now.Stream {
			continue
		}
		d.alerted, changed = true, true
		at, left := slices.IndexFunc(a.deadlineNames, func(n watchName) bool { return n.key == d.key }), d.at.Seconds()-now.Stream.Seconds()
		switch miss := float64(d.miss); {
		case at < 0: // the settings have changed
		case left >= 0:
			a.raiseDeadline(at, a.state.deadlinePrediction, a.state.deadlineModel, miss, left)
		case a.passedInBacklog(d.at, now, previous):
			a.Sink.Withhold(Deadline)
		default:
			a.raiseDeadline(at, a.state.deadlinePrediction, a.state.deadlineModel, 1, left)
		}
	}
	return changed
}

func (a *Alerter) raiseDeadline(position int, prediction []byte, version int, miss, left float64) {
	d, text := a.query.Deadlines[position], a.begin(Deadline, a.deadlineNames[position].text, prediction, version, a.profile.Last())
	text = output.AppendNumber(append(output.AppendString(append(text, `"type":`...), d.Type), `,"seconds":`...), d.Seconds)
	text = output.AppendNumber(append(output.AppendNumber(append(text, `,"miss":`...), miss), `,"threshold":`...), d.Threshold)
	a.raise(Deadline, output.AppendNumber(append(text, `,"left":`...), left))
}
