package online_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/online"
)

var (
	epoch  = event.FromTime(time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC))
	markov = families.Options{Family: "markov"}
)

// cycle returns events of users who mostly go round the given types, a minute apart on average.
func cycle(seed uint64, from event.Time, users, each int, types ...string) []event.Event {
	random := rand.New(rand.NewPCG(seed, 0))
	var events []event.Event
	for user := range users {
		now, at := from, user
		for range each {
			now += event.Time(random.ExpFloat64()*60e3) * 1e6
			if at++; random.Float64() < 0.1 {
				at = random.IntN(len(types))
			}
			events = append(events, event.Event{User: fmt.Sprint("u", user), Type: types[at%len(types)], Time: now})
		}
	}
	return events
}

func logOf(types *event.Types, events []event.Event) *event.Log {
	builder := event.NewLogBuilder(types)
	for _, e := range events {
		builder.Add(e)
	}
	return builder.Log()
}

func train(t *testing.T, log, dev *event.Log) (*online.Trained, error) {
	return online.Train(t.Context(), log, online.TrainOptions{
		Observation: model.Observation{Limits: event.DefaultLimits()}, Dev: dev, Options: markov,
	})
}

func TestTrainGivesEachSliceItsShare(t *testing.T) {
	for _, users := range []int{1, 7, 199, 2000} {
		each := 20000 / users
		trained, err := train(t, logOf(event.NewTypes(), cycle(1, epoch, users, each, "a", "b", "c")), nil)
		if err != nil {
			t.Fatal(err)
		}
		total := users * (each - 1)
		upper, gate := float64(trained.Upper.Events())/float64(total), float64(trained.Gate.Events())/float64(total)
		if math.Abs(upper-0.18) > 0.05 || math.Abs(gate-0.10) > 0.04 {
			t.Errorf("%d users: the upper slice got %.3f and the gate %.3f", users, upper, gate)
		}
		if used := trained.Snapshot.Origin.Events; used+trained.Gate.Events() != total || trained.Snapshot.Origin.Overlap(trained.Gate) != 0 {
			t.Errorf("%d users: %d fitted and %d gate events do not divide %d", users, used, trained.Gate.Events(), total)
		}
	}
}

func TestAFewBusyUsersAreSharedAmongTheSlices(t *testing.T) {
	events := append(cycle(1, epoch, 500, 4, "a", "b"), cycle(2, epoch+event.Time(time.Hour), 2, 9000, "a", "b")...)
	trained, err := train(t, logOf(event.NewTypes(), events), nil)
	if err != nil {
		t.Fatal(err)
	}
	if upper, gate := trained.Upper.Events(), trained.Gate.Events(); upper < 2600 || upper > 4400 || gate < 1200 || gate > 2700 {
		t.Errorf("of 19,500 events, the upper slice got %d and the gate %d", upper, gate)
	}
}

func TestTrainLearnsFromTheSmallestFiles(t *testing.T) {
	for events := 1; events < 120; events++ {
		_, err := train(t, logOf(event.NewTypes(), cycle(2, epoch, 1, events, "a", "b")), nil)
		if enough := events-1 > model.MinEvents; enough && err != nil || !enough && !errors.Is(err, model.ErrTooLittleData) {
			t.Errorf("%d events: %v", events, err)
		}
	}
}

func TestTrainTakesAGivenUpperSlice(t *testing.T) {
	types := event.NewTypes()
	trained, err := train(t, logOf(types, cycle(1, epoch, 10, 21, "a", "b")), logOf(types, cycle(2, epoch, 3, 11, "a", "b")))
	if err != nil {
		t.Fatal(err)
	}
	if trained.Snapshot.Origin.Events != 230 || trained.Upper.Events() != 30 || trained.Gate.Events() != 0 {
		t.Errorf("fitted %d events, %d of them upper, and kept %d", trained.Snapshot.Origin.Events, trained.Upper.Events(), trained.Gate.Events())
	}
}
