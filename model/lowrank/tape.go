package lowrank

import "math"

// tape is samples laid out for the recursions. Histories that slide along one
// user's events overlap, so they share a chain in which each event stands once.
// What does not depend on the weights is worked out once, when it is recorded.
type tape struct {
	*shape
	// window is the length of a full history.
	window int
	chains []chain
	// outcomes are what marks refer to.
	outcomes []outcome
	// repeats[m·K+k] sums exp(−δ_k·age) over the past events of outcome m's own type.
	repeats []float64
	// exposure[v·K+k] integrates that sum for type v over all intervals.
	// baseExposure and repeatExposure do the same for the terms of β and of repeats.
	exposure, baseExposure, repeatExposure []float64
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
	at float64
	// How much fades, under the slowest decay: since the mark before, since the mark
	// that this one pushes out of the window, and until the outcome. 1 if there is none.
	sinceLast, sinceDropped, untilOutcome float64
	row                                   int32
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
func (t *tape) baseTerms(room *perTerm, c chain, at int) []float64 {
	room[0] = 1
	if m := &c.marks[at]; c.fromStart && at < t.window {
		t.remaining(room.decaying(), m.at+t.outcomes[m.outcome].gap)
		return room[:1+t.Decays]
	}
	return room[:1]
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

// smooth moves a share of each type's exposure to the mean of all types. Without
// it, a type that is seen twice, in one busy user, is credited with dozens of
// offspring, which misleads about every other user of it.
func (t *tape) smooth() {
	const share = 0.2
	for at, exposure := range t.exposure {
		t.exposure[at] += share * (t.repeatExposure[at%t.Decays]/float64(t.types()) - exposure)
	}
}
