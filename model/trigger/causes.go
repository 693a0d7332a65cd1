package trigger

import (
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/model"
)

// Tracer finds which earlier event of a history set off a later one. It keeps
// nothing between calls but scratch memory, and belongs to one goroutine.
type Tracer struct {
	*Set
	fader
	types *event.Types
	rows  *model.RowMap
	// decays holds each δ, per second.
	decays []float32
	// slots holds, for each row, 1 + its place among the causes of the effect in hand, or 0.
	slots []int32
	// activity sums what is left of all earlier events, under each decay.
	activity []float32
	cause    model.Cause
}

// NewTracer returns a tracer for histories whose types are positions in the given table, which may grow between calls.
func (s *Set) NewTracer(types *event.Types) *Tracer {
	t := &Tracer{
		Set: s, fader: fader{exponents: s.p.Scale.Exponents()}, types: types, rows: s.domain.Vocabulary.Map(types),
		slots: make([]int32, len(s.p.Effects)), activity: kernel.Alloc(kernel.Lanes),
	}
	for k := range s.p.Scale.Decays {
		t.decays = append(t.decays, float32(s.p.Scale.Decay(k)))
	}
	return t
}

// Parent returns the position of the entry that most likely set off the last, and the chance that it did.
// If it is likelier that none did, the position is −1, and the chance is of that.
func (t *Tracer) Parent(entries []event.Entry) (position int, chance float64) {
	rows, last := t.rows.Rows(), len(entries)-1
	e := &t.p.Effects[rows[entries[last].Type]]
	if len(e.Causes) == 0 || last == 0 {
		return -1, 1
	}
	for _, earlier := range entries[:last] {
		// Two times within one tick are a third of it apart, on average.
		t.ages = append(t.ages, float32(t.p.Scale.Slowest*max(entries[last].Time.Since(earlier.Time), t.domain.Tick/3)))
	}
	left, decays := t.fade(), t.p.Scale.Decays
	kernel.SumRows(t.activity, nil, left, last)
	spontaneous := float64(e.Base) + t.rate(e.Activity, t.activity)

	for i, c := range e.Causes {
		t.slots[c.Row] = int32(1 + i)
	}
	position, best, total := -1, spontaneous, spontaneous
	for at := last - 1; at >= 0; at-- {
		if slot := t.slots[rows[entries[at].Type]]; slot > 0 {
			rate := t.rate(e.Causes[slot-1].Offspring, left.Row(at, decays))
			if total += rate; rate > best {
				position, best = at, rate
			}
		}
	}
	for _, c := range e.Causes {
		t.slots[c.Row] = 0
	}
	if total == 0 {
		return -1, 1
	}
	return position, best / total
}

// Cause says what set off the newest event of a history. The next call reuses the result, which is nil if nothing did.
func (t *Tracer) Cause(h *event.History) *model.Cause {
	parent, chance := t.Parent(h.Entries)
	if parent < 0 {
		return nil
	}
	root, depth := parent, 0
	for next := parent; next >= 0; next, _ = t.Parent(h.Entries[:next+1]) {
		root, depth = next, depth+1
	}
	t.cause = model.Cause{Parent: t.earlier(h, parent), Root: t.earlier(h, root), P: chance, Depth: depth}
	return &t.cause
}

func (t *Tracer) earlier(h *event.History, at int) model.Earlier {
	return model.Earlier{Type: t.types.Name(h.Entries[at].Type), Time: h.Entries[at].Time, Back: len(h.Entries) - 1 - at}
}

// rate returns Σ_k offspring_k·δ_k·left_k, in events per second.
func (t *Tracer) rate(offspring, left []float32) (rate float64) {
	for k, count := range offspring {
		rate += float64(count) * float64(t.decays[k]) * float64(left[k])
	}
	return rate
}
