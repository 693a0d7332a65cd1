package fused

import (
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// Block is one matrix among a network's weights.
type Block struct {
	// Name finds the block in the layout of an earlier model. Blocks of one name are told apart by their order.
	Name       string
	Rows, Cols int
	// RowNames and ColNames, unless nil, name the places of an axis that differs between models. RowNames
	// gives Rows. Named columns come in groups, each padded to kernel.Lanes.
	RowNames, ColNames []string
	// Spread is the standard deviation of the first values.
	Spread float64
	// Decay scales the pull towards zero. SmoothRows and SmoothCols scale the pull
	// of neighbouring rows, or columns, towards a straight line.
	Decay, SmoothRows, SmoothCols float64

	offset, stageStart int
}

// Size returns the number of weights in the block.
func (b Block) Size() int { return b.Rows * b.Cols }

// In returns the block within its stage's weights or their gradient. The view
// runs on into the blocks that follow.
func (b Block) In(stage []float32) kernel.Matrix {
	return kernel.Matrix{Data: stage[b.offset:], Stride: b.Cols}
}

// Of returns the block within all of a network's weights.
func (b Block) Of(weights []float32) kernel.Matrix {
	return kernel.Matrix{Data: weights[b.stageStart+b.offset:][:b.Size()], Stride: b.Cols}
}

// Layout places the blocks of each stage, and the stages, one after another.
type Layout struct {
	Blocks           []Block
	Size, stageStart int
}

// Add places a block in the current stage.
func (l *Layout) Add(b Block) Block {
	if b.RowNames != nil {
		b.Rows = len(b.RowNames)
	}
	b.stageStart, b.offset = l.stageStart, l.Size-l.stageStart
	l.Blocks = append(l.Blocks, b)
	l.Size += b.Size()
	return b
}

// EndStage starts the next stage, and returns the number of weights in the one that ended.
func (l *Layout) EndStage() int {
	size := l.Size - l.stageStart
	l.stageStart = l.Size
	return size
}

// Random returns weights drawn with each block's spread.
func (l *Layout) Random(r *rand.Rand) []float32 {
	weights := kernel.Alloc(l.Size)
	for _, b := range l.Blocks {
		block := b.Of(weights).Data
		for i := range block {
			block[i] = float32(b.Spread * r.NormFloat64())
		}
	}
	return weights
}

// Carry copies the weights that an earlier layout has too, going by the names of blocks, rows and columns.
func (l *Layout) Carry(weights []float32, old *Layout, oldWeights []float32) {
	left := slices.Clone(old.Blocks)
	for _, b := range l.Blocks {
		if at := slices.IndexFunc(left, func(o Block) bool { return o.Name == b.Name }); at >= 0 {
			b.carry(b.Of(weights), left[at], left[at].Of(oldWeights))
			left = slices.Delete(left, at, at+1)
		}
	}
}

func (b Block) carry(to kernel.Matrix, old Block, from kernel.Matrix) {
	pad, oldPad, oldCols := kernel.Pad(len(b.ColNames)), kernel.Pad(len(old.ColNames)), placesIn(old.ColNames, b.ColNames)
	oldRows := placesIn(old.RowNames, b.RowNames)
	for r := range b.Rows {
		oldR := r
		if b.RowNames != nil {
			oldR = oldRows[r]
		}
		if oldR < 0 || oldR >= old.Rows {
			continue
		}
		row, oldRow := to.Row(r, to.Stride), from.Row(oldR, from.Stride)
		if b.ColNames == nil {
			copy(row, oldRow)
			continue
		}
		for group := range b.Cols / pad {
			for c, oldC := range oldCols {
				if oldC >= 0 {
					row[group*pad+c] = oldRow[group*oldPad+oldC]
				}
			}
		}
	}
}

// placesIn returns the position of each name among the old ones, or −1.
func placesIn(old, names []string) []int {
	places := make([]int, len(names))
	for i, name := range names {
		places[i] = slices.Index(old, name)
	}
	return places
}
