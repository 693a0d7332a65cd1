package boost

import (
	"math"
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

const (
	learningRate = 0.12
	// Each tree sees about sampleRows rows, and columnShare of the columns.
	sampleRows, columnShare = 6000, 0.4
	// Every checkEvery trees the held-out loss is taken, and the rows' chances of being drawn are renewed.
	// Growth ends after patience checks without a gain.
	checkEvery, patience = 10, 2

	// These are in independent occurrences: the ridge on a leaf's values, and on each bin's difference from its neighbours.
	ridge, binRidge = 5, 10
	// neighbourShare is the weight that a bin gives to the evidence of the next one.
	neighbourShare = 0.3
	maxStep        = 4
)

// Label says how far into the bins a row was followed.
type Label struct {
	// Bin is the last that it reached. It Occurs there, or else was seen for a Share of it.
	Bin    uint8
	Occurs bool
	Share  float32
}

// Weight returns the part of a trial that the row counts for in a bin up to its last.
func (l Label) Weight(bin int) float32 {
	if bin < int(l.Bin) || l.Occurs {
		return 1
	}
	return l.Share
}

// Loss returns the negative log-likelihood of the first bins, given their log-odds.
func (l Label) Loss(logOdds []float32) float64 {
	var odds [Width]float32
	copy(odds[:], logOdds)
	kernel.Exp(odds[:], odds[:], MaxLogOdds)
	loss, whole := 0.0, 1.0
	for bin := range min(len(logOdds), int(l.Bin)+1) {
		if weight := l.Weight(bin); weight == 1 {
			whole *= 1 + float64(odds[bin])
		} else {
			loss += float64(weight) * math.Log1p(float64(odds[bin]))
		}
	}
	if l.Occurs && int(l.Bin) < len(logOdds) {
		loss -= float64(min(logOdds[l.Bin], MaxLogOdds))
	}
	return loss + math.Log(whole)
}

// MaxLogOdds bounds the size of log-odds.
const MaxLogOdds = 25

// Column describes a feature. Level 0 is a missing value.
type Column struct {
	Levels int
	// Category marks levels that have no order, and Key a column that every tree is offered.
	Category, Key bool
}

// Problem is what a forest is fitted to.
type Problem struct {
	// Rows holds Stride levels for each label. Trees read the first of them, which Columns describes.
	Rows    []uint8
	Stride  int
	Columns []Column
	Labels  []Label
	// Groups lists, in order, the bin that ends each group of bins. Splits are chosen by the sums
	// over each group, and the loss is that of all groups. Later bins only get values.
	Groups [Groups]int
	// Repeats is the number of rows that tell of the same occurrence, on average.
	Repeats float32
	Random  *rand.Rand
	// Step is called after each tree, and ends the fit if it returns an error.
	Step func() error

	// leaves has the leaf of each row in each tree so far, counted from the tree's first. Refit uses them again.
	leaves [][]uint8
}

func (p *Problem) row(i int32) []uint8 { return p.Rows[int(i)*p.Stride:][:p.Stride] }

// example is a row that was drawn for a tree, with the weighted gradient and curvature of its loss.
type example struct {
	gradient, curvature [Width]float32
	sums                sums
	row                 int32
}

// booster holds each row's log-odds as trees are added.
type booster struct {
	*Problem
	forest  *Forest
	logOdds []float32
	// chances are the rows' chances of being drawn.
	chances  []float32
	examples []example
}

// Grow adds trees to the given log-odds, which it updates, for as long as the held-out rows gain. It returns nil if they never do.
func Grow(p *Problem, logOdds []float32, held []bool) (*Forest, error) {
	b := &booster{Problem: p, forest: &Forest{Sets: []levels{{}}}, logOdds: logOdds}
	g, f := newGrower(p, b.forest), b.forest
	best, bestLoss, bestLogOdds := *f, p.Loss(logOdds, held), append([]float32(nil), logOdds...)
	for len(f.Trees) < min(MaxTrees, len(best.Trees)+patience*checkEvery) {
		b.draw(len(f.Trees), held)
		g.addTree(b.examples)
		p.findLeaves(&f.Trees[len(f.Trees)-1], f.Sets)
		if err := b.settle(len(f.Trees) - 1); err != nil {
			return nil, err
		}
		if len(f.Trees)%checkEvery != 0 {
			continue
		}
		if loss := p.Loss(logOdds, held); loss < bestLoss {
			best, bestLoss = *f, loss
			copy(bestLogOdds, logOdds)
		}
	}
	if copy(logOdds, bestLogOdds); len(best.Trees) == 0 {
		return nil, nil
	}
	return &best, nil
}

// Refit keeps the splits of a forest that Grow gave for the problem,
// and fits its values afresh to all rows. It adds them to the given log-odds.
func (f *Forest) Refit(p *Problem, logOdds []float32) error {
	b := &booster{Problem: p, forest: f, logOdds: logOdds}
	for i := range f.Trees {
		b.draw(i, nil)
		if err := b.settle(i); err != nil {
			return err
		}
	}
	return nil
}

// Finish adds a constant to what the forest gives, and then multiplies that by a factor.
func (f *Forest) Finish(constant []float32, factor float32) {
	for leaf := range int(f.Trees[0].Leaves[slots-1]) + 1 {
		kernel.AddScaled(f.Values[leaf*Width:][:Width], 1, constant)
	}
	kernel.Scale(f.Values, factor)
}

// Loss returns that of the held-out rows, given the log-odds of all.
func (p *Problem) Loss(logOdds []float32, held []bool) (loss float64) {
	for i, label := range p.Labels {
		if held[i] {
			loss += label.Loss(logOdds[i*Width:][:p.Groups[Groups-1]+1])
		}
	}
	return loss
}

// draw takes the examples for a tree. Rows are drawn by √(gradient² + curvature), and weighted
// back, so that those whose outcome is plain cost little.
func (b *booster) draw(tree int, held []bool) {
	if tree%checkEvery == 0 {
		b.chances = b.chances[:0]
		var e example
		total := 0.0
		for i := range b.Labels {
			b.differentiate(&e, int32(i), 1)
			size := float32(0)
			for group, gradient := range e.sums[:Groups] {
				size += gradient*gradient + e.sums[Groups+group]
			}
			b.chances = append(b.chances, float32(math.Sqrt(float64(size))))
			total += float64(b.chances[i])
		}
		const least = 0.005
		for i, size := range b.chances {
			b.chances[i] = min(1, least+size*float32(sampleRows/max(total, 1e-9)))
		}
	}
	b.examples = b.examples[:0]
	due := b.Random.Float32()
	for i, chance := range b.chances {
		if due -= chance; due >= 0 {
			continue
		}
		if due++; held == nil || !held[i] {
			b.examples = append(b.examples, example{})
			b.differentiate(&b.examples[len(b.examples)-1], int32(i), 1/chance)
		}
	}
}

func (b *booster) differentiate(e *example, row int32, weight float32) {
	label, group := b.Labels[row], 0
	e.row, e.sums = row, sums{}
	kernel.Exp(e.gradient[:], b.logOdds[row*Width:][:Width], MaxLogOdds)
	for bin := range int(label.Bin) + 1 {
		rest := 1 / (1 + e.gradient[bin])
		gradient := weight * label.Weight(bin) * e.gradient[bin] * rest
		curvature := gradient * rest
		if label.Occurs && bin == int(label.Bin) {
			gradient -= weight
		}
		e.gradient[bin], e.curvature[bin] = gradient, curvature
		for group < Groups && bin > b.Groups[group] {
			group++
		}
		if group < Groups {
			e.sums[group] += gradient
			e.sums[Groups+group] += curvature
		}
	}
	clear(e.gradient[label.Bin+1:])
	clear(e.curvature[label.Bin+1:])
}

func (p *Problem) findLeaves(t *tree, sets []levels) {
	leaves := make([]uint8, len(p.Labels))
	for i := range leaves {
		leaves[i] = uint8(t.leaf(p.row(int32(i)), sets) - t.Leaves[0])
	}
	p.leaves = append(p.leaves, leaves)
}

// settle gives a tree's leaves their values from the examples, and adds them to every row.
func (b *booster) settle(tree int) error {
	var gradients, curvatures [slots][Width]float32
	f, t, leaves := b.forest, &b.forest.Trees[tree], b.leaves[tree]
	first := t.Leaves[0]
	for i := range b.examples {
		e := &b.examples[i]
		leaf := leaves[e.row]
		kernel.AddScaled(gradients[leaf][:], 1, e.gradient[:])
		kernel.AddScaled(curvatures[leaf][:], 1, e.curvature[:])
	}
	for leaf := range int(t.Leaves[slots-1]-first) + 1 {
		b.newtonStep(f.Values[(int(first)+leaf)*Width:][:Width], &gradients[leaf], &curvatures[leaf])
	}
	const chunk = 256
	var terms [chunk]kernel.Term
	var steps [chunk * Width]float32
	for from := 0; from < len(b.Labels); from += chunk {
		count := min(chunk, len(b.Labels)-from)
		for i := range count {
			terms[i] = kernel.Whole(int32(first) + int32(leaves[from+i]))
		}
		kernel.Gather(kernel.Matrix{Data: steps[:], Stride: Width}, kernel.Matrix{Data: f.Values, Stride: Width}, terms[:count], 1, Width)
		kernel.AddScaled(b.logOdds[from*Width:][:count*Width], 1, steps[:count*Width])
	}
	return b.Step()
}

// newtonStep gives each bin the step that it shares with its neighbours, and a shrunk one of its own.
// Long horizons, which few rows were followed to, so learn from short ones.
func (b *booster) newtonStep(dst []float32, gradient, curvature *[Width]float32) {
	var g, h [Width]float32
	var gBefore, hBefore, gAfter, hAfter float32
	for bin := range Width {
		back := Width - 1 - bin
		gBefore, hBefore = neighbourShare*gBefore+gradient[bin], neighbourShare*hBefore+curvature[bin]
		g[bin], h[bin] = g[bin]+gBefore, h[bin]+hBefore
		g[back], h[back] = g[back]+gAfter, h[back]+hAfter
		gAfter, hAfter = neighbourShare*(gAfter+gradient[back]), neighbourShare*(hAfter+curvature[back])
	}
	for bin := range Width {
		shared := -g[bin] / (h[bin] + ridge*b.Repeats)
		own := -(gradient[bin] + shared*curvature[bin]) / (curvature[bin] + binRidge*b.Repeats)
		dst[bin] = learningRate * max(-maxStep, min(shared+own, maxStep))
	}
}
