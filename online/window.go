package online

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/store"
)

const (
	// ownerSilence is how long a partition may go without news, while others have some, before it counts as lagging.
	ownerSilence = 10 * time.Second
	// A log is cut back when it passes fullShare of its bound, to trimmedShare of it.
	fullShare, trimmedShare = 0.95, 0.8
	// fewUsers is the number of users under which a full log drops its oldest events instead.
	fewUsers = 1000
)

// timeline holds the times of a log's events, context aside, in order.
type timeline []event.Time

func timelineOf(log *event.Log) timeline {
	times := make(timeline, 0, log.Events())
	for i := range log.Sequences {
		for _, e := range log.Sequences[i].Entries[log.Sequences[i].Context:] {
			times = append(times, e.Time)
		}
	}
	slices.Sort(times)
	return times
}

// through returns the times up to and including t.
func (l timeline) through(t event.Time) timeline {
	return l[:sort.Search(len(l), func(i int) bool { return l[i] > t })]
}

// LaggingAt returns the least watermark of the partitions that have a backlog,
// or nil if none has. Past it, a silence may only be lag.
func LaggingAt(partitions []store.PartitionState) *event.Time {
	var newest time.Time
	for _, p := range partitions {
		if p.Updated.After(newest) {
			newest = p.Updated
		}
	}
	var least *event.Time
	for _, p := range partitions {
		if lags := p.Backlog || newest.Sub(p.Updated) > ownerSilence; lags && p.Watermark != 0 && (least == nil || p.Watermark < *least) {
			least = &p.Watermark
		}
	}
	return least
}

// UndatedNow returns the present of a stream with no calendar: the newest watermark, unless a partition lags. It is 0 before any event.
func UndatedNow(partitions []store.PartitionState) (now event.Time) {
	if lagging := LaggingAt(partitions); lagging != nil {
		return *lagging
	}
	for _, p := range partitions {
		if now == 0 || p.Watermark != 0 && p.Watermark > now {
			now = p.Watermark
		}
	}
	return now
}

// window returns the newest time of a log that is not put down to a wrong clock, and that up to which it is complete.
func (l timeline) window(log *event.Log, lagging *event.Time) (newest, complete event.Time) {
	if len(l) == 0 {
		return 0, 0
	}
	if newest = l.end(log); lagging != nil {
		return newest, min(newest, *lagging)
	}
	return newest, newest
}

// spanning returns settings whose window suits some watches. Whoever has been silent for longer than the window
// is not in the log, yet is on a worklist. If many are, the head takes them for users who come back.
func (s Settings) spanning(watches []model.Watch) Settings {
	const horizons = 1000
	for _, w := range watches {
		s.Window = max(s.Window, time.Duration(min(horizons*w.Seconds, s.WatchWindow.Seconds()))*time.Second)
	}
	return s
}

// start returns the first time in the window that ends at a time, or the least there is if that holds everything.
func (s Settings) start(times timeline, end event.Time) event.Time {
	if seen := times.through(end); len(seen) > s.WindowEvents && end.Since(seen[0]) > s.Window.Seconds() {
		return min(end-event.Time(s.Window), seen[len(seen)-max(1, s.WindowEvents)])
	}
	return math.MinInt64
}

// bound returns the change of rule that keeps a log within the settings.
func (s Settings) bound(log *store.TrainingLog, lagging *event.Time, limits event.Limits) func(store.LogRule) store.LogRule {
	times := timelineOf(&log.Log)
	newest, end := times.window(&log.Log, lagging)
	share, from := 1.0, s.start(times, end)
	users, room := placeUsers(log, limits), int(trimmedShare*float64(s.MaxEvents))
	size := users.size(from)
	if size > room {
		if kept := max(users.fitting(from, room), min(fewUsers, 1+room/(4*limits.Events))); kept < len(users) {
			share, users = users[kept].place, users[:kept]
		}
		if users.size(from) > room {
			from = times[sort.Search(len(times)-1, func(i int) bool { return times[i] >= from && users.size(times[i]) <= room })]
		}
	}
	return func(rule store.LogRule) store.LogRule {
		rule = rule.Narrow(share, from)
		// Traffic has fallen. More users join from now on, and no more until a whole window has shown their number.
		if len(times) > 0 && size < room/2 && len(rule.Bands) == 1 {
			rule = rule.Widen(min(1, rule.Share()*float64(room)/float64(1+size)), newest+1)
		}
		return rule
	}
}

// placedUsers are a log's users, in the order in which it keeps them.
type placedUsers []placedUser

type placedUser struct {
	place   float64
	entries []event.Entry
	context int // the most entries that its first event needs before it
}

func placeUsers(log *store.TrainingLog, limits event.Limits) placedUsers {
	users := make(placedUsers, len(log.Sequences))
	for i := range users {
		users[i] = placedUser{store.UserPlace(log.Sequences[i].User), log.Sequences[i].Entries, limits.Events - 1}
	}
	slices.SortFunc(users, func(a, b placedUser) int { return cmp.Compare(a.place, b.place) })
	return users
}

// size returns the entries that it takes to keep the user's events from a time on.
func (u placedUser) size(from event.Time) int {
	older := sort.Search(len(u.entries), func(i int) bool { return u.entries[i].Time >= from })
	if older == len(u.entries) {
		return 0
	}
	return len(u.entries) - older + min(older, u.context)
}

func (users placedUsers) size(from event.Time) (total int) {
	for _, u := range users {
		total += u.size(from)
	}
	return total
}

// fitting returns how many leading users fit in room.
func (users placedUsers) fitting(from event.Time, room int) int {
	for i, u := range users {
		if room -= u.size(from); room < 0 {
			return i
		}
	}
	return len(users)
}
