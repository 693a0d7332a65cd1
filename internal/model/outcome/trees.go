package outcome

import (
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/boost"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// treeTypes is the number of commonest types whose features the trees read.
const treeTypes = 32

// blends are the weights that the trees' answer may get against the network's.
var blends = []float32{0.4, 0.7, 1}

// blendGain is the share of the held-out loss that a larger weight must save: an average of the two is the safer.
const blendGain = 0.005

// addTrees gives a named target its forest and its checks. trial is a network that has not seen the held-out users.
func (f *fitting) addTrees(at int, trial []float32, report func(float64) error) error {
	t, trees := &f.Targets[at], 0
	p := f.problem(at)
	p.Step = func() error {
		trees++
		return report(min(1, float64(trees)/(2*boost.MaxTrees)))
	}
	network, base := f.logOdds(trial, at), f.averageLogOdds(at)
	boosted := slices.Repeat(base, len(f.moments))
	forest, err := boost.Grow(p, boosted, f.held)
	if err != nil {
		return err
	}
	best, bestLoss := float32(0), math.Inf(1)
	blended := func(weight float32) []float32 {
		mix := slices.Clone(network)
		kernel.Scale(mix, 1-weight)
		kernel.AddScaled(mix, weight, boosted)
		return mix
	}
	for _, weight := range blends {
		if loss := p.Loss(blended(weight), f.held); forest != nil && loss < (1-blendGain)*bestLoss {
			best, bestLoss = weight, loss
		}
	}
	f.check(at, p.Labels, blended(best))
	if forest == nil {
		return nil
	}
	if err := forest.Refit(p, slices.Repeat(base, len(f.moments))); err != nil {
		return err
	}
	forest.Finish(base, best)
	t.Forest, t.NetworkShare = forest, 1-best
	return nil
}

// averageLogOdds returns those of a target over all moments. Trees start from them, and not
// from the network's, so that the two make different mistakes.
func (f *fitting) averageLogOdds(target int) []float32 {
	var occurred, trials [boost.Width]float64
	for _, i := range f.some(measured) {
		label := f.label(i, f.ahead(i, target), f.Targets[target].Edges)
		for bin := range int(label.Bin) + 1 {
			trials[bin] += float64(label.Weight(bin))
		}
		if label.Occurs {
			occurred[label.Bin]++
		}
	}
	logOdds := kernel.Alloc(boost.Width)
	for bin := range logOdds {
		logOdds[bin] = float32(math.Log((occurred[bin] + 0.2) / (trials[bin] - occurred[bin] + 0.5)))
	}
	return logOdds
}

func (f *fitting) problem(at int) *boost.Problem {
	t := &f.Targets[at]
	p := &boost.Problem{Rows: f.levels, Stride: len(f.features), Groups: groupBins(t), Random: f.random}
	for _, feature := range f.features[:len(f.features)-typeFeatures*max(0, f.Vocabulary.Rows()-treeTypes)] {
		p.Columns = append(p.Columns, boost.Column{Levels: feature.levels, Category: feature.categories > 0, Key: feature.fine})
	}
	rows, occurrences, newest := 0, 0, int32(-1)
	for i := range f.moments {
		ahead := f.ahead(i, at)
		label := f.label(i, ahead, t.Edges)
		if p.Labels = append(p.Labels, label); label.Occurs && int(label.Bin) <= p.Groups[boost.Groups-1] {
			if rows++; ahead[0] != newest {
				occurrences, newest = occurrences+1, ahead[0]
			}
		}
	}
	p.Repeats = float32(rows+1) / float32(occurrences+1)
	return p
}

// groupBins ends a group of bins at each of the longest horizons, and then at the halves of the longest.
func groupBins(t *target) (groups [boost.Groups]int) {
	ends, longest := slices.Clone(t.Horizons), min(t.Horizons[len(t.Horizons)-1], t.Edges[len(t.Edges)-1])
	slices.Reverse(ends)
	for at, seconds := range append(ends, longest/2, longest/4, longest/8)[:boost.Groups] {
		groups[at], _ = reached(t.Edges, seconds*0.99)
	}
	slices.Sort(groups[:])
	return groups
}
