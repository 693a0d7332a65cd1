package outcome

import (
	"math"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// The numbers of features for each attribute that is a number, each named target and each type.
	numberFeatures, namedFeatures, typeFeatures = 3, 9, 4
	usualKnots                                  = 5
	// silenceFeature is the position of the geometric one that holds the silence.
	silenceFeature = 1
	// reach is the number of newest events that are read one by one. Older ones count through the summary.
	reach = 256
)

var missing = float32(math.NaN())

// listFeatures describes the features in the order in which a reader gives them.
func (h *Head) listFeatures() {
	number, lastType := feature{knots: usualKnots}, feature{categories: h.Vocabulary.Rows()}
	h.features = []feature{
		{fine: true, knots: usualKnots}, {geometric: true, knots: 2 * usualKnots}, {fine: true, knots: usualKnots},
		number, number, number, number, number, number, number,
		lastType, lastType, {knots: 2 * usualKnots}, {categories: 7},
	}
	for _, field := range h.Schema {
		if field.Kind == event.Category {
			h.features = append(h.features, feature{categories: min(len(field.Categories)+1, maxLevels-1)})
		} else {
			h.features = append(h.features, slices.Repeat([]feature{number}, numberFeatures)...)
		}
	}
	h.features = append(h.features, slices.Repeat([]feature{number}, namedFeatures*h.named())...)
	number.sparse = true
	h.features = append(h.features, slices.Repeat([]feature{number}, typeFeatures*h.Vocabulary.Rows())...)
}

// tally is of a user's events of some types, over their whole life.
type tally struct {
	amount float64
	count  float32
	of     event.Type
}

// profile is what the head keeps of a user beside the features.
type profile struct {
	// types has a tally for each type that they have had.
	types []tally
	// exposure is their age in mean gaps, plus one.
	exposure float32
	// habits has one for each named target.
	habits []habit
}

// own returns the tally of the marked types.
func (p *profile) own(marked []bool) (sum tally) {
	for _, t := range p.types {
		if marked[t.of] {
			sum.count, sum.amount = sum.count+t.count, sum.amount+t.amount
		}
	}
	return sum
}

// rate returns the user's occurrences to a mean gap, shrunk. Counts are multiples of it, so they follow the heaviest users.
func (p *profile) rate(own tally) float32 { return (own.count + 1) / p.exposure }

// reader turns histories into features, for one goroutine.
type reader struct {
	*Head
	profile
	values []float32

	table *event.Types
	rows  *model.RowMap
	// sets has the types of each target.
	sets []*model.TypeSet
	life model.Life
	// tallyAt holds each type's place among the profile's, plus one.
	tallyAt []int32

	names   []string
	inForce []event.Attribute
	// numbers are the attributes that are numbers, in the schema's order.
	numbers []numberSum
	// ages are the seconds since each event, and weights their decayed counts.
	ages, weights []float32
}

type numberSum struct {
	label      event.Label
	sum, count float64
	isAmount   bool
}

func (h *Head) newReader(types *event.Types) *reader {
	r := &reader{
		Head: h, table: types, rows: h.Vocabulary.Map(types), names: h.Schema.Names(), inForce: make([]event.Attribute, len(h.Schema)),
		values: make([]float32, len(h.features)), ages: kernel.Alloc(reach), weights: kernel.Alloc(reach),
	}
	r.habits = make([]habit, h.named())
	for _, t := range h.Targets {
		r.sets = append(r.sets, model.NewTypeSet(types, t.Pattern))
	}
	for _, field := range h.Schema {
		if field.Kind != event.Category {
			r.numbers = append(r.numbers, numberSum{label: event.NewLabel(field.Kind, field.Name, ""), isAmount: field.Kind == event.Amount})
		}
	}
	return r
}

// read sets the values and the profile, for a history after some silence.
func (r *reader) read(whole *event.History, silence float64) {
	h := whole.Newest(reach)
	dropped, last := r.life.Dropped(&h), h.Last()
	now, first := model.After(last.Time, silence), h.Entries[0].Time
	if dropped.Count > 0 {
		first = dropped.First
	}
	r.ages = r.ages[:len(h.Entries)]
	for i := range h.Entries {
		r.ages[i] = float32(float64(uint64(now-h.Entries[i].Time)) * 1e-9)
	}
	rows, span, count := r.rows.Rows(), float32(last.Time.Since(first)), float32(h.Count())
	age, lastGap, meanGap, typeBefore := span+float32(silence), missing, missing, missing
	if n := len(h.Entries); n > 1 {
		lastGap, meanGap, typeBefore = float32(last.Time.Since(h.Entries[n-2].Time)), span/(count-1), float32(rows[h.Entries[n-2].Type])
	}
	r.exposure = 1 + age/float32(r.MeanGap)
	lately := dropped.DecayedAt(now, event.ShortHalfLife)
	for _, weight := range r.decay(event.ShortHalfLife.Seconds()) {
		lately += weight
	}
	hour, weekday := missing, missing
	if !r.Undated {
		const day, week = event.Time(24 * time.Hour), event.Time(7 * 24 * time.Hour)
		phase := (now%week + week) % week
		hour, weekday = float32(phase%day), float32(phase/day)
	}
	values := r.values[:0]
	values = append(values, float32(silence), float32(silence), age, count, span, lastGap, meanGap, float32(silence)/meanGap, count/r.exposure, lately,
		float32(rows[last.Type]), typeBefore, hour, weekday)
	r.readTypes(r.values[len(r.values)-typeFeatures*r.Vocabulary.Rows():], &h, dropped, now)
	values = r.appendAttributes(values, &h, dropped)
	for i := range r.named() {
		values = r.appendNamed(values, h.Entries, i)
	}
}

// decay returns 2^(−age / a half-life) for each event. The next call reuses the result.
func (r *reader) decay(halfLife float64) []float32 {
	weights := r.weights[:kernel.Pad(len(r.ages))]
	clear(weights)
	kernel.AddScaled(weights, float32(-math.Ln2/halfLife), r.ages[:len(weights)])
	kernel.Exp(weights, weights, 20)
	return weights[:len(r.ages)]
}

// readTypes writes each type's count, the seconds since its newest event, and its counts decayed over a month and over a usual gap. It also tallies the profile's.
func (r *reader) readTypes(dst []float32, h *event.History, dropped *event.Summary, now event.Time) {
	for _, t := range r.types {
		r.tallyAt[t.of] = 0
	}
	r.types = r.types[:0]
	if lacking := r.table.Len() - len(r.tallyAt); lacking > 0 {
		r.tallyAt = append(r.tallyAt, make([]int32, lacking)...)
	}
	rows := r.rows.Rows()
	clear(dst)
	add := func(t event.Type, count, age, decayed float32) *tally {
		if r.tallyAt[t] == 0 {
			r.types = append(r.types, tally{of: t})
			r.tallyAt[t] = int32(len(r.types))
		}
		own, sum := dst[typeFeatures*rows[t]:][:typeFeatures], &r.types[r.tallyAt[t]-1]
		own[0], own[1], own[2], sum.count = own[0]+count, age, own[2]+decayed, sum.count+count
		return sum
	}
	for i := range dropped.Types {
		t := &dropped.Types[i]
		add(t.Type, float32(t.Count), float32(now.Since(t.Last)), t.DecayedAt(now, event.LongHalfLife)).amount = t.Amount
	}
	for i, weight := range r.decay(event.LongHalfLife.Seconds()) {
		add(h.Entries[i].Type, 1, r.ages[i], weight)
	}
	for i, weight := range r.decay(r.MedianGap) {
		dst[typeFeatures*rows[h.Entries[i].Type]+3] += weight
	}
	for own := range slices.Chunk(dst, typeFeatures) {
		if own[0] == 0 {
			own[0], own[1], own[2] = missing, missing, missing
		}
		if own[3] < 0.01 { // long ago, as most are
			own[3] = missing
		}
	}
}

// appendAttributes adds the category in force, or a number's newest value, mean and sum. It also tallies the profile's amounts.
func (r *reader) appendAttributes(values []float32, h *event.History, dropped *event.Summary) []float32 {
	for i := range r.numbers {
		n := &r.numbers[i]
		sum, count := 0.0, 0.0
		if older := dropped.Attribute(n.label.Name()); older != nil {
			sum, count = older.Sum, float64(older.Count)
		}
		for j := range h.Entries {
			for _, a := range h.Entries[j].Attributes.All() {
				if a.Label == n.label {
					x := a.Value()
					if sum, count = sum+x, count+1; n.isAmount {
						r.types[r.tallyAt[h.Entries[j].Type]-1].amount += x
					}
					break
				}
			}
		}
		n.sum, n.count = sum, count
	}
	h.InForce(r.inForce, r.names)
	numbers := r.numbers
	for i := range r.Schema {
		field := &r.Schema[i]
		if field.Kind == event.Category {
			if position, ok := field.Category(r.inForce[i]); ok {
				values = append(values, float32(position))
			} else {
				values = append(values, missing)
			}
			continue
		}
		if x, ok := field.Number(r.inForce[i]); ok {
			values = append(values, float32(x), float32(numbers[0].sum/numbers[0].count), float32(numbers[0].sum))
		} else {
			values = append(values, missing, missing, missing)
		}
		numbers = numbers[1:]
	}
	return values
}

// appendNamed adds the rhythm of a named target's visits, on the scale of its horizon. Occurrences close together make one visit.
func (r *reader) appendNamed(values []float32, entries []event.Entry, target int) []float32 {
	t, marked, own := &r.Targets[target], r.sets[target].Marked(), habit{}
	horizon := t.Horizons[len(t.Horizons)-1]
	var visits, newest, oldest, squares, recent, earlier float32
	weights, sameVisit := r.decay(2*horizon), float32(horizon/32)
	for i := len(entries) - 1; i >= 0; i-- {
		if !marked[entries[i].Type] {
			continue
		}
		own.count, own.oldest = own.count+1, r.ages[i]
		switch gap := r.ages[i] - oldest; {
		case visits > 0 && gap <= sameVisit:
			continue
		case visits == 0:
			newest = r.ages[i]
		default:
			squares += gap * gap
		}
		w := weights[i]
		visits, oldest, recent, earlier = visits+1, r.ages[i], recent+w*w*w*w, earlier+w
	}
	own.newest = newest
	if r.habits[target] = own; visits == 0 {
		return append(values, 0, 0, 0, missing, missing, missing, missing, missing, missing)
	}
	meanGap, spread := (oldest-newest)/(visits-1), missing
	if visits > 2 {
		spread = squares / (visits - 1) / (meanGap * meanGap)
	}
	shape, age, left := t.Repeaters.posterior(own)
	alive := 1 / (1 + left)
	return append(values, visits, recent, earlier, meanGap, newest/meanGap, visits/(float32(r.MeanGap)+oldest), spread, float32(alive), float32(alive*shape*horizon/age))
}

// quantise writes the levels of the values that were last read.
func (r *reader) quantise(row []uint8) {
	for i, x := range r.values {
		row[i] = r.features[i].level(x)
	}
}
