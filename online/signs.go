package online

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

// orderEvidence is the nats of order that a period must be expected to hold, for chance not to explain their lack.
const orderEvidence = 80

// sign is one way in which a period can have lost information.
type sign struct {
	// health measures some steps. More is better.
	health func([]step) float64
	// lost reports whether the health of a period of some steps is far below the usual.
	lost func(period, usual float64, steps int) bool
	// describe words the loss.
	describe func(period, usual float64) string
	// onlyPast marks a sign that a real change shows too. It counts once the period has ended.
	onlyPast bool
}

var signs = []sign{
	shareSign("are of a type such as undefined, or of one that hardly comes again", 0.1, false, func(s step) bool { return s.to == nameless }),
	{
		health:   variety,
		lost:     func(period, usual float64, _ int) bool { return usual > 0.3 && period < usual/3 },
		describe: func(_, _ float64) string { return "nearly all events are of one type" },
	},
	{
		health: order,
		lost: func(period, usual float64, steps int) bool {
			return usual > 0.03 && usual*float64(steps) > orderEvidence && period < usual/3
		},
		describe: func(_, _ float64) string { return "an event's type no longer depends on the one before" },
	},
	shareSign("come at the same time as the user's last one", 0.4, false, func(s step) bool { return s.pace == instant }),
	shareSign("come in a rush", 0.4, true, func(s step) bool { return s.pace != unhurried }),
}

// shareSign is a rise, by at least some points, in the share of steps of a kind.
func shareSign(what string, rise float64, onlyPast bool, is func(step) bool) sign {
	return sign{
		health: func(steps []step) (share float64) {
			for _, s := range steps {
				if !is(s) {
					share++
				}
			}
			return share / float64(len(steps))
		},
		lost: func(period, usual float64, _ int) bool { return period < usual-rise && 1-period > 3*(1-usual) },
		describe: func(period, usual float64) string {
			return fmt.Sprintf("%.0f%% of events %s, against %.0f%% at other times", 100*(1-period), what, 100*(1-usual))
		},
		onlyPast: onlyPast,
	}
}

// variety returns the entropy of the steps' types, in nats.
func variety(steps []step) float64 {
	var counts [classes]float64
	for _, s := range steps {
		counts[s.to]++
	}
	return entropy(counts[:], len(steps))
}

// order returns the mutual information of successive types, in nats, less what unrelated steps show by chance.
func order(steps []step) float64 {
	var related, unrelated [classes * classes]float64
	for i, s := range steps {
		related[s.from*classes+s.to]++
		unrelated[steps[(i+len(steps)/2)%len(steps)].from*classes+s.to]++
	}
	return entropy(unrelated[:], len(steps)) - entropy(related[:], len(steps))
}

func entropy(counts []float64, total int) (nats float64) {
	for _, count := range counts {
		nats -= xLogX(count / float64(total))
	}
	return nats
}

// examine says what the steps from first to end have lost, or returns "". They are compared with other
// stretches of their size, and with the same hours of other days, so that a feed's habits are no fault.
func examine(steps []step, first, end int, goesOn bool) string {
	if first < usualSteps {
		return ""
	}
	period, size := steps[first:end], min(end-first, first)
	others := slices.Concat(slices.Collect(slices.Chunk(steps[first%size:first], size)), slices.Collect(slices.Chunk(steps[end:len(steps)-(len(steps)-end)%size], size)))
	for _, sign := range signs {
		if sign.onlyPast && goesOn {
			continue
		}
		healths := make([]float64, len(others))
		for i, other := range others {
			healths[i] = sign.health(other)
		}
		slices.Sort(healths)
		health, usual := sign.health(period), healths[min(tolerated, len(healths)/2)]
		if sign.lost(health, usual, size) && !slices.ContainsFunc(rhythms, func(shift time.Duration) bool {
			same := sameHours(steps, spanOf(period), shift)
			return len(same) >= len(period)/3 && sign.lost(sign.health(same), usual, size)
		}) {
			return sign.describe(health, usual)
		}
	}
	return ""
}

// sameHours returns the steps in a span that is shifted clear of itself, and otherwise none.
func sameHours(steps []step, span Span, shift time.Duration) []step {
	if span.Until.Since(span.From) > shift.Abs().Seconds() {
		return nil
	}
	rank := func(t event.Time) int {
		at, _ := slices.BinarySearchFunc(steps, shifted(t, shift.Seconds()), func(s step, t event.Time) int { return cmp.Compare(s.at, t) })
		return at
	}
	return steps[rank(span.From):rank(span.Until)]
}
