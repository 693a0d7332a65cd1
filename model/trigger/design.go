package trigger

import (
	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// An effect's first vector of columns holds a constant, the user's pace, the daily rhythm, and
// the activity under each decay. Then each cause has a block, with a column for each decay.
const constantColumn, paceColumn, rhythmColumn, activityColumn = 0, 1, 2, 3

// design is the regression of one effect on its candidate causes.
type design struct {
	*layout
	regression
	fader
	strata []stratum
	// causes holds the row of each block.
	causes []int32
	// pending says where each of the fader's ages belongs.
	pending []placement
}

// placement is a block of an outcome's row, and the sums before the event that it is carried from.
type placement struct{ dst, before []float32 }

// block returns a cause's part of a row, or of θ.
func (d *design) block(row []float32, block int) []float32 {
	return row[kernel.Lanes+block*d.scale.Decays:][:d.scale.Decays]
}

func (d *design) activity(row []float32) []float32 { return row[activityColumn:][:d.scale.Decays] }

// build fills the regression from the strata and the causes, in some leading chains.
func (d *design) build(chains int) {
	sizes := d.sizes[:0]
	for _, st := range d.strata {
		sizes = append(sizes, len(st.outcomes))
	}
	d.reset(append(sizes, 0), kernel.Lanes+len(d.causes)*d.scale.Decays)
	d.buildBackground(chains)
	for j, cause := range d.causes {
		copy(d.block(d.exposure, j), d.exposureOf(cause, chains))
	}
	first := 0
	for _, st := range d.strata {
		for j, cause := range d.causes {
			if g := st.find(cause); g != nil {
				d.place(st, g, d.x.At(first, 0), j)
			}
		}
		left := d.fade()
		for i, p := range d.pending {
			carry(p.dst, p.before, left.Row(i, d.scale.Decays))
		}
		first, d.pending = first+len(st.outcomes), d.pending[:0]
	}
}

// buildBackground fills the first vector of every outcome, and its integrals.
func (d *design) buildBackground(chains int) {
	rhythm, rest, i := d.rhythmOf(d.strata), d.before[chains], 0
	for u, st := range d.strata {
		span, others := st.end-st.start, float32(len(st.events)-int(st.first)-len(st.outcomes))
		integrals := d.integrals.Row(u, kernel.Lanes)
		integrals[constantColumn], integrals[paceColumn] = float32(span), others
		integrals[rhythmColumn] = rhythm.integral(d.hour(st.origin, st.start), d.hour(st.origin, st.end), span)
		copy(d.activity(integrals), st.exposure)
		for _, at := range st.outcomes {
			row := d.x.Row(i, kernel.Lanes)
			row[constantColumn], row[paceColumn], row[rhythmColumn] = 1, others/float32(span), rhythm.at(d.hour(st.origin, st.events[at].at))
			copy(d.activity(row), st.all[int(at)*d.scale.Decays:])
			i++
		}
		rest.add(st.chain, -1)
	}
	if d.absent = float32(chains - len(d.strata)); d.absent > 0 {
		integrals := d.integrals.Row(len(d.strata), kernel.Lanes)
		integrals[constantColumn], integrals[paceColumn], integrals[rhythmColumn] = float32(max(0, rest.span)), float32(rest.outcomes), float32(max(0, rest.span))
		for k := range d.activity(integrals) {
			d.activity(integrals)[k] = float32(max(0, rest.exposure[k]))
		}
	}
}

// place queues a cause's block for each of a stratum's outcomes, whose rows x starts with.
func (d *design) place(st stratum, g *group, x kernel.Matrix, block int) {
	earlier := 0
	for i, at := range st.outcomes {
		for earlier < len(g.positions) && g.positions[earlier] < at {
			earlier++
		}
		if earlier > 0 {
			last := int(g.positions[earlier-1])
			d.ages = append(d.ages, float32(st.events[at].at-st.events[last].at))
			d.pending = append(d.pending, placement{d.block(x.Row(i, d.columns), block), st.own[last*d.scale.Decays:]})
		}
	}
}

// remove takes a block out of the design and of θ. The last takes its place.
func (d *design) remove(block int, theta []float32) {
	last := len(d.causes) - 1
	move := func(row []float32) { copy(d.block(row, block), d.block(row, last)) }
	for i := 0; i < d.outcomes && block != last; i++ {
		move(d.x.Row(i, d.columns))
	}
	move(d.exposure)
	move(theta)
	clear(d.block(theta, last))
	d.causes[block], d.causes, d.columns = d.causes[last], d.causes[:last], d.columns-d.scale.Decays
}
