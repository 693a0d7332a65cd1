package lowrank

import (
	"math"

	"github.com/nextwhen/nextwhen/internal/model/timescale"
)

// room returns the time on the scale from a silence to the horizon. Past the
// horizon it is an instant, so that only the rates at the silence count.
func (f *predictor) room(silence float64) float64 {
	if !f.p.Bounded {
		return math.Inf(1)
	}
	from, _ := f.Warp(f.start, silence)
	until, _ := f.Warp(f.start, f.p.Domain.Horizon)
	return max(until-from, 1e-8/f.Decay(f.Decays-1))
}

// node is a point of the sum in lifetimes, at x = exp(number/2). No history has a part in it, so most forecasts share it.
type node struct {
	number  int
	room, x float64
	// integrals holds each term's integral up to the node, and areas its value there times d age/d ln x.
	integrals, areas timescale.PerTerm
}

func (f *predictor) node(number int, room float64) *node {
	n := &f.nodes[uint(number)%uint(len(f.nodes))]
	if n.number != number || n.room != room {
		n.number, n.room, n.x = number, room, math.Exp(float64(number)/2)
		squeeze := 1 / (1 + n.x/room)
		age := n.x * squeeze
		n.integrals[0], n.areas[0] = age, 1
		f.Integrals(n.integrals.Decaying(), age)
		f.Remaining(n.areas.Decaying(), age)
		for term := range 1 + f.Decays {
			n.areas[term] *= age * squeeze
		}
	}
	return n
}

// lifetimes returns the integral of each term times the chance of silence, from a
// silence on. A coefficient times it is the chance that the next event is its doing.
// With age = x/(1 + x/room), it sums by the trapezoid rule in ln x, which is exact
// to about 1e-7 at this spacing.
func (f *predictor) lifetimes(silence float64) timescale.PerTerm {
	const spacing, certain = 1.6487212707001282, 18 // exp(1/2), and a hazard that leaves 1e-8
	weights, _ := f.at(silence)
	var coefficients, sums timescale.PerTerm
	addProducts(coefficients[:], weights[:], f.total[:])
	room, terms := f.room(silence), 1+f.Decays
	// Before the first node, a term's area is x·(1 − (fall + δ)·x) to 1e-4, which makes two geometric series.
	fall := dot(weights[:], f.total[:]) + 2/room
	n := f.node(int(math.Floor(2*math.Log(1e-2/(fall+f.Decay(f.Decays-1))))), room)
	sums[0] = n.x/(spacing-1) - fall*n.x*n.x/(math.E-1)
	for k, decay := 0, f.Slowest; k < f.Decays; k, decay = k+1, decay*timescale.Ratio {
		sums[1+k] = sums[0] - decay*n.x*n.x/(math.E-1)
	}
	for ; n.x < 1e7*room; n = f.node(n.number+1, room) {
		hazard := dot(coefficients[:terms], n.integrals[:])
		if !(hazard < certain) {
			break
		}
		addScaled(sums[:terms], math.Exp(-hazard), n.areas[:])
	}
	total := dot(sums[:], coefficients[:])
	for term := range weights {
		weights[term] *= sums[term] / total
	}
	return weights
}
