package trigger

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/timescale"
)

// chain is a run laid out for fitting. Its times count from origin, in units of 1/δ_0.
type chain struct {
	origin event.Time
	events []point
	// first is the position of the first event to be explained. Those before it are only causes.
	first int32
	// Events were watched for from start to end.
	start, end float64
	// rows rise, and groups holds the events of each.
	rows   []int32
	groups []group
	// all and own hold, for each event and decay, Σ exp(−δ·age) over the earlier events: of any type, and of its own.
	all, own []float32
	// exposure is the sum of the groups' exposures.
	exposure []float32
}

type point struct {
	at  float64
	row int32
}

// group is the events of one type in a chain.
type group struct {
	positions []int32
	// exposure integrates Σ exp(−δ·age) over them, for each decay, from the chain's start to its end.
	exposure []float32
}

// find returns a row's group, or nil.
func (c *chain) find(row int32) *group {
	if at, found := slices.BinarySearch(c.rows, row); found {
		return &c.groups[at]
	}
	return nil
}

// fader works out exp(−δ_k·age) for many ages at once.
type fader struct {
	exponents, ages, left []float32
}

// fade returns a row for each of the ages, and empties those. The next call reuses the result.
func (f *fader) fade() kernel.Matrix {
	if len(f.left) < len(f.ages)*kernel.Lanes {
		f.left = kernel.Alloc(cap(f.ages) * kernel.Lanes)
	}
	left := kernel.Matrix{Data: f.left, Stride: kernel.Lanes}
	if len(f.ages) > 0 {
		timescale.FadeAll(left, f.ages, f.exponents)
	}
	f.ages = f.ages[:0]
	return left
}

// recorder turns runs into chains, for one goroutine.
type recorder struct {
	*layout
	fader
	keys []uint64
}

// record lays out a run. Each time is spread over its tick, so that the order in which ties were written counts for nothing.
func (r *recorder) record(c *chain, samples run, rng *rand.Rand) {
	context := samples[0][0].History.Entries
	c.origin, c.first, c.events = context[0].Time, int32(len(context)), make([]point, 0, len(context)+samples.samples())
	add := func(seconds float64, t event.Type) {
		c.events = append(c.events, point{(seconds + r.tick*rng.Float64()) * r.scale.Slowest, r.rows[t]})
	}
	for _, e := range context {
		add(e.Time.Since(c.origin), e.Type)
	}
	for _, piece := range samples {
		for i := range piece {
			s := &piece[i]
			if end := s.Start().Since(c.origin) + s.Recorded; s.Censored {
				c.end = end * r.scale.Slowest
			} else {
				add(end, s.Next)
			}
		}
	}
	slices.SortFunc(c.events, func(a, b point) int { return cmp.Compare(a.at, b.at) })
	c.start, c.end = c.events[c.first-1].at, max(c.end, c.events[len(c.events)-1].at)
	r.gather(c)
	r.accumulate(c)
	r.expose(c)
}

// gather sorts a chain's events into groups.
func (r *recorder) gather(c *chain) {
	r.keys = r.keys[:0]
	for at, e := range c.events {
		r.keys = append(r.keys, uint64(e.row)<<32|uint64(at))
	}
	slices.Sort(r.keys)
	positions, first := make([]int32, len(r.keys)), 0
	for i, key := range r.keys {
		if positions[i] = int32(key); i+1 == len(r.keys) || r.keys[i+1]>>32 != key>>32 {
			c.rows, c.groups, first = append(c.rows, int32(key>>32)), append(c.groups, group{positions: positions[first : i+1]}), i+1
		}
	}
}

// accumulate fills a chain's all and own.
func (r *recorder) accumulate(c *chain) {
	decays := r.scale.Decays
	c.all, c.own = make([]float32, len(c.events)*decays), make([]float32, len(c.events)*decays)
	for at, e := range c.events[1:] {
		r.ages = append(r.ages, float32(e.at-c.events[at].at))
	}
	for _, g := range c.groups {
		for i, at := range g.positions[1:] {
			r.ages = append(r.ages, float32(c.events[at].at-c.events[g.positions[i]].at))
		}
	}
	left, next := r.fade(), len(c.events)-1
	for at := range next {
		carry(c.all[(at+1)*decays:], c.all[at*decays:], left.Row(at, decays))
	}
	for _, g := range c.groups {
		for i, at := range g.positions[1:] {
			carry(c.own[int(at)*decays:], c.own[int(g.positions[i])*decays:], left.Row(next, decays))
			next++
		}
	}
}

// carry sets dst to what is left of an event and of the sums before it.
func carry(dst, before, left []float32) {
	dst, before = dst[:len(left)], before[:len(left)]
	for k, share := range left {
		dst[k] = (before[k] + 1) * share
	}
}

// expose fills the exposures of a chain and its groups.
func (r *recorder) expose(c *chain) {
	decays, unit := r.scale.Decays, timescale.Scale{Slowest: 1, Decays: r.scale.Decays}
	room := make([]float32, (1+len(c.groups))*decays)
	c.exposure = room[:decays]
	var integrals, left timescale.PerDecay
	for i := range c.groups {
		g := &c.groups[i]
		g.exposure = room[(1+i)*decays:][:decays]
		for _, position := range g.positions {
			at := c.events[position].at
			if unit.Integrals(&integrals, c.end-max(at, c.start)); at < c.start {
				unit.Remaining(&left, c.start-at)
				for k := range decays {
					integrals[k] *= left[k]
				}
			}
			for k := range g.exposure {
				g.exposure[k] += float32(integrals[k])
			}
		}
		addTo(c.exposure, g.exposure)
	}
}

func addTo(dst, x []float32) {
	for k, value := range x {
		dst[k] += value
	}
}
