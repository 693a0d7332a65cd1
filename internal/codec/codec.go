// Package codec is the one binary encoding of events and summaries. Profiles in Redis, envelopes on
// the internal topic, the training log and the spool of files all use it, each under a version of its own.
//
// Numbers are varints unless a size is given, and text has its length first.
//
//	entries   = count, and unless that is 0: layout [label… 255] time entry {gap entry}
//	message   = layout user [anonymous] time entry
//	entry     = type [id (4 bytes)] [count attribute…]
//	layout    = 1 byte: the unit of gaps, whether there are ids, attributes and labels, and a message's flags
//	time      = the signed change since the last time
//	type      = a name; or where there is a Table, a position in it from 1, or 0 and a name
//	name      = 0 and a text, which gets the next number from 1; or such a number
//	attribute = (label's number)·8 + decimals, the label if that number is 0, and for a number its digits
//	label     = kind (1 byte), field, category; it gets the next number from 1
//
// A new fact about an event is a new kind of attribute, and needs no change to any container.
package codec

import (
	"github.com/nextwhen/nextwhen/event"
)

// The bits of a layout.
const (
	unitMask      = 3
	hasIDs        = 1 << 2
	hasAttributes = 1 << 3
	hasLabels     = 1 << 7
	// These are only for messages.
	isUndated    = 1 << 4
	hasAnonymous = 1 << 5
	isAnonymous  = 1 << 6 // its user is its anonymous id
)

const endOfLabels = 255

// Units are the nanoseconds that a layout's gaps may count.
var Units = [...]uint64{1, 1e3, 1e6, 1e9}

// An attribute's tag ends in its decimals, or in otherDecimals if a signed byte follows that gives them.
const decimalBits, otherDecimals = 3, 7

// inUnits divides by a layout's unit. Dividing by a constant is several times faster.
func inUnits(gap uint64, layout byte) uint64 {
	switch layout & unitMask {
	case 1:
		return gap / 1e3
	case 2:
		return gap / 1e6
	case 3:
		return gap / 1e9
	}
	return gap
}

// layoutOf returns the largest unit that divides every gap, and says what any entry has.
func layoutOf(entries []event.Entry) (layout byte) {
	unit, previous := byte(unitMask), entries[0].Time
	for i := range entries {
		e := &entries[i]
		for gap := uint64(e.Time - previous); inUnits(gap, unit)*Units[unit] != gap; {
			unit--
		}
		previous, layout = e.Time, layout|partsOf(e.ID, e.Attributes)
	}
	return layout | unit
}

func partsOf(id uint32, attributes *event.Attributes) (layout byte) {
	if id != 0 {
		layout |= hasIDs
	}
	if attributes != nil {
		layout |= hasAttributes
	}
	return layout
}
