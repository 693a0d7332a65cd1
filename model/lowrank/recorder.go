package lowrank

import (
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// chainMarks is the length at which a chain is cut, which bounds scratch memory
// and the rounding error of subtracting old events.
const chainMarks = 2048

// recorder writes a tape.
type recorder struct {
	*tape
	rows []int32
	// open is the chain being written, and newest the entry at its end.
	open   chain
	newest *event.Entry
	// left[j] is how much remains of mark j at the end of the chain, for those in the window.
	left []perDecay
}

func newTape(data *model.Data, s *shape) *tape {
	r := recorder{rows: s.domain.Vocabulary.Map(data.Types).Rows(), tape: &tape{
		shape: s, outcomes: make([]outcome, 0, len(data.Samples)), repeats: make([]float64, 0, len(data.Samples)*s.Decays),
		exposure: make([]float64, s.types()*s.Decays), baseExposure: make([]float64, s.Decays+1), repeatExposure: make([]float64, 2*s.Decays),
	}}
	for i := range data.Samples {
		r.window = max(r.window, len(data.Samples[i].History.Entries))
	}
	for i := range data.Samples {
		r.follow(&data.Samples[i].History)
		r.record(&data.Samples[i])
	}
	r.cut()
	for v := range s.types() {
		addScaled(r.repeatExposure[:s.Decays], 1, rowOf(r.exposure, v, s.Decays))
	}
	return r.tape
}

// follow makes the open chain end in a history.
func (r *recorder) follow(h *event.History) {
	shared := r.shared(h.Entries)
	if shared == 0 {
		r.cut()
		r.open.fromStart = h.Dropped == 0
	}
	for j := shared; j < len(h.Entries); j++ {
		gap := 0.0
		if j > 0 {
			gap = r.between(h.Entries[j-1], h.Entries[j])
		}
		r.extend(r.rows[h.Entries[j].Type], gap)
	}
	r.newest = &h.Entries[len(h.Entries)-1]
}

// shared returns how many leading entries of a history are already at the end of
// the open chain. It is 0 if the history needs a new one.
func (r *recorder) shared(entries []event.Entry) int {
	marks := len(r.open.marks)
	for shared := min(marks, len(entries)-1); shared > 0 && marks < chainMarks+r.window; shared-- {
		if &entries[shared-1] == r.newest && len(entries) == min(r.window, marks+len(entries)-shared) {
			return shared
		}
	}
	return 0
}

func (r *recorder) cut() {
	if len(r.open.marks) > 0 {
		r.chains = append(r.chains, chain{slices.Clone(r.open.marks), r.open.fromStart})
	}
	r.open.marks, r.left = r.open.marks[:0], r.left[:0]
}

// extend adds an event to the open chain.
func (r *recorder) extend(row int32, gap float64) {
	marks := r.open.marks
	m := mark{row: row, outcome: -1, sinceLast: 1, sinceDropped: 1, untilOutcome: 1}
	if len(marks) > 0 {
		m.at, m.sinceLast = marks[len(marks)-1].at+gap, r.faded(gap)
	}
	if len(marks) >= r.window {
		m.sinceDropped = r.faded(m.at - marks[len(marks)-r.window].at)
	}
	r.open.marks = append(r.open.marks, m)
	var kept perDecay
	r.remaining(&kept, gap)
	for j := max(0, len(marks)+1-r.window); j < len(marks); j++ {
		left := &r.left[j]
		for k, factor := range kept[:r.Decays] {
			left[k] *= factor
		}
	}
	r.remaining(&kept, 0)
	r.left = append(r.left, kept)
}

// record adds the interval that follows the open chain's end.
func (r *recorder) record(sample *model.Sample) {
	first := len(r.open.marks) - len(sample.History.Entries)
	history, left, next, weight := r.open.marks[first:], r.left[first:], r.rows[sample.Next], float64(sample.Weight)
	gap, speed := r.warp(sample.History.Last().Time, sample.Gap)
	var integrals, repeats, read perDecay
	r.integrals(&integrals, gap)
	for k := range r.Decays {
		integrals[k] *= weight
	}
	r.baseExposure[0] += weight * gap
	if r.open.fromStart && first == 0 {
		addProducts(r.baseExposure[1:], integrals[:], left[0][:])
	}
	addScaled(r.repeatExposure[r.Decays:], 1, integrals[:])
	for j := range history {
		addProducts(rowOf(r.exposure, history[j].row, r.Decays), integrals[:], left[j][:])
		if history[j].row == next {
			addScaled(repeats[:r.Decays], 1, left[j][:])
		}
	}
	if sample.Censored || weight == 0 {
		return
	}
	last := &history[len(history)-1]
	last.outcome, last.untilOutcome = int32(len(r.outcomes)), r.faded(gap)
	r.outcomes = append(r.outcomes, outcome{gap: gap, weight: sample.Weight, row: next})
	r.remaining(&read, gap)
	for k := range r.Decays {
		r.repeats = append(r.repeats, repeats[k]*read[k])
	}
	r.events += weight
	r.logSpeed += weight * math.Log(speed)
}
