package boost

import (
	"cmp"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// Groups is the number of groups of bins that splits are chosen by.
const Groups = 4

// These are in independent occurrences: the least curvature of a leaf, and of a
// category that a split may name, and the ridge by which categories are ranked.
const leastLeaf, leastCategory, categoryRidge = 1, 2, 15

// sums holds the gradient of some rows for each group of bins, and then their curvature for each.
type sums [2 * Groups]float32

func (s *sums) add(o *sums) {
	for i := range s {
		s[i] += o[i]
	}
}

func (s *sums) gradient() float32  { return s[0] + s[1] + s[2] + s[3] }
func (s *sums) curvature() float32 { return s[4] + s[5] + s[6] + s[7] }

// histogram holds the sums of each level of some columns, one after another.
type histogram []float32

func (h histogram) at(level int) *sums { return (*sums)(h[level*len(sums{}):]) }

func (h histogram) levels() int { return len(h) / len(sums{}) }

func (h histogram) slice(from, until int) histogram { return h[from*len(sums{}) : until*len(sums{})] }

// gain returns twice the fall in the loss from giving a part of some rows, and the rest, values of their own.
func (s *sums) gain(all *sums, ridge float32) (gain float32) {
	for i := range Groups {
		g, h := s[i], s[Groups+i]+ridge
		gRest, hRest := all[i]-g, all[Groups+i]-s[Groups+i]+ridge
		gain += (g*g*hRest + gRest*gRest*h) / (h * hRest)
	}
	return gain
}

// grower chooses the splits of trees from histograms.
type grower struct {
	*Problem
	forest *Forest
	setAt  map[levels]uint16
	// columns are those that the present tree is offered, and starts their places in a histogram.
	columns, starts []int
	// histograms has one for each depth.
	histograms [depth]histogram
	terms      []kernel.Term
	examples   []example
	order      []int32
}

func newGrower(p *Problem, f *Forest) *grower {
	return &grower{Problem: p, forest: f, setAt: map[levels]uint16{{}: 0}}
}

// addTree appends a tree to the forest, with values of 0.
func (g *grower) addTree(examples []example) {
	g.columns, g.starts, g.examples, g.order = g.columns[:0], append(g.starts[:0], 0), examples, g.order[:0]
	for at, c := range g.Columns {
		if c.Key || g.Random.Float64() < columnShare {
			g.columns, g.starts = append(g.columns, at), append(g.starts, g.starts[len(g.starts)-1]+c.Levels)
		}
	}
	for i := range examples {
		g.order = append(g.order, int32(i))
	}
	var t tree
	g.grow(&t, 1, g.order, g.count(0, g.order), 1)
	// Only a slot that rows can reach gets a leaf: none goes right at an empty set.
	leaf := len(g.forest.Values)/Width - 1
	for slot := range slots {
		reached := true
		for at := slots + slot; at > 1; at /= 2 {
			reached = reached && (at%2 == 0 || t.Sets[at/2] != 0)
		}
		if reached {
			leaf, g.forest.Values = leaf+1, append(g.forest.Values, make([]float32, Width)...)
		}
		t.Leaves[slot] = uint16(leaf)
	}
	g.forest.Trees = append(g.forest.Trees, t)
}

// count returns the histogram of some examples. A kernel adds whole vectors, so each sum comes with zeros for the level after it.
func (g *grower) count(room int, examples []int32) histogram {
	size := kernel.Pad((g.starts[len(g.columns)] + 1) * len(sums{}))
	h := slices.Grow(g.histograms[room][:0], size)[:size]
	g.histograms[room] = h
	clear(h)
	const chunk = 32
	var own [chunk * Width]float32
	starts := g.starts[:len(g.columns)]
	g.terms = slices.Grow(g.terms[:0], chunk*len(starts))
	for some := range slices.Chunk(examples, chunk) {
		for k, i := range some {
			row, terms := g.row(g.examples[i].row), g.terms[k*len(starts):(k+1)*len(starts)]
			*(*sums)(own[k*Width:]) = g.examples[i].sums
			for j, column := range g.columns {
				terms[j] = kernel.Whole(int32(starts[j]) + int32(row[column]))
			}
		}
		kernel.Scatter(kernel.Matrix{Data: h, Stride: len(sums{})}, kernel.Matrix{Data: own[:], Stride: Width}, g.terms[:len(some)*len(starts)], len(starts), Width)
	}
	return h
}

// grow splits a node and those under it. Histograms from room on are free.
func (g *grower) grow(t *tree, at int, examples []int32, h histogram, room int) {
	column, set, found := g.bestSplit(h)
	if !found {
		return
	}
	if _, known := g.setAt[set]; !known {
		g.setAt[set], g.forest.Sets = uint16(len(g.forest.Sets)), append(g.forest.Sets, set)
	}
	if t.Features[at], t.Sets[at] = uint16(column), g.setAt[set]; 2*at >= slots {
		return
	}
	left := 0
	for j, i := range examples {
		examples[j], examples[left] = examples[left], i
		left += 1 - int(set.has(g.row(g.examples[i].row)[column]))
	}
	sides, small := [2][]int32{examples[:left], examples[left:]}, 0
	if 2*left > len(examples) {
		small = 1
	}
	part := g.count(room, sides[small])
	kernel.AddScaled(h, -1, part)
	g.grow(t, 2*at+small, sides[small], part, room+1)
	g.grow(t, 2*at+1-small, sides[1-small], h, room+1)
}

func (g *grower) bestSplit(h histogram) (column int, set levels, found bool) {
	var all sums
	for i := range g.starts[1] {
		all.add(h.at(i))
	}
	least, most, shrink := leastLeaf*g.Repeats, all.curvature()-leastLeaf*g.Repeats, ridge*g.Repeats
	if most < least {
		return 0, set, false
	}
	best := new(sums).gain(&all, shrink)
	var room [256]uint8
	for j, c := range g.columns {
		byLevel := h.slice(g.starts[j], g.starts[j+1])
		order, ends := g.rank(room[:0], g.Columns[c], byLevel, &all)
		for end := range ends {
			if end == 1 {
				if slices.Reverse(order); !g.Columns[c].Category {
					copy(order[1:], order)
					order[0] = 0
				}
			}
			var part sums
			taken := 0
			for i, level := range order {
				if byLevel.at(int(level)).curvature() < 1e-5 {
					continue
				}
				part.add(byLevel.at(int(level)))
				if size := part.curvature(); size > most {
					break
				} else if size >= least {
					if gain := part.gain(&all, shrink); gain > best {
						best, taken = gain, i+1
					}
				}
			}
			if taken > 0 {
				column, set, found = c, levels{}, true
				for _, level := range order[:taken] {
					set.add(level)
				}
			}
		}
	}
	return column, set, found
}

// rank returns the levels in the order in which a split takes them, and whether to try that from one end or from
// two. Missing numbers come first either way. Rare categories are left out, so they stay with the rest.
func (g *grower) rank(order []uint8, c Column, byLevel histogram, all *sums) (_ []uint8, ends int) {
	if !c.Category {
		for level := range byLevel.levels() {
			order = append(order, uint8(level))
		}
		if byLevel.at(0).curvature() < 1e-3 {
			return order, 1
		}
		return order, 2
	}
	var steps [256]float32
	mean := all.gradient() / all.curvature()
	for level := range byLevel.levels() {
		if s := byLevel.at(level); s.curvature() > leastCategory*g.Repeats {
			order, steps[level] = append(order, uint8(level)), (s.gradient()-mean*s.curvature())/(s.curvature()+categoryRidge*g.Repeats)
		}
	}
	slices.SortStableFunc(order, func(a, b uint8) int { return cmp.Compare(steps[a], steps[b]) })
	return order, 2
}
