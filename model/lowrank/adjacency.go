package lowrank

import (
	"errors"
	"slices"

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
	left perDecay
}

// sourcesOf overwrites dst with the events that excite the outcome at a position of a chain.
func (t *tape) sourcesOf(dst []source, c chain, at int) []source {
	dst = dst[:0]
	o := &t.outcomes[c.marks[at].outcome]
	for _, past := range c.marks[max(0, at+1-t.window) : at+1] {
		if t.allowed.allows(past.row, o.row) {
			dst = append(dst, source{row: past.row})
			t.remaining(&dst[len(dst)-1].left, c.marks[at].at-past.at+o.gap)
		}
	}
	return dst
}

// alongEdges does the work of forward and backward under an adjacency. Each
// outcome then has a state of its own, which is summed from its few sources.
func (p *pass) alongEdges(c chain) {
	for at := range c.marks {
		m := &c.marks[at]
		if m.outcome < 0 {
			continue
		}
		p.sources = p.sourcesOf(p.sources, c, at)
		clear(p.z)
		for _, s := range p.sources {
			for k, left := range s.left[:p.Decays] {
				addScaled(p.z, left, rowOf(p.q, int(s.row)*p.Decays+k, p.rank))
			}
		}
		var left perDecay
		o := &p.outcomes[m.outcome]
		p.remaining(&left, o.gap)
		slope, groups := p.explain(m, p.baseTerms(new(perTerm), c, at), &left), rowOf(p.w.p, o.row, p.rank)
		if !p.deriving {
			continue
		}
		for _, s := range p.sources {
			for k, left := range s.left[:p.Decays] {
				addScaled(rowOf(p.back, int(s.row)*p.Decays+k, p.rank), slope*left, groups)
			}
		}
	}
}

// integrateEdges finishes integrate under an adjacency, given the baseline's
// integral in each group. It uses l.back as scratch.
func (l *likelihood) integrateEdges(cost, w *weights, base []float64) {
	for u := range l.types() {
		copy(rowOf(cost.p, u, l.rank), base)
	}
	l.back = zeroed(l.back, len(l.q))
	// For one cause: the sum of its effects' rows of P, and what it brings each of them.
	reach, brought := make([]float64, l.rank), make([]float64, l.rank)
	for cause, effects := range l.allowed {
		clear(reach)
		clear(brought)
		exposures := rowOf(l.exposure, cause, l.Decays)
		for k, exposure := range exposures {
			addScaled(brought, exposure, rowOf(l.q, cause*l.Decays+k, l.rank))
		}
		for _, effect := range effects {
			addScaled(reach, 1, rowOf(w.p, effect, l.rank))
			addScaled(rowOf(cost.p, effect, l.rank), 1, brought)
		}
		for k, exposure := range exposures {
			addScaled(rowOf(l.back, cause*l.Decays+k, l.rank), exposure, reach)
		}
	}
	l.pullBack(cost, w, l.back)
}
