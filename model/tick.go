package model

import (
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/buckets"
)

// finestTick is the resolution of an event.Time.
const finestTick = 1e-9

// tickSample bounds the number of gaps that DetectTick looks at.
const tickSample = 50_000

// DetectTick returns the resolution of a log's times, in seconds.
func DetectTick(log *event.Log) float64 {
	var gaps []float64
	stride, seen := 1+log.Events()/tickSample, 0
	for i := range log.Sequences {
		entries := log.Sequences[i].Entries
		for j := 1; j < len(entries); j++ {
			if gap := entries[j].Time.Since(entries[j-1].Time); gap > 0 {
				if seen%stride == 0 {
					gaps = append(gaps, gap)
				}
				seen++
			}
		}
	}
	return TickOf(gaps)
}

// TickOf returns the largest step that nearly all the gaps are multiples of, or
// else that most are, and at least a nanosecond. It reorders gaps.
func TickOf(gaps []float64) float64 {
	gaps = slices.DeleteFunc(gaps, func(gap float64) bool { return gap <= 0 })
	if len(gaps) == 0 {
		return 1
	}
	buckets.Sort(gaps)
	candidates := []float64{86400, 3600, 60, 1, 0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6}
	// A handful of gaps share a large factor by chance.
	if len(gaps) >= MinEvents {
		candidates = append(candidates, lattice(gaps))
	} else {
		candidates = candidates[3:]
	}
	slices.Sort(candidates)
	for _, share := range []float64{0.99, 0.8} {
		for _, tick := range slices.Backward(candidates) {
			if tick >= 20*rounding && mostlyMultiples(gaps, tick, share) {
				return tick
			}
		}
	}
	return finestTick
}

// rounding is the error that storing two times as whole nanoseconds leaves in a gap.
const rounding = 2e-9

// lattice estimates a step that need not be a round number, such as a second in
// a file of hours: the least distance between gaps, refined on ever longer ones.
func lattice(sorted []float64) float64 {
	step := sorted[0]
	for i := 1; i < len(sorted); i++ {
		if d := sorted[i] - sorted[i-1]; d > 2*tolerance(sorted[i]) {
			step = min(step, d)
		}
	}
	uncertainty := 2 * rounding
	for _, gap := range sorted {
		n := math.Round(gap / step)
		if doubt := n*uncertainty + tolerance(gap); doubt < step/4 && math.Abs(gap-n*step) <= doubt {
			step, uncertainty = gap/n, tolerance(gap)/n
		}
	}
	if whole := math.Round(step*1e9) / 1e9; math.Abs(whole-step) <= uncertainty {
		return whole
	}
	return step
}

func tolerance(gap float64) float64 { return rounding + gap*1e-15 }

func mostlyMultiples(gaps []float64, tick, share float64) bool {
	misses := int((1 - share) * float64(len(gaps)))
	for _, gap := range gaps {
		if math.Abs(gap-math.Round(gap/tick)*tick) > 2*tolerance(gap) {
			if misses--; misses < 0 {
				return false
			}
		}
	}
	return true
}
