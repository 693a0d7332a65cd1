package outcome

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/boost"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// Check is how a named watch did on held-out users, before the head learned from them too.
// Its moments are those of training, so it compares heads, and does not foretell a worklist's score.
type Check struct {
	Type    string  `json:"type"`
	Seconds float64 `json:"seconds"`
	// Brier is the mean squared error of the chance. BaselineBrier is that of the rate given the last type and the silence.
	Brier         float64 `json:"brier"`
	BaselineBrier float64 `json:"baseline_brier"`
	// Margin is twice the standard error of their difference, with errors clustered by user.
	Margin float64 `json:"margin"`
}

// minCells is the number of held-out users, or periods, under which nothing is concluded.
const minCells = 10

// differences sums values by user, who must come one after another.
type differences struct {
	sum, count float64
	cells      []struct{ sum, count float64 }
	last       uint64
}

func (d *differences) add(cell uint64, x float64) {
	if len(d.cells) == 0 || cell != d.last {
		d.cells, d.last = append(d.cells, struct{ sum, count float64 }{}), cell
	}
	own := &d.cells[len(d.cells)-1]
	own.sum, own.count, d.sum, d.count = own.sum+x, own.count+1, d.sum+x, d.count+1
}

// mean also returns twice its standard error.
func (d *differences) mean() (mean, margin float64) {
	mean = d.sum / d.count
	for _, c := range d.cells {
		margin += (c.sum - mean*c.count) * (c.sum - mean*c.count)
	}
	return mean, 2 * math.Sqrt(margin) / d.count
}

// check adds one for each horizon of a target that enough held-out moments were followed to. It also gives BG/NBD
// its share, unless that costs more than a little at any of them.
func (f *fitting) check(at int, labels []boost.Label, logOdds []float32) {
	t := &f.Targets[at]
	checks := func() (all []Check) {
		for _, seconds := range t.Horizons {
			if c, ok := f.checkAt(at, seconds, labels, logOdds); ok {
				all = append(all, c)
			}
		}
		return all
	}
	without := checks()
	t.Repeaters.Share = bgnbdShare
	with := checks()
	if len(with) == 0 || !slices.EqualFunc(with, without, func(a, b Check) bool { return a.Brier <= (1+bgnbdCost)*b.Brier }) {
		t.Repeaters.Share, with = 0, without
	}
	f.Checks = append(f.Checks, with...)
}

func (f *fitting) checkAt(at int, seconds float64, labels []boost.Label, logOdds []float32) (Check, bool) {
	t := &f.Targets[at]
	last := slices.Index(t.Edges, seconds)
	type state struct {
		last    event.Type
		silence int
	}
	type rate struct{ came, known float64 }
	each := func(held bool, visit func(i int, s state, came float64)) {
		for i, m := range f.moments {
			if f.held[i] == held && f.seen[i] >= seconds && last >= 0 {
				came := 0.0
				if labels[i].Occurs && int(labels[i].Bin) <= last {
					came = 1
				}
				visit(i, state{f.future.Samples[m.sample].History.Last().Type, bits.Len64(uint64(4 * m.silence / seconds))}, came)
			}
		}
	}
	rates, all := map[state]rate{}, rate{}
	each(false, func(_ int, s state, came float64) {
		rates[s], all = rate{rates[s].came + came, rates[s].known + 1}, rate{all.came + came, all.known + 1}
	})
	var gains differences
	squares, outlook, out, scratch := 0.0, t.newOutlook(), kernel.Alloc(outputs), kernel.Alloc(boost.Width)
	each(true, func(i int, s state, came float64) {
		copy(out, logOdds[i*boost.Width:][:boost.Width])
		t.accumulate(&outlook, out, 0, scratch)
		t.blend(&outlook, f.profiles[i].habits[at], scratch)
		miss, baselineMiss := -math.Expm1(-outlook.Hazards[last])-came, (rates[s].came+all.came/(all.known+1))/(rates[s].known+1)-came
		squares += miss * miss
		gains.add(f.cells[i], baselineMiss*baselineMiss-miss*miss)
	})
	gain, margin := gains.mean()
	brier := squares / gains.count
	return Check{Type: t.Pattern, Seconds: seconds, Brier: brier, BaselineBrier: brier + gain, Margin: margin}, len(gains.cells) >= minCells
}

// changeMatters reports whether a network that knows all of the data is clearly wrong since a change: after some type,
// far more or fewer outcomes came than it expects. A change in the next event need not be one in outcomes.
func (f *fitting) changeMatters(change event.Time) (bool, error) {
	// Most of the data is too much to give up for less than clearGain of the loss, at clearErrors standard errors.
	const clearGain, clearErrors = 0.03, 4
	l := f.lesson(max(1, f.named()), func(int) bool { return true }, f.report(0, 0))
	l.random = rand.New(rand.NewPCG(f.job.Seed, 3)) // so that a change that does not matter changes nothing
	weights, err := f.train(l)
	if err != nil {
		return false, err
	}
	for at := range l.targets {
		type surplus struct {
			differences
			variance float64
		}
		logOdds, edges := f.logOdds(weights, at), f.Targets[at].Edges
		byLast, loss, gain := map[event.Type]*surplus{}, 0.0, 0.0
		for i, m := range f.moments {
			if f.times[i] < change {
				continue
			}
			label, last, came := f.label(i, f.ahead(i, at), edges), f.future.Samples[m.sample].History.Last().Type, 0.0
			if byLast[last] == nil {
				byLast[last] = &surplus{}
			}
			if loss += label.Loss(logOdds[i*boost.Width:][:len(edges)]); label.Occurs {
				came = 1
			}
			for bin, z := range logOdds[i*boost.Width:][:label.Bin+1] {
				p := 1 / (1 + math.Exp(float64(-z)))
				came, byLast[last].variance = came-float64(label.Weight(bin))*p, byLast[last].variance+float64(label.Weight(bin))*p*(1-p)
			}
			byLast[last].add(f.cells[i], came)
		}
		for _, s := range byLast {
			if mean, margin := s.mean(); len(s.cells) >= minCells && math.Abs(mean) > clearErrors*margin/2 {
				gain += s.sum * s.sum / (2 * max(s.variance, math.Abs(s.sum))) // what a Newton step would save
			}
		}
		if gain > clearGain*loss {
			return true, nil
		}
	}
	return false, nil
}
