package lowrank

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/clock"
	"github.com/nextwhen/nextwhen/internal/model/timescale"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/sim"
)

// problem is a small data set with random weights.
type problem struct {
	data *model.Data
	tape *tape
	w    *weights
}

// drawProblem covers ties, censoring, weights, histories that slide or expire,
// missing samples, both scales, and an adjacency.
func drawProblem(t *rapid.T) problem {
	seed := rapid.Uint64().Draw(t, "seed")
	rng := rand.New(rand.NewPCG(seed, 1))
	tick := rapid.SampledFrom([]time.Duration{time.Millisecond, 2 * time.Second}).Draw(t, "tick")
	log := sim.Log(sim.Planted(5, seed), sim.Options{Users: 4, Events: 25, Tick: tick, Seed: seed})
	end, _ := log.End()
	limits := event.Limits{Events: rapid.SampledFrom([]int{1, 3, 8, 64}).Draw(t, "window"), Idle: 20 * time.Second}
	data := model.NewData(log, model.Observation{Limits: limits, Tick: tick.Seconds(), Until: &end})
	data.Samples = slices.DeleteFunc(data.Samples, func(model.Sample) bool { return rng.IntN(5) == 0 })
	for i := range data.Samples {
		data.Samples[i].Weight = 1 + rng.Float32()
	}
	domain := data.Domain(4)
	s := &shape{domain: &domain, Scale: &timescale.Scale{Slowest: 0.05, Decays: 3}, pure: rapid.Bool().Draw(t, "pure")}
	if rapid.Bool().Draw(t, "on the clock") {
		s.Clock = clock.Fit(data, 1)
	}
	if rapid.Bool().Draw(t, "adjacency") {
		s.allowed = make(adjacency, s.types())
		for edge := range s.types() * s.types() {
			if rng.IntN(2) == 0 {
				s.allowed[edge/s.types()] = append(s.allowed[edge/s.types()], int32(edge%s.types()))
			}
		}
	}
	p := problem{data: data, tape: newTape(data, s)}
	p.w = initialWeights(p.tape, rapid.IntRange(1, 3).Draw(t, "rank"), rng)
	for i := range p.w.theta {
		p.w.theta[i] *= 0.5 + rng.Float64()
	}
	return p
}

// visitTerms calls add with each term of λ_u after a history, straight from the formula.
// A term is coefficient·exp(−decay·age), and is a product of the given entries of P and a θ.
func (p problem) visitTerms(h *event.History, u int, add func(coefficient, decay float64, entries ...int)) {
	s, w, r := p.tape.shape, p.w, p.w.rank
	rows, ages := s.domain.Vocabulary.Map(p.data.Types).Rows(), make([]float64, len(h.Entries))
	for m := len(ages) - 2; m >= 0; m-- {
		ages[m] = ages[m+1] + s.Between(h.Entries[m], h.Entries[m+1])
	}
	for i := range r {
		add(w.p[u*r+i]*w.beta[i], 0, u*r+i)
	}
	for k := range s.Decays {
		decay := s.Slowest * math.Pow(4, float64(k))
		for i := 0; i < r && h.Dropped == 0; i++ {
			add(w.p[u*r+i]*w.beta[(k+1)*r+i]*math.Exp(-decay*ages[0]), decay, u*r+i)
		}
		for m, e := range h.Entries {
			v, left := int(rows[e.Type]), math.Exp(-decay*ages[m])
			for ji := 0; ji < r*r && (s.allowed == nil || slices.Contains(s.allowed[v], int32(u))); ji++ {
				j, i := ji/r, ji%r
				add(w.p[v*r+j]*w.alpha[(j*s.Decays+k)*r+i]*w.p[u*r+i]*left, decay, v*r+j, u*r+i)
			}
			if v == u {
				add(w.repeat[k]*left, decay)
			}
			if v == u && m == len(ages)-1 {
				add(w.repeat[s.Decays+k], decay)
			}
		}
	}
}

// directly returns the log-likelihood by the double sum over events. For each entry
// of P, it also returns the events and the integral that the terms holding it account for.
func (p problem) directly() (logLikelihood float64, events, integral []float64) {
	events, integral = make([]float64, len(p.w.p)), make([]float64, len(p.w.p))
	rows := p.tape.domain.Vocabulary.Map(p.data.Types).Rows()
	for _, s := range p.data.Samples {
		age, speed := p.tape.Warp(s.History.Last().Time, s.Gap)
		weight := float64(s.Weight)
		for u := range p.tape.types() {
			p.visitTerms(&s.History, u, func(c, decay float64, entries ...int) {
				area := weight * c * age
				if decay > 0 {
					area = weight * c * -math.Expm1(-decay*age) / decay
				}
				logLikelihood -= area
				for _, at := range entries {
					integral[at] += area
				}
			})
		}
		if s.Censored {
			continue
		}
		intensity := 0.0
		p.visitTerms(&s.History, int(rows[s.Next]), func(c, decay float64, _ ...int) { intensity += c * math.Exp(-decay*age) })
		logLikelihood += weight * math.Log(intensity*speed)
		p.visitTerms(&s.History, int(rows[s.Next]), func(c, decay float64, entries ...int) {
			for _, at := range entries {
				events[at] += weight * c * math.Exp(-decay*age) / intensity
			}
		})
	}
	return logLikelihood, events, integral
}

// Near fails a test unless got is within a distance of want.
func Near(t rapid.TB, what string, got, want, distance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= distance) {
		t.Errorf("%s = %.12g, want %.12g ± %.2g", what, got, want, distance)
	}
}

func TestLikelihoodIsTheDoubleSum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t)
		floats.Scale(3, p.w.p)
		want, _, _ := p.directly()
		l := newLikelihood(p.tape, p.w.rank, 1)
		Near(t, "L", l.value(p.w), want, 1e-13*math.Abs(want))
		p.w.normalise()
		Near(t, "L after normalising", l.value(p.w), want, 1e-13*math.Abs(want))
		Near(t, "a column's sum", p.w.columnSums()[0], 1, 1e-15)
	})
}

func TestGradientMatchesDifferences(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t)
		a := newAscent(p.tape, p.w, 1)
		check := func(name string, x, gain, cost []float64) {
			const h = 1e-5
			for i, at := range x {
				x[i] = at * (1 + h)
				above := a.value(p.w)
				x[i] = at * (1 - h)
				below := a.value(p.w)
				x[i] = at
				Near(t, "dL/d ln "+name, at*(gain[i]-cost[i]), (above-below)/(2*h), 1e-6)
			}
		}
		check("P", p.w.p, a.at.gain.p, a.at.cost.p)
		check("θ", p.w.theta, a.at.gain.theta, a.at.cost.theta)
	})
}

// nearDirect fails a test unless tiles give the direct sums' likelihood and derivative, to the precision of a float32.
func (p problem) nearDirect(t rapid.TB) {
	want := newAscent(p.tape, p.w, 1).at
	p.tape.layTiles(2)
	got := newAscent(p.tape, p.w, 2).at
	Near(t, "L", got.logLikelihood, want.logLikelihood, 1e-6*p.tape.events)
	for i, gain := range want.gain.all {
		Near(t, "the events of a weight", p.w.all[i]*got.gain.all[i], p.w.all[i]*gain, 1e-5*p.w.all[i]*gain+1e-6)
	}
	for i, events := range want.explained {
		Near(t, "the events of a group", got.explained[i], events, 1e-5*events)
	}
}

func TestTilesGiveTheDirectSums(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t)
		s := p.tape.shape
		s.allowed, s.Decays = nil, rapid.IntRange(1, timescale.MaxDecays).Draw(t, "decays")
		p.tape = newTape(p.data, s)
		p.w = initialWeights(p.tape, rapid.IntRange(1, 20).Draw(t, "groups"), rand.New(rand.NewPCG(1, 1)))
		p.nearDirect(t)
	})
}

func TestTilesScoreDataInWhichNoTimePasses(t *testing.T) {
	tape := handMade(event.Entry{Type: 0}, event.Entry{Type: 1})
	tape.baseExposure[0] = 0
	w := newWeights(tape.shape, 1)
	copy(w.p, []float64{0.25, 0.5, 0.25})
	w.alpha[0], w.beta[0] = 2, 1
	problem{tape: tape, w: w}.nearDirect(t)
}

// The paper multiplies each entry of P by the root of the events that it accounts for, over its integral.
func TestProjectionStepIsThePapers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t)
		_, events, integral := p.directly()
		before, a := slices.Clone(p.w.p), newAscent(p.tape, p.w, 1)
		clear(a.priors)
		a.moveP()
		for i, got := range p.w.p {
			Near(t, "P", got, before[i]*math.Sqrt(events[i]/integral[i]), 1e-12)
		}
	})
}

// objectiveOf returns J, for weights whose columns sum to 1.
func objectiveOf(a *ascent) float64 {
	objective := a.at.logLikelihood
	for at, p := range a.w.p {
		objective += a.priors[at/a.rank] * math.Log(p)
	}
	return objective
}

func TestNoStepLowersTheObjective(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t)
		a := newAscent(p.tape, p.w, 1)
		objective := objectiveOf(a)
		em := func() {
			a.w.expect(floats.MulTo(a.w.theta, a.w.theta, a.at.gain.theta), a.at.cost.theta)
			a.evaluate(a.at, a.w)
		}
		steps := map[string]func(){"Newton": a.newtonStep, "EM": em, "P": a.projectionStep}
		for _, name := range slices.Concat(slices.Repeat([]string{"EM", "P"}, 24), []string{"Newton", "P", "Newton", "EM"}) {
			steps[name]()
			after := objectiveOf(a)
			if !(after >= objective-1e-7) {
				t.Fatalf("the %s step took J from %.12g to %.12g", name, objective, after)
			}
			objective = after
		}
	})
}

// Noise from batches must not keep a sweep from the optimum that whole steps reach.
func TestSweepsReachTheOptimumOfWholeSteps(t *testing.T) {
	data := sim.Data(sim.Planted(5, 1), sim.Options{Users: 400, Events: 40})
	tape := newTape(data, &shape{domain: new(data.Domain(5)), Scale: &timescale.Scale{Slowest: 0.05, Decays: 2}})
	tape.layTiles(1)
	em := newStepwise(tape, initialWeights(tape, 1, rand.New(rand.NewPCG(1, 1))), 1)
	if len(em.batches) < 4 {
		t.Fatalf("%d batches", len(em.batches))
	}
	for range 15 {
		em.sweep()
	}
	a := newAscent(tape, em.settled, 1)
	swept := objectiveOf(a)
	for range 3 {
		a.newtonStep()
		a.projectionStep()
	}
	Near(t, "J per event", swept/tape.events, objectiveOf(a)/tape.events, 1e-3)
}

func TestPruningDecaysLosesNothing(t *testing.T) {
	data := sim.Data(sim.Planted(5, 1), sim.Options{Users: 200, Events: 40})
	tape := newTape(data, &shape{domain: new(data.Domain(5)), Scale: &timescale.Scale{Slowest: 0.05, Decays: 10}})
	climb := func() (perEvent float64, decays int) {
		em := newStepwise(tape, initialWeights(tape, 2, rand.New(rand.NewPCG(1, 1))), 1)
		for range 12 {
			em.sweep()
		}
		return newLikelihood(tape, 2, 1).value(em.settled) / tape.events, len(em.live)
	}
	want, _ := climb()
	tape.layTiles(1)
	got, decays := climb()
	if Near(t, "L per event", got, want, 1e-3); decays == tape.Decays {
		t.Error("no decay was pruned")
	}
}

func TestNewtonReachesTheOptimum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t)
		a := newAscent(p.tape, p.w, 1)
		a.newtonStep()
		Near(t, "∫λ", dot(a.w.theta, a.at.cost.theta), p.tape.events, 1e-3)
		for i, cost := range a.at.cost.theta {
			if cost > leastExposure && a.at.gain.theta[i] > cost*(1+1e-3) {
				t.Errorf("L still rises with coefficient %d: gain %g, cost %g", i, a.at.gain.theta[i], cost)
			}
		}
	})
}

// handMade returns a tape of one user observed from 0 to 3 s, with one decay of 1 and a constant baseline.
// A first event of a third type, which is given no weight, stands for the start.
func handMade(entries ...event.Entry) *tape {
	history := event.History{Entries: append([]event.Entry{{Type: 2}}, entries...), Dropped: 1}
	log := &event.Log{Types: event.NewTypes("a", "b", "start"), Sequences: []event.Sequence{{History: history}}}
	data := model.NewData(log, model.Observation{Limits: event.DefaultLimits(), Until: new(event.Time(3e9))})
	domain := &model.Domain{Vocabulary: model.NewVocabulary([]string{"a", "b"}, 0)}
	return newTape(data, &shape{domain: domain, Scale: &timescale.Scale{Slowest: 1, Decays: 1}, pure: true})
}

func TestWorkedExample(t *testing.T) {
	tape := handMade(event.Entry{Time: 1e9, Type: 0}, event.Entry{Time: 2e9, Type: 1})
	w := newWeights(tape.shape, 1)
	copy(w.p, []float64{0.25, 0.75, 0})
	w.alpha[0], w.beta[0] = 2, 1
	a := newAscent(tape, w, 1)
	Near(t, "L", a.at.logLikelihood, -5.885642, 1e-6)
	clear(a.priors)
	a.moveP()
	Near(t, "P[a]", w.p[0], 0.217427, 1e-6)
	Near(t, "P[b]", w.p[1], 0.364509, 1e-6)
}

func TestWithoutExcitationRatesAreCountsOverTime(t *testing.T) {
	tape := handMade(event.Entry{Time: 1e9, Type: 0}, event.Entry{Time: 2e9, Type: 1}, event.Entry{Time: 2.5e9, Type: 1})
	w := newWeights(tape.shape, 1)
	copy(w.p, []float64{0.5, 0.4, 0.1})
	w.beta[0] = 7
	a := newAscent(tape, w, 1)
	clear(a.priors)
	for range 60 {
		a.projectionStep()
	}
	Near(t, "rate of a", w.p[0]*w.beta[0], 1.0/3, 1e-9)
	Near(t, "rate of b", w.p[1]*w.beta[0], 2.0/3, 1e-9)
}

// A long sequence is cut into chains, and large data into shards.
func TestLongSequencesLoseNothingAtTheCuts(t *testing.T) {
	log := sim.Log(sim.Planted(3, 1), sim.Options{Users: 2, Events: 2500})
	data := model.NewData(log, model.Observation{Limits: event.Limits{Events: 5}, Tick: 1e-9})
	domain := data.Domain(3)
	p := problem{data: data, tape: newTape(data, &shape{domain: &domain, Scale: &timescale.Scale{Slowest: 0.01, Decays: 3}})}
	p.w = initialWeights(p.tape, 2, rand.New(rand.NewPCG(1, 1)))
	if len(p.tape.chains) != 4 || len(p.tape.shards()) != 2 {
		t.Fatalf("%d chains in %d shards, want 4 in 2", len(p.tape.chains), len(p.tape.shards()))
	}
	want, _, _ := p.directly()
	Near(t, "L", newLikelihood(p.tape, 2, 2).value(p.w), want, 1e-12*math.Abs(want))
	p.nearDirect(t)
}
