package online

import (
	"slices"
	"sort"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
)

// Users are ahead of the rest if crowdRatio times as many were last seen just before them:
// within abruptShare of their lead. A log that thins out by itself does so more slowly.
const crowdRatio, abruptShare = 10, 1.0 / 8

// ObservedUntil returns the default end of observation for logs that were recorded together: their
// newest event, except for stray dates and for a few users whose clocks run ahead. It is nil for undated
// times, which need not share a clock.
func ObservedUntil(logs ...*event.Log) *event.Time {
	var whole event.Log
	for _, log := range logs {
		if !log.Undated {
			whole.Sequences = append(whole.Sequences, log.Sequences...)
		}
	}
	times := timelineOf(&whole)
	if len(times) == 0 {
		return nil
	}
	return new(times.end(&whole))
}

// end returns the newest time of a log that is not put down to a wrong clock. l is the log's timeline, and is not empty.
func (l timeline) end(log *event.Log) event.Time {
	end, _ := ingest.End(log)
	return l.crowdEnd(end, userTimes(log, func(s *event.Sequence) event.Time { return s.Last().Time }))
}

// start returns the time at which all but a few users begin. It is crowdEnd with time reversed.
func (l timeline) start(log *event.Log) event.Time {
	reversed := make(timeline, len(l))
	for i, t := range l {
		reversed[len(l)-1-i] = ^t
	}
	return ^reversed.crowdEnd(^l[0], userTimes(log, func(s *event.Sequence) event.Time { return ^s.Entries[s.Context].Time }))
}

// userTimes returns one time of each user who has events, in order.
func userTimes(log *event.Log, pick func(*event.Sequence) event.Time) timeline {
	times := make(timeline, 0, len(log.Sequences))
	for i := range log.Sequences {
		if s := &log.Sequences[i]; len(s.Entries) > s.Context {
			times = append(times, pick(s))
		}
	}
	slices.Sort(times)
	return times
}

// crowdEnd returns the time, up to end, at which all but a few users stop, given when each was last seen. To end
// too early only loses the newest events, while to end too late gives every user a false silence.
func (l timeline) crowdEnd(end event.Time, lastSeen timeline) event.Time {
	lastSeen = lastSeen.through(end)
	users := len(lastSeen)
	for rest := users - 1; rest >= crowdRatio*(users-rest); rest-- {
		stop := lastSeen[rest-1]
		lead := end.Since(stop)
		crowd := sort.Search(rest, func(i int) bool { return stop.Since(lastSeen[rest-1-i]) > abruptShare*lead })
		if lead == 0 || crowd < crowdRatio*(users-rest) {
			continue
		}
		// After a night or a weekend, the first users to return are also ahead of the rest.
		if l.through(stop).middle().lulls(lead/2, users-rest) > 0 {
			break
		}
		end, users = stop, rest
	}
	return end
}

// middle leaves out the oldest and the newest twentieth, where wrong dates lie.
func (l timeline) middle() timeline { return l[len(l)/20 : len(l)-len(l)/20] }

// lulls counts the separate stretches that last at least some seconds, and hold at most some events.
func (l timeline) lulls(seconds float64, events int) (count int) {
	for i := 0; i+events+1 < len(l); i++ {
		if l[i+events+1].Since(l[i]) >= seconds {
			count, i = count+1, i+events
		}
	}
	return count
}
