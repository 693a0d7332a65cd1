package stream

import (
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/codec"
	"github.com/nextwhen/nextwhen/model"
)

// maxTypeBytes bounds the names that a home lists, as model.MaxTypes does their number. Both bound the unlisted ones in memory too.
const maxTypeBytes = 8 << 20

// typeTable names a home's types. Profiles hold the position of a type that is listed in Redis, and the name of any other.
// A type is listed once a second user has it, so ids in the type field take no room for good, and go when their user does.
type typeTable struct {
	*codec.Table
	// firstUser holds a hash of the user who brought each type that is not listed.
	firstUser map[event.Type]uint64
	// listedBytes and unlistedBytes count the names. Those of the types from counted on are yet to be added.
	listedBytes, unlistedBytes, counted int
}

func newTypeTable(listed *codec.Table) typeTable {
	t := typeTable{Table: listed, firstUser: map[event.Type]uint64{}, counted: listed.Types.Len()}
	for _, name := range listed.Types.Names() {
		t.listedBytes += len(name)
	}
	return t
}

// intern returns the type of a user's event, and whether that has just been listed.
func (t *typeTable) intern(name, user string) (_ event.Type, listed bool) {
	known := t.Types.Intern(name)
	if t.Lists(known) {
		return known, false
	}
	hash := event.HashUser("", user, 0)
	first, seen := t.firstUser[known]
	if !seen {
		t.firstUser[known] = hash
	}
	if !seen || first == hash || t.Len() >= model.MaxTypes || t.listedBytes+len(name) > maxTypeBytes {
		return known, false
	}
	delete(t.firstUser, known)
	t.List(known)
	t.listedBytes += len(name)
	return known, true
}

// crowded reports whether the names that have come since the table was made are past the bounds.
func (t *typeTable) crowded() bool {
	for _, name := range t.Types.Names()[t.counted:] {
		t.unlistedBytes += len(name)
	}
	t.counted = t.Types.Len()
	return t.counted-t.Len() > model.MaxTypes || t.unlistedBytes > 2*maxTypeBytes
}

// intern is the step's.
func (h *home) intern(name string) event.Type {
	before := h.types.Types.Len()
	known, listed := h.types.intern(name, h.item.User)
	if listed {
		h.batch.change.Types = append(h.batch.change.Types, name)
	}
	if h.types.Types.Len() > before && len(h.types.firstUser) > manyUnlisted {
		h.state.StrayType, h.state.StrayTypeAt = name, h.batch.fetched
	}
	return known
}

// manyUnlisted is the number of types of one user each from which the type field seems to hold ids.
const manyUnlisted = 5000
