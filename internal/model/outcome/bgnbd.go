package outcome

import (
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/boost"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/model"
)

// bgnbd is the modified BG/NBD model of repeat purchases. A user's rate is Gamma(R, Alpha), with time in
// seconds, and after each occurrence they leave for good with a chance that is Beta(A, B).
//
// The network and the trees know nothing of users older than any in the data. This model does, so
// where it fits, a share of each answer comes from it.
type bgnbd struct {
	R     float64 `json:"r"`
	Alpha float64 `json:"alpha"`
	A     float64 `json:"a"`
	B     float64 `json:"b"`
	// Share is 0 if it only gives features.
	Share float64 `json:"share"`
}

const (
	bgnbdShare = 1.0 / 3
	// bgnbdCost is the rise in the held-out Brier score that its share may cost. Held-out users are of the same ages, so they cannot show its gain.
	bgnbdCost = 0.005
)

// habit is all that the model reads of a user: the number of occurrences, and the seconds since the oldest and the newest.
type habit struct{ count, oldest, newest float32 }

func (m *bgnbd) valid() bool {
	return model.InRange(m.R) && model.InRange(m.Alpha) && model.InRange(m.A) && model.InRange(m.B) && m.Share >= 0 && m.Share < 1
}

// posterior returns the shape and the inverse scale of a user's rate, and the odds that they have left.
func (m *bgnbd) posterior(h habit) (shape, age, left float64) {
	repeats := float64(h.count - 1)
	shape, age = m.R+repeats, m.Alpha+float64(h.oldest)
	return shape, age, m.A / (m.B + repeats) * math.Exp(min(600, shape*math.Log(age/(m.Alpha+float64(h.oldest-h.newest)))))
}

// fitBGNBD fits a model to the users as they stood when observation ended.
func fitBGNBD(f *model.Future, marked []bool, meanGap float64) *bgnbd {
	const enough = 4000
	var habits []habit
	most := 0
	for i, s := range f.Samples {
		if i+1 < len(f.Samples) && f.Samples[i+1].User == s.User {
			continue
		}
		var h habit
		for _, e := range s.History.Newest(reach).Entries {
			if marked[e.Type] {
				age := float32(s.Start().Since(e.Time) + s.Recorded)
				h = habit{h.count + 1, max(h.oldest, age), age}
			}
		}
		if h.count > 0 {
			habits, most = append(habits, h), max(most, int(h.count))
		}
	}
	at := func(x []float64) *bgnbd {
		// Each distribution has a shape and a mean, which hardly depend on each other. At 0 they are typical.
		return &bgnbd{R: 0.7 * math.Exp(x[0]), Alpha: meanGap * math.Exp(x[0]+x[1]), A: math.Exp(x[2]), B: 4 * math.Exp(x[2]+x[3])}
	}
	lgamma := func(x float64) float64 { y, _ := math.Lgamma(x); return y }
	byRepeats := make([]float64, most)
	loss := func(x []float64) float64 {
		m, sum := at(x), (x[0]*x[0]+x[1]*x[1]+x[2]*x[2]+x[3]*x[3])/8
		for i := range byRepeats {
			n := float64(i)
			byRepeats[i] = lgamma(m.R+n) - lgamma(m.R) + m.R*math.Log(m.Alpha) + lgamma(m.B+n+1) - lgamma(m.B) + lgamma(m.A+m.B) - lgamma(m.A+m.B+n+1)
		}
		for i := 0; i < len(habits); i += 1 + len(habits)/enough {
			shape, age, left := m.posterior(habits[i])
			sum -= byRepeats[int(habits[i].count)-1] - shape*math.Log(age) + math.Log(1+left)
		}
		return sum
	}
	return at(minimise(loss, 4))
}

// minimise is a compass search from 0, in which each coordinate's step grows while it gains and shrinks when it does not.
func minimise(loss func(x []float64) float64, dimensions int) []float64 {
	const rounds, longest = 40, 0.5
	x, steps := make([]float64, dimensions), slices.Repeat([]float64{longest}, dimensions)
	least := loss(x)
	for range rounds {
		for i, step := range steps {
			x[i] += step
			if tried := loss(x); tried < least {
				least, steps[i] = tried, max(-longest, min(1.5*step, longest))
			} else {
				x[i], steps[i] = x[i]-step, -0.7*step
			}
		}
	}
	return x
}

// blend gives the model its share of each bin of an outlook, in a scratch vector. Bins that
// end by from are left alone: it knows nothing of sessions.
func (m *bgnbd) blend(o *model.Outlook, h habit, from float64, scratch []float32) {
	shape, age, left := m.posterior(h)
	alive, leaving := 1/(1+left), m.A/(m.A+m.B+float64(h.count))
	none := scratch[:boost.Width]
	kernel.Fill(none, 1)
	for bin, seconds := range o.Edges {
		none[bin] = float32(1 + seconds/age)
	}
	kernel.Log(none, none)
	kernel.Scale(none, float32(-shape))
	kernel.Exp(none, none, boost.MaxLogOdds)
	var repeats [bins]float64
	for bin, seconds := range o.Edges {
		chance, staying := alive*float64(1-none[bin]), shape*seconds/age
		none[bin], repeats[bin] = float32(max(1e-9, 1-chance)), alive*staying/(1+leaving*staying/2)-chance
	}
	kernel.Log(none, none)
	var own, ours, blended struct{ hazard, repeats float64 }
	for bin, seconds := range o.Edges {
		share := m.Share
		if seconds <= from {
			share = 0
		}
		hazard, more := max(own.hazard, float64(-none[bin])), max(own.repeats, repeats[bin])
		blended.hazard += share*(hazard-own.hazard) + (1-share)*(o.Hazards[bin]-ours.hazard)
		blended.repeats += share*(more-own.repeats) + (1-share)*(o.Repeats[bin]-ours.repeats)
		own.hazard, own.repeats, ours.hazard, ours.repeats = hazard, more, o.Hazards[bin], o.Repeats[bin]
		o.Hazards[bin], o.Repeats[bin] = blended.hazard, blended.repeats
	}
}
