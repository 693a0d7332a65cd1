package model

import "math"

// Likeliest overwrites dst with the Row and P of the top largest chances, best
// first. Equal chances keep their order, and none may be negative.
func Likeliest(dst []Candidate, chances []float32, top int) []Candidate {
	dst = append(dst[:0], make([]Candidate, max(0, min(top, len(chances))))...)
	keys := [5]uint64{4: math.MaxUint64}
	for i := range dst {
		if i%len(keys) == 0 {
			keys = fiveBelow(chances, keys[4])
		}
		row := int(min(^uint32(keys[i%len(keys)]), uint32(len(chances)-1))) // chances that are no numbers can leave a key empty
		dst[i].Row, dst[i].P = row, float64(chances[row])
	}
	return dst
}

// fiveBelow returns the largest keys below a ceiling. A key is a chance's bits, then its row's, inverted.
// Keys sink through registers with no branch, as one would be unpredictable until most fall short of the last.
func fiveBelow(chances []float32, ceiling uint64) [5]uint64 {
	const mostFallShort = 32
	var a, b, c, d, e uint64
	for row := 0; row < len(chances); row++ {
		key := uint64(math.Float32bits(chances[row])&math.MaxInt32)<<32 | uint64(^uint32(row))
		if key >= ceiling {
			continue
		}
		a, key = max(a, key), min(a, key)
		b, key = max(b, key), min(b, key)
		c, key = max(c, key), min(c, key)
		d, key = max(d, key), min(d, key)
		if e = max(e, key); row >= mostFallShort && e != 0 {
			row = nextAbove(chances, row+1, math.Float32frombits(uint32(e>>32))) - 1
		}
	}
	return [5]uint64{a, b, c, d, e}
}

// nextAbove returns the first row, from one on, whose chance is above a bar, or the number of rows.
func nextAbove(chances []float32, row int, bar float32) int {
	for ; row+4 <= len(chances); row += 4 {
		if four := (*[4]float32)(chances[row:]); four[0] > bar || four[1] > bar || four[2] > bar || four[3] > bar {
			break
		}
	}
	for row < len(chances) && chances[row] <= bar {
		row++
	}
	return row
}
