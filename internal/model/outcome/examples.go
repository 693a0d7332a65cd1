package outcome

import (
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/boost"
	"github.com/nextwhen/nextwhen/model"
)

// examples are moments, with their features and what followed.
type examples struct {
	*Head
	future  *model.Future
	moments []moment
	times   []event.Time
	// seen has the seconds for which each moment's future was observed.
	seen []float64
	// levels has a row of features for each moment.
	levels   []uint8
	profiles []profile
	// held marks the moments of the users who are held out, and cells names each one's user, or period of a user.
	held  []bool
	cells []uint64
	// marked and occurrences have an entry for each target.
	marked      [][]bool
	occurrences []model.Occurrences
	// aheads has, for each target, where the occurrences that each moment can see start and end.
	aheads [][][2]int32
}

// measured is the number of moments that quantiles and first weights come from.
const measured = 4000

// some returns the positions of about so many moments, evenly spaced.
func (e *examples) some(count int) (positions []int) {
	for i := 0; i < len(e.moments); i += 1 + len(e.moments)/count {
		positions = append(positions, i)
	}
	return positions
}

// newExamples also completes the head, but for its weights: with the levels of features, and the bins and amounts of targets.
func newExamples(h *Head, f *model.Future, data *model.Data, moments []moment) *examples {
	e := &examples{Head: h, future: f, moments: moments}
	for _, m := range moments {
		at := model.After(f.Samples[m.sample].Start(), m.silence)
		e.times, e.seen = append(e.times, at), append(e.seen, f.SeenUntil(m.sample).Since(at))
	}
	h.listFeatures()
	r := h.newReader(data.Types)
	for at := range h.named() {
		h.Targets[at].Repeaters = fitBGNBD(f, r.sets[at].Marked(), h.MeanGap)
	}
	e.measureFeatures(r)
	e.levels, e.profiles = make([]uint8, len(moments)*len(h.features)), make([]profile, len(moments))
	for i, m := range moments {
		r.read(&f.Samples[m.sample].History, m.silence)
		r.quantise(e.row(i))
		if e.profiles[i].exposure, e.profiles[i].habits = r.exposure, slices.Clone(r.habits); i > 0 && m.sample == moments[i-1].sample {
			e.profiles[i].types = e.profiles[i-1].types
		} else {
			e.profiles[i].types = slices.Clone(r.types)
		}
	}
	for at := range h.Targets {
		e.marked = append(e.marked, r.sets[at].Marked())
		e.occurrences = append(e.occurrences, f.Occurrences(e.marked[at]))
		e.indexAheads(at)
		e.measureTarget(at, data.Tick)
	}
	h.placeWeights()
	return e
}

func (e *examples) row(i int) []uint8 { return e.levels[i*len(e.features):][:len(e.features)] }

func (e *examples) measureFeatures(r *reader) {
	columns := make([][]float32, len(e.features))
	for _, i := range e.some(measured) {
		r.read(&e.future.Samples[e.moments[i].sample].History, e.moments[i].silence)
		for at, x := range r.values {
			columns[at] = append(columns[at], x)
		}
	}
	for at, column := range columns {
		e.Cuts = append(e.Cuts, e.features[at].chooseCuts(column))
		e.features[at].setCuts(e.Cuts[at])
	}
}

func (e *examples) measureTarget(at int, tick float64) {
	var waits, seen []float64
	for _, i := range e.some(measured) {
		if seen = append(seen, e.seen[i]); len(e.ahead(i, at)) > 0 {
			waits = append(waits, e.future.End(e.ahead(i, at)[0]).Since(e.times[i]))
		}
	}
	slices.Sort(waits)
	slices.Sort(seen)
	t := &e.Targets[at]
	t.Edges = chooseEdges(t.Horizons, waits, seen[len(seen)*98/100], tick)

	if e.Schema.Amount() == "" {
		return
	}
	var sum, size, count float64
	for _, sample := range e.occurrences[at] {
		if amount, known := e.future.Amount(sample); known {
			sum, size, count = sum+amount, size+math.Abs(amount), count+1
		}
	}
	if size > 0 {
		t.Amounts = &amounts{Mean: sum / count, Size: size / count, Signed: math.Abs(sum) < size}
	}
}

func (e *examples) ahead(i, target int) model.Occurrences {
	span := e.aheads[target][i]
	return e.occurrences[target][span[0]:span[1]]
}

func (e *examples) indexAheads(target int) {
	all, spans, from := e.occurrences[target], make([][2]int32, len(e.moments)), 0
	for i, m := range e.moments {
		for from < len(all) && all[from] < m.sample {
			from++
		}
		spans[i] = [2]int32{int32(from), int32(from + len(e.future.Ahead(all[from:], m.sample)))}
	}
	e.aheads = append(e.aheads, spans)
}

// reached returns the bin that some seconds end in, and the share of it that they cover. Past the last, that is all of it.
func reached(edges []float64, seconds float64) (bin int, share float32) {
	start := 0.0
	for bin, end := range edges {
		if seconds < end {
			return bin, float32((seconds - start) / (end - start))
		} else if seconds == end {
			return bin, 1
		}
		start = end
	}
	return len(edges) - 1, 1
}

// followed returns the last bin that a moment was followed into, and the share of it that counts.
//
// A bin that the end of observation cuts does not count. Its events may all fall late, as a monthly bill does,
// and then whatever marks the newest moments, such as the highest count of payments, would seem to mean leaving.
func (e *examples) followed(i int, edges []float64) (bin int, share float32) {
	if bin, share = reached(edges, e.seen[i]); share < 1 && e.future.Censored(e.moments[i].sample) {
		return bin, 0
	}
	return bin, share
}

// label says in which bin the first of a moment's occurrences came, or else how far none was seen.
func (e *examples) label(i int, ahead model.Occurrences, edges []float64) boost.Label {
	last, share := e.followed(i, edges)
	if len(ahead) > 0 {
		wait := e.future.End(ahead[0]).Since(e.times[i])
		if bin, _ := reached(edges, wait); wait <= edges[len(edges)-1] && (bin < last || share > 0) {
			return boost.Label{Bin: uint8(bin), Occurs: true}
		}
	}
	return boost.Label{Bin: uint8(last), Share: share}
}

// truth is all that followed a moment, for one target.
type truth struct {
	boost.Label
	// repeats counts the occurrences after the first in each bin. exposure is the share of the bin that was seen, times the user's rate.
	repeats, exposure [bins]float32
	// worth is the correction that would have given the first occurrence's amount, or NaN.
	worth float32
}

func (e *examples) tell(dst *truth, i, target int) {
	t, ahead, own := &e.Targets[target], e.ahead(i, target), e.profiles[i].own(e.marked[target])
	*dst = truth{Label: e.label(i, ahead, t.Edges), worth: missing}
	last, share := e.followed(i, t.Edges)
	rate := e.profiles[i].rate(own)
	for bin := range last {
		dst.exposure[bin] = rate
	}
	if dst.exposure[last] = rate * share; !dst.Occurs {
		return
	}
	if t.Amounts != nil {
		dst.worth = e.worthOf(ahead[0], t.Amounts, own)
	}
	for bin, rest := int(dst.Bin), ahead[1:]; bin < len(t.Edges) && dst.exposure[bin] > 0 && len(rest) > 0; bin++ {
		count := len(e.future.By(rest, model.After(e.times[i], t.Edges[bin])))
		dst.repeats[bin], rest = float32(count), rest[count:]
	}
}

// worthOf returns the correction that would have given an occurrence's amount, or NaN. A huge amount counts as a large one.
func (e *examples) worthOf(occurrence int32, a *amounts, own tally) float32 {
	const outlier = 16
	amount, known := e.future.Amount(occurrence)
	if !known {
		return missing
	}
	mean, unit := a.worth(own)
	limit := outlier * (float64(own.count) + priorAmounts) / priorAmounts
	return float32(min(max((amount-mean)/unit, -limit), limit))
}

// holdOut marks a fifth of the users. Where they are few, it marks periods of each.
func (e *examples) holdOut(line timeline, seed uint64) {
	const enoughCells = 200
	ranks, users := make([]uint64, len(e.moments)), uint64(0)
	for i, m := range e.moments {
		if i == 0 || e.future.Samples[m.sample].User != e.future.Samples[e.moments[i-1].sample].User {
			users++
		}
		ranks[i] = users
	}
	period := line.end.Since(line.start)/float64(max(1, enoughCells/users)) + 1e-9
	for i, rank := range ranks {
		cell := event.HashUser("outcome", "", seed<<48^rank<<16^uint64(e.times[i].Since(line.start)/period))
		e.cells, e.held = append(e.cells, cell), append(e.held, cell%5 == 0)
	}
}
