package lowrank

import (
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

// NewPredictor implements model.Model.
func (m *Model) NewPredictor(types *event.Types) model.Predictor {
	decays := m.p.Scale.Decays
	return &predictor{
		Model: m, scale: m.p.Scale, types: types, rows: m.p.Domain.Vocabulary.Map(types),
		state: kernel.Alloc(decays * m.width), groups: kernel.Alloc((1 + decays) * m.width),
		mix: make([]float32, m.p.Rank), next: kernel.Alloc(m.byGroup.Stride),
	}
}

// predictor holds every intensity as Σ_term coefficient·exp(−δ_term·age), with
// the age counted on the model's scale from the history's last event.
type predictor struct {
	*Model
	*scale
	types *event.Types
	rows  *model.RowMap
	start event.Time
	// past holds the history's events, and how much remains of each at its end.
	past []source
	// rowless lists those whose types have no row.
	rowless []stranger
	// groups holds the coefficients of z, by term and group, and total those of Σ_u λ_u.
	groups []float32
	total  perTerm

	// last is where Gap last looked.
	last probe

	// silence and weights are from the last call to Next.
	silence float64
	weights perTerm

	recalled         []model.Candidate
	terms            []kernel.Term
	state, mix, next []float32
	backwards        bool
}

func (f *predictor) Forecast(h *event.History) model.Forecast {
	f.remember(h)
	clear(f.groups)
	if f.p.Adjacency == nil {
		f.exciteGroups()
	}
	f.total, f.last = perTerm{}, probe{}
	for term := range 1 + f.Decays {
		share := float32(1)
		if term > 0 {
			if share = float32(f.past[0].left[term-1]); h.Dropped > 0 {
				share = 0
			}
		}
		groups := rowOf(f.groups, term, f.width)
		for i, beta := range rowOf(f.p.Beta, term, f.p.Rank) {
			groups[i] += share * beta
		}
		f.total[term] = dot(f.columnSums, groups)
	}
	for j := range f.past {
		e := &f.past[j]
		for k, repeat := range f.repeatOf(j) {
			f.total[1+k] += e.left[k] * float64(repeat)
		}
		if f.outflow != nil {
			addProducts(f.total[1:][:f.Decays], e.left[:], rowOf(f.outflow, e.row, f.Decays))
		}
	}
	return f
}

func (f *predictor) remember(h *event.History) {
	rows, age := f.rows.Rows(), 0.0
	f.start, f.past = h.Last().Time, slices.Grow(f.past[:0], len(h.Entries))[:len(h.Entries)]
	f.rowless = f.rowless[:0]
	for j, e := range slices.Backward(h.Entries) {
		if f.past[j].row = rows[e.Type]; int(rows[e.Type]) == f.p.Domain.Vocabulary.Other() {
			f.rowless = append(f.rowless, stranger{e.Type, j})
		}
		f.remaining(&f.past[j].left, age)
		if j > 0 {
			age += f.between(h.Entries[j-1], e)
		}
	}
}

// repeatOf returns the coefficients of repeating one of the history's events.
func (f *predictor) repeatOf(j int) []float32 {
	if j == len(f.past)-1 {
		return f.newest
	}
	return f.older
}

// exciteGroups sets the decaying terms of f.groups to α·S.
func (f *predictor) exciteGroups() {
	f.terms = f.terms[:0]
	for k := range f.Decays {
		for j := range f.past {
			f.terms = append(f.terms, kernel.Term{Row: f.past[j].row, Weight: float32(f.past[j].left[k])})
		}
	}
	kernel.Gather(kernel.Matrix{Data: f.state, Stride: f.width}, f.byType, f.terms, len(f.past), f.width)
	for k := range f.Decays {
		f.excite(rowOf(f.groups, 1+k, f.width), rowOf(f.state, k, f.width), k)
	}
}

// at returns what remains of each term at a gap, and the scale's speed there.
func (f *predictor) at(gap float64) (left perTerm, speed float64) {
	age, speed := f.warp(f.start, gap)
	left[0] = 1
	f.remaining(left.decaying(), age)
	return left, speed
}

// through returns what a past event adds through a kernel's coefficients, with the terms weighted.
func (e *source) through(coefficients []float32, weights *perTerm) float64 {
	sum := 0.0
	for k, c := range coefficients {
		sum += float64(c) * e.left[k] * weights[1+k]
	}
	return sum
}

func (f *predictor) Intensity(row int, gap float64) float64 {
	left, speed := f.at(gap)
	sum := 0.0
	for term := range 1 + f.Decays {
		sum += left[term] * dot(f.groupsOf(row), rowOf(f.groups, term, f.width))
	}
	for j := range f.past {
		e := &f.past[j]
		if int(e.row) == row {
			sum += e.through(f.repeatOf(j), &left)
		}
		if f.links == nil {
			continue
		}
		if link, found := slices.BinarySearch(f.p.Adjacency[e.row], int32(row)); found {
			sum += e.through(rowOf(f.links[e.row], link, f.Decays), &left)
		}
	}
	return sum * speed
}

func (f *predictor) Total(gap float64) float64 {
	left, speed := f.at(gap)
	return speed * dot(left[:], f.total[:])
}

func (f *predictor) Hazard(gap float64) float64 {
	age, _ := f.warp(f.start, gap)
	hazard, _ := f.integrate(&f.total, age)
	return hazard
}

// integrate returns the integral of a sum of terms up to an age, and what remains of each term there.
func (f *predictor) integrate(coefficients *perTerm, age float64) (integral float64, left perTerm) {
	var integrals perDecay
	f.integrals(&integrals, age)
	integral, left[0] = coefficients[0]*age, 1
	for k, decay := 0, f.Slowest; k < f.Decays; k, decay = k+1, decay*decayRatio {
		integral += coefficients[1+k] * integrals[k]
		left[1+k] = max(0, 1-decay*integrals[k])
	}
	return integral, left
}

// probe is the hazard at an age, its rate, and how fast that falls in proportion.
type probe struct{ age, hazard, rate, fall float64 }

func (f *predictor) probe(age float64) probe {
	p, faded := probe{age: age, hazard: f.total[0] * age, rate: f.total[0]}, f.faded(age)
	for k, decay, lifetime := 0, f.Slowest, 1/f.Slowest; k < f.Decays; k, decay, lifetime = k+1, decay*decayRatio, lifetime/decayRatio {
		rate := f.total[1+k] * (1 - faded)
		p.hazard, p.rate, p.fall = p.hazard+f.total[1+k]*lifetime*faded, p.rate+rate, p.fall+decay*rate
		faded = quadruple(faded)
	}
	p.fall /= p.rate
	return p
}

// Gap uses Halley's method. Quantiles are mostly asked for in rising order, so it goes on from the last.
// The hazard is concave, so Newton's step ends below the answer from either side, and is the fallback.
func (f *predictor) Gap(hazard float64) float64 {
	const maxSteps, precision = 100, 1e-5 // the error after a step is about its cube
	if !(hazard > 0) {
		return f.unwarp(f.start, 0)
	}
	if f.last.rate == 0 || hazard < f.last.hazard {
		f.last = f.probe(0)
	}
	age, least := 0.0, 0.0
	for range maxSteps {
		step := (hazard - f.last.hazard) / f.last.rate
		least = max(least, f.last.age+step)
		if bend := step * f.last.fall; math.Abs(bend) < 1 {
			step /= 1 - bend/2
		}
		if age = max(least, f.last.age+step); !(math.Abs(age-f.last.age) > precision*age) {
			break
		}
		f.last = f.probe(age)
	}
	return f.unwarp(f.start, age)
}

func (f *predictor) Next(silence float64) []float32 {
	f.silence, f.weights = silence, f.lifetimes(silence)
	return f.byRow(&f.weights)
}

func (f *predictor) Shares(gap float64) []float32 {
	left, _ := f.at(gap)
	total := dot(left[:], f.total[:])
	for term := range left {
		left[term] /= total
	}
	return f.byRow(&left)
}

// byRow returns the weighted sum of each row's terms.
func (f *predictor) byRow(weights *perTerm) []float32 {
	for i := range f.mix {
		sum := 0.0
		for term := range 1 + f.Decays {
			sum += weights[term] * float64(f.groups[term*f.width+i])
		}
		f.mix[i] = float32(sum)
	}
	f.project()
	for j := range f.past {
		e := &f.past[j]
		f.next[e.row] += float32(e.through(f.repeatOf(j), weights))
		if f.links == nil {
			continue
		}
		for link, effect := range f.p.Adjacency[e.row] {
			f.next[effect] += float32(e.through(rowOf(f.links[e.row], link, f.Decays), weights))
		}
	}
	return f.next[:f.p.Domain.Vocabulary.Rows()]
}

// project sets next to P·mix. A large P just outgrows a core's cache, so calls go
// through it in alternate directions, and each starts on what the last left there.
func (f *predictor) project() {
	const block = 32 * kernel.Lanes
	blocks := (len(f.next) + block - 1) / block
	f.backwards = !f.backwards
	for i := range blocks {
		if f.backwards {
			i = blocks - 1 - i
		}
		part := f.next[i*block : min((i+1)*block, len(f.next))]
		kernel.Product(kernel.Repeat(part), kernel.Zero, kernel.Repeat(f.mix), f.byGroup.At(0, i*block), 1, len(part), len(f.mix))
	}
}

// room returns the time on the scale from a silence to the horizon. Past the
// horizon it is an instant, so that only the rates at the silence count.
func (f *predictor) room(silence float64) float64 {
	if !f.p.Bounded {
		return math.Inf(1)
	}
	from, _ := f.warp(f.start, silence)
	until, _ := f.warp(f.start, f.p.Domain.Horizon)
	return max(until-from, 1e-8/f.decay(f.Decays-1))
}

// lifetimes returns the integral of each term times the chance of silence, from a
// silence on. A coefficient times it is the chance that the next event is its doing.
// With age = x/(1 + x/room), it sums by the trapezoid rule in ln x, which is exact
// to about 1e-7 at this spacing.
func (f *predictor) lifetimes(silence float64) perTerm {
	const spacing, certain = 1.6487212707001282, 18 // exp(1/2), and a hazard that leaves 1e-8
	weights, _ := f.at(silence)
	var coefficients, sums perTerm
	addProducts(coefficients[:], weights[:], f.total[:])
	room := f.room(silence)
	x := 1e-4 / (dot(weights[:], f.total[:]) + f.decay(f.Decays-1) + 1/room)
	for term := range sums {
		sums[term] = x / (spacing - 1) // all the nodes before the first, where nothing has yet faded
	}
	for ; x < 1e7*room; x *= spacing {
		squeeze := 1 / (1 + x/room)
		hazard, left := f.integrate(&coefficients, x*squeeze)
		if !(hazard < certain) {
			break
		}
		addScaled(sums[:1+f.Decays], x*squeeze*squeeze*math.Exp(-hazard), left[:])
	}
	total := dot(sums[:], coefficients[:])
	for term := range weights {
		weights[term] *= sums[term] / total
	}
	return weights
}
