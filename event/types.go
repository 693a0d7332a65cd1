package event

import "strings"

// Type is an event type's position in a Types table.
type Type uint32

// Types is an append-only table of type names. Histories hold positions in
// it, so a position never changes its meaning. The zero value is empty and
// ready. It may be read from many goroutines only while none interns.
type Types struct {
	names []string
	index map[string]Type
}

// NewTypes returns a table that holds the given names, in order.
func NewTypes(names ...string) *Types {
	table := &Types{}
	for _, name := range names {
		table.Intern(name)
	}
	return table
}

// Intern returns the position of name, adding it if it is new.
func (t *Types) Intern(name string) Type {
	if known, ok := t.index[name]; ok {
		return known
	}
	if t.index == nil {
		t.index = map[string]Type{}
	}
	name = strings.Clone(name) // it may be a slice of a large input buffer
	added := Type(len(t.names))
	t.names = append(t.names, name)
	t.index[name] = added
	return added
}

// Lookup returns the position of name, if it has one.
func (t *Types) Lookup(name string) (Type, bool) {
	known, ok := t.index[name]
	return known, ok
}

// Name returns the name at a position.
func (t *Types) Name(at Type) string { return t.names[at] }

// Names returns every name by position. The caller must not change the slice.
func (t *Types) Names() []string { return t.names }

// Entry returns an event as a history keeps it, and adds its type if that is new.
func (t *Types) Entry(e Event) Entry {
	return Entry{Time: e.Time, Type: t.Intern(e.Type), ID: e.ID, Attributes: e.Attributes}
}

// Event is the reverse of Entry.
func (t *Types) Event(user string, e Entry, undated bool) Event {
	return Event{User: user, Type: t.Name(e.Type), Time: e.Time, Undated: undated, ID: e.ID, Attributes: e.Attributes}
}

// Len returns the number of names.
func (t *Types) Len() int { return len(t.names) }
