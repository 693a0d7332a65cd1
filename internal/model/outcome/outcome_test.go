package outcome_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/outcome"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/sim"
)

const day = 86400.0

// fitted returns a head as its file gives it back.
func fitted(t testing.TB, job model.Job, watches ...model.Watch) (*outcome.Head, model.Watcher) {
	t.Helper()
	head, err := outcome.Fit(t.Context(), job, outcome.Options{Watches: watches, Schema: model.FitSchema(job.Lower)})
	if err != nil {
		t.Fatal(err)
	}
	file, err := json.Marshal(head)
	if err = errors.Join(err, json.Unmarshal(file, head)); err != nil {
		t.Fatal(err)
	}
	return head, head.NewWatcher(job.Lower.Types)
}

func expect(w model.Watcher, h *event.History, silence float64, name string, seconds float64) (chance, count float64) {
	w.Condition(h, silence)
	return w.Outlook(name).Expect(seconds)
}

func jobOf(builder *event.LogBuilder, until float64) model.Job {
	return sim.Split(model.NewData(builder.Log(), model.Observation{Limits: event.DefaultLimits(), Tick: 1, Until: new(event.Time(until * 1e9))}), 1)
}

func at(seconds float64) event.Time { return event.Time(seconds) * 1e9 }

// Observation ends after 40 s, so most long waits are censored. Taken as ended, they would give too low a chance.
func TestCensoredWaitsGiveThePoissonChanceCountAndWait(t *testing.T) {
	const rate = 0.04
	job := sim.Job(sim.NewHawkes([]string{"common", "rare"}, []float64{0.1, rate}), sim.Options{Users: 3000, Duration: 40 * time.Second, Seed: 1})
	_, watcher := fitted(t, job)
	for _, seconds := range []float64{2, 10, 30} {
		var chance, count, median float64
		samples := float64(len(job.Upper.Samples))
		for i := range job.Upper.Samples {
			p, n := expect(watcher, &job.Upper.Samples[i].History, 0, "rare", seconds)
			chance, count, median = chance+p/samples, count+n/samples, median+watcher.Outlook("rare").Wait(math.Ln2, 0)/samples
		}
		for name, c := range map[string][2]float64{"chance": {chance, -math.Expm1(-rate * seconds)}, "count": {count, rate * seconds}, "median": {median, math.Ln2 / rate}} {
			if math.Abs(c[0]-c[1]) > 0.1*c[1] {
				t.Errorf("within %v s, the %s is %.3f, want %.3f", seconds, name, c[0], c[1])
			}
		}
	}
}

// These users never pause for long, so the data says nothing of one who has been gone for days.
func TestChancesFadeInASilenceLongerThanAnyInTheData(t *testing.T) {
	job := sim.Job(sim.NewHawkes([]string{"common", "rare"}, []float64{0.1, 0.04}), sim.Options{Users: 500, Duration: 200 * time.Second, Seed: 1})
	_, watcher := fitted(t, job, model.Watch{Type: "rare", Seconds: 10})
	for _, name := range []string{"common", "rare", model.AnyType} {
		for i := range 20 {
			before, history := 1.0, &job.Upper.Samples[i].History
			for _, silence := range []float64{200, 3600, day, 365 * day} {
				chance, count := expect(watcher, history, silence, name, 10)
				if chance > before || silence >= day && count > 1000/silence {
					t.Fatalf("%s after %v s of silence: a chance of %.3g, up from %.3g, and a count of %.3g", name, silence, chance, before, count)
				}
				before = chance
			}
		}
	}
}

// Each ticket is closed 100 s after it is solved. Its chance in the next seconds depends on the silence alone.
func TestSilenceBringsAScheduledEventNearer(t *testing.T) {
	builder := event.NewLogBuilder(event.NewTypes())
	for user := range 1000 {
		for name, second := range map[string]int{"opened": 0, "solved": 1 + user%150, "closed": 101 + user%150} {
			builder.Add(event.Event{User: fmt.Sprint(user), Type: name, Time: event.Time(second) * 1e9, Undated: true})
		}
	}
	job := jobOf(builder, 400)
	_, watcher := fitted(t, job)
	opened, solved, closed := job.Upper.Samples[0].History, job.Upper.Samples[1].History, job.Upper.Samples[2].History
	for _, c := range []struct {
		name             string
		history          event.History
		silence, seconds float64
		want             float64
	}{
		{"just solved", solved, 0, 40, 0}, {"just solved", solved, 0, 130, 1}, {"solved long ago", solved, 85, 40, 1},
		{"just opened", opened, 0, 60, 0}, {"just opened", opened, 0, 175, 0.5}, {"closed", closed, 20, 100, 0},
	} {
		if got, count := expect(watcher, &c.history, c.silence, "closed", c.seconds); math.Abs(got-c.want) > 0.12 || count > got+0.01 {
			t.Errorf("%s, after %v s of silence, within %v s: %.2f and %.2f times, want %v", c.name, c.silence, c.seconds, got, count, c.want)
		}
	}
}

// Cases of the gold plan close on their 20th day, and the others on their 40th. Closed cases outnumber open ones ten to one.
func TestANamedWatchFindsADeadlineThatAnAttributeSets(t *testing.T) {
	builder, random := event.NewLogBuilder(event.NewTypes()), rand.New(rand.NewPCG(1, 1))
	plans := [2]event.Attributes{{event.NewCategory("plan", "gold")}, {event.NewCategory("plan", "free")}}
	for user := range 1500 {
		start := 600 * day * random.Float64()
		builder.Add(event.Event{User: fmt.Sprint(user), Type: "opened", Time: at(start), Attributes: &plans[user%2]})
		builder.Add(event.Event{User: fmt.Sprint(user), Type: "noted", Time: at(start + 10*day*random.Float64())})
		builder.Add(event.Event{User: fmt.Sprint(user), Type: "closed", Time: at(start + float64(1+user%2)*20*day)})
	}
	job := jobOf(builder, 700*day)
	head, watcher := fitted(t, job, model.Watch{Type: "closed", Seconds: 7 * day})
	for i, s := range job.Upper.Samples[:60] {
		if i%3 != 1 {
			continue
		}
		plan := s.History.Entries[0].Attributes.All()[0].Category()
		for age, want := range map[string]map[float64]float64{"gold": {12: 0, 14: 1, 19: 1}, "free": {14: 0, 32: 0, 34: 1}}[plan] {
			if got, _ := expect(watcher, &s.History, age*day-s.Start().Since(s.History.Entries[0].Time), "closed", 7*day); math.Abs(got-want) > 0.15 {
				t.Errorf("a %s case on day %v closes within 7 days with %.2f, want %v", plan, age, got, want)
			}
		}
	}
	if len(head.Checks) != 1 || head.Checks[0].Brier > head.Checks[0].BaselineBrier/5 {
		t.Errorf("the checks are %+v", head.Checks)
	}
}

// Nobody leaves. Yet a twelfth bill is never followed by another, since the data ends first.
func TestTheMostLoyalSubscribersAreNotTakenToHaveLeft(t *testing.T) {
	builder := event.NewLogBuilder(event.NewTypes())
	for user := range 300 {
		for month := range 12 {
			builder.Add(event.Event{User: fmt.Sprint(user), Type: "bill", Time: at(float64(user%30+30*month) * day)})
		}
	}
	job := jobOf(builder, 359*day)
	_, watcher := fitted(t, job, model.Watch{Type: "bill", Seconds: 90 * day})
	asked := 0
	for _, s := range job.Lower.Samples {
		if !s.Censored {
			continue
		}
		asked++
		if chance, count := expect(watcher, &s.History, s.Recorded, "bill", 90*day); chance < 0.95 || math.Abs(count-3) > 0.5 {
			t.Fatalf("%v days after the last bill: a chance of %.2f and %.1f bills, want 1 and 3", s.Recorded/day, chance, count)
		}
	}
	if asked < 100 {
		t.Errorf("only %d subscribers were asked about", asked)
	}
}

// shoppers buy at rates and for amounts of their own, over a year, and have left a long life in their summaries.
func shoppers(users int) (job model.Job, rates, means []float64) {
	builder, random := event.NewLogBuilder(event.NewTypes()), rand.New(rand.NewPCG(2, 2))
	for user := range users {
		rate, mean := math.Exp(1.2*random.NormFloat64())/(20*day), 50*math.Exp(0.7*random.NormFloat64())
		rates, means = append(rates, rate), append(means, mean)
		for second := 0.0; second < 365*day; second += random.ExpFloat64() / rate {
			attributes := event.Attributes{event.NewAmount("total", mean*(0.5+random.Float64()))}
			builder.Add(event.Event{User: fmt.Sprintf("%05d", user), Type: "purchase", Time: at(second), Attributes: &attributes})
		}
	}
	return jobOf(builder, 365*day), rates, means
}

func TestCountsAndAmountsFollowEachShopper(t *testing.T) {
	job, rates, means := shoppers(1200)
	_, watcher := fitted(t, job, model.Watch{Type: "purchase", Seconds: 30 * day})
	var got, want, squares, sizes [2]float64
	for _, s := range job.Upper.Samples {
		if !s.Censored {
			continue
		}
		_, count := expect(watcher, &s.History, s.Recorded, "purchase", 30*day)
		truth := rates[s.User] * 30 * day
		for i, pair := range [][2]float64{{count, truth}, {count * watcher.Outlook("purchase").Worth, truth * means[s.User]}} {
			got[i], want[i], squares[i], sizes[i] = got[i]+pair[0], want[i]+pair[1], squares[i]+(pair[0]-pair[1])*(pair[0]-pair[1]), sizes[i]+pair[1]*pair[1]
		}
	}
	for i, name := range []string{"count", "amount"} {
		if math.Abs(got[i]/want[i]-1) > 0.06 || squares[i] > 0.2*0.2*sizes[i] {
			t.Errorf("the %s is %.0f in all, want %.0f; its relative error is %.2f", name, got[i], want[i], math.Sqrt(squares[i]/sizes[i]))
		}
	}

	random := rand.New(rand.NewPCG(3, 3))
	for range 300 {
		s, silence, lastChance, lastCount := &job.Upper.Samples[random.IntN(len(job.Upper.Samples))], math.Exp(25*random.Float64()), 0.0, 0.0
		for seconds := 1e-3; seconds < 1e10; seconds *= 1.7 {
			chance, count := expect(watcher, &s.History, silence, "purchase", seconds)
			if !(lastChance <= chance && chance <= 1 && chance <= count && lastCount <= count) {
				t.Fatalf("after %v s, within %v s: %v and %v times, after %v and %v for less", silence, seconds, chance, count, lastChance, lastCount)
			}
			lastChance, lastCount = chance, count
		}
	}
	history := &job.Upper.Samples[len(job.Upper.Samples)-1].History
	if n := testing.AllocsPerRun(10, func() { expect(watcher, history, 3, "purchase", day) }); n > 0 {
		t.Errorf("an answer allocates %v times", n)
	}
}

func TestARareTypeOrAPatternIsAnsweredOnlyIfItIsCommonOrWanted(t *testing.T) {
	job := sim.Job(sim.Independent(outcome.CommonTypes+20), sim.Options{Users: 50, Events: 40, Seed: 1})
	common := model.FitVocabulary(job.Lower, outcome.CommonTypes)
	rare := slices.DeleteFunc(slices.Clone(job.Lower.Types.Names()), func(name string) bool { return common.Row(name) != common.Other() })
	head, err := outcome.Fit(t.Context(), job, outcome.Options{Watches: []model.Watch{{Type: "*1", Seconds: 5}, {Type: rare[0]}, {Type: "never seen"}}, Passes: 0.1})
	if err != nil {
		t.Fatal(err)
	}
	watcher := head.NewWatcher(job.Lower.Types)
	watcher.Condition(&job.Upper.Samples[5].History, 0)
	for name, want := range map[string]bool{common.Name(0): true, rare[0]: true, rare[1]: false, "never seen": false, "*": true, "*1": true, "*2": false} {
		if head.Answers(name) != want || (watcher.Outlook(name) != nil) != want {
			t.Errorf("%s: answers %v", name, !want)
		}
	}
}

func TestTypesThatShareAFirstWordAreWatchedTogether(t *testing.T) {
	job := sim.Job(sim.NewHawkes([]string{"Release A", "Release B", "Test"}, []float64{0.02, 0.03, 0.1}), sim.Options{Users: 300, Duration: 200 * time.Second, Seed: 1})
	head, watcher := fitted(t, job)
	for pattern, rate := range map[string]float64{"Release *": 0.05, "Rel*": 0.05, "*A": 0.02, "*e*": 0.15} {
		mean := 0.0
		for _, s := range job.Upper.Samples[:200] {
			chance, _ := expect(watcher, &s.History, 1, pattern, 10)
			mean += chance / 200
		}
		if want := -math.Expm1(-10 * rate); math.Abs(mean-want) > 0.04 {
			t.Errorf("%s: %.3f, want %.3f", pattern, mean, want)
		}
	}
	if head.Answers("*s*B*t") || head.Leads() {
		t.Error("it answers for nothing, or leads")
	}
}

// Visits last seconds and come days apart, so a quiet user's chance is a millionth of a busy one's in each second.
func TestAWorklistAddsUpToWhatHappens(t *testing.T) {
	const visitsADay = 0.1
	p := sim.NewHawkes([]string{"buy", "view", "visit"}, []float64{1e-12, 1e-12, visitsADay / day})
	p.Connect(sim.Edge{Cause: "visit", Effect: "view"}, sim.Exponential(2.0/20, 20))
	p.Connect(sim.Edge{Cause: "view", Effect: "buy"}, sim.Exponential(0.1/20, 20))
	job := sim.Job(p, sim.Options{Users: 1000, Duration: 60 * 24 * time.Hour, Seed: 1})
	_, watcher := fitted(t, job)
	buys := -math.Expm1(2 * math.Expm1(-0.1)) // the chance that a visit brings one
	for _, seconds := range []float64{3600, day} {
		const moments = 2000
		mean := 0.0
		for i, silence := range job.Upper.Moments(moments) {
			chance, _ := expect(watcher, &job.Upper.Samples[i].History, silence, "buy", seconds)
			mean += chance / moments
		}
		if want := -math.Expm1(-buys * visitsADay * seconds / day); math.Abs(mean-want) > 0.2*want {
			t.Errorf("within %v s: %.5f, want %.5f", seconds, mean, want)
		}
	}
}

func TestOnlyAChangeInOutcomesCostsTheOlderData(t *testing.T) {
	const change, end = 3000, 4000
	for _, later := range []float64{0.01, 0.05} {
		builder, random := event.NewLogBuilder(event.NewTypes()), rand.New(rand.NewPCG(4, 4))
		for user := range 1000 {
			start, rate := (end-100)*random.Float64(), 0.01
			if start > change {
				rate = later
			}
			builder.Add(event.Event{User: fmt.Sprint(user), Type: "asked", Time: at(start), Undated: true})
			builder.Add(event.Event{User: fmt.Sprint(user), Type: "paid", Time: at(start + 1 + random.ExpFloat64()/rate), Undated: true})
		}
		job, watch := jobOf(builder, end), model.Watch{Type: "paid", Seconds: 20}
		whole, _ := fitted(t, job, watch)
		job.Change = new(at(change))
		head, watcher := fitted(t, job, watch)
		got, _ := expect(watcher, &job.Upper.Samples[0].History, 1, "paid", 20)
		if want := -math.Expm1(-20 * later); math.Abs(got-want) > 0.08 || slices.Equal(head.Weights, whole.Weights) != (later == 0.01) {
			t.Errorf("with a later rate of %v: %.2f, want %.2f; the same weights: %v", later, got, want, slices.Equal(head.Weights, whole.Weights))
		}
		long := model.Watch{Type: "paid", Seconds: end - change + 1}
		if head, _ = fitted(t, job, long); len(head.Checks) == 0 {
			t.Errorf("with a later rate of %v, nobody was followed for a watch that is longer than the time since the change", later)
		}
	}
}

func TestAFitEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	job := sim.Job(sim.Shop(), sim.Options{Users: 100, Events: 20, Seed: 1})
	job.Progress = func(done float64) {
		if done > 0.4 {
			cancel()
		}
	}
	if _, err := outcome.Fit(ctx, job, outcome.Options{Watches: []model.Watch{{Type: "payment", Seconds: 5}}}); !errors.Is(err, context.Canceled) {
		t.Errorf("the fit ended with %v", err)
	}
}

// BenchmarkAnswer is of a watch on full histories with four attributes.
func BenchmarkAnswer(b *testing.B) {
	log, random := sim.Log(sim.Shop(), sim.Options{Users: 500, Events: 128, Seed: 1}), rand.New(rand.NewPCG(5, 5))
	for _, s := range log.Sequences {
		for i := range s.Entries {
			s.Entries[i].Attributes = &event.Attributes{
				event.NewAmount("total", float64(random.IntN(9999))/100), event.NewNumber("items", float64(random.IntN(9))),
				event.NewCategory("country", fmt.Sprint("c", random.IntN(30))), event.NewCategory("device", fmt.Sprint("d", random.IntN(3))),
			}
		}
	}
	job := sim.Split(model.NewData(log, model.Observation{Limits: event.DefaultLimits()}), 1)
	head, watcher := fitted(b, job, model.Watch{Type: "payment", Seconds: 60})
	var histories []event.History
	for _, s := range job.Upper.Samples {
		if s.History.Count() == 100 {
			s.History.Summarise()
			histories = append(histories, s.History)
		}
	}
	for i := 0; b.Loop(); i++ {
		expect(watcher, &histories[i%len(histories)], 0, "payment", 60)
	}
	if forest := head.Targets[0].Forest; forest != nil {
		b.ReportMetric(float64(len(forest.Trees)), "trees")
	}
}
