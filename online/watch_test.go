package online_test

import (
	"context"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/online"
)

const fortnight = 14 * 24 * time.Hour

var buying = []model.Watch{{Type: "purchase", Seconds: fortnight.Seconds()}}

func customers(users int) []event.Event {
	return simulate(sim.Customers(), sim.Options{Users: users, Duration: 50 * fortnight, Arrivals: 25 * fortnight, Seed: 1})
}

// Most customers have been silent for longer than learn.window, and a log of that window holds none of them.
func TestAWatchLearnsFromUsersWhoLeftBeforeTheWindow(t *testing.T) {
	events, s := customers(1500), newSite(t)
	s.send(events)
	config := testConfig()
	config.Settings.WindowEvents, config.Options.Watches = 1500, buying
	nextEvents := make(chan int, 100)
	config.Fit = func(ctx context.Context, job model.Job, o families.Options) (*families.Snapshot, error) {
		nextEvents <- len(job.Lower.Samples)
		return families.Fit(ctx, job, o)
	}
	defer s.start(config)()
	s.awaitRun(1)
	snapshot, _, err := online.Load(t.Context(), s.store, 1)
	if err != nil {
		t.Fatal(err)
	}
	if samples := <-nextEvents; samples > config.Settings.WindowEvents {
		t.Errorf("the model of the next event learned from %d samples", samples)
	}

	log := logOf(event.NewTypes(), events)
	oracle, at := snapshot.NewOracle(log.Types, model.Query{Watch: buying}), s.now-event.Time(fortnight)
	var expected, bought float64
	for _, user := range log.Sequences {
		for len(user.Entries) > 0 && user.Last().Time > at {
			user.Entries, bought = user.Entries[:len(user.Entries)-1], bought+1
		}
		expected += oracle.Outcomes(&user.History, at.Since(user.Last().Time)).Watched[0].Count
	}
	if math.Abs(expected/bought-1) > 0.2 {
		t.Errorf("it expects %.0f purchases, and %.0f came", expected, bought)
	}
}

func TestAWatchThatIsWorseThanATableOfRatesIsRefused(t *testing.T) {
	a := attemptOn(customers(500))
	a.Config.Options.Watches = buying
	if watches := passing(t, a).Gate.Watches; len(watches) != 1 || watches[0].Brier > watches[0].BaselineBrier {
		t.Errorf("the gate's watches are %+v", watches)
	}
	a.Config.Fit = func(ctx context.Context, job model.Job, o families.Options) (*families.Snapshot, error) {
		s, err := families.Fit(ctx, job, o)
		if err == nil {
			s.Outcomes.Checks[0].Brier += 0.1
		}
		return s, err
	}
	if out := a.Run(t.Context()); out.Verdict != online.Refused || !strings.Contains(out.Reason, "table of rates") {
		t.Errorf("%s: %s", out.Verdict, out.Reason)
	}
}
