package lowrank

import (
	"math"

	"github.com/nextwhen/nextwhen/internal/model/timescale"
)

// tape is samples laid out for summing. Histories that slide along one
// user's events overlap, so they share a chain in which each event stands once.
// What does not depend on the weights is worked out once, when it is recorded.
type tape struct {
	*shape
	// window is the length of a full history.
	window int
	chains []chain
	// tiles, if not nil, holds the chains again, by shard.
	tiles [][]tile
	// outcomes are what marks refer to.
	outcomes []outcome
	// repeats[m·K+k] sums exp(−δ_k·age) over the past events of outcome m's own type.
	repeats []float64
	// exposure[v·K+k] integrates that sum for type v over all intervals.
	// baseExposure and repeatExposure do the same for the terms of β and of repeats.
	exposure, baseExposure, repeatExposure []float64
	// priors, by type, and exposure are what smooth changes. trueExposure is the latter as it was recorded.
	priors, trueExposure []float64
	// typeEvents is the outcomes' weight by type.
	typeEvents []float64
	// events is the outcomes' total weight, and logSpeed sums ln of the scale's speed at them.
	events, logSpeed float64
}

type chain struct {
	marks []mark
	// fromStart says that the first mark is the user's first event.
	fromStart bool
	// events is the weight of its outcomes.
	events float64
}

// mark is an event on a chain.
type mark struct {
	// at is the time since the chain's first event, on the scale.
	at  float64
	row int32
	// outcome is the event that ended the interval after this one, or −1.
	outcome int32
}

// outcome is an event to be explained.
type outcome struct {
	gap    float64
	weight float32
	row    int32
}

// baseTerms returns the values of the baseline's terms at the outcome of a position.
// All but the constant fade from the user's first event, so they need it in the window.
func (t *tape) baseTerms(room *timescale.PerTerm, c chain, at int) []float64 {
	room[0] = 1
	if m := &c.marks[at]; c.fromStart && at < t.window {
		t.Remaining(room.Decaying(), m.at+t.outcomes[m.outcome].gap)
		return room[:1+t.Decays]
	}
	return room[:1]
}

// repeatTerms returns what the coefficients of repeats multiply, at a mark's outcome. A pure model has none.
func (t *tape) repeatTerms(room *[2 * timescale.MaxDecays]float64, m *mark) []float64 {
	if t.pure {
		return nil
	}
	clear(room[:])
	copy(room[:], rowOf(t.repeats, m.outcome, t.Decays))
	if o := &t.outcomes[m.outcome]; o.row == m.row {
		t.Remaining((*timescale.PerDecay)(room[t.Decays:]), o.gap)
	}
	return room[:2*t.Decays]
}

// shards groups chains into tasks. Each task sums into tables with a row per
// type, so it must hold enough events to pay for them. Workers play no part here,
// which is why they cannot change a result.
func (t *tape) shards() [][]chain {
	count := 2 * int(math.Round(float64(len(t.outcomes))/float64(2*max(2048, 4*t.types()))))
	total := 0
	for _, c := range t.chains {
		total += len(c.marks)
	}
	var shards [][]chain
	first, marks := 0, 0
	for i, c := range t.chains {
		if marks += len(c.marks); marks*max(1, count) >= (len(shards)+1)*total {
			shards, first = append(shards, t.chains[first:i+1]), i+1
		}
	}
	return shards
}
