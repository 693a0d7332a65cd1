package families_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/attention"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
)

func fitAttention(tb testing.TB, job model.Job, options bilevel.Options) *attention.Model {
	tb.Helper()
	m, err := attention.Fit(tb.Context(), job, options)
	if err != nil {
		tb.Fatal(err)
	}
	return m
}

// chanceAfter returns the mean chance that a model gives to the next type, over the held-out samples in which it is one type.
func chanceAfter(m model.Model, data *model.Data, name string) float64 {
	predictor, row, sum, count := m.NewPredictor(data.Types), m.Domain().Vocabulary.Row(name), 0.0, 0.0
	for i := range data.Samples {
		if s := &data.Samples[i]; !s.Censored && data.Types.Name(s.Next) == name {
			sum, count = sum+float64(predictor.Forecast(&s.History).Shares(s.Gap)[row]), count+1
		}
	}
	return sum / count
}

func TestAnEchoManyEventsLaterIsForeseen(t *testing.T) {
	t.Parallel()
	// With fewer users or passes, the seed decides whether the latest echo is found.
	for delay, c := range map[int]struct {
		users         int
		passes, least float64
	}{3: {50, 8, 0.9}, 6: {50, 8, 0.8}, 14: {130, 0, 0.3}} {
		var names []string
		job := jobOf(c.users, 150, func(_, i int, last event.Time, draw func() float64) (string, event.Time) {
			name := "t" + strconv.Itoa(int(20*draw()))
			switch {
			case i >= delay && names[i-delay] == "call":
				name = "echo"
			case draw() < 0.15:
				name = "call"
			}
			names = append(names[:i], name)
			return name, last + event.Time(1e9*(0.5+draw()))
		})
		// One event in eight is an echo. Old events share a knot for their lag with their neighbours.
		if got := chanceAfter(fitAttention(t, job, bilevel.Options{Passes: c.passes, FullGraph: true}), job.Upper, "echo"); got < c.least {
			t.Errorf("an echo after %d events had a chance of %.2f", delay, got)
		}
	}
}

// plans has users whose first event alone says their plan. After an order, those on "pro" upgrade, and the
// others leave a review if it was dear, and else browse. The field "noise" says nothing.
func plans(seed uint64, withPlan bool) model.Job {
	r, builder := rand.New(rand.NewPCG(seed, 1)), event.NewLogBuilder(event.NewTypes("browse", "order", "review", "upgrade"))
	for user := range 3000 {
		plan, price := []string{"free", "pro"}[r.IntN(2)], 100*r.Float64()
		first, last := event.Attributes{event.NewNumber("noise", r.Float64())}, "browse"
		if withPlan {
			first = append(first, event.NewCategory("plan", plan))
		}
		if plan == "pro" {
			last = "upgrade"
		} else if price > 50 {
			last = "review"
		}
		e := event.Event{User: strconv.Itoa(user), Undated: true}
		for i, attributes := range []event.Attributes{first, {event.NewAmount("price", price)}, nil} {
			e.Type, e.Attributes, e.Time = []string{"browse", "order", last}[i], &attributes, e.Time+event.Time(1e9*r.ExpFloat64())
			builder.Add(e)
		}
	}
	return sim.Split(model.NewData(builder.Log(), model.Observation{Limits: event.DefaultLimits()}), seed)
}

func TestAttributesAndAmountsAreReadAndWeighed(t *testing.T) {
	t.Parallel()
	job := plans(1, true)
	file, err := mustFit(t, job, families.Options{Graph: bilevel.Options{Passes: 10}}).Encode()
	if err != nil {
		t.Fatal(err)
	}
	read, err := families.Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	// Half the samples follow an order. There the plan is worth ln 2, and so is the price for half the users.
	want, gains := map[string]float64{"noise": 0, "plan": math.Ln2 / 2, "price": math.Ln2 / 4}, model.AttributeGains(read.Model)
	if len(gains) != len(want) {
		t.Fatalf("the gains are %v", gains)
	}
	for _, g := range gains {
		if near(t, g.Name+"'s gain", g.Gain, want[g.Name], 0.01+want[g.Name]/4); want[g.Name] > 0 && !g.Used {
			t.Errorf("%s is not used", g.Name)
		}
	}
	for _, name := range []string{"upgrade", "review"} {
		if got := chanceAfter(read.Model, job.Upper, name); got < 0.8 {
			t.Errorf("%s had a chance of %.2f", name, got)
		}
	}
}

func TestAWarmStartCarriesAttributesAndTakesNewOnes(t *testing.T) {
	t.Parallel()
	job, brief := plans(2, true), bilevel.Options{Passes: 0.2}
	cold := chanceAfter(fitAttention(t, job, brief), job.Upper, "review")
	job.Warm = fitAttention(t, plans(1, true), bilevel.Options{Passes: 10})
	if warm := chanceAfter(fitAttention(t, job, brief), job.Upper, "review"); warm < max(0.8, cold+0.02) {
		t.Errorf("a review had a chance of %.2f after a warm start, and %.2f after a cold one", warm, cold)
	}
	for name, earlier := range map[string]model.Model{"no plan": fitAttention(t, plans(1, false), brief), "format 2": stored(t, "v2/attention").Model} {
		job.Warm = earlier
		if got := chanceAfter(fitAttention(t, job, bilevel.Options{Passes: 10}), job.Upper, "upgrade"); got < 0.8 {
			t.Errorf("starting from a model with %s, an upgrade had a chance of %.2f", name, got)
		}
	}
}

func TestAnAmountThatChangesItsNameIsStillOneInput(t *testing.T) {
	t.Parallel()
	job := plans(1, true)
	for _, s := range job.Lower.Samples[:len(job.Lower.Samples)/2] {
		if price, ok := s.History.Last().Attributes.Amount(); ok {
			s.History.Last().Attributes.All()[0] = event.NewAmount("total", price)
		}
	}
	m := fitAttention(t, job, bilevel.Options{Passes: 10})
	if gains, got := model.AttributeGains(m), chanceAfter(m, job.Upper, "review"); len(gains) != 3 || got < 0.8 {
		t.Errorf("a review had a chance of %.2f, and the gains are %v", got, gains)
	}
}

func TestEventsThatAHistoryHasDroppedStillCount(t *testing.T) {
	t.Parallel()
	// Only the first event says what the hundredth will be.
	job := jobOf(130, 100, func(user, i int, last event.Time, draw func() float64) (string, event.Time) {
		name := "filler"
		if i == 0 || i == 99 {
			name = []string{"first a", "first b", "last a", "last b"}[user%2+2*min(i, 1)]
		}
		return name, last + event.Time(1e9*(0.5+draw()))
	})
	for _, data := range []*model.Data{job.Lower, job.Upper} {
		data.Samples = slices.DeleteFunc(data.Samples, func(s model.Sample) bool { return 1 < s.History.Count() && s.History.Count() < 97 })
	}
	m := fitAttention(t, job, bilevel.Options{FullGraph: true})
	for _, name := range []string{"last a", "last b"} {
		if got := chanceAfter(m, job.Upper, name); !(got > 0.55) {
			t.Errorf("%s had a chance of %.2f", name, got)
		}
	}
}

func TestSummariesAreReadOnlyIfManyUsersHaveOne(t *testing.T) {
	t.Parallel()
	for users, want := range map[int]bool{20: false, 160: true} {
		job := sim.Job(sim.Shop(), sim.Options{Users: users, Events: 100})
		predictor := fitAttention(t, job, bilevel.Options{Passes: 0.2, FullGraph: true}).NewPredictor(job.Lower.Types)
		whole := job.Lower.Samples[90].History
		recent := event.History{Entries: whole.Entries, Dropped: whole.Dropped, Before: whole.Before}
		first := slices.Clone(predictor.Forecast(&whole).Shares(1))
		if read := !slices.Equal(first, predictor.Forecast(&recent).Shares(1)); read != want {
			t.Errorf("among %d users, the summary was read: %v", users, read)
		}
	}
}
