package stream

import (
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/store"
)

// arrivals bounds how long the records of a log have waited, with no trust in their timestamps.
type arrivals struct {
	// The records not yet read were written after since, and those from end on after seen.
	since, seen time.Time
	end         store.Position
}

// reach moves to a place in the log.
func (a *arrivals) reach(at store.Position) {
	if !at.Before(a.end) {
		a.since = a.seen
	}
}

// passes reports whether the records from a place on are known to be newer than those before.
func (a *arrivals) passes(at store.Position) bool { return !at.Before(a.end) && !a.since.Equal(a.seen) }

// fetched takes the end that a fetch found, when it had been asked to read from some place.
func (a *arrivals) fetched(from, end store.Position, asked time.Time) {
	if !from.Before(a.end) {
		a.since, a.seen, a.end = a.seen, asked, end
	}
}

// pace follows how far a log's events lie behind the time of their writing.
type pace struct {
	delays recentTimes
	last   time.Time
}

// paceRank is the place, among recent delays, of the one that counts. Late events
// hold no clock back, and it takes this many wrong dates to move one on.
const paceRank = 3

func (p *pace) add(at event.Time, written time.Time) {
	p.delays.add(max(0, event.FromTime(written)-at))
	p.last = written
}

// clock returns the stream's time when the log was last written, and whether enough events say so.
func (p *pace) clock() (_ *store.Clock, sure bool) {
	if p.last.IsZero() {
		return nil, false
	}
	return &store.Clock{Stream: event.FromTime(p.last) - p.delays.least(paceRank), Wall: p.last.UTC()}, p.delays.seen >= paceRank
}

// recentTimes gives order statistics of the latest times, so that one wrong date moves nothing.
type recentTimes struct {
	ring [63]event.Time
	seen int
}

func (r *recentTimes) add(t event.Time) {
	r.ring[r.seen%len(r.ring)] = t
	r.seen++
}

func (r *recentTimes) len() int { return min(r.seen, len(r.ring)) }

// least returns the nth least time, counting from 1, or the greatest of fewer. It is 0 before any.
func (r *recentTimes) least(n int) event.Time {
	ring := r.ring
	slices.Sort(ring[:r.len()])
	return ring[max(0, min(n, r.len())-1)]
}

func (r *recentTimes) median() event.Time { return r.least(r.len()/2 + 1) }
