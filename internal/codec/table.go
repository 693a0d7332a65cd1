package codec

import "github.com/nextwhen/nextwhen/event"

// Table lists the types that are written as a position. Any other is written by name.
type Table struct {
	// Types names the types in memory, listed or not.
	Types *event.Types
	// Beyond, if not nil, gives the type at a position past the end of the list.
	Beyond func(position int) event.Type

	listed []event.Type
	// positions holds each type's place in listed, counted from 1.
	positions []uint32
}

// NewTable returns a table that lists some names.
func NewTable(names ...string) *Table {
	t := &Table{Types: event.NewTypes()}
	for _, name := range names {
		t.List(t.Types.Intern(name))
	}
	return t
}

// List gives a type the next position.
func (t *Table) List(added event.Type) {
	if lacking := int(added) + 1 - len(t.positions); lacking > 0 {
		t.positions = append(t.positions, make([]uint32, lacking)...)
	}
	t.listed = append(t.listed, added)
	t.positions[added] = uint32(len(t.listed))
}

// Len returns the number of positions.
func (t *Table) Len() int { return len(t.listed) }

// Lists reports whether a type has a position.
func (t *Table) Lists(of event.Type) bool { return t.position(of) != 0 }

func (t *Table) position(of event.Type) uint32 {
	if int(of) < len(t.positions) {
		return t.positions[of]
	}
	return 0
}

// At returns the type at a position counted from 0, and false if there is none.
func (t *Table) At(position uint64) (event.Type, bool) {
	if position < uint64(len(t.listed)) {
		return t.listed[position], true
	}
	if t.Beyond == nil || position >= 1<<30 {
		return 0, false
	}
	return t.Beyond(int(position)), true
}

// Listed returns a table with the same positions, and none of the other types.
func (t *Table) Listed() *Table {
	listed := NewTable()
	for _, each := range t.listed {
		listed.List(listed.Types.Intern(t.Types.Name(each)))
	}
	return listed
}
