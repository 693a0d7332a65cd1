// Package event defines events, the bounded history kept for each user with its
// summary of older events, and the log of whole sequences that models learn from.
package event

import (
	"hash/crc32"
	"time"
)

// Event is one thing that happened to one user.
type Event struct {
	User string
	Type string
	Time Time
	// Undated marks a Time counted from an arbitrary start, with no calendar.
	Undated bool
	// Stamped marks a Time that was given on arrival, so a copy that is sent again has another.
	Stamped bool
	// ID is the HashID of the producer's event id, or 0 when there is none.
	ID uint32
	// Attributes is nil if the event has none.
	Attributes *Attributes
}

// TimeKind names dated or undated times, for messages.
func TimeKind(undated bool) string {
	if undated {
		return "undated times (plain numbers)"
	}
	return "dates"
}

// HashID reduces a producer's event id to the 32 bits that histories keep.
// Only the empty id hashes to 0. The result is stored, so it must never change.
func HashID(id []byte) uint32 {
	if len(id) == 0 {
		return 0
	}
	return max(1, crc32.ChecksumIEEE(id))
}

// Time is an instant in nanoseconds: since the Unix epoch, unless it is undated.
type Time int64

// FromTime converts a calendar time between the years 1678 and 2262.
func FromTime(t time.Time) Time { return Time(t.UnixNano()) }

// UTC returns a dated Time on the calendar.
func (t Time) UTC() time.Time { return time.Unix(0, int64(t)).UTC() }

// Seconds returns the time since zero.
func (t Time) Seconds() float64 { return float64(t) / 1e9 }

// Since returns the seconds from earlier to t, or 0 if earlier is later.
func (t Time) Since(earlier Time) float64 {
	if t <= earlier {
		return 0
	}
	// Unsigned, because two instants can be further apart than an int64 holds.
	return float64(uint64(t-earlier)) / 1e9
}
