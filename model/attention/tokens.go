package attention

import (
	"math"
	"math/bits"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

const (
	// usualTokens bounds an abridged history's tokens, unless the vocabulary leaves fewer than leastRecent for the newest events.
	usualTokens, leastRecent = 32, 8
	// numberKnots covers neural.MaxHistory events: see numberKnot.
	numberKnots = 36
)

// numberKnot gives the first eight numbers a knot each, and each octave after them four.
func numberKnot(n int) int32 {
	shift := max(0, bits.Len(uint(n))-3)
	return int32(4*shift + n>>shift)
}

// tokeniser gives a token to each event, newest first. In an abridged history, only the recent ones get one,
// and then the newest event of each other row. No token depends on other rows' types, so a mask hides those wholly.
type tokeniser struct {
	*network
	// latest holds each row's newest occurrence so far, and previous that of each event's row before it.
	latest, previous []occurrence
	chosen           []int
}

// occurrence is an event's index in its history, and in its high half how many of its row have come with it. 0 is none.
type occurrence uint32

const oneMore occurrence = 1 << 16

func (o occurrence) index() int { return int(o % oneMore) }
func (o occurrence) count() int { return int(o / oneMore) }

func newTokeniser(n *network) tokeniser {
	return tokeniser{network: n, latest: make([]occurrence, n.rows), previous: make([]occurrence, n.frame.History), chosen: make([]int, n.frame.History+1)}
}

// write puts a history's tokens at the start of dst, and returns them.
func (t *tokeniser) write(dst []kernel.Token, h *event.History, typeRows []int32, abridged bool) []kernel.Token {
	entries, chosen := h.Entries, t.choose(h.Entries, typeRows, abridged)
	dst = dst[:len(chosen)]
	// Small loops, since one that did all would not keep its values in registers.
	for j, i := range chosen {
		token := &dst[j]
		token.Cause, token.Lag = typeRows[entries[i].Type], t.firstLag+t.knots[len(entries)-1-i]
		token.Earlier = t.firstEarlier + t.knots[t.previous[i].count()]
	}
	t.placeAges(dst, entries, chosen)
	t.placeGaps(dst, h, chosen)
	t.placeRecurrences(dst, entries, chosen)
	return dst
}

// choose returns the indexes of the events that get a token.
func (t *tokeniser) choose(entries []event.Entry, typeRows []int32, abridged bool) []int {
	chosen, n := t.chosen, len(entries)
	if abridged {
		n = min(n, t.recent)
	}
	older := len(entries) - n
	for lag := range n {
		chosen[lag] = len(entries) - 1 - lag
	}
	t.link(entries, typeRows)
	for _, o := range t.latest { // with no branch, as it would be unpredictable
		chosen[n] = o.index()
		n += min(1, o.count(), max(0, older-o.index()))
	}
	return chosen[:n]
}

func (t *tokeniser) link(entries []event.Entry, typeRows []int32) {
	latest, previous := t.latest, t.previous[:len(entries)]
	clear(latest)
	for i := range entries {
		o := &latest[typeRows[entries[i].Type]]
		previous[i], *o = *o, *o&^(oneMore-1)+oneMore+occurrence(i)
	}
}

func (t *tokeniser) placeAges(dst []kernel.Token, entries []event.Entry, chosen []int) {
	ages, first, now := t.frame.Ages, t.firstAge, entries[len(entries)-1].Time
	for j, i := range chosen {
		dst[j].Age = ages.Place(uint64(now - entries[i].Time)).Between(first)
	}
}

func (t *tokeniser) placeGaps(dst []kernel.Token, h *event.History, chosen []int) {
	gaps, first, entries, before := t.frame.Gaps, t.firstGap, h.Entries, h.Before
	if h.Dropped == 0 { // a user's first event follows an endless gap
		before = entries[0].Time - math.MaxInt64
	}
	for j, i := range chosen {
		previous := before
		if i > 0 {
			previous = entries[i-1].Time
		}
		dst[j].Gap = gaps.Place(uint64(entries[i].Time - previous)).Between(first)
	}
}

// placeRecurrences gives the time since the previous event of the same row, which is endless if there is none.
func (t *tokeniser) placeRecurrences(dst []kernel.Token, entries []event.Entry, chosen []int) {
	ages, first, previous := t.frame.Ages, t.firstRecurrence, t.previous
	for j, i := range chosen {
		endless := event.Time(previous[i].count()-1) >> 63
		dst[j].Recurrence = ages.Place(uint64(entries[i].Time - entries[previous[i].index()].Time | endless)).Between(first)
	}
}
