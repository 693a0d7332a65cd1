package lowrank

import (
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/timescale"
	"github.com/nextwhen/nextwhen/model"
)

// NewPredictor implements model.Model.
func (m *Model) NewPredictor(types *event.Types) model.Predictor {
	decays := m.p.Scale.Decays
	return &predictor{
		Model: m, Scale: m.p.Scale, types: types, rows: m.p.Domain.Vocabulary.Map(types),
		state: kernel.Alloc(decays * m.width), groups: kernel.Alloc((1 + decays) * m.width),
		mix: make([]float32, m.p.Rank), next: kernel.Alloc(m.byGroup.Stride),
		exponents: m.p.Scale.Exponents(), sums: kernel.Alloc(kernel.Lanes),
	}
}

// predictor holds every intensity as Σ_term coefficient·exp(−δ_term·age), with
// the age counted on the model's scale from the history's last event.
type predictor struct {
	*Model
	*timescale.Scale
	types *event.Types
	rows  *model.RowMap
	start event.Time
	// past holds the rows of the history's events. At its end, ages holds their ages in
	// lifetimes of the slowest decay, and left how much remains of each under each decay.
	past []kernel.Term
	ages []float32
	left kernel.Matrix
	// exponents is −δ/δ_0 by lane.
	exponents []float32
	// rowless lists those whose types have no row.
	rowless []stranger
	// groups holds the coefficients of z, by term and group, and total those of Σ_u λ_u.
	groups []float32
	total  timescale.PerTerm

	// last is where Gap last looked.
	last probe

	// silence and weights are from the last call to Next.
	silence float64
	weights timescale.PerTerm

	// nodes holds the latest nodes of lifetimes, each at its number modulo the length.
	nodes [64]node

	recalled               []model.Candidate
	causes                 kernel.Matrix
	state, sums, mix, next []float32
	backwards              bool
}

func (f *predictor) Forecast(h *event.History) model.Forecast {
	f.remember(h)
	clear(f.groups)
	if f.p.Adjacency == nil {
		f.exciteGroups()
	}
	f.total, f.last = timescale.PerTerm{}, probe{}
	for term := range 1 + f.Decays {
		share := float32(1)
		if term > 0 {
			if share = f.leftOf(0)[term-1]; h.Dropped > 0 {
				share = 0
			}
		}
		groups := rowOf(f.groups, term, f.width)
		for i, beta := range rowOf(f.p.Beta, term, f.p.Rank) {
			groups[i] += share * beta
		}
		f.total[term] = dot(f.columnSums, groups)
	}
	kernel.SumRows(f.sums, nil, f.left, len(f.past))
	for k, older := range f.older {
		f.total[1+k] += float64(older)*float64(f.sums[k]-1) + float64(f.newest[k])
	}
	for j := 0; j < len(f.past) && f.outflow != nil; j++ {
		addProducts(f.total[1:][:f.Decays], f.leftOf(j), rowOf(f.outflow, f.past[j].Row, f.Decays))
	}
	return f
}

func (f *predictor) remember(h *event.History) {
	rows, other, events, age := f.rows.Rows(), int32(f.p.Domain.Vocabulary.Other()), len(h.Entries), 0.0
	if events > cap(f.past) {
		room := max(2*events, event.DefaultLimits().Events)
		f.past, f.ages = make([]kernel.Term, room), make([]float32, room)
		f.left, f.causes = kernel.NewMatrix(room, kernel.Lanes), kernel.NewMatrix(room, f.width)
	}
	f.start, f.past, f.rowless = h.Last().Time, f.past[:events], f.rowless[:0]
	for j, e := range slices.Backward(h.Entries) {
		if rows[e.Type] == other {
			f.rowless = append(f.rowless, stranger{e.Type, j})
		}
		f.past[j], f.ages[j] = kernel.Whole(rows[e.Type]), float32(f.Slowest*age)
		if j > 0 {
			age += f.Between(h.Entries[j-1], e)
		}
	}
	timescale.FadeAll(f.left, f.ages[:events], f.exponents)
}

// leftOf returns how much remains of one of the history's events under each decay.
func (f *predictor) leftOf(j int) []float32 { return f.left.Row(j, f.Decays) }

// repeatOf returns the coefficients of repeating one of the history's events.
func (f *predictor) repeatOf(j int) []float32 {
	if j == len(f.past)-1 {
		return f.newest
	}
	return f.older
}

// exciteGroups sets the decaying terms of f.groups to α·S.
func (f *predictor) exciteGroups() {
	kernel.Gather(f.causes, f.byType, f.past, 1, f.width)
	kernel.ProductT(kernel.Matrix{Data: f.state, Stride: f.width}, kernel.Zero, f.left, f.causes, f.Decays, f.width, len(f.past))
	for k := range f.Decays {
		f.excite(rowOf(f.groups, 1+k, f.width), rowOf(f.state, k, f.width), k)
	}
}

// at returns what remains of each term at a gap, and the scale's speed there.
func (f *predictor) at(gap float64) (left timescale.PerTerm, speed float64) {
	age, speed := f.Warp(f.start, gap)
	left[0] = 1
	f.Remaining(left.Decaying(), age)
	return left, speed
}

// through returns what a past event adds through a kernel's coefficients, with the terms weighted.
func (f *predictor) through(j int, coefficients []float32, weights *timescale.PerTerm) float64 {
	sum, left := 0.0, f.leftOf(j)
	for k, c := range coefficients {
		sum += float64(c) * float64(left[k]) * weights[1+k]
	}
	return sum
}

func (f *predictor) Intensity(row int, gap float64) float64 {
	left, speed := f.at(gap)
	sum := 0.0
	for term := range 1 + f.Decays {
		sum += left[term] * dot(f.groupsOf(row), rowOf(f.groups, term, f.width))
	}
	for j, e := range f.past {
		if int(e.Row) == row {
			sum += f.through(j, f.repeatOf(j), &left)
		}
		if f.links == nil {
			continue
		}
		if link, found := slices.BinarySearch(f.p.Adjacency[e.Row], int32(row)); found {
			sum += f.through(j, rowOf(f.links[e.Row], link, f.Decays), &left)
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
func (f *predictor) byRow(weights *timescale.PerTerm) []float32 {
	for i := range f.mix {
		sum := 0.0
		for term := range 1 + f.Decays {
			sum += weights[term] * float64(f.groups[term*f.width+i])
		}
		f.mix[i] = float32(sum)
	}
	f.project()
	for j, e := range f.past {
		f.next[e.Row] += float32(f.through(j, f.repeatOf(j), weights))
		if f.links == nil {
			continue
		}
		for link, effect := range f.p.Adjacency[e.Row] {
			f.next[effect] += float32(f.through(j, rowOf(f.links[e.Row], link, f.Decays), weights))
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
