package online_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/online"
)

type fitter = func(context.Context, model.Job, families.Options) (*families.Snapshot, error)

func testConfig() online.Config {
	return online.Config{Settings: online.DefaultSettings(), Limits: event.DefaultLimits(), Options: markov, Workers: 1}
}

func attemptOn(events []event.Event) online.Attempt {
	return online.Attempt{Config: testConfig(), Log: logOf(event.NewTypes(), events)}
}

func passing(t *testing.T, a online.Attempt) online.Outcome {
	t.Helper()
	out := a.Run(t.Context())
	if out.Verdict != online.Passed {
		t.Fatalf("%s: %s", out.Verdict, out.Reason)
	}
	return out
}

func simulate(p sim.Process, o sim.Options) (events []event.Event) {
	o.Start, o.Tick = epoch, time.Millisecond
	for e := range sim.Events(p, o) {
		events = append(events, e.Event)
	}
	return events
}

// fitShuffled learns from next types that have been dealt out at random.
func fitShuffled(ctx context.Context, job model.Job, o families.Options) (*families.Snapshot, error) {
	samples := slices.Clone(job.Lower.Samples)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(samples), func(i, j int) { samples[i].Next, samples[j].Next = samples[j].Next, samples[i].Next })
	job.Lower = job.Lower.With(samples)
	return families.Fit(ctx, job, o)
}

// notANumber is a model with a weight that training has ruined.
type notANumber struct {
	model.Model
	Weight float64
}

func fitNaN(ctx context.Context, job model.Job, o families.Options) (*families.Snapshot, error) {
	snapshot, err := families.Fit(ctx, job, o)
	if err == nil {
		snapshot.Model = notANumber{snapshot.Model, math.NaN()}
	}
	return snapshot, err
}

func TestABadCandidateNeverPasses(t *testing.T) {
	a := attemptOn(cycle(1, epoch, 300, 20, "a", "b", "c", "d"))
	live := &online.Incumbent{Version: 1, Snapshot: passing(t, a).Candidate}
	for name, c := range map[string]struct {
		fit     fitter
		live    *online.Incumbent
		verdict online.Verdict
		reason  string
	}{
		"shuffled first": {fitShuffled, nil, online.Refused, "worse than the Markov baseline"},
		"shuffled later": {fitShuffled, live, online.Refused, "worse than version 1"},
		"NaN":            {fitNaN, live, online.Refused, "NaN"},
		"diverged": {func(context.Context, model.Job, families.Options) (*families.Snapshot, error) {
			return nil, model.ErrDiverged
		}, live, online.Failed, "diverged"},
		"panic": {func(context.Context, model.Job, families.Options) (*families.Snapshot, error) {
			panic("out of range")
		}, live, online.Failed, "out of range"},
	} {
		a.Config.Fit, a.Live = c.fit, c.live
		if out := a.Run(t.Context()); out.Verdict != c.verdict || !strings.Contains(out.Reason, c.reason) || out.File != nil {
			t.Errorf("%s: %s: %s", name, out.Verdict, out.Reason)
		}
	}
}

func TestAReasonTellsAWinFromATie(t *testing.T) {
	a := attemptOn(cycle(1, epoch, 300, 20, "a", "b", "c", "d"))
	a.Config.Options.Family = "markov"
	a.Live = &online.Incumbent{Version: 1, Snapshot: passing(t, a).Candidate}
	a.Live.Snapshot.Model = a.Live.Snapshot.Poisson
	if got, want := passing(t, a).Reason, "the candidate is better than version 1, and not measurably worse than the Markov baseline"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTooLittleDataIsItsOwnVerdict(t *testing.T) {
	for _, events := range []int{0, 1, 2, 100} {
		if out := attemptOn(cycle(1, epoch, 1, events, "a", "b")).Run(t.Context()); out.Verdict != online.TooLittleData {
			t.Errorf("%d events: %s: %s", events, out.Verdict, out.Reason)
		}
	}
}

// rate returns the events per second that a fit found, which is the Poisson baseline's intensity.
func rate(s *families.Snapshot) float64 {
	history := event.History{Entries: []event.Entry{{Time: epoch}}}
	return s.Poisson.NewPredictor(event.NewTypes("any")).Forecast(&history).Total(1)
}

func TestLagAndWrongDatesDoNotBiasRates(t *testing.T) {
	process := sim.Independent(3)
	truth := 0.0
	for _, intensity := range process.Intensities(make([]float64, 3), &event.History{}, 0) {
		truth += intensity
	}
	span := time.Duration(40 / truth * float64(time.Second))
	events, middle := simulate(process, sim.Options{Users: 400, Duration: span, Seed: 1}), epoch+event.Time(span/2)
	lagged := slices.DeleteFunc(slices.Clone(events), func(e event.Event) bool { return e.User[len(e.User)-1]%2 == 0 && e.Time > middle })
	stray := func(user string, at event.Time) online.Attempt {
		return attemptOn(append(slices.Clone(events), event.Event{User: user, Type: events[0].Type, Time: at}))
	}
	lagging := attemptOn(lagged)
	lagging.Lagging = &middle
	for name, a := range map[string]online.Attempt{
		"clean": attemptOn(events), "a lagging partition": lagging, "next year": stray(events[0].User, at(year)),
		"1970": stray(events[0].User, 1), "a new user in 1970": stray("new", 1), "yesterday": stray(events[0].User, at(-day)),
	} {
		out := passing(t, a)
		if got := rate(out.Candidate); math.Abs(got/truth-1) > 0.04 || out.Window.Change != nil {
			t.Errorf("%s: the rate is %.4f, and the truth %.4f, in %+v", name, got, truth, out.Window)
		}
	}
	end := epoch + event.Time(span)
	naive, err := online.Train(t.Context(), lagging.Log, online.TrainOptions{Observation: model.Observation{Limits: event.DefaultLimits(), Until: &end}, Screen: &online.Screen{KeepIncidents: true}, Options: markov})
	if got := rate(must(naive, err).Snapshot); got > 0.8*truth {
		t.Errorf("lag that goes unreported should look like silence, but the rate is %.4f of %.4f", got, truth)
	}
}

func TestARunFindsAChangeAndLearnsFromWhatFollows(t *testing.T) {
	options := sim.Options{Users: 250, Duration: 8 * time.Minute, Seed: 1}
	if out := passing(t, attemptOn(simulate(sim.Shop(), options))); out.Window.Change != nil {
		t.Errorf("an unchanging stream changed at %v", out.Window.Change)
	}
	options.Change, options.ChangeAt = sim.ChangedShop(), 6*time.Minute
	found := passing(t, attemptOn(simulate(sim.Shop(), options))).Window.Change
	if found == nil || found.Sub(epoch.UTC().Add(options.ChangeAt)).Abs() > 15*time.Second {
		t.Errorf("the change was found at %v", found)
	}
}

func TestTypesMayAppearAndVanish(t *testing.T) {
	first := passing(t, attemptOn(cycle(1, epoch, 300, 20, "a", "b", "old")))
	a := attemptOn(cycle(2, epoch+event.Time(time.Hour), 300, 20, "new", "b", "a"))
	a.Live, a.Slicing = &online.Incumbent{Version: 1, Snapshot: first.Candidate}, first.Slicing
	out := passing(t, a)
	if v := out.Candidate.Model.Domain().Vocabulary; v.Row("new") == v.Other() || v.Row("old") != v.Other() || out.WarmFrom != 1 || out.Gate.Live.Gain < 1 {
		t.Errorf("the vocabulary is %v, after version %d and a gain of %v", v, out.WarmFrom, out.Gate.Live)
	}
}

// As a stream grows from a few users to many, the way of slicing it changes.
func TestWhatAnAncestorLearnedFromNeverGates(t *testing.T) {
	events := simulate(sim.Shop(), sim.Options{Users: 260, Events: 60, Arrivals: 2 * time.Hour, Seed: 1})
	type interval struct {
		user  string
		count uint64
	}
	learned, slicing := map[interval]bool{}, online.Slicing{}
	for size := 600; size < 2*len(events); size *= 2 {
		a, now := attemptOn(events[:min(size, len(events))]), map[interval]bool{}
		a.Slicing = slicing
		a.Config.Fit = func(ctx context.Context, job model.Job, o families.Options) (*families.Snapshot, error) {
			for _, s := range slices.Concat(job.Lower.Samples, job.Upper.Samples) {
				now[interval{a.Log.Sequences[s.User].User, s.History.Count()}] = true
			}
			return families.Fit(ctx, job, o)
		}
		out := passing(t, a)
		for earlier := range learned {
			if !now[earlier] {
				t.Fatalf("with %d events, %v is held out for the gate, but was learned from before", size, earlier)
			}
		}
		learned, slicing = now, out.Slicing
	}
	if eras := slicing.Eras; len(eras) < 2 || eras[0].Block == 0 || eras[len(eras)-1].Block != 0 {
		t.Errorf("the eras are %v", eras)
	}
}

func TestAnImportedModelIsNotJudgedOnWhatItLearnedFrom(t *testing.T) {
	a := attemptOn(cycle(1, epoch, 300, 20, "a", "b", "c"))
	for _, c := range []struct {
		dev  *event.Log
		want online.Verdict
	}{{nil, online.Passed}, {a.Log, online.TooLittleData}} {
		trained, err := train(t, a.Log, c.dev)
		if err != nil {
			t.Fatal(err)
		}
		a.Live = &online.Incumbent{Version: 1, Snapshot: trained.Snapshot, Imported: epoch.UTC().Add(24 * time.Hour)}
		if out := a.Run(t.Context()); out.Verdict != c.want {
			t.Errorf("%s: %s", out.Verdict, out.Reason)
		}
	}
	a.Live.Imported = epoch.UTC().Add(10 * time.Minute)
	if out := passing(t, a); out.WarmFrom != 0 || out.Gate.Live == nil {
		t.Errorf("with events since the import: %+v", out.Findings)
	}
}
