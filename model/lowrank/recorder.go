package lowrank

import (
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/timescale"
	"github.com/nextwhen/nextwhen/model"
)

// chainMarks is the length at which a chain is cut, which bounds the size of a shard
// and the rounding error of subtracting old events.
const chainMarks = 2048

// recorder writes a tape.
type recorder struct {
	*tape
	rows []int32
	// open is the chain being written, and newest the entry at its end.
	open   chain
	newest *event.Entry
	// spent[j] is the weighted integral of each decay over the interval after mark j.
	spent []timescale.PerDecay
	// fades[j] is what remains at mark j.
	fades []fade
	// presence holds what each type has in the window, unless the model is pure.
	presence []presence
}

// fade is how much remains under the slowest decay: since the mark before, and since
// the mark that is pushed out of the window. It is 0 if there is none.
type fade struct{ sinceLast, sinceDropped float64 }

// presence sums exp(−δ_k·age) over some marks of one type, as of the newest of them.
type presence struct {
	marks int
	at    float64
	sum   timescale.PerDecay
}

func newTape(data *model.Data, s *shape) *tape {
	r := recorder{rows: s.domain.Vocabulary.Map(data.Types).Rows(), presence: make([]presence, s.types()), tape: &tape{
		shape: s, outcomes: make([]outcome, 0, len(data.Samples)), priors: slices.Repeat([]float64{prior}, s.types()), typeEvents: make([]float64, s.types()),
		exposure: make([]float64, s.types()*s.Decays), baseExposure: make([]float64, s.Decays+1), repeatExposure: make([]float64, 2*s.Decays),
	}}
	if !s.pure {
		r.repeats = make([]float64, len(data.Samples)*s.Decays)
	}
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
			gap = r.Between(h.Entries[j-1], h.Entries[j])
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
	marks := r.open.marks
	if len(marks) == 0 {
		return
	}
	r.expose()
	for _, m := range marks[max(0, len(marks)-r.window):] {
		r.presence[m.row] = presence{}
	}
	r.open.marks = slices.Clone(marks)
	r.chains = append(r.chains, r.open)
	r.open, r.spent, r.fades = chain{marks: marks[:0]}, r.spent[:0], r.fades[:0]
}

// expose adds the open chain's marks to the exposure of their types. A mark is
// exposed in its own interval and, faded, wherever the next mark is, but for the
// one interval in which it has left the window.
func (r *recorder) expose() {
	marks := r.open.marks
	var exposed timescale.PerDecay
	for j, m := range slices.Backward(marks) {
		for k, left := 0, r.fades[j].sinceLast; k < r.Decays; k, left = k+1, timescale.LeftNext(left) {
			exposed[k] += r.spent[j][k]
			r.exposure[int(m.row)*r.Decays+k] += exposed[k]
			if j == 0 && r.open.fromStart {
				r.baseExposure[1+k] += exposed[k]
			}
			exposed[k] *= left
		}
		if out := j - 1 + r.window; out < len(marks) {
			for k, left := 0, r.fades[out].sinceDropped; k < r.Decays; k, left = k+1, timescale.LeftNext(left) {
				exposed[k] = max(0, exposed[k]-left*r.spent[out][k])
			}
		}
	}
}

// extend adds an event to the open chain.
func (r *recorder) extend(row int32, gap float64) {
	marks := r.open.marks
	m, f := mark{row: row, outcome: -1}, fade{}
	if len(marks) > 0 {
		m.at = marks[len(marks)-1].at + gap
		f.sinceLast, _ = r.Fade(gap)
	}
	if len(marks) >= r.window {
		dropped := &marks[len(marks)-r.window]
		f.sinceDropped, _ = r.Fade(m.at - dropped.at)
		r.leave(&r.presence[dropped.row], dropped.at)
	}
	r.enter(&r.presence[row], m.at)
	r.open.marks, r.spent, r.fades = append(r.open.marks, m), append(r.spent, timescale.PerDecay{}), append(r.fades, f)
}

// sumAt sets dst, which may be a presence's own sum, to that sum some time after its newest mark.
func (r *recorder) sumAt(dst []float64, p *presence, age float64) {
	if p.marks == 0 {
		clear(dst)
		return
	}
	left, _ := r.Fade(age)
	for k := range dst {
		dst[k], left = left*p.sum[k], timescale.LeftNext(left)
	}
}

func (r *recorder) enter(p *presence, at float64) {
	if r.pure {
		return
	}
	r.sumAt(p.sum[:r.Decays], p, at-p.at)
	p.marks, p.at = p.marks+1, at
	for k := range r.Decays {
		p.sum[k]++
	}
}

func (r *recorder) leave(p *presence, at float64) {
	if p.marks = max(0, p.marks-1); p.marks > 0 {
		var left timescale.PerDecay
		r.Remaining(&left, p.at-at)
		addScaled(p.sum[:r.Decays], -1, left[:])
	}
}

// record adds the interval that follows the open chain's end.
func (r *recorder) record(sample *model.Sample) {
	end, next, weight := len(r.open.marks)-1, r.rows[sample.Next], float64(sample.Weight)
	gap, speed := r.Warp(sample.Start(), sample.Gap)
	var integrals timescale.PerDecay
	r.Integrals(&integrals, gap)
	addScaled(r.spent[end][:r.Decays], weight, integrals[:])
	addScaled(r.repeatExposure[r.Decays:], weight, integrals[:])
	r.baseExposure[0] += weight * gap
	if sample.Censored || weight == 0 {
		return
	}
	last, own := &r.open.marks[end], &r.presence[next]
	last.outcome = int32(len(r.outcomes))
	r.outcomes = append(r.outcomes, outcome{gap: gap, weight: sample.Weight, row: next})
	if !r.pure {
		r.sumAt(rowOf(r.repeats, last.outcome, r.Decays), own, last.at-own.at+gap)
	}
	r.typeEvents[next] += weight
	r.open.events += weight
	r.events += weight
	if r.Clock != nil {
		r.logSpeed += weight * math.Log(speed)
	}
}
