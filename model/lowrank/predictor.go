package lowrank

import (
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

	// nodes holds the latest nodes of lifetimes, each at its number modulo the length.
	nodes [64]node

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

