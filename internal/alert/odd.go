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

var reasons = [...]Reason{NewType, Flood, Unlikely}

// The scores of an event.
const (
	// novelty is 1 for a type that the model never saw, and 2 if this alerter has not seen it either.
	novelty = iota
	// shortFlood and longFlood compare the user's newest gaps with their own earlier ones.
	shortFlood
	longFlood
	// surprise sums how unlikely the model found the newest events.
	surprise
	scores
)

const (
	// shortRun and longRun are the numbers of gaps that are scored together.
	shortRun, longRun = 4, 16
	// mostSurprise, in nats, keeps one stray event from being odd alone.
	mostSurprise = 16
	// mostInAnHour is how many odd alerts one alerter raises in an hour, beyond ten times its budget.
	mostInAnHour = 20
)

// tails hold two lower bounds for each score, in nats: on its threshold, and on how much the threshold rises to make alerts e times rarer.
// A short flood must be three times as fast as the user's fastest run, and a long one twice as fast.
var tails = [scores]struct{ least, slope float64 }{
	shortFlood: {shortRun * 1.1, 1}, longFlood: {longRun * math.Ln2, 1.5}, surprise: {20, 1.5},
}

// oddJudge holds what an alerter knows of all its users' behaviour.
type oddJudge struct {
	peaks peaks
	// thresholds are cached, as levels. judged counts the events since they were last cleared.
	thresholds [scores]float64
	judged     int
	// knownTypes is the length of the table of types after the last event.
	knownTypes int
	// raised counts the alerts in the hour that began at hour, and most is their limit.
	raised, most float64
	hour         event.Time
}

// Calibrate makes the alerter one of so many that share the budget for odd alerts. It takes a Calibration, which may be empty.
func (a *Alerter) Calibrate(alerters int, calibration []byte) {
	if perDay := a.query.Odd / float64(alerters); perDay > 0 {
		a.odd = oddJudge{peaks: newPeaks(86400/perDay, calibration), knownTypes: a.types.Len(), most: mostInAnHour + 10*perDay/24}
	}
}

// Calibration returns what the thresholds for odd alerts follow from.
func (a *Alerter) Calibration() []byte { return a.odd.peaks.pack() }

// oddities scores an event, and alerts if it is odd.
func (a *Alerter) oddities(record *output.Record, timeliness Timeliness) {
	s, j := &a.state, &a.odd
	if j.peaks == nil {
		s.surprises, s.oddAt = [shortRun]level{}, [len(reasons)]event.Time{}
		return
	}
	now, peaks := a.profile.Last().Time, a.score(record)
	for i, at := range s.oddAt {
		if now.Since(at) >= max(a.options.Cooldown, time.Minute).Seconds() {
			s.oddAt[i] = 0
		}
	}
	odd, latest := j.judge(peaks), slices.Max(s.oddAt[:])
	// Scores in the cool-down count at the time of the alert, so that one long anomaly cannot raise the thresholds.
	if latest != 0 {
		j.peaks.add(latest, peaks, true)
	} else {
		j.peaks.add(now, peaks, false)
	}
	switch {
	case odd[novelty]:
		a.raiseOdd(record, NewType, 0, timeliness)
	case odd[shortFlood]:
		a.raiseOdd(record, Flood, shortRun, timeliness)
	case odd[longFlood]:
		a.raiseOdd(record, Flood, longRun, timeliness)
	case !odd[surprise] || latest != 0: // the spell has had its alert
	case a.earliness(record.Judged) > record.Judged.Type:
		a.raiseOdd(record, Flood, shortRun, timeliness)
	default:
		a.raiseOdd(record, Unlikely, shortRun, timeliness)
	}
}

// score returns the event's scores, in the form of a block's peaks.
func (a *Alerter) score(record *output.Record) (peaks [scores]level) {
	peak := func(nats float64) level { return min(levelOf(nats), math.MaxUint8-1) + 1 }
	if known := record.Vocabulary; known != nil && known.Row(record.Event.Type) == known.Other() {
		// If the model pools rare types, one that it has no row for may still have been in its training data.
		if t, _ := a.types.Lookup(record.Event.Type); int(t) >= a.odd.knownTypes {
			peaks[novelty] = peak(2)
		} else if known.Pooled() == 0 {
			peaks[novelty] = peak(1)
		}
	}
	if a.odd.knownTypes = a.types.Len(); record.Late {
		return peaks
	}
	for score, gaps := range [...]int{shortFlood: shortRun, longFlood: longRun} {
		if gaps > 0 && len(a.profile.Entries) >= 2*gaps+shortRun {
			peaks[score] = peak(floodScore(a.profile.Entries, gaps))
		}
	}
	if judged, recent := record.Judged, &a.state.surprises; judged != nil && !math.IsNaN(judged.Type+judged.Quantile) {
		copy(recent[1:], recent[:])
		recent[0] = levelOf(min(mostSurprise, judged.Type+a.earliness(judged)))
		sum := 0.0
		for _, l := range recent {
			sum += float64(l) / 2
		}
		peaks[surprise] = peak(sum)
	}
	return peaks
}

// earliness returns −ln of the chance of a wait as short. A long wait is for overdue alerts to judge,
// and one over half the user's mean is no flood, however punctual they have been.
func (a *Alerter) earliness(s *model.Surprise) float64 {
	entries := a.profile.Entries
	last := len(entries) - 1
	if gap := entries[last].Time.Since(entries[last-1].Time); last > 1 && 2*gap*float64(last) > entries[last].Time.Since(entries[0].Time) {
		return 0
	}
	return -math.Log(s.Quantile)
}

// floodScore returns n·ln(the shortest time that n earlier gaps took / the time of the newest n).
// For events that come at random, at any rate, its tail falls as e^−score.
func floodScore(entries []event.Entry, n int) float64 {
	start := len(entries) - 1 - n
	newest, shortest := entries[start+n].Time.Since(entries[start].Time), math.Inf(1)
	for i := start; i >= n; i-- {
		if shortest = min(shortest, entries[i].Time.Since(entries[i-n].Time)); shortest <= newest {
			return 0
		}
	}
	tick := 1.0
	if slices.ContainsFunc(entries, func(e event.Entry) bool { return e.Time%1e9 != 0 }) {
		tick = 1e-3
	}
	return float64(n) * math.Log(shortest/(newest+tick))
}

// judge reports which scores are past their thresholds.
func (j *oddJudge) judge(peaks [scores]level) (odd [scores]bool) {
	const renewal = 256
	j.judged++
	for score, peak := range peaks {
		l := float64(peak) - 1
		if l <= 2*tails[score].least {
			continue
		}
		if j.judged > renewal {
			j.thresholds, j.judged = [scores]float64{}, 0
		}
		// A threshold takes some sorting, so one that is out of date may clear a score. Only a fresh one finds it odd.
		if l > j.thresholds[score] || score == novelty {
			j.thresholds[score] = j.peaks.threshold(score, tails[score].slope)
		}
		odd[score] = l > j.thresholds[score]
	}
	return odd
}

// raiseOdd alerts for the user's newest gaps, unless they are in the cool-down for the reason.
func (a *Alerter) raiseOdd(record *output.Record, reason Reason, gaps int, timeliness Timeliness) {
	j, entries, at := &a.odd, a.profile.Entries, &a.state.oddAt[slices.Index(reasons[:], reason)]
	if *at != 0 {
		return
	}
	if *at = a.profile.Last().Time; math.Abs(at.Since(j.hour)) > 3600 {
		j.hour, j.raised = *at, 0
	}
	if timeliness == Rebuilt {
		return
	} else if timeliness == Stale || j.raised >= j.most {
		a.Sink.Withhold(Odd)
		return
	}
	j.raised++
	id, incident := string(record.ID)+"/odd", "new_type/"+record.Event.Type
	if reason == NewType {
		a.enterIncident(incident)
	}
	gaps = min(gaps, len(entries)-1)
	text := a.appendSource(beginRecord(id, Odd, a.joinIncident(id)), record.ID, &record.Event, record.Model)
	text = output.AppendString(append(text, `,"odd":{"reason":`...), string(reason))
	text = strconv.AppendInt(append(text, `,"events":`...), int64(gaps+1), 10)
	a.raise(Odd, output.AppendNumber(append(text, `,"seconds":`...), at.Since(entries[len(entries)-1-gaps].Time)))
}
