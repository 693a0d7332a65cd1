package backtest

import (
	"math"
	"math/bits"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// baseline is the table that an analyst would make: what followed, at earlier dates, for users of the same
// last type, recency and frequency. For a deadline, the time left takes the place of the frequency.
type baseline struct {
	question *question
	set      *model.TypeSet
	// cells also holds, for each last type, one of any recency and frequency.
	cells map[cell]*sums
	all   sums
	// meanAmount is NaN if there are no amounts.
	meanAmount float64
}

type cell struct {
	last               event.Type
	recency, frequency int
}

func (c cell) coarse() cell { return cell{c.last, -1, -1} }

type sums struct {
	came, count float64
	// waits are cut at the question's time.
	waits []float64
}

// standing is a user as the baseline sees them.
type standing struct {
	cell
	count, amount float64
	// seconds is the time that the question is about, and open whether it is asked.
	seconds float64
	open    bool
}

// newBaseline returns nil if the past is shorter than the question's time.
func newBaseline(q *question, past *event.Log, cut event.Time, ends *model.TypeSet, amounts bool) *baseline {
	b, first := &baseline{question: q, set: model.NewTypeSet(past.Types, q.Type), cells: map[cell]*sums{}, meanAmount: math.NaN()}, cut
	var count, amount float64
	for _, s := range past.Sequences {
		own := b.stand(s.Entries, cut)
		first, count, amount = min(first, s.Entries[0].Time), count+own.count, amount+own.amount
	}
	if amounts {
		b.meanAmount = amount / max(1, count)
	}
	// Small data needs more dates to fill its cells. They span the newer half of those whose outcome is known.
	dates, span := min(max(2_000_000/past.Events(), 8), 100), cut.Since(first)-q.Seconds
	var life model.Life
	for i := 0; i < dates && span >= 0; i++ {
		at := model.After(first, span*(1-float64(i)/float64(2*dates)))
		for _, s := range past.Sequences {
			h := event.History{Entries: s.Entries[:upTo(s.Entries, at)]}
			if len(h.Entries) == 0 || life.Had(&h, ends) {
				continue
			}
			if own := b.stand(h.Entries, at); own.open {
				b.add(own, follow(s.Entries, b.set.Marked(), at, own.seconds))
			}
		}
	}
	if len(b.all.waits) == 0 {
		return nil
	}
	for _, s := range b.cells {
		slices.Sort(s.waits)
	}
	slices.Sort(b.all.waits)
	return b
}

func (b *baseline) stand(entries []event.Entry, at event.Time) standing {
	q, last, marked := b.question, entries[len(entries)-1], b.set.Marked()
	s := standing{cell: cell{last: last.Type, recency: bits.Len64(uint64(min(4*at.Since(last.Time)/q.Seconds, 64)))}, seconds: q.Seconds, open: true}
	for _, e := range entries {
		if marked[e.Type] {
			amount, _ := e.Attributes.Amount()
			s.count, s.amount = s.count+1, s.amount+amount
		}
	}
	if s.frequency = bits.Len64(uint64(s.count)); q.deadline {
		s.seconds -= at.Since(entries[0].Time)
		s.frequency, s.open = int(8*max(0, s.seconds)/q.Seconds), s.count == 0 && s.seconds >= 0
	}
	return s
}

func (b *baseline) add(own standing, t truth) {
	for _, c := range []cell{own.cell, own.coarse()} {
		if b.cells[c] == nil {
			b.cells[c] = &sums{}
		}
	}
	for _, s := range []*sums{b.cells[own.cell], b.cells[own.coarse()], &b.all} {
		s.came, s.count, s.waits = s.came+t.came(), s.count+t.count, append(s.waits, min(t.wait, own.seconds))
	}
}

// guess shrinks a user's cell towards their last type's, and that towards everyone's. Amounts are the count times the user's shrunk mean.
func (b *baseline) guess(entries []event.Entry, at event.Time) guess {
	g := guess{math.NaN(), math.NaN(), math.NaN(), math.NaN()}
	if b == nil {
		return g
	}
	own, prior := b.stand(entries, at), 0.0
	g.chance, g.count = 0, 0
	for _, s := range []*sums{&b.all, b.cells[own.coarse()], b.cells[own.cell]} {
		if s != nil {
			size := float64(len(s.waits)) + prior
			g.chance, g.count, g.wait, prior = (s.came+prior*g.chance)/size, (s.count+prior*g.count)/size, s.waits[len(s.waits)/2], 10
		}
	}
	g.amount = g.count * (own.amount + b.meanAmount) / (own.count + 1)
	return g
}
