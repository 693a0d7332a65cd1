package lowrank

import (
	"cmp"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// stranger is an event whose type has no row, and its position in the history.
type stranger struct {
	kind event.Type
	at   int
}

// Recalled implements model.Recaller: the term for repeats needs no row.
func (f *predictor) Recalled() []model.Candidate {
	f.recalled = f.recalled[:0]
	if len(f.rowless) == 0 {
		return nil
	}
	left, speed := f.at(f.silence)
	// By name, so that no result depends on the order of the table.
	slices.SortStableFunc(f.rowless, func(a, b stranger) int { return cmp.Compare(f.types.Name(a.kind), f.types.Name(b.kind)) })
	for i, s := range f.rowless {
		if i == 0 || s.kind != f.rowless[i-1].kind {
			f.recalled = append(f.recalled, model.Candidate{Type: f.types.Name(s.kind), Row: f.p.Domain.Vocabulary.Other()})
		}
		c := &f.recalled[len(f.recalled)-1]
		c.P += f.through(s.at, f.repeatOf(s.at), &f.weights)
		c.Intensity += speed * f.through(s.at, f.repeatOf(s.at), &left)
	}
	f.recalled = slices.DeleteFunc(f.recalled, func(c model.Candidate) bool { return c.P == 0 || c.Type == model.OtherName })
	return f.recalled
}
