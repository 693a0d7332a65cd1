package online

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// A fault upstream and a real change both make a period unlike the rest, and when they begin neither
// says how long it will last. But a real change brings new habits, while a fault destroys information.
// So unusual periods are found first, and each is then examined for what it has lost.
const (
	// seedSteps is the size of the blocks that the search starts from, and seeds the number that it tries.
	seedSteps, seeds = 250, 6
	// A period has at least leastSteps, and usualSteps before it show what is usual.
	leastSteps, usualSteps = 100, 500
	// lastingSteps is the least number of events that make a period lasting, however long it is.
	lastingSteps = 1000
	// tolerated is the number of other stretches that may show the same sign, before it counts as a habit.
	tolerated = 3
	// pastShare is the most of a log that a long period which has ended may hold, and still be left out.
	pastShare = 1.0 / 3
	// longestFault is a long weekend. What lasted longer is part of the users' past.
	longestFault = 4 * day
)

// step is an interval that ends in an event, reduced to the classes of its two types and of its gap.
type step struct {
	at             event.Time
	from, to, pace uint8
}

// Types are dealt into classes by their rank. The last class is for those that name nothing.
const classes, nameless = 16, classes - 1

// The paces: no time to speak of, among the shortest twentieth of gaps, and any other.
const instant, hurried, unhurried, paces = 0, 1, 2, 3

// placeholders are what programs write in place of a type that they lack, in lower case.
var placeholders = []string{"undefined", "null", "nil", "none", "nan", "unknown", "n/a", "<nil>", "(null)", "(not set)", "[object object]"}

// stepsOf returns the steps of some data, in order of their ends.
func stepsOf(data *model.Data) []step {
	class, steps := classesOf(data), make([]step, 0, len(data.Samples))
	short, median := earlyGaps(data)
	for i := range data.Samples {
		if s := &data.Samples[i]; !s.Censored {
			pace := uint8(unhurried)
			if s.Recorded <= min(short, median/50) {
				pace = instant
			} else if s.Recorded < short {
				pace = hurried
			}
			steps = append(steps, step{shifted(s.Start(), s.Recorded), class[s.History.Last().Type], class[s.Next], pace})
		}
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	return steps
}

func classesOf(data *model.Data) []uint8 {
	counts, vocabulary := data.TypeCounts(), model.FitVocabulary(data, model.MaxTypes)
	class := slices.Repeat([]uint8{nameless}, len(counts))
	var named []int
	for t, name := range data.Types.Names() {
		if vocabulary.Row(name) != vocabulary.Other() && !slices.Contains(placeholders, strings.ToLower(name)) {
			named = append(named, t)
		}
	}
	slices.SortStableFunc(named, func(a, b int) int { return cmp.Compare(counts[b], counts[a]) })
	for rank, t := range named {
		class[t] = uint8(rank % nameless)
	}
	return class
}

// earlyGaps returns the 5% quantile and the median of the gaps in the oldest quarter of some data, which a recent fault has not touched.
func earlyGaps(data *model.Data) (short, median float64) {
	var probe []*model.Sample
	for i := 0; i < len(data.Samples); i += 1 + len(data.Samples)/probeSamples {
		if s := &data.Samples[i]; !s.Censored {
			probe = append(probe, s)
		}
	}
	if len(probe) == 0 {
		return 0, 0
	}
	slices.SortFunc(probe, func(a, b *model.Sample) int { return cmp.Compare(a.Start(), b.Start()) })
	probe = probe[:1+len(probe)/4]
	slices.SortFunc(probe, func(a, b *model.Sample) int { return cmp.Compare(a.Recorded, b.Recorded) })
	return probe[len(probe)/20].Recorded, probe[len(probe)/2].Recorded
}

// findGarbled returns the garbled periods that have ended, and one that goes on if it is to be held back.
func (s *screening) findGarbled(data *model.Data) (found []incident) {
	steps := stepsOf(data)
	var tried []Span
	for range seeds {
		first, end := nextSeed(steps, tried)
		if first == end {
			break
		}
		tried = append(tried, spanOf(steps[first:end]))
		if first, end = unusualPeriod(steps, first, end); end-first < leastSteps {
			continue
		}
		goesOn := len(steps)-end < leastSteps
		if goesOn {
			end = len(steps)
		}
		in := incident{Span: spanOf(steps[first:end]), cause: Garbled, held: goesOn}
		tried = append(tried, in.Span)
		if in.reason = examine(steps, first, end, goesOn); in.reason == "" {
			continue
		}
		long := in.Until.Since(in.From) > s.Hold.Seconds() && end-first >= lastingSteps
		switch {
		case goesOn && (long || s.Hold == 0 || in.From <= s.accepted):
			s.accepted = s.end
			continue
		case goesOn:
			in.Until = Open
			found = slices.DeleteFunc(found, func(later incident) bool { return later.held }) // this one includes it
		case in.Until.Since(in.From) > longestFault.Seconds(), long && float64(end-first) > pastShare*float64(len(steps)):
			continue
		}
		found, steps = append(found, in), slices.Delete(steps, first, end)
	}
	return found
}

func spanOf(steps []step) Span { return Span{steps[0].at, steps[len(steps)-1].at + 1} }

// census counts steps by their classes.
type census struct {
	cells [classes][classes][paces]float64
	total float64
}

func censusOf(steps []step) *census {
	c := &census{total: float64(len(steps))}
	for _, s := range steps {
		c.cells[s.from][s.to][s.pace]++
	}
	return c
}

// nextSeed returns the newest block at first, and then the most unusual one that overlaps no span that was tried.
func nextSeed(steps []step, tried []Span) (first, end int) {
	all, best := censusOf(steps), math.Inf(-1)
	for until := len(steps); until >= usualSteps+leastSteps; until -= seedSteps {
		block := steps[until-seedSteps : until]
		if len(tried) == 0 {
			return until - seedSteps, until
		}
		middle := block[seedSteps/2].at
		if slices.ContainsFunc(tried, func(s Span) bool { return s.From <= middle && middle < s.Until }) {
			continue
		}
		own, divergence := censusOf(block), 0.0
		for _, s := range block {
			divergence += math.Log(own.cells[s.from][s.to][s.pace] / all.cells[s.from][s.to][s.pace])
		}
		if divergence > best {
			best, first, end = divergence, until-seedSteps, until
		}
	}
	return first, end
}

// unusualPeriod returns the run of steps, among those that touch a seed, that is most like it and least like the
// rest. It refines the two in turn: the run gives the frequencies, and their log ratios the best run.
func unusualPeriod(steps []step, first, end int) (int, int) {
	const rounds = 4
	all, seedFirst, seedEnd := censusOf(steps), first, end
	for round := 0; round < rounds && first < end; round++ {
		inside, outside := likeness(censusOf(steps[first:end]), all)
		var sum, best float64
		var from, bestFirst, bestEnd int
		for i, s := range steps {
			scores := outside
			if first <= i && i < end {
				scores = inside
			}
			if sum += scores.cells[s.from][s.to][s.pace]; sum <= 0 && i+1 < seedEnd {
				sum, from = 0, i+1
			} else if sum > best && i >= seedFirst {
				best, bestFirst, bestEnd = sum, from, i+1
			}
		}
		if bestFirst == first && bestEnd == end {
			break
		}
		first, end = bestFirst, bestEnd
	}
	return first, end
}

// likeness returns ln(chance in a period / chance outside it) of each kind of step, for one
// inside the period and for one outside. No step is judged by counts that include itself.
func likeness(period, all *census) (inside, outside *census) {
	// prior is the weight, in steps, of a guess halfway between the rest of the log and independent classes.
	const prior, unseen = 100, 0.1
	var from, to [classes]float64
	var pace [paces]float64
	eachCell(func(i, j, k int) {
		share := period.cells[i][j][k] / period.total
		from[i], to[j], pace[k] = from[i]+share, to[j]+share, pace[k]+share
	})
	inside, outside = &census{}, &census{}
	eachCell(func(i, j, k int) {
		ratio := func(in, out float64) float64 {
			rest := (max(0, out) + unseen) / (all.total - period.total + 1)
			return math.Log((max(0, in) + prior*(rest+from[i]*to[j]*pace[k])/2) / (period.total + prior) / rest)
		}
		in, out := period.cells[i][j][k], all.cells[i][j][k]-period.cells[i][j][k]
		inside.cells[i][j][k], outside.cells[i][j][k] = ratio(in-1, out), ratio(in, out-1)
	})
	return inside, outside
}

func eachCell(visit func(from, to, pace int)) {
	for cell := range classes * classes * paces {
		visit(cell/paces/classes, cell/paces%classes, cell%paces)
	}
}
