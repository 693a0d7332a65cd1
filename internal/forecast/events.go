// Package forecast answers how many events come from everyone in the time ahead, for the
// command line, HTTP, metrics and backtests alike.
package forecast

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/model/totals"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// maxTypes and maxGroups are the most types and values of an attribute that are told apart. Rarer ones are model.OtherName.
	maxTypes, maxGroups = 200, 20
	// maxSeries lowers the number of groups where there are many types.
	maxSeries = 1000
	// maxValues is the most values that an attribute to split by may have.
	maxValues = 10_000
	// noValue is the group of the events that have no value in force.
	noValue = "(none)"
)

// Events holds the time and the amount of everyone's events, by type and group. It holds no user.
// Once it is settled, it is safe for concurrent use.
type Events struct {
	// Now is the moment that a question is about, unless it gives another. End is the time of the last event, but for strays.
	Now, End event.Time
	Undated  bool

	by     string
	values map[string]bool
	lists  map[listKey][]totals.Point
	// from is the time before which events may be missing, and share that of the users whose latest events are here.
	from    event.Time
	share   float64
	amounts bool
}

type listKey struct{ kind, group string }

func newEvents(by string) *Events {
	return &Events{End: math.MinInt64, by: by, values: map[string]bool{}, lists: map[listKey][]totals.Point{}, from: math.MinInt64, share: 1}
}

// OfLog returns the events of a log that holds a share of all users, as of its end. by names an attribute to split by, or is empty.
func OfLog(log *event.Log, share float64, by string) (*Events, error) {
	e := newEvents(by)
	weight := func(event.Time) float64 { return 1 / share }
	if err := e.add(log, func(string) func(event.Time) float64 { return weight }); err != nil {
		return nil, err
	}
	e.Now, e.share = e.End, share
	return e, e.settle()
}

// add takes a log, and the number of events that each of a user's stands for.
func (e *Events) add(log *event.Log, weights func(user string) func(event.Time) float64) error {
	if end, ok := ingest.End(log); ok {
		e.End, e.Undated = max(e.End, end), log.Undated
	}
	for i := range log.Sequences {
		s := &log.Sequences[i]
		group, weightAt := noValue, weights(s.User)
		if s.Summary != nil {
			if before := s.Summary.Attribute(e.by); before != nil {
				group = e.group(before.Attribute)
			}
		}
		for _, entry := range s.Entries {
			for _, a := range entry.Attributes.All() {
				if a.Name() == e.by {
					group = e.group(a)
				}
			}
			if weight := weightAt(entry.Time); weight > 0 {
				amount, has := entry.Attributes.Amount()
				key := listKey{log.Types.Name(entry.Type), group}
				e.lists[key] = append(e.lists[key], totals.Point{Time: entry.Time, Weight: float32(weight), Amount: float32(amount)})
				e.amounts = e.amounts || has
			}
		}
		if len(e.values) > maxValues {
			return badQuestion("%q has over %d values: split by an attribute that many users share", e.by, maxValues)
		}
	}
	return nil
}

func (e *Events) group(a event.Attribute) string {
	text := a.Text()
	e.values[text] = true
	return text
}

// settle puts the lists in time order, once all logs are added.
func (e *Events) settle() error {
	for _, points := range e.lists {
		slices.SortFunc(points, func(a, b totals.Point) int {
			return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Amount, b.Amount))
		})
	}
	if e.by != "" && len(e.lists) > 0 && len(e.values) == 0 {
		return badQuestion("no event has the attribute %q: name it with --attribute where the events are read", e.by)
	}
	return nil
}

// All returns every event.
func (e *Events) All() totals.Series { return e.series(e.keys()) }

// Of returns the events of a type.
func (e *Events) Of(kind string) totals.Series {
	return e.series(slices.DeleteFunc(e.keys(), func(key listKey) bool { return key.kind != kind }))
}

func (e *Events) keys() []listKey {
	return slices.SortedFunc(maps.Keys(e.lists), func(a, b listKey) int { return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.group, b.group)) })
}

func (e *Events) series(keys []listKey) totals.Series {
	s := make(totals.Series, len(keys))
	for i, key := range keys {
		s[i] = e.lists[key]
	}
	return s
}

// part is the lists that go by one name.
type part struct {
	name string
	keys []listKey
}

// split sorts the lists that have events after one time and up to another by a name, the commonest first.
// The names past a limit become one.
func (e *Events) split(keys []listKey, name func(listKey) string, limit int, from, until event.Time) []part {
	byName, counts := map[string][]listKey{}, map[string]float64{}
	for _, key := range keys {
		if count, _ := (totals.Series{e.lists[key]}).Sum(from, until); count > 0 {
			byName[name(key)], counts[name(key)] = append(byName[name(key)], key), counts[name(key)]+count
		}
	}
	var parts []part
	other := part{name: model.OtherName}
	for _, name := range slices.SortedFunc(maps.Keys(byName), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) }) {
		if len(parts) < limit && name != other.name {
			parts = append(parts, part{name, byName[name]})
		} else {
			other.keys = append(other.keys, byName[name]...)
		}
	}
	if other.keys != nil {
		parts = append(parts, other)
	}
	return parts
}
