package timeline

import (
	"math"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/spool"
)

// orderWindow is how long after its first line an order takes others. A till may stamp each line as it comes.
const orderWindow = event.Time(time.Hour)

// Orders makes one event of the lines of an order, among events that come in time order.
type Orders struct {
	// Visit takes the events, still in time order.
	Visit func(*spool.Event) error
	// Sums reports whether a number adds up over lines, as amounts do. Other attributes keep their first value.
	Sums func(name string) bool
	// Folded counts the lines that joined an earlier one, and Repeated those whose own id had come before.
	Folded, Repeated int

	waiting []*order
	open    map[uint64]*order
}

type order struct {
	spool.Event
	ids map[uint32]bool
	// From the second line on, these are the attributes so far, and their exact values.
	attributes event.Attributes
	sums       []float64
}

// Add takes the next event.
func (o *Orders) Add(e *spool.Event) error {
	if err := o.release(func(first *order) bool { return first.Order == 0 || e.Time.Since(first.Time) > orderWindow.Seconds() }); err != nil {
		return err
	}
	if e.Order == 0 && len(o.waiting) == 0 {
		return o.Visit(e)
	}
	held := o.open[e.Order]
	switch {
	case held == nil || e.Order == 0:
		if held = (&order{Event: *e}); o.open == nil {
			o.open = map[uint64]*order{}
		}
		o.waiting, o.open[e.Order] = append(o.waiting, held), held
		return nil
	case e.ID != 0 && (e.ID == held.ID || held.ids[e.ID]):
		o.Repeated++
	default:
		o.Folded++
		o.fold(held, e)
	}
	if e.Links() && e.Anonymous != held.Anonymous { // the line is gone, but its login stands
		link := &order{Event: *e}
		link.Type, link.Attributes, link.ID, link.Order = "", nil, 0, 0
		o.waiting = append(o.waiting, link)
	}
	return nil
}

func (o *Orders) fold(held *order, line *spool.Event) {
	if held.Refund && !line.Refund { // a discount may come first
		held.Type, held.Refund = line.Type, false
	}
	if held.ids == nil {
		held.ids = map[uint32]bool{}
		o.addAttributes(held, held.Attributes)
	}
	held.ids[line.ID] = true
	o.addAttributes(held, line.Attributes)
}

func (o *Orders) addAttributes(held *order, attributes *event.Attributes) {
	for _, a := range attributes.All() {
		at := slices.IndexFunc(held.attributes, func(own event.Attribute) bool { return own.Name() == a.Name() })
		switch {
		case at < 0:
			held.attributes, held.sums = append(held.attributes, a), append(held.sums, a.Value())
		case a.Label == held.attributes[at].Label && (a.Kind() == event.Amount || a.Kind() == event.Number && o.Sums(a.Name())):
			held.sums[at] += a.Value()
			held.attributes[at] = a.With(math.Round(held.sums[at]*1e9) / 1e9) // lines that cancel out leave a trace otherwise
		}
	}
}

// Flush ends all orders.
func (o *Orders) Flush() error { return o.release(func(*order) bool { return true }) }

func (o *Orders) release(ended func(first *order) bool) error {
	for len(o.waiting) > 0 && ended(o.waiting[0]) {
		held := o.waiting[0]
		o.waiting[0], o.waiting = nil, o.waiting[1:]
		if delete(o.open, held.Order); held.Order != 0 {
			held.ID = max(1, uint32(held.Order)) // so that an order that is sent again counts once
		}
		if attributes := held.attributes; attributes != nil {
			held.Attributes = &attributes
		}
		if err := o.Visit(&held.Event); err != nil {
			return err
		}
	}
	return nil
}
