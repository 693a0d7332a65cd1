package lowrank

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// chainMarks is the length at which a chain is cut, which bounds scratch memory
// and the rounding error of subtracting old events.
const chainMarks = 2048

// tape is samples laid out for the recursions. Histories that slide along one
// user's events overlap, so they share a chain in which each event stands once.
// What does not depend on the weights is worked out here, once.
type tape struct {
	*shape
	// window is the length of a full history.
	window int
	chains [][]mark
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
	// fromStart says that the history reaches back to the user's first event.
	fromStart bool
}

func newTape(data *model.Data, s *shape) *tape {
	t := &tape{
		shape: s, outcomes: make([]outcome, 0, len(data.Samples)), repeats: make([]float64, 0, len(data.Samples)*s.Decays),
		exposure: make([]float64, s.types()*s.Decays), baseExposure: make([]float64, s.Decays+1),
		repeatExposure: make([]float64, 2*s.Decays),
	}
	for i := range data.Samples {
		t.window = max(t.window, len(data.Samples[i].History.Entries))
	}
	rows := s.domain.Vocabulary.Map(data.Types).Rows()
	var chain []mark
	var newest *event.Entry
	// state[j] is how much remains of the chain's event j, for those in the window.
	var state []perDecay
	for i := range data.Samples {
		sample := &data.Samples[i]
		entries := sample.History.Entries
		shared := t.shared(chain, newest, entries)
		if shared == 0 && len(chain) > 0 {
			t.chains, chain, state = append(t.chains, append([]mark(nil), chain...)), chain[:0], state[:0]
		}
		for j := shared; j < len(entries); j++ {
			m := mark{row: rows[entries[j].Type], outcome: -1}
			if j > 0 {
				m.at = chain[len(chain)-1].at + s.between(entries[j-1], entries[j])
			}
			chain = append(chain, m)
			state = t.age(state, chain)
		}
		newest = &entries[len(entries)-1]
		first := len(chain) - len(entries)
		t.record(sample, rows[sample.Next], chain[first:], state[first:])
	}
	t.chains = append(t.chains, chain)
	for v := range s.types() {
		addScaled(t.repeatExposure[:s.Decays], 1, rowOf(t.exposure, v, s.Decays))
	}
	return t
}

// shared returns how many leading entries of a history are already at the end of
// the chain, which ends in newest. It is 0 if the history needs a new chain.
func (t *tape) shared(chain []mark, newest *event.Entry, entries []event.Entry) int {
	for shared := len(entries) - 1; shared > 0 && len(chain) < chainMarks+t.window; shared-- {
		if &entries[shared-1] == newest && len(entries) == min(t.window, len(chain)+len(entries)-shared) && shared <= len(chain) {
			return shared
		}
	}
	return 0
}

// age moves the state on to the chain's newest event.
func (t *tape) age(state []perDecay, chain []mark) []perDecay {
	var step, whole perDecay
	if last := len(chain) - 1; last > 0 {
		t.remaining(&step, chain[last].at-chain[last-1].at)
	}
	for j := max(0, len(chain)-t.window); j < len(state); j++ {
		left := &state[j]
		for k, factor := range step[:t.Decays] {
			left[k] *= factor
		}
	}
	t.remaining(&whole, 0)
	return append(state, whole)
}

// record adds the interval that follows a history.
func (t *tape) record(sample *model.Sample, next int32, history []mark, state []perDecay) {
	weight, fromStart := float64(sample.Weight), sample.History.Dropped == 0
	gap, speed := t.warp(sample.History.Last().Time, sample.Gap)
	var integrals, repeats, left perDecay
	t.integrals(&integrals, gap)
	for k := range t.Decays {
		integrals[k] *= weight
	}
	t.baseExposure[0] += weight * gap
	addScaled(t.repeatExposure[t.Decays:], 1, integrals[:])
	if fromStart {
		addProducts(t.baseExposure[1:], integrals[:], state[0][:])
	}
	for j, m := range history {
		addProducts(t.exposure[int(m.row)*t.Decays:][:t.Decays], integrals[:], state[j][:])
		if m.row == next {
			addScaled(repeats[:t.Decays], 1, state[j][:])
		}
	}
	if sample.Censored || weight == 0 {
		return
	}
	history[len(history)-1].outcome = int32(len(t.outcomes))
	t.outcomes = append(t.outcomes, outcome{gap: gap, weight: sample.Weight, row: next, fromStart: fromStart})
	t.remaining(&left, gap)
	for k := range t.Decays {
		t.repeats = append(t.repeats, repeats[k]*left[k])
	}
	t.events += weight
	t.logSpeed += weight * math.Log(speed)
}

// baseTerms returns the values of the baseline's terms at the outcome of a mark.
// All but the constant fade from the user's first event, so they need it in view.
func (t *tape) baseTerms(room *perTerm, m mark) []float64 {
	room[0] = 1
	if o := &t.outcomes[m.outcome]; o.fromStart {
		t.remaining(room.decaying(), m.at+o.gap)
		return room[:1+t.Decays]
	}
	return room[:1]
}

// newestTerms returns the values, at the outcome of a mark, of the terms for
// repeating the newest event. There are none if it is of another type.
func (t *tape) newestTerms(room *perDecay, m mark) []float64 {
	if o := &t.outcomes[m.outcome]; o.row == m.row {
		t.remaining(room, o.gap)
		return room[:t.Decays]
	}
	return nil
}

// history returns the marks that are remembered just after position p of a chain.
func (t *tape) history(chain []mark, p int) []mark { return chain[max(0, p+1-t.window) : p+1] }

// shards groups chains into tasks. Each task sums into tables with a row per
// type, so it must hold enough events to pay for them. Workers play no part here,
// which is why they cannot change a result.
func (t *tape) shards() [][][]mark {
	count := max(1, len(t.outcomes)/max(2048, 8*t.types()))
	if count > 1 {
		count &^= 1
	}
	total := 0
	for _, chain := range t.chains {
		total += len(chain)
	}
	var shards [][][]mark
	first, marks := 0, 0
	for i, chain := range t.chains {
		if marks += len(chain); marks*count >= (len(shards)+1)*total {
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
	mean := make([]float64, t.Decays)
	for v := range t.types() {
		addScaled(mean, 1/float64(t.types()), rowOf(t.exposure, v, t.Decays))
	}
	for at, exposure := range t.exposure {
		t.exposure[at] += share * (mean[at%t.Decays] - exposure)
	}
}
