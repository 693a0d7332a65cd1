package attention

import (
	"math"
	"math/bits"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/neural"
	"github.com/nextwhen/nextwhen/internal/model/ruler"
)

// olderWeight scales what each older event adds to its cause's token.
const olderWeight = 0.5

const (
	// A token is a sum of weighted table rows: its cause, lag and count, two knots for each of three
	// durations and, in a model with an amount, two for its own amount and for its cause's mean.
	plainTerms, amountTerms = 9, 4
	// numberKnots covers neural.MaxHistory events: see knotOf.
	numberKnots = 36
	// endless stands for a duration that has no start.
	endless = math.MaxInt64
)

// knotOf gives the first eight numbers a knot each, and each octave after them four.
func knotOf(n int) int32 { return int32(knotTable[min(uint(n), neural.MaxHistory-1)]) }

var knotTable = func() (table [neural.MaxHistory]uint8) {
	for n := range table {
		shift := max(0, bits.Len(uint(n))-3)
		table[n] = uint8(4*shift + n>>shift)
	}
	return table
}()

// tally is what a history holds of one cause, up to some event.
type tally struct {
	// count includes dropped events.
	count int32
	// newest is one more than the position of the newest event, or 0 if that was dropped.
	newest int32
	// last is the time of the newest event, and previous that of the one before, if newest is set and count is over 1.
	last, previous event.Time
	// spent sums the amounts.
	spent float64
}

func (t *tally) add(position int, at event.Time) {
	t.count, t.newest, t.last, t.previous = t.count+1, int32(position+1), at, t.last
}

// recurrence returns the nanoseconds between the newest two events.
func (t *tally) recurrence() uint64 {
	if t.count < 2 || t.newest == 0 {
		return endless
	}
	return uint64(max(0, t.last-t.previous))
}

// rowSet holds rows of a vocabulary, as bits.
type rowSet []uint64

func (s rowSet) add(row int32) { s[uint32(row)/64] |= 1 << (uint32(row) % 64) }

func (s rowSet) all(yield func(row int32) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(int32(64*i + bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}

// addTokens reads a history: a token for each cause of its older events, then one for each
// recent event. No token depends on other rows' types, so a mask hides those wholly.
func (b *batch) addTokens(h *event.History, typeRows []int32, amounts bool) {
	entries, tallies, causes := h.Entries, b.tallies, b.causes
	older := max(0, len(entries)-b.recent)
	for i := range entries[:older] {
		row := typeRows[entries[i].Type]
		tallies[row].add(i, entries[i].Time)
		causes.add(row)
	}
	for i := 0; i < older && amounts; i++ {
		amount, _ := entries[i].Attributes.Amount()
		tallies[typeRows[entries[i].Type]].spent += amount
	}
	for row := range causes.all {
		b.tokenOf[row] = int32(len(b.tokens))
		b.addToken(h, row, amounts)
	}
	b.addOlder(entries, older, typeRows)
	for i := older; i < len(entries); i++ {
		row := typeRows[entries[i].Type]
		amount, _ := entries[i].Attributes.Amount()
		tallies[row].add(i, entries[i].Time)
		tallies[row].spent += amount
		causes.add(row)
		b.addToken(h, row, amounts)
	}
}

// addOlder adds the lag and age of each older event to the token of its cause.
func (b *batch) addOlder(entries []event.Entry, older int, typeRows []int32) {
	first := len(b.owners)
	b.owners = b.owners[:first+older]
	owners, terms, tokenOf := b.owners[first:], b.olderTerms[2*first:][:2*older], b.tokenOf
	for i := range owners {
		owners[i] = kernel.Term{Row: tokenOf[typeRows[entries[i].Type]], Weight: olderWeight}
	}
	ages, now, firstAge := b.frame.Ages, entries[len(entries)-1].Time, int32(numberKnots)
	for i := range entries[:older] {
		pair := (*[2]kernel.Term)(terms[2*i:])
		pair[0], pair[1] = kernel.Whole(knotOf(len(entries)-1-i)), kernel.Whole(firstAge+ages.Nearest(uint64(now-entries[i].Time)))
	}
}

// addToken describes a cause's newest event so far.
func (b *batch) addToken(h *event.History, row int32, amounts bool) {
	t, n, lag, gap := &b.tallies[row], b.network, int32(numberKnots-1), uint64(endless)
	if t.newest > 0 {
		lag, gap = knotOf(len(h.Entries)-int(t.newest)), gapBefore(h, int(t.newest-1))
	}
	all, ages := b.terms[len(b.tokens)*b.perToken:], n.frame.Ages
	b.tokens = append(b.tokens, token{row, lag})
	terms := (*[plainTerms]kernel.Term)(all)
	terms[0], terms[1], terms[2] = kernel.Whole(row), kernel.Whole(n.firstLag+lag), kernel.Whole(n.firstEarlier+knotOf(int(t.count-1)))
	terms[3], terms[4] = ruler.Hats(ages.Place(uint64(max(0, h.Last().Time-t.last))).Between(n.firstAge))
	terms[5], terms[6] = ruler.Hats(n.frame.Gaps.Place(gap).Between(n.firstGap))
	terms[7], terms[8] = ruler.Hats(ages.Place(t.recurrence()).Between(n.firstRecurrence))
	if n.amount >= 0 {
		terms := (*[amountTerms]kernel.Term)(all[plainTerms:])
		if clear(terms[:]); amounts {
			n.placeAmounts(terms, h, t)
		}
	}
}

// placeAmounts puts amounts in a token, so that they too pass through the mask.
func (n *network) placeAmounts(terms *[amountTerms]kernel.Term, h *event.History, t *tally) {
	a, first := &n.shape.Attributes[n.amount], n.firstRows[n.amount]
	if t.newest > 0 {
		if amount, ok := h.Entries[t.newest-1].Attributes.Amount(); ok {
			terms[0], terms[1] = ruler.Hats(a.between(first, amount))
		}
	}
	if t.spent != 0 {
		terms[2], terms[3] = ruler.Hats(a.between(first+valueKnots, t.spent/float64(t.count)))
	}
}

// gapBefore returns the nanoseconds before an event, which are endless for a user's first.
func gapBefore(h *event.History, position int) uint64 {
	switch at := h.Entries[position].Time; {
	case position > 0:
		return uint64(at - h.Entries[position-1].Time)
	case h.Dropped > 0:
		return uint64(at - h.Before)
	}
	return endless
}

// recallDropped starts the tallies with the events that a history has dropped, and returns when the user was first seen.
func (b *batch) recallDropped(h *event.History, typeRows []int32) (start event.Time) {
	dropped := b.life.Dropped(h)
	if dropped.Count == 0 {
		return h.Entries[0].Time
	}
	// With more types, which of them a summary keeps would tell of masked ones.
	if b.frame.Domain.Vocabulary.Other() > event.MaxSummaryTypes {
		return dropped.First
	}
	for i := range dropped.Types {
		s := &dropped.Types[i]
		t := &b.tallies[typeRows[s.Type]]
		if t.count == 0 || s.Last > t.last {
			t.last = s.Last
		}
		t.count, t.spent = int32(min(uint64(t.count)+s.Count, 1<<30)), t.spent+s.Amount
		b.causes.add(typeRows[s.Type])
	}
	return dropped.First
}
