package stream

import (
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// maxTypeBytes bounds the names in a type table, as model.MaxTypes does their number.
const maxTypeBytes = 8 << 20

// position returns that of a type which has been interned.
func (h *home) position(name string) event.Type {
	known, ok := h.types.Lookup(name)
	if !ok {
		known, _ = h.types.Lookup(model.OtherName)
	}
	return known
}

// intern returns a type's position in the home's table. Once that is full, new types share one.
func (h *home) intern(name string) event.Type {
	if known, ok := h.types.Lookup(name); ok {
		return known
	}
	if name != model.OtherName && (h.types.Len() >= model.MaxTypes || h.typeBytes+len(name) > maxTypeBytes) {
		h.batch.counts.Pooled++
		h.state.Unnamed = name
		return h.intern(model.OtherName)
	}
	h.typeBytes += len(name)
	h.batch.change.Types = append(h.batch.change.Types, name)
	return h.types.Intern(name)
}
