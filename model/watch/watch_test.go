package watch_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/model/watch"
)

func fitted(t *testing.T, job model.Job, o watch.Options) (*watch.Head, model.Watcher) {
	t.Helper()
	head, err := watch.Fit(t.Context(), job, o)
	if err != nil {
		t.Fatal(err)
	}
	return head, head.NewWatcher(job.Lower.Types)
}

// Observation ends after 40 s, so most long waits are censored. Taken as ended, they would give too low a chance.
func TestCensoredWaitsGiveThePoissonChance(t *testing.T) {
	const rate = 0.02
	job := sim.Job(sim.NewHawkes([]string{"common", "rare"}, []float64{0.1, rate}), sim.Options{Users: 3000, Duration: 40 * time.Second, Seed: 1})
	_, watcher := fitted(t, job, watch.Options{})
	for _, seconds := range []float64{1, 10, 25} {
		mean, samples := 0.0, job.Upper.Samples
		for i := range samples {
			watcher.Condition(&samples[i].History, 0)
			mean += watcher.Chance("rare", seconds) / float64(len(samples))
		}
		if want := -math.Expm1(-rate * seconds); math.Abs(mean-want) > 0.1*want {
			t.Errorf("within %v s: %.3f, want %.3f", seconds, mean, want)
		}
	}
}

// Each ticket is closed 100 s after it is solved. Its chance in the next 10 s depends on the silence alone.
func TestSilenceBringsAScheduledEventNearer(t *testing.T) {
	builder := event.NewLogBuilder(event.NewTypes())
	for user := range 1000 {
		for name, second := range map[string]int{"opened": 0, "solved": 1 + user%150, "closed": 101 + user%150} {
			builder.Add(event.Event{User: fmt.Sprint(user), Type: name, Time: event.Time(second) * 1e9, Undated: true})
		}
	}
	job := sim.Split(model.NewData(builder.Log(), model.Observation{Limits: event.DefaultLimits(), Tick: 1, Until: new(event.Time(400e9))}), 1)
	_, watcher := fitted(t, job, watch.Options{})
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
		watcher.Condition(&c.history, c.silence)
		if got := watcher.Chance("closed", c.silence+c.seconds); math.Abs(got-c.want) > 0.12 {
			t.Errorf("%s, after %v s of silence, within %v s: %.2f, want %v", c.name, c.silence, c.seconds, got, c.want)
		}
	}
}

func TestARareTypeGetsAHeadOnlyIfItIsWanted(t *testing.T) {
	job := sim.Job(sim.Independent(watch.CommonTypes+20), sim.Options{Users: 50, Events: 40, Seed: 1})
	common := model.FitVocabulary(job.Lower, watch.CommonTypes)
	var rare []string
	for _, name := range job.Lower.Types.Names() {
		if common.Row(name) == common.Other() {
			rare = append(rare, name)
		}
	}
	head, watcher := fitted(t, job, watch.Options{Wanted: []string{rare[0], "never seen"}, Passes: 0.1})
	history := &job.Upper.Samples[5].History
	watcher.Condition(history, 0)
	for name, want := range map[string]bool{common.Name(0): true, rare[0]: true, rare[1]: false, "never seen": false} {
		if chance := watcher.Chance(name, 10); head.Answers(name) != want || math.IsNaN(chance) == want {
			t.Errorf("%s: answers %v, with %v", name, head.Answers(name), chance)
		}
	}
	if n := testing.AllocsPerRun(10, func() { watcher.Condition(history, 3); watcher.Chance(rare[0], 10) }); n > 0 {
		t.Errorf("a chance allocates %v times", n)
	}
}

// Visits last seconds and come days apart, so a quiet user's chance is a millionth of a busy one's in each second.
func TestAWorklistAddsUpToWhatHappens(t *testing.T) {
	const day, visitsADay = 86400.0, 0.1
	p := sim.NewHawkes([]string{"buy", "view", "visit"}, []float64{1e-12, 1e-12, visitsADay / day})
	p.Connect(sim.Edge{Cause: "visit", Effect: "view"}, sim.Exponential(2.0/20, 20))
	p.Connect(sim.Edge{Cause: "view", Effect: "buy"}, sim.Exponential(0.1/20, 20))
	job := sim.Job(p, sim.Options{Users: 1000, Duration: 60 * 24 * time.Hour, Seed: 1})
	_, watcher := fitted(t, job, watch.Options{})
	buys := -math.Expm1(2 * math.Expm1(-0.1)) // the chance that a visit brings one
	for _, seconds := range []float64{3600, day} {
		const moments = 2000
		mean := 0.0
		for i, silence := range job.Upper.Moments(moments) {
			watcher.Condition(&job.Upper.Samples[i].History, silence)
			mean += watcher.Chance("buy", silence+seconds) / moments
		}
		if want := -math.Expm1(-buys * visitsADay * seconds / day); math.Abs(mean-want) > 0.2*want {
			t.Errorf("within %v s: %.5f, want %.5f", seconds, mean, want)
		}
	}
}
