package families_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
)

// withPages returns a process on the given number of types, which users repeat.
func withPages(types int) sim.Process {
	names := sim.Independent(types).Types().Names()
	p := sim.NewHawkes(names, slices.Repeat([]float64{0.1 / float64(types)}, types))
	for _, name := range names {
		p.Connect(sim.Edge{Cause: name, Effect: name}, sim.Exponential(0.5, 1))
	}
	return p
}

func TestAutoChangesFamilyAsTypesGrow(t *testing.T) {
	few, err := families.Fit(t.Context(), sim.Job(withPages(3), sim.Options{Users: 20, Events: 6}), families.Options{})
	if err != nil || few.Model.Family() != "attention" || few.Origin.Choice != "" {
		t.Fatalf("on 3 types: %+v, %v", few, err)
	}
	job := sim.Job(withPages(600), sim.Options{Users: 400, Events: 10})
	job.Warm = few.Model
	many, err := families.Fit(t.Context(), job, families.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if why := many.Origin.Choice; many.Model.Family() != "lowrank" || !strings.Contains(why, "attention was not fitted") {
		t.Errorf("on many types: %s, because %s", many.Model.Family(), why)
	}
}

// hopping returns a job in which each type is always followed by one other, which is picked at random.
func hopping(types, users int) model.Job {
	rng, builder := rand.New(rand.NewPCG(1, 2)), event.NewLogBuilder(event.NewTypes())
	next := rng.Perm(types)
	for user := range users {
		at, kind := 0.0, rng.IntN(types)
		for range 10 {
			builder.Add(event.Event{User: strconv.Itoa(user), Type: strconv.Itoa(kind), Time: event.Time(at * 1e9), Undated: true})
			at, kind = at+rng.ExpFloat64(), next[kind]
		}
	}
	data := model.NewData(builder.Log(), model.Observation{Limits: event.DefaultLimits(), Tick: 1e-9})
	cut := len(data.Samples) * 4 / 5
	return model.Job{Lower: data.With(data.Samples[:cut]), Upper: data.With(data.Samples[cut:]), Workers: 1}
}

func TestAutoTakesMarkovWhereManyTypesHaveNoGroups(t *testing.T) {
	s, err := families.Fit(t.Context(), hopping(600, 400), families.Options{Graph: bilevel.Options{Passes: 1}})
	if err != nil {
		t.Fatal(err)
	}
	if s.Model.Family() != "markov" || !strings.Contains(s.Origin.Choice, "the Markov baseline beat lowrank") {
		t.Errorf("%s, because %s", s.Model.Family(), s.Origin.Choice)
	}
}

func TestAutoFitsBothWhereRareTypesMatterLittle(t *testing.T) {
	builder := event.NewLogBuilder(event.NewTypes())
	for user := range 1500 {
		name := strconv.Itoa(user)
		builder.Add(event.Event{User: name, Type: "landing " + strconv.Itoa(user%300), Undated: true})
		builder.Add(event.Event{User: name, Type: "leave", Time: event.Time(1+user%7) * 1e9, Undated: true})
	}
	data, last := model.NewData(builder.Log(), model.Observation{Limits: event.DefaultLimits(), Tick: 1}), 0.0
	job := model.Job{Lower: data.With(data.Samples[:1400]), Upper: data.With(data.Samples[1400:]), Workers: 1, Progress: func(done float64) {
		if done < last || done > 1 {
			t.Errorf("progress went from %v to %v", last, done)
		}
		last = done
	}}
	s, err := families.Fit(t.Context(), job, families.Options{Graph: bilevel.Options{Passes: 1}})
	if err != nil {
		t.Fatal(err)
	}
	var winner, loser string
	var won, lost float64
	_, verdict, _ := strings.Cut(s.Origin.Choice, "on held-out events, ")
	_, err = fmt.Sscanf(verdict, "%s had a log-likelihood of %f and %s had a log-likelihood of %f", &winner, &won, &loser, &lost)
	if err != nil || winner != s.Model.Family() || won < lost || math.Abs(won-eval.Score(s.Model, job.Upper, 1).LogLikelihood) > 1e-3 {
		t.Errorf("%s, because %s", s.Model.Family(), s.Origin.Choice)
	}
}

func TestIdsInTheTypeFieldDoNotChangeTheFamily(t *testing.T) {
	builder := event.NewLogBuilder(event.NewTypes())
	for e := range sim.Events(sim.Shop(), sim.Options{Users: 100, Events: 10}) {
		builder.Add(e.Event)
	}
	for i := range 1000 {
		builder.Add(event.Event{User: strconv.Itoa(i / 10), Type: fmt.Sprint("order_", i), Time: event.Time(i) * 1e9, Undated: true})
	}
	job := sim.Split(model.NewData(builder.Log(), model.Observation{Limits: event.DefaultLimits(), Tick: 1e-3}), 1)
	s, err := families.Fit(t.Context(), job, families.Options{Graph: bilevel.Options{Passes: 1}})
	if err != nil {
		t.Fatal(err)
	}
	if v := s.Model.Domain().Vocabulary; s.Model.Family() != "attention" || v.Other() != 8 || !strings.Contains(families.TypeWarning(v), "an id") {
		t.Errorf("%s, with %d types and the warning %q", s.Model.Family(), v.Other(), families.TypeWarning(v))
	}
}

func TestTypeWarningNamesThePattern(t *testing.T) {
	for format, pattern := range map[string]string{
		"order_%d": `"order_#"`, "/p/%x7/view": `"/p/#/view"`, "job:%08x-aaaa-4bbb-cccc-dddddddddddd": `"job:#"`,
	} {
		names := make([]string, 256)
		for i := range names {
			names[i] = fmt.Sprintf(format, i)
		}
		if warning := families.TypeWarning(model.NewVocabulary(names, model.MaxTypes-256)); warning != "" {
			t.Errorf("at the limit: %s", warning)
		}
		if warning := families.TypeWarning(model.NewVocabulary(names, model.MaxTypes-255)); !strings.Contains(warning, pattern) || !strings.Contains(warning, "an id") {
			t.Errorf("past the limit, for %s: %s", format, warning)
		}
	}
}
