package alert

import (
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
)

const (
	// The shortest blocks take 2^firstShift nanoseconds, about half a second. Those of each further scale are four times as long.
	firstShift, maxScales = 29, 15
	// Each scale keeps so many blocks. A score that routineBlocks of them have reached is routine.
	keptBlocks, routineBlocks = 48, 12
	// A score at the threshold is e^margin times rarer than a routine one.
	margin = 3
)

// level is a score in halves of a nat.
type level = byte

func levelOf(nats float64) level { return level(min(math.MaxUint8, math.Round(2*max(0, nats)))) }

// block holds the highest level of each score within a stretch of event time.
type block struct {
	// turn counts the laps of the ring buffer, which shows when a block is out of date. It is 0 for an empty block.
	turn byte
	// peaks are one more than a level, and 0 for a score that there was none of.
	peaks [scores]level
}

// peaks sets thresholds from the scores that the feed itself has had, so they hold however wrong the model is.
//
// A threshold lies above the peaks of three in four blocks. With blocks of half the time that the budget gives to
// one alert, that alone spends half of the budget at most. Until such long blocks have passed, it is extrapolated
// from shorter ones, as for an exponential tail. Those also follow a change quickly, and forget it as quickly.
type peaks [][keptBlocks]block

// newPeaks returns peaks for a budget that allows one alert in so many seconds. stored may be empty, or of another budget.
func newPeaks(seconds float64, stored []byte) peaks {
	p := make(peaks, 1, maxScales)
	for len(p) < maxScales && blockSeconds(len(p)-1) < seconds/2 {
		p = p[:len(p)+1]
	}
	for i := 0; i < len(p)*keptBlocks && len(stored) > scores; i, stored = i+1, stored[1+scores:] {
		p[i/keptBlocks][i%keptBlocks] = block{stored[0], [scores]level(stored[1:])}
	}
	return p
}

func blockSeconds(scale int) float64 { return math.Ldexp(1e-9, firstShift+2*scale) }

func (p peaks) pack() []byte {
	packed := make([]byte, 0, len(p)*keptBlocks*(1+scores))
	for scale := range p {
		for _, b := range &p[scale] {
			packed = append(append(packed, b.turn), b.peaks[:]...)
		}
	}
	return packed
}

// add takes the scores of an event, in the form of a block's peaks. With past, it leaves out the scales that no longer hold its time.
func (p peaks) add(at event.Time, peaks [scores]level, past bool) {
	for scale := range p {
		number := uint64(at) >> (firstShift + 2*scale)
		b, turn := &p[scale][number%keptBlocks], byte(1+number/keptBlocks%math.MaxUint8)
		if b.turn != turn {
			if past {
				continue
			}
			*b = block{turn: turn}
		}
		for i, peak := range peaks {
			b.peaks[i] = max(b.peaks[i], peak)
		}
	}
}

// routine returns the level of a score that is routine at a scale, or −1, and whether half of that scale's blocks have the score.
func (p peaks) routine(score, scale int) (routine float64, halfFull bool) {
	var peaks [keptBlocks]level
	for i := range peaks {
		peaks[i] = p[scale][i].peaks[score]
	}
	slices.Sort(peaks[:])
	return float64(peaks[keptBlocks-routineBlocks]) - 1, peaks[keptBlocks/2] > 0
}

// threshold returns the level above which a score is odd: +Inf while too little is known. slope is the least rise,
// in nats, that makes alerts e times rarer. With a slope of 0, all is odd that is not routine at any scale.
func (p peaks) threshold(score int, slope float64) float64 {
	highest, extrapolated := -1.0, slope == 0
	for scale := len(p) - 1; scale >= 0; scale-- {
		routine, halfFull := p.routine(score, scale)
		if routine < 0 {
			continue
		}
		highest = max(highest, routine+2*slope*margin)
		if halfFull && !extrapolated {
			// Bursts make a tail longer, which shows in how the peaks grow with the length of a block.
			shorter, _ := p.routine(score, max(0, scale-2))
			levelsPerFold := max(2*slope, (routine-shorter)/math.Log(16))
			highest, extrapolated = max(highest, routine+levelsPerFold*(margin+math.Log(4)*float64(len(p)-1-scale))), true
		}
	}
	if !extrapolated {
		return math.Inf(1)
	}
	return highest
}
