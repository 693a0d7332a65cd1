package lowrank

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// sides cuts each of a candidate's groups in two, so that types that follow each
// other tend to stay together. It returns a number from −1 to 1 by type and group.
//
// Types start on random sides, and move a few times to the mean of their
// neighbours: a power iteration. EM would find the same cut, but only after a
// long stretch in which nothing is gained, and which looks like the end.
func sides(from *candidate, meetings []meeting, rng *rand.Rand) []float64 {
	const iterations = 6
	const loyalty = 0.25 // without it, two types that only meet each other would swap sides for ever
	// A neighbour counts in a group by its share in it.
	rank, shares := from.w.rank, make([]float64, len(from.w.p))
	for u := range from.types() {
		row := rowOf(shares, u, rank)
		addProducts(row, rowOf(from.w.p, u, rank), from.explained)
		floats.Scale(1/max(leastCount, floats.Sum(row)), row)
	}
	sides, votes, degrees := make([]float64, len(shares)), make([]float64, len(shares)), sumNeighbours(meetings, shares, rank)
	for at := range sides {
		sides[at] = 2*rng.Float64() - 1
	}
	for range iterations {
		for at, sum := range sumNeighbours(meetings, floats.MulTo(votes, shares, sides), rank) {
			sides[at] = loyalty*sides[at] + sum/(degrees[at]+1)
		}
		standardise(sides, from.w)
	}
	return sides
}

// meeting is two different types, and how often an event of one comes just after one of the other.
type meeting struct {
	rows  [2]int32
	count float64
}

func (t *tape) meetings() []meeting {
	// The partners of each type are those with a higher row.
	partners := make([][]int32, t.types())
	for _, c := range t.chains {
		for _, m := range c.marks {
			if m.outcome >= 0 && t.outcomes[m.outcome].row != m.row {
				next := t.outcomes[m.outcome].row
				partners[min(m.row, next)] = append(partners[min(m.row, next)], max(m.row, next))
			}
		}
	}
	var meetings []meeting
	counts := make([]float64, t.types())
	for row, others := range partners {
		for _, other := range others {
			counts[other]++
		}
		for _, other := range others {
			if counts[other] > 0 {
				meetings, counts[other] = append(meetings, meeting{[2]int32{int32(row), other}, counts[other]}), 0
			}
		}
	}
	return meetings
}

// sumNeighbours returns, for each type, the sum of a table's rows over its meetings.
func sumNeighbours(meetings []meeting, table []float64, width int) []float64 {
	sums := make([]float64, len(table))
	for _, m := range meetings {
		addScaled(rowOf(sums, m.rows[0], width), m.count, rowOf(table, m.rows[1], width))
		addScaled(rowOf(sums, m.rows[1], width), m.count, rowOf(table, m.rows[0], width))
	}
	return sums
}

// standardise gives each column a mean of 0 and a deviation of 1 under that column of P, and then clips it to ±1.
func standardise(table []float64, w *weights) {
	for i := range w.rank {
		var mean, square float64
		for at := i; at < len(table); at += w.rank {
			mean, square = mean+w.p[at]*table[at], square+w.p[at]*table[at]*table[at]
		}
		deviation := math.Sqrt(max(1e-12, square-mean*mean))
		for at := i; at < len(table); at += w.rank {
			table[at] = max(-1, min(1, (table[at]-mean)/deviation))
		}
	}
}
