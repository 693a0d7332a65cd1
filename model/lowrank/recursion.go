package lowrank

import (
	"math"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/timescale"
)

// tilePass sums over one shard's tiles.
type tilePass struct {
	*lanes
	*tile
	// back and byRepeat are the derivatives by the table and by the coefficients of repeats.
	back     table
	byRepeat []float32

	// room holds sheets, of a vector for each slot.
	room []float32
	// left holds what remains of each decay over each span, and z each vector of groups' intensities.
	left          [spansPerSlot]kernel.Matrix
	z             []kernel.Matrix
	scratch, sums kernel.Matrix
	// slopes is effects, weighted by the derivative by the intensity.
	slopes []kernel.Term
}

var (
	ones   = kernel.Repeat(kernel.Fill(kernel.Alloc(kernel.Lanes), 1))
	unlift = kernel.Repeat(kernel.Fill(kernel.Alloc(kernel.Lanes), 1/lift))
)

func (p *tilePass) run(tiles []tile, derive bool) (logs float64) {
	if derive {
		if p.back.data == nil {
			p.back = p.newTable()
		}
		clear(p.back.data)
		clear(p.byRepeat)
	}
	for i := range tiles {
		p.open(&tiles[i])
		for vector, z := range p.z {
			p.forward(z, vector*kernel.Lanes)
		}
		logs += p.explain(derive)
		for vector := 0; derive && vector < len(p.z); vector++ {
			p.backward(p.z[vector], vector*kernel.Lanes)
		}
	}
	return logs
}

// open makes room for a tile, and works out what remains over its spans.
func (p *tilePass) open(t *tile) {
	slots, vectors := len(t.causes), p.width/kernel.Lanes
	size := slots * kernel.Lanes
	if need := (spansPerSlot + 2 + vectors) * size; len(p.room) < need {
		p.room = kernel.Alloc(need)
	}
	sheet := func(i int) kernel.Matrix { return kernel.Matrix{Data: rowOf(p.room, i, size), Stride: kernel.Lanes} }
	for span := range p.left {
		p.left[span] = sheet(span)
		timescale.FadeAll(p.left[span], rowOf(t.ages, span, slots), p.decays)
	}
	p.tile, p.scratch, p.sums, p.z = t, sheet(spansPerSlot), sheet(spansPerSlot+1), p.z[:0]
	for vector := range vectors {
		p.z = append(p.z, sheet(spansPerSlot+2+vector))
	}
	clear(p.sums.Data)
}

// forward sets z to what the past adds to one vector of groups, under each decay, and adds
// their part in each outcome to p.sums. The fading terms of the baseline decay like the
// user's first event and leave the window with it, so they ride on its Q.
func (p *tilePass) forward(z kernel.Matrix, column int) {
	slots, step, ends := len(p.causes), p.blocks, p.scratch
	kernel.Gather(z, p.table.at(column), p.causes, 1, kernel.Lanes)
	for _, slot := range p.firsts {
		kernel.AddScaled(z.Row(int(slot), kernel.Lanes), 1, p.table.baseline(column))
	}
	// ends sums from a slot to the end of its block, and z from the start of the block to the slot.
	kernel.Mul(ends, z, p.left[untilEnd], slots, kernel.Lanes)
	for at := step; at < slots; at += step {
		kernel.MulAdd(z.At(at, 0), z.At(at-step, 0), p.left[sinceLast].At(at, 0), step, kernel.Lanes)
		earlier := ends.At(slots-step-at, 0)
		kernel.Add(earlier, earlier, ends.At(slots-at, 0), step, kernel.Lanes)
	}
	kernel.Mul(z, z, p.left[untilOutcome], slots, kernel.Lanes)
	if slots > step { // a window starts one position on, in the block before
		kernel.MulAdd(z, ends.At(step-1, 0), p.left[sinceEarlier], slots-step, kernel.Lanes)
	}
	kernel.Gather(p.scratch, p.table.at(p.width+column), p.effects, 1, kernel.Lanes)
	kernel.MulAdd(p.sums, p.scratch, z, slots, kernel.Lanes)
}

// explain returns Σ ln λ over the tile's outcomes or, if derive is set, finds their slopes.
func (p *tilePass) explain(derive bool) float64 {
	slots, repeats := len(p.effects), kernel.Matrix{Data: p.repeats, Stride: 2 * p.Decays}
	for column := 0; column < len(p.repeat) && !p.pure; column += kernel.Lanes {
		kernel.MulAdd(p.sums, repeats.At(0, column), kernel.Repeat(p.repeat[column:]), slots, kernel.Lanes)
	}
	values, constants := p.scratch.Data[:slots], p.table.at(2*p.width).Data
	kernel.Dots(values, p.sums, ones, kernel.Lanes)
	for slot, effect := range p.effects {
		values[slot] += constants[effect.Row*kernel.Lanes]
	}
	if !derive {
		return p.sumLogs(values)
	}
	p.slopes, constants = append(p.slopes[:0], p.effects...), p.back.at(2*p.width).Data
	for slot, weight := range p.weights {
		if weight > 0 {
			weight *= lift / values[slot]
		}
		values[slot], p.slopes[slot].Weight = weight, weight
		constants[p.slopes[slot].Row*kernel.Lanes] += weight
	}
	if !p.pure {
		sum := kernel.Repeat(p.byRepeat)
		kernel.Product(sum, sum, kernel.Repeat(values), repeats, 1, len(p.byRepeat), slots)
	}
	return 0
}

// sumLogs returns the weighted Σ ln λ of lifted intensities, which it overwrites up to a whole vector.
func (p *tilePass) sumLogs(values []float32) (logs float64) {
	values = values[:kernel.Pad(len(values))]
	vectors := kernel.Matrix{Data: values, Stride: kernel.Lanes}
	kernel.Mul(vectors, vectors, unlift, len(values)/kernel.Lanes, kernel.Lanes) // near 1, logarithms keep most digits
	kernel.Log(values, values)
	logRate := math.Log(p.rate)
	for slot, weight := range p.weights {
		if weight > 0 {
			logs += float64(weight) * (float64(values[slot]) + logRate)
		}
	}
	return logs
}

// backward runs forward in reverse, and adds the derivative by one vector of groups to p.back. It overwrites z.
func (p *tilePass) backward(z kernel.Matrix, column int) {
	slots, step, ends := len(p.causes), p.blocks, p.scratch
	kernel.Scatter(p.back.at(p.width+column), z, p.slopes, 1, kernel.Lanes)
	kernel.Gather(z, p.table.at(p.width+column), p.slopes, 1, kernel.Lanes)
	clear(ends.Data[:step*kernel.Lanes])
	clear(ends.Row(slots-1, kernel.Lanes))
	if slots > step {
		kernel.Mul(ends.At(step-1, 0), z, p.left[sinceEarlier], slots-step, kernel.Lanes)
	}
	kernel.Mul(z, z, p.left[untilOutcome], slots, kernel.Lanes)
	for at := step; at < slots; at += step {
		kernel.MulAdd(z.At(slots-step-at, 0), z.At(slots-at, 0), p.left[sinceLast].At(slots-at, 0), step, kernel.Lanes)
		later := ends.At(at, 0)
		kernel.Add(later, later, ends.At(at-step, 0), step, kernel.Lanes)
	}
	kernel.MulAdd(z, ends, p.left[untilEnd], slots, kernel.Lanes)
	kernel.Scatter(p.back.at(column), z, p.causes, 1, kernel.Lanes)
	for _, slot := range p.firsts {
		kernel.AddScaled(p.back.baseline(column), 1, z.Row(int(slot), kernel.Lanes))
	}
}
