// Package boost fits gradient-boosted trees to the time until something happens.
//
// Time ahead is cut into bins, and each leaf adds to the log-odds of every bin: those of the
// thing happening in it, given that it has not before. Features are levels of one byte.
package boost

import (
	"errors"

	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// Width is the length of a vector of log-odds.
	Width = kernel.Lanes
	// MaxTrees bounds the cost of an answer.
	MaxTrees = 160

	depth = 6
	// slots is the number of leaves of a full tree.
	slots = 1 << depth
)

// levels is a set of a feature's levels.
type levels [4]uint64

func (s *levels) add(level uint8)        { s[level>>6] |= 1 << (level & 63) }
func (s *levels) has(level uint8) uint64 { return s[level>>6] >> (level & 63) & 1 }

// Forest is a sum of trees. It is safe for concurrent use, and encoding/json reads and writes it.
type Forest struct {
	Trees []tree `json:"trees"`
	// Sets holds the sets that nodes test. The first is empty.
	Sets []levels `json:"sets"`
	// Values has a vector for each leaf.
	Values model.Floats `json:"values"`
}

// tree is laid out as a heap, from position 1: a row goes from i to 2i+1 if its feature's level
// is in the node's set, and otherwise to 2i. So every row takes the same number of steps, with no branch.
type tree struct {
	Features [slots]uint16 `json:"features"`
	Sets     [slots]uint16 `json:"sets"`
	// Leaves holds positions among the forest's values.
	Leaves [slots]uint16 `json:"leaves"`
}

func (t *tree) leaf(row []uint8, sets []levels) uint16 {
	at := uint64(1)
	for range depth {
		at = 2*at + sets[t.Sets[at%slots]].has(row[t.Features[at%slots]])
	}
	return t.Leaves[at%slots]
}

// Predict sets dst to the sum of the trees' vectors for a row. scratch has room for MaxTrees.
func (f *Forest) Predict(dst []float32, row []uint8, scratch []kernel.Term) {
	for i := range f.Trees {
		scratch[i] = kernel.Whole(int32(f.Trees[i].leaf(row, f.Sets)))
	}
	kernel.Gather(kernel.Repeat(dst), kernel.Matrix{Data: f.Values, Stride: Width}, scratch[:len(f.Trees)], len(f.Trees), Width)
}

// Validate checks a forest that was read from a file, for rows of so many features.
func (f *Forest) Validate(features int) error {
	valid := len(f.Trees) > 0 && len(f.Trees) <= MaxTrees && fused.Sane(f.Values)
	for i := range f.Trees {
		for at, t := 0, &f.Trees[i]; at < slots; at++ {
			valid = valid && int(t.Features[at]) < features && int(t.Sets[at]) < len(f.Sets) && int(t.Leaves[at]) < len(f.Values)/Width
		}
	}
	if !valid {
		return errors.New("its trees do not fit its features")
	}
	return nil
}
