package online

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/markov"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/eval"
)

// Intervals are weighted and selected by their start alone. By their end, long
// ones would be favoured, and every rate would come out too low.
const (
	// halfLives is the number of times that weights halve from a window's newest event to its oldest.
	halfLives = 2
	// After a change, only older intervals can tell of gaps longer than the time since. They
	// are thinned to pastCount of the number of newer ones, each weighing pastWeight.
	pastCount, pastWeight = 0.1, 0.1

	// A change must gain changeGain nats per event, by changeErrors standard errors, over changeSamples lower intervals.
	changeGain, changeErrors, changeSamples = 0.03, 4, 700
	// probeSamples bounds the data of each fit and score in the search for one.
	probeSamples = 20_000
)

// favourRecent weighs data by age. Age is counted in events, which suits fast and slow streams alike.
func favourRecent(data *model.Data, times timeline) {
	mean := (1 - math.Exp2(-halfLives)) / (halfLives * math.Ln2)
	for i := range data.Samples {
		s := &data.Samples[i]
		age := 1 - float64(len(times.through(s.Start())))/float64(len(times))
		s.Weight = float32(math.Exp2(-halfLives*age) / mean)
	}
}

// since returns the intervals that start at or after a change, at equal weights,
// and a trace of earlier ones if some of those are longer than any later one can be.
func since(data *model.Data, change event.Time) *model.Data {
	var newer int
	var elapsed, longest, rate, due float64
	for i := range data.Samples {
		if s := &data.Samples[i]; s.Start() >= change {
			newer, elapsed = newer+1, max(elapsed, s.Start().Since(change))
		} else {
			longest = max(longest, s.Recorded)
		}
	}
	if longest > elapsed {
		rate = pastCount * float64(newer) / float64(len(data.Samples)-newer)
	}
	samples := make([]model.Sample, 0, int((1+pastCount)*float64(newer))+1)
	for _, s := range data.Samples {
		if s.Weight = 1; s.Start() < change {
			if due += rate; due < 1 {
				continue
			}
			s.Weight, due = pastWeight, due-1
		}
		samples = append(samples, s)
	}
	return data.With(samples)
}

// newestFirst is data in falling order of start.
type newestFirst struct {
	data  *model.Data
	order []*model.Sample
}

func sortNewestFirst(data *model.Data) newestFirst {
	type keyed struct {
		start  event.Time
		sample *model.Sample
	}
	keys := make([]keyed, len(data.Samples))
	for i := range keys {
		keys[i] = keyed{data.Samples[i].Start(), &data.Samples[i]}
	}
	slices.SortFunc(keys, func(a, b keyed) int { return cmp.Compare(b.start, a.start) })
	sorted := newestFirst{data, make([]*model.Sample, len(keys))}
	for i, k := range keys {
		sorted.order[i] = k.sample
	}
	return sorted
}

// from returns the intervals that start at or after t.
func (n newestFirst) from(t event.Time) newestFirst {
	end, _ := slices.BinarySearchFunc(n.order, t, func(s *model.Sample, t event.Time) int {
		return cmp.Or(cmp.Compare(t, s.Start()), -1)
	})
	return newestFirst{n.data, n.order[:end]}
}

// probe returns an even sample of the intervals from position first to end, at equal weights.
func (n newestFirst) probe(first, end int) *model.Data {
	samples := make([]model.Sample, min(probeSamples, end-first))
	for i := range samples {
		samples[i] = *n.order[first+i*(end-first)/len(samples)]
		samples[i].Weight = 1
	}
	return n.data.With(samples)
}

// lastChange returns the time of the latest clear change in the process, if it has had one.
func lastChange(ctx context.Context, parts sliced) (at event.Time, found bool) {
	lower, upper := sortNewestFirst(parts.lower), sortNewestFirst(parts.upper)
	for {
		next, ok := greatestChange(ctx, lower, upper)
		if !ok || found && next <= at {
			return at, found
		}
		at, found, lower, upper = next, true, lower.from(next), upper.from(next)
	}
}

// greatestChange tries ever later cuts. At each it fits one Markov baseline to
// the newer side and one to the older. Going back in time through held-out
// intervals, the first one's lead grows until the change, and then shrinks.
func greatestChange(ctx context.Context, lower, upper newestFirst) (at event.Time, found bool) {
	greatest := 0.0
	for cut := len(lower.order) / 2; cut >= changeSamples && ctx.Err() == nil; cut /= 2 {
		near := upper.from(lower.order[min(2*cut, len(lower.order)-1)].Start())
		held := near.probe(0, len(near.order))
		newer, errNewer := markov.Fit(ctx, model.Job{Lower: lower.probe(0, cut), Upper: held})
		older, errOlder := markov.Fit(ctx, model.Job{Lower: lower.probe(cut, len(lower.order)), Upper: held})
		if errNewer != nil || errOlder != nil {
			continue // too little data on one side
		}
		gains := eval.LogLikelihoods(newer, held, 1)
		var lead, squares, best, bestSquares float64
		length := 0
		for i, old := range eval.LogLikelihoods(older, held, 1) {
			gain := gains[i] - old
			if lead, squares = lead+gain, squares+gain*gain; lead > best {
				best, bestSquares, length = lead, squares, i+1
			}
		}
		if length == 0 || best < changeGain*float64(length) || best < changeErrors*math.Sqrt(bestSquares) {
			continue
		}
		change, total := held.Samples[length-1].Start(), best*float64(len(near.order))/float64(len(held.Samples))
		if after := len(lower.from(change).order); total > greatest && after >= changeSamples && len(lower.order)-after >= changeSamples {
			at, found, greatest = change, true, total
		}
	}
	return at, found
}
