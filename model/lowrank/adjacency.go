package lowrank

import (
	"errors"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/timescale"
	"github.com/nextwhen/nextwhen/model"
)

// Link lets one type excite another.
type Link struct{ Cause, Effect string }

// adjacency lists, for each row, the rows that it may excite, in rising order.
// A nil adjacency allows every pair.
type adjacency [][]int32

// newAdjacency ignores links of types that have no row.
func newAdjacency(links []Link, v *model.Vocabulary) (adjacency, error) {
	if len(links) == 0 {
		return nil, nil
	}
	a, known := make(adjacency, v.Rows()), false
	for _, link := range links {
		if cause, effect := v.Row(link.Cause), v.Row(link.Effect); cause != v.Other() && effect != v.Other() {
			a[cause], known = append(a[cause], int32(effect)), true
		}
	}
	if !known {
		return nil, errors.New("no edge of the adjacency joins two types that are in the data")
	}
	for cause := range a {
		slices.Sort(a[cause])
		a[cause] = slices.Compact(a[cause])
	}
	return a, nil
}

func (a adjacency) allows(cause, effect int32) bool {
	if a == nil {
		return true
	}
	_, found := slices.BinarySearch(a[cause], effect)
	return found
}

func (a adjacency) fits(rows int) bool {
	for _, effects := range a {
		for i, effect := range effects {
			if effect < 0 || int(effect) >= rows || i > 0 && effect <= effects[i-1] {
				return false
			}
		}
	}
	return a == nil || len(a) == rows
}

// source is a past event that excites an outcome, and how much remains of it there.
type source struct {
	row  int32
	left timescale.PerDecay
}

// sourcesOf overwrites dst with the events that excite the outcome at a position of a chain.
func (t *tape) sourcesOf(dst []source, c chain, at int) []source {
	dst = dst[:0]
	o := &t.outcomes[c.marks[at].outcome]
	for _, past := range c.marks[max(0, at+1-t.window) : at+1] {
		if t.allowed.allows(past.row, o.row) {
			dst = append(dst, source{row: past.row})
			t.Remaining(&dst[len(dst)-1].left, c.marks[at].at-past.at+o.gap)
		}
	}
	return dst
}

// integrateEdges finishes integrate under an adjacency, given the baseline's
// integral in each group. It uses d.back as scratch.
func (d *direct) integrateEdges(cost, w *weights, base []float64) {
	for u := range d.types() {
		copy(rowOf(cost.p, u, d.rank), base)
	}
	d.back = zeroed(d.back, len(d.q))
	// For one cause: the sum of its effects' rows of P, and what it brings each of them.
	reach, brought := make([]float64, d.rank), make([]float64, d.rank)
	for cause, effects := range d.allowed {
		clear(reach)
		clear(brought)
		exposures := rowOf(d.exposure, cause, d.Decays)
		for k, exposure := range exposures {
			addScaled(brought, exposure, rowOf(d.q, cause*d.Decays+k, d.rank))
		}
		for _, effect := range effects {
			addScaled(reach, 1, rowOf(w.p, effect, d.rank))
			addScaled(rowOf(cost.p, effect, d.rank), 1, brought)
		}
		for k, exposure := range exposures {
			addScaled(rowOf(d.back, cause*d.Decays+k, d.rank), exposure, reach)
		}
	}
	d.pullBack(cost, w)
}
