package online

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// At the onset of an outage, such silences begin onsetRatio times as often as otherwise, or more.
	onsetRatio = 8
	// An outage holds outageShare of the log's silences of its length. A lesser one changes little, and many alike are a habit.
	outageShare = 0.1
	// An onset holds at most abruptEvents of all events, or gradualEvents if it lasts longer than the silences.
	abruptEvents, gradualEvents = 0.2, 0.05
	// Its users have been active for steadyRatio times as long as it lasts.
	steadyRatio = 5
	// evidence is the nats, beyond the log of the number of events, that chance must not explain.
	evidence = 8
)

// findOutages returns the moments at which many users fell silent together, as they do when the feed or a
// part of it stops, and when other users' clocks run ahead. It looks at silences of every length, longest first.
// What happens again a day or a week later is no outage. end is the time of the newest event.
func findOutages(data *model.Data, end event.Time) (found []incident) {
	starts, silences := silencesOf(data, end)
	if len(silences) == 0 {
		return nil
	}
	longest := slices.MaxFunc(silences, func(a, b silence) int { return cmp.Compare(a.seconds, b.seconds) }).seconds
	long := make([]silence, 0, len(silences))
	for seconds := math.Exp2(math.Floor(math.Log2(longest))); seconds >= max(1, 2*data.Tick); seconds /= 2 {
		for {
			long = long[:0]
			for _, s := range silences {
				if s.seconds >= seconds {
					long = append(long, s)
				}
			}
			// Later intervals have not had the time to become so long.
			search := outageSearch{starts: starts, events: len(starts.through(shifted(end, -seconds))), all: silences, long: long, seconds: seconds}
			in, ok := search.find()
			if !ok {
				break
			}
			found = append(found, in)
			silences = slices.DeleteFunc(silences, func(s silence) bool { return s.start < in.Until && s.seconds >= in.From.Since(s.start) })
		}
	}
	return found
}

// outageSearch looks for an outage among the silences of at least some seconds.
type outageSearch struct {
	starts timeline
	// events counts the intervals that could have been that long.
	events int
	// long are those of all silences that last the seconds.
	all, long []silence
	seconds   float64
}

// find tries the densest runs of long silences in turn: first of abrupt onsets, and then of gradual ones.
func (o outageSearch) find() (incident, bool) {
	p := float64(len(o.long)) / float64(o.events)
	if len(o.long) == 0 || p > abruptEvents {
		return incident{}, false
	}
	for _, q := range []float64{0.8, min(0.8, max(onsetRatio*p, math.Sqrt(p)))} {
		rest := o.long
		for range int(1 / outageShare) {
			first, end := densest(rest, p, q)
			if !o.standsOut(rest[first:end]) {
				break
			}
			if in, ok := o.judge(rest[first:end]); ok {
				return in, true
			}
			rest = slices.Concat(rest[:first], rest[end:])
		}
	}
	return incident{}, false
}

// densest returns the run of silences that most favours a raised chance q, that an event begins
// one, over the log's own p. Of n events, k that do give k·ln(q/p) + (n−k)·ln((1−q)/(1−p)).
func densest(silences []silence, p, q float64) (first, end int) {
	perEvent := math.Log((1 - q) / (1 - p))
	perSilence := math.Log(q/p) - perEvent
	best, least, from := 0.0, math.Inf(1), 0
	for i, s := range silences {
		if sum := perSilence*float64(i) + perEvent*float64(s.before); sum < least {
			least, from = sum, i
		}
		if gain := perSilence*float64(i+1) + perEvent*float64(s.through) - least; gain > best {
			best, first, end = gain, from, i+1
		}
	}
	return first, end
}

// standsOut reports whether silences begin far more often in a run than outside it, and not by chance.
func (o outageSearch) standsOut(onset []silence) bool {
	if len(onset) < 2 {
		return false
	}
	k, n := float64(len(onset)), float64(onset[len(onset)-1].through-onset[0].before)
	allK, allN := float64(len(o.long)), float64(o.events)
	fit := func(k, n float64) float64 { return xLogX(k) + xLogX(n-k) - xLogX(n) }
	return k/n >= onsetRatio/2*(allK-k)/(allN-n) && fit(k, n)+fit(allK-k, allN-n)-fit(allK, allN) > math.Log(allN)+evidence
}

func xLogX(x float64) float64 {
	if x <= 0 {
		return 0
	}
	return x * math.Log(x)
}

// judge returns the outage that a run of silences begins, unless it is small, slow or a habit.
func (o outageSearch) judge(onset []silence) (incident, bool) {
	first, last := onset[0], onset[len(onset)-1]
	users, lengths := map[uint32]bool{}, make([]float64, len(onset))
	for i, s := range onset {
		users[s.user], lengths[i] = true, s.seconds
	}
	slices.Sort(lengths)
	typical, lasted, limit := lengths[len(lengths)/2], last.start.Since(first.start), abruptEvents
	if lasted > typical || len(onset)*onsetRatio < int(last.through-first.before) {
		limit = gradualEvents
	}
	if len(users) < max(2, len(onset)/2) || float64(last.through-first.before) > limit*float64(len(o.starts)) ||
		!o.sudden(onset) || o.share(onset) < outageShare || o.recurs(onset) || o.starts.mayBeWeekend(Span{last.start, shifted(last.start, typical)}) {
		return incident{}, false
	}
	// Some of the outage's own silences are a little shorter than those that were searched, or begin a little apart.
	const leastMargin = 8 // events
	margin := max(leastMargin, last.through-first.before)
	from, until := first.before-margin, last.through+margin
	for _, s := range o.all {
		if s.seconds >= typical/2 && s.start < first.start && s.before >= from {
			first = s
		} else if s.seconds >= typical/2 && s.start > last.start && s.through <= until {
			last = s
		}
	}
	span := Span{first.start, last.start + 1}
	if int(last.through) < len(o.starts) {
		span.Until = o.starts[last.through]
	}
	reason := fmt.Sprintf("%d users fell silent together, for about %s", len(users), rounded(typical))
	return incident{Span: span, cause: Outage, reason: reason, silence: typical}, true
}

// sudden reports whether silences were rare just before a run, and its users had been active for far longer
// than it lasts. The end of an alarm storm, or of cases that began together, is not so.
func (o outageSearch) sudden(onset []silence) bool {
	first, last := onset[0], onset[len(onset)-1]
	near, woke := 0, map[uint32]event.Time{}
	for _, s := range o.long[:o.rank(first.start)] {
		if woke[s.user] = shifted(s.start, s.seconds); first.before-s.before <= last.through-first.before {
			near++
		}
	}
	steady := 0
	for _, s := range onset {
		since, slept := woke[s.user]
		if !slept {
			since = s.joined
		}
		if s.start.Since(since) > steadyRatio*last.start.Since(first.start) {
			steady++
		}
	}
	return near*onsetRatio <= len(onset) && 2*steady > len(onset)
}

// rank counts the long silences that start before a time.
func (o outageSearch) rank(t event.Time) int {
	at, _ := slices.BinarySearchFunc(o.long, t, func(s silence, t event.Time) int { return cmp.Compare(s.start, t) })
	return at
}

// share returns the part of all long silences that begin in a run. Each counts among those that
// follow the same type, since a model learns of devices apart from the shoppers in the same feed.
func (o outageSearch) share(onset []silence) (mean float64) {
	const prior = 20 // silences, at the share among all types, that keep a rare type from deciding
	overall := float64(len(onset)) / float64(len(o.long))
	inside, all := map[event.Type]float64{}, map[event.Type]float64{}
	for _, s := range onset {
		inside[s.after]++
	}
	for _, s := range o.long {
		all[s.after]++
	}
	for _, s := range onset {
		mean += (inside[s.after] + prior*overall) / (all[s.after] + prior) / float64(len(onset))
	}
	return mean
}

// recurs reports whether many long silences also begin at that time of another day or week.
func (o outageSearch) recurs(onset []silence) bool {
	const slack = 2 * time.Hour // for summer time, and for users who keep no exact hours
	from, until := onset[0].start, onset[len(onset)-1].start+1
	margin := min(slack.Seconds(), o.seconds)
	return slices.ContainsFunc(rhythms, func(shift time.Duration) bool {
		if until.Since(from)+margin >= shift.Abs().Seconds() {
			return false
		}
		return 3*(o.rank(shifted(until, shift.Seconds()+margin))-o.rank(shifted(from, shift.Seconds()-margin))) >= len(onset)
	})
}
