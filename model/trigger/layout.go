package trigger

import (
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/nextwhen/nextwhen/internal/model/parallel"
	"github.com/nextwhen/nextwhen/internal/model/timescale"
	"github.com/nextwhen/nextwhen/model"
)

// layout is a job's data, arranged by type. Every effect is fitted on its own from it.
type layout struct {
	scale   *timescale.Scale
	tick    float64
	undated bool
	// rows is the row of each type of the data.
	rows  []int32
	types []typeData
	// shown is the number of leading rows that may be causes and effects.
	shown int
	// chains are in random order, so that any leading part is a fair sample.
	chains []chain
	// before[n] sums the first n chains.
	before []total
	// events counts those of all chains, outcomes or not.
	events int
}

// total sums over chains.
type total struct {
	outcomes, span float64
	exposure       timescale.PerDecay
}

func (t *total) add(c *chain, sign float64) {
	t.outcomes, t.span = t.outcomes+sign*float64(len(c.events)-int(c.first)), t.span+sign*(c.end-c.start)
	for k, exposure := range c.exposure {
		t.exposure[k] += sign * float64(exposure)
	}
}

// typeData is what the chains hold of one row.
type typeData struct {
	events int
	// exposures holds, for each n from 0, the exposure under each decay in the first n strata.
	exposures []float32
	// strata are in the order of their chains. Some have no outcome.
	strata []stratum
}

// stratum is a type's events in one chain, where they share one habit.
type stratum struct {
	*chain
	number int
	group  *group
	// outcomes are the positions of those to be explained.
	outcomes []int32
}

func newLayout(job *model.Job, vocabulary *model.Vocabulary, samples int) *layout {
	l := &layout{
		scale: timescale.Fit(job.Lower, nil), tick: job.Lower.Tick, undated: job.Lower.Undated,
		rows: vocabulary.Map(job.Lower.Types).Rows(), types: make([]typeData, vocabulary.Rows()), shown: vocabulary.Shown(),
	}
	for l.scale.Decays > 1 && l.scale.Decay(l.scale.Decays-1)*l.tick > 2 {
		l.scale.Decays-- // within a tick, times are made up
	}
	runs := runsOf(job)
	rand.New(rand.NewPCG(job.Seed, 0)).Shuffle(len(runs), func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })
	for i, r := range runs {
		if samples -= r.samples(); samples <= 0 {
			runs = runs[:i+1]
			break
		}
	}
	l.chains = make([]chain, len(runs))
	recorders := make([]recorder, job.Workers)
	for i := range recorders {
		recorders[i] = recorder{layout: l, fader: fader{exponents: l.scale.Exponents()}}
	}
	parallel.For(job.Workers, len(runs), func(worker, i int) {
		recorders[worker].record(&l.chains[i], runs[i], rand.New(rand.NewPCG(job.Seed, uint64(1+i)*0x9e3779b97f4a7c15)))
	})
	l.before = make([]total, 1, 1+len(l.chains))
	for row := range l.types {
		l.types[row].exposures = make([]float32, l.scale.Decays)
	}
	for i := range l.chains {
		l.index(i)
	}
	return l
}

func (l *layout) index(number int) {
	c := &l.chains[number]
	l.before = append(l.before, l.before[number])
	l.before[number+1].add(c, 1)
	l.events += len(c.events)
	for i := range c.groups {
		g := &c.groups[i]
		t := &l.types[c.rows[i]]
		context, _ := slices.BinarySearch(g.positions, c.first)
		t.events, t.strata = t.events+len(g.positions), append(t.strata, stratum{c, number, g, g.positions[context:]})
		for _, exposure := range g.exposure {
			t.exposures = append(t.exposures, t.exposures[len(t.exposures)-len(g.exposure)]+exposure)
		}
	}
}

// sample returns the strata with a row's outcomes in as many leading chains as hold about so many, and the number of those chains.
func (l *layout) sample(dst []stratum, row int32, outcomes int) (strata []stratum, chains int) {
	for _, st := range l.types[row].strata {
		if outcomes <= 0 {
			return dst, st.number
		}
		if len(st.outcomes) > 0 && st.end > st.start {
			dst, outcomes = append(dst, st), outcomes-len(st.outcomes)
		}
	}
	return dst, len(l.chains)
}

// evenShare returns the most events that each type may have, if all together may have a quota.
func (l *layout) evenShare(quota int) int {
	return sort.Search(quota, func(share int) bool {
		taken := 0
		for i := range l.types {
			taken += min(share, l.types[i].events)
		}
		return taken >= quota
	})
}

// exposureOf returns a row's exposure in some leading chains.
func (l *layout) exposureOf(row int32, chains int) []float32 {
	t := &l.types[row]
	strata := sort.Search(len(t.strata), func(i int) bool { return t.strata[i].number >= chains })
	return t.exposures[strata*l.scale.Decays:][:l.scale.Decays]
}
