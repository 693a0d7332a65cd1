package trigger

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

const (
	// leastCount is the fewest effects that a cause must precede.
	leastCount = 3
	// Causes are counted among the last 1, 4, 16 and 64 events before an effect.
	reaches, furthest = 4, 64
)

// screen picks the causes that are worth fitting, in time that does not grow with the number of types.
type screen struct {
	*layout
	// counts holds, by row, the effects whose nearest cause of that row is just within each reach.
	counts [][reaches]int32
	// seenBy holds, by row, the number of the last effect that counted it.
	seenBy  []int
	effects int
	touched []int32
}

func newScreen(l *layout) *screen {
	return &screen{layout: l, counts: make([][reaches]int32, len(l.types)), seenBy: make([]int, len(l.types))}
}

// candidates returns at most so many rows that come shortly before an effect's events more often than their
// share of all events explains, likeliest first. Where types are few, any that precede it will do.
func (s *screen) candidates(strata []stratum, most int) (rows []int32) {
	var slots [reaches]float64
	for _, st := range strata {
		for _, at := range st.outcomes {
			for reach, back := 0, s.lookBack(st.events, at); reach < reaches; reach++ {
				slots[reach] += float64(min(back, 1<<(2*reach)))
			}
		}
	}
	type scored struct {
		row   int32
		score float64
	}
	var passed []scored
	least := math.Log(float64(s.shown) / float64(most))
	for _, row := range s.touched {
		share, count, score := float64(s.types[row].events)/float64(s.events), 0.0, math.Inf(-1)
		for reach, more := range s.counts[row] {
			if count += float64(more); count >= leastCount {
				expected := min(count, share*slots[reach])
				score = max(score, count*math.Log(count/expected)-count+expected) // the Poisson log-likelihood ratio
			}
		}
		if s.counts[row] = [reaches]int32{}; score >= least && int(row) < s.shown {
			passed = append(passed, scored{row, score})
		}
	}
	s.touched = s.touched[:0]
	slices.SortFunc(passed, func(a, b scored) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.row, b.row)) })
	for _, p := range passed[:min(most, len(passed))] {
		rows = append(rows, p.row)
	}
	return rows
}

// lookBack counts the types before an effect, and returns how many events it read. It stops
// at the effect's previous event, so that a burst of effects counts its causes once.
func (s *screen) lookBack(events []point, at int32) (back int) {
	s.effects++
	for ; back < min(furthest, int(at)); back++ {
		row := events[int(at)-1-back].row
		if row == events[at].row {
			break
		}
		if s.seenBy[row] != s.effects {
			if s.counts[row] == [reaches]int32{} {
				s.touched = append(s.touched, row)
			}
			s.seenBy[row] = s.effects
			s.counts[row][(bits.Len(uint(back))+1)/2]++
		}
	}
	return back
}
