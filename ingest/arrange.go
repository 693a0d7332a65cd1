package ingest

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/spool"
	"github.com/nextwhen/nextwhen/ingest/internal/timeline"
	"github.com/nextwhen/nextwhen/internal/display"
)

// Ties is an order for the events of one instant.
type Ties string

// The values of Ties. The empty one chooses among them.
const (
	// AsWritten keeps the order of the rows.
	AsWritten Ties = "file"
	// Reversed is for a file that is sorted newest first.
	Reversed Ties = "reverse"
	// Shuffled is for one whose order says nothing. The same files give the same shuffle.
	Shuffled Ties = "shuffle"
)

// Validate refuses any other value.
func (t Ties) Validate() error {
	if !slices.Contains([]Ties{"", AsWritten, Reversed, Shuffled}, t) {
		return fmt.Errorf("the order of ties is %q: choose %s, %s or %s", t, AsWritten, Reversed, Shuffled)
	}
	return nil
}

// chooseTies returns the order for the files' ties and, if they were not told it, a note on that.
func (r *reading) chooseTies() (ties Ties, note string) {
	if r.files.Ties != "" || r.files.Verbatim {
		return cmp.Or(r.files.Ties, AsWritten), ""
	}
	switch sorted, suspect := r.layout.ByType(); {
	case sorted:
		return Shuffled, "the rows are sorted by type, so the order of a user's events at one time says nothing, and was shuffled: give --ties file to keep it"
	case slices.Contains(r.newestFirst, true):
		return Reversed, "the rows run from newest to oldest, so a user's events at one time were read from the bottom up too: give --ties file to keep their order"
	case suspect:
		return AsWritten, "a user's events at one time are always in the order of their names: if the export sorted them so, give --ties shuffle"
	}
	return AsWritten, ""
}

// needsSorting reports whether the events must pass through time order to be arranged.
func (r *reading) needsSorting() bool {
	ties, note := r.chooseTies()
	return ties != AsWritten || note != "" || r.hasOrders
}

// arranged visits a spool's events in time order, with their ties settled, without strays,
// and with one event for each order.
func (r *reading) arranged(all *spool.Spool, done float64, visit func(*spool.Event) error) error {
	ties, note := r.chooseTies()
	if ties != AsWritten || !all.Sort() {
		ranked := r.files.newSpool(true)
		defer ranked.Close()
		if err := r.drain(all, done, func(e *spool.Event) error {
			e.Rank = r.rank(e, ties, ranked.Len())
			return ranked.Add(e)
		}); err != nil {
			return err
		}
		all = ranked
	}
	var tied tieFinder
	orders := timeline.Orders{Sums: sums, Visit: func(e *spool.Event) error {
		if note != "" && !tied.found {
			tied.add(&e.Event)
		}
		return visit(e)
	}}
	next, endStrays := r.withoutStrays(orders.Add)
	err := r.drain(all, done, next)
	if err == nil {
		err = orders.Flush()
	}
	if endStrays(); tied.found {
		r.summary.note(note)
	}
	r.summary.Events -= orders.Folded + orders.Repeated
	r.summary.skip(OrderLine, orders.Folded)
	r.summary.skip(Repeated, orders.Repeated)
	return err
}

// rank places an event among those of its instant. It is the nth to be ranked, and ties come in file order.
func (r *reading) rank(e *spool.Event, ties Ties, nth int) uint32 {
	switch {
	case ties == Shuffled:
		var key [24]byte
		// By where it was read, so that the shuffle does not depend on how the events were spooled.
		for i, n := range [...]int{e.File, e.Line, e.Index} {
			binary.LittleEndian.PutUint64(key[8*i:], uint64(n))
		}
		return uint32(xxhash.Sum64(key[:]))
	case ties == Reversed && (r.files.Ties == Reversed || r.newestFirst[e.File]):
		return math.MaxUint32 - uint32(nth)
	}
	return 0
}

// tieFinder finds two events of one user at one time, of different types, among events in time order.
type tieFinder struct {
	found bool
	time  event.Time
	types map[string]string
}

func (t *tieFinder) add(e *event.Event) {
	if e.Time != t.time && len(t.types) > 64 || t.types == nil {
		t.types = map[string]string{}
	} else if e.Time != t.time {
		clear(t.types)
	}
	t.found = t.types[e.User] != "" && t.types[e.User] != e.Type
	t.time, t.types[e.User] = e.Time, e.Type
}

// withoutStrays passes on all events but the strays that are left out. end notes those, and the ones that were kept.
func (r *reading) withoutStrays(visit func(*spool.Event) error) (next func(*spool.Event) error, end func()) {
	observed, believable := r.days.Observed(), r.days.Believable()
	if r.files.KeepStrays || r.files.Verbatim {
		believable = timeline.Always
	}
	if observed == timeline.Always && believable == timeline.Always {
		return visit, func() {}
	}
	var dropped, late, early strays
	next = func(e *spool.Event) error {
		switch {
		case e.LinkOnly():
		case !believable.Holds(e.Time):
			if dropped.add(r, e); !e.Links() {
				return nil
			}
			e.Type, e.Attributes = "", nil
		case e.Time >= observed.Until:
			if late.add(r, e); r.files.UntilEnd {
				return nil
			}
		case e.Time < observed.From:
			early.add(r, e)
		}
		return visit(e)
	}
	return next, func() {
		r.summary.Events -= dropped.count
		r.summary.skip(Stray, dropped.count)
		dropped.note(r, "dates too far from all others to be believed", "They were left out")
		late.note(r, "dates long after all others", "Observation is taken to end before them")
		early.note(r, "dates long before all others", "They were kept")
	}
}

type strays struct {
	count int
	first string
}

func (s *strays) add(r *reading, e *spool.Event) {
	if s.count++; s.count == 1 {
		s.first = fmt.Sprintf("%s:%d, on %s", nameOf(r.all[e.File]), e.Line, e.Time.UTC().Format(time.DateOnly))
	}
}

func (s *strays) note(r *reading, what, outcome string) {
	if s.count > 0 {
		r.summary.note(fmt.Sprintf("stray %s: %s. The first: %s. %s", what, display.Count(s.count), s.first, outcome))
	}
}

// End returns the time of the last event of some logs, but for a few strays long after all others. It is false if they have none.
func End(logs ...*event.Log) (end event.Time, ok bool) {
	each := func(visit func(event.Time)) {
		for _, log := range logs {
			for i := range log.Sequences {
				for _, e := range log.Sequences[i].Entries {
					visit(e.Time)
				}
			}
		}
	}
	var days timeline.Days
	each(days.Add)
	until := days.Observed().Until
	each(func(t event.Time) {
		if t < until && (!ok || t > end) {
			end, ok = t, true
		}
	})
	return end, ok
}
