package fused

import (
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

// Block is one matrix among a network's weights.
type Block struct {
	Rows, Cols int
	// TypeRows and TypeCols mark an axis that runs over a vocabulary's rows. Such
	// columns come in groups, each padded to kernel.Lanes.
	TypeRows, TypeCols bool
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

// Carry copies weights from a layout that differs only in its vocabulary.
// oldRows gives each new row's place among the oldCount old ones, or −1.
func (l *Layout) Carry(weights []float32, old *Layout, oldWeights []float32, oldRows []int, oldCount int) {
	pad, oldPad := kernel.Pad(len(oldRows)), kernel.Pad(oldCount)
	for i, b := range l.Blocks {
		to, from := b.Of(weights), old.Blocks[i].Of(oldWeights)
		for r := range b.Rows {
			oldR := r
			if b.TypeRows {
				oldR = oldRows[r]
			}
			if oldR < 0 {
				continue
			}
			row, oldRow := to.Row(r, to.Stride), from.Row(oldR, from.Stride)
			if !b.TypeCols {
				copy(row, oldRow)
				continue
			}
			for group := range b.Cols / pad {
				for c, oldC := range oldRows {
					if oldC >= 0 {
						row[group*pad+c] = oldRow[group*oldPad+oldC]
					}
				}
			}
		}
	}
}
