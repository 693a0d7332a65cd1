package trigger

import (
	"cmp"
	"slices"
)

const (
	// mixedTypes is the number of commonest types that mixing looks at.
	mixedTypes = 32
	// leastExpected is the fewest steps from one type to another that say anything of the pair.
	leastExpected = 5
	// leastMixing is the mixing under which a log refutes sessions, which put a floor under every pair of types.
	// Simulated sessions give 0.4 to 0.9, with or without triggers. Where there are none, a term for them would only hide triggers.
	leastMixing = 1.0 / 3
)

// mixing says how freely types follow each other: it is 1 if each user's come in random order, as they do
// among independent types, with or without sessions, and near 0 if each type has its own few neighbours.
// It is the lower quartile, over pairs of types, of the steps between them in their rarer direction, over those
// that a shuffle of each chain would give. Repeats of a type count as one event.
func (l *layout) mixing() float64 {
	commonest := make([]int, l.shown)
	for row := range commonest {
		commonest[row] = row
	}
	slices.SortStableFunc(commonest, func(a, b int) int { return cmp.Compare(l.types[b].events, l.types[a].events) })
	places := slices.Repeat([]int{-1}, len(l.types))
	for place, row := range commonest[:min(mixedTypes, l.shown)] {
		places[row] = place
	}

	var steps, expected [mixedTypes][mixedTypes]float64
	var present []int
	for i := range l.chains {
		var counts [mixedTypes]float64
		total, pairs, last := 0.0, 0.0, -1
		for _, e := range l.chains[i].events {
			if place := places[e.row]; place >= 0 && place != last {
				if last >= 0 {
					steps[last][place]++
				}
				if counts[place] == 0 {
					present = append(present, place)
				}
				pairs += 2 * (total - counts[place])
				counts[place], total, last = counts[place]+1, total+1, place
			}
		}
		for _, a := range present {
			for _, b := range present {
				expected[a][b] += (total - 1) * counts[a] * counts[b] / max(1, pairs)
			}
		}
		present = present[:0]
	}

	var ratios []float64
	for a := range mixedTypes {
		for b := range a {
			if expected[a][b] >= leastExpected {
				ratios = append(ratios, min(steps[a][b], steps[b][a])/expected[a][b])
			}
		}
	}
	if len(ratios) == 0 {
		return 1
	}
	slices.Sort(ratios)
	return ratios[len(ratios)/4]
}
