package boost

import (
	"cmp"
	"slices"
)

// Groups is the number of groups of bins that splits are chosen by.
const Groups = 4

// These are in independent occurrences: the least curvature of a leaf, and of a
// category that a split may name, and the ridge by which categories are ranked.
const leastLeaf, leastCategory, categoryRidge = 1, 2, 15

// sums holds the gradient and curvature of some rows, for each group of bins.
type sums [Groups]struct{ gradient, curvature float32 }

// add is written out, since the compiler unrolls nothing and fitting spends most of its time here.
func (s *sums) add(o *sums) {
	s[0].gradient += o[0].gradient
	s[0].curvature += o[0].curvature
	s[1].gradient += o[1].gradient
	s[1].curvature += o[1].curvature
	s[2].gradient += o[2].gradient
	s[2].curvature += o[2].curvature
	s[3].gradient += o[3].gradient
	s[3].curvature += o[3].curvature
}

func (s *sums) gradient() float32 {
	return s[0].gradient + s[1].gradient + s[2].gradient + s[3].gradient
}

func (s *sums) curvature() float32 {
	return s[0].curvature + s[1].curvature + s[2].curvature + s[3].curvature
}

// gain returns twice the fall in the loss from giving a part of some rows, and the rest, values of their own.
func (s *sums) gain(all *sums, ridge float32) (gain float32) {
	for i := range s {
		g, h := s[i].gradient, s[i].curvature+ridge
		gRest, hRest := all[i].gradient-g, all[i].curvature-s[i].curvature+ridge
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
	histograms [depth][]sums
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
	g.grow(&t, 1, g.order, g.histogram(0, g.order), 1)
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

func (g *grower) histogram(room int, examples []int32) []sums {
	size := g.starts[len(g.columns)]
	histogram := slices.Grow(g.histograms[room][:0], size)[:size]
	g.histograms[room] = histogram
	clear(histogram)
	starts := g.starts[:len(g.columns)]
	for _, i := range examples {
		row, own := g.row(g.examples[i].row), g.examples[i].sums
		for j, column := range g.columns {
			histogram[starts[j]+int(row[column])].add(&own)
		}
	}
	return histogram
}

// grow splits a node and those under it. Histograms from room on are free.
func (g *grower) grow(t *tree, at int, examples []int32, histogram []sums, room int) {
	column, set, found := g.bestSplit(histogram)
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
	part := g.histogram(room, sides[small])
	for i := range histogram {
		for group := range Groups {
			histogram[i][group].gradient -= part[i][group].gradient
			histogram[i][group].curvature -= part[i][group].curvature
		}
	}
	g.grow(t, 2*at+small, sides[small], part, room+1)
	g.grow(t, 2*at+1-small, sides[1-small], histogram, room+1)
}

func (g *grower) bestSplit(histogram []sums) (column int, set levels, found bool) {
	var all sums
	for i := range histogram[:g.starts[1]] {
		all.add(&histogram[i])
	}
	least, most, shrink := leastLeaf*g.Repeats, all.curvature()-leastLeaf*g.Repeats, ridge*g.Repeats
	if most < least {
		return 0, set, false
	}
	best := new(sums).gain(&all, shrink)
	var room [256]uint8
	for j, c := range g.columns {
		byLevel := histogram[g.starts[j]:g.starts[j+1]]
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
				if byLevel[level].curvature() < 1e-5 {
					continue
				}
				part.add(&byLevel[level])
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
func (g *grower) rank(order []uint8, c Column, byLevel []sums, all *sums) (_ []uint8, ends int) {
	if !c.Category {
		for level := range byLevel {
			order = append(order, uint8(level))
		}
		if byLevel[0].curvature() < 1e-3 {
			return order, 1
		}
		return order, 2
	}
	var steps [256]float32
	mean := all.gradient() / all.curvature()
	for level := range byLevel {
		if s := &byLevel[level]; s.curvature() > leastCategory*g.Repeats {
			order, steps[level] = append(order, uint8(level)), (s.gradient()-mean*s.curvature())/(s.curvature()+categoryRidge*g.Repeats)
		}
	}
	slices.SortStableFunc(order, func(a, b uint8) int { return cmp.Compare(steps[a], steps[b]) })
	return order, 2
}
