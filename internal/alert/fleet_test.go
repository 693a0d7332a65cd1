package alert_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/alert"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
)

// monday is the midnight at which every simulation starts.
const monday = event.Time(1578268800 * time.Second)

func at(seconds float64) event.Time { return model.After(monday, seconds) }

var defaults = alert.Options{Cooldown: time.Hour, Grace: 5 * time.Second, MaxLag: time.Minute, MaxHold: 15 * time.Minute}

// sent is an event of a device, some seconds into a simulation.
type sent struct {
	device  int
	kind    string
	seconds float64
}

func (s sent) user() string { return "d" + strconv.Itoa(s.device) }

// fleet is devices that beat about once in a period, give or take a tenth, or at random if they are irregular.
type fleet struct {
	devices   int
	period    float64
	irregular bool
}

func (f fleet) beats(seconds float64, seed uint64) (events []sent) {
	rng := rand.New(rand.NewPCG(seed, 0))
	for device := range f.devices {
		for t := f.period * rng.Float64(); t < seconds; {
			events = append(events, sent{device, "beat", t})
			if rng.IntN(20) == 0 {
				events[len(events)-1].kind = "report"
			}
			if f.irregular {
				t += f.period * rng.ExpFloat64()
			} else {
				t += f.period * (0.9 + 0.2*rng.Float64())
			}
		}
	}
	return events
}

// train returns a model of the healthy fleet.
func (f fleet) train(t *testing.T) *families.Snapshot {
	f.devices = 200
	builder, until := event.NewLogBuilder(event.NewTypes()), at(50*f.period)
	for _, e := range f.beats(50*f.period, 1) {
		builder.Add(event.Event{User: e.user(), Type: e.kind, Time: at(e.seconds)})
	}
	data := model.NewData(builder.Log(), model.Observation{Limits: event.DefaultLimits(), Tick: 1e-3, Until: &until})
	snapshot, err := families.Fit(t.Context(), sim.Split(data, 1), families.Options{Family: "markov"})
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

type raised struct {
	alert.Record
	seconds float64
}

// replay returns the alerts of some events, by kind.
func replay(t *testing.T, snapshot *families.Snapshot, options alert.Options, query model.Query, events []sent, until float64) map[alert.Kind][]raised {
	alerts := map[alert.Kind][]raised{}
	r := alert.NewReplay(options, query, event.DefaultLimits(), nil, func(when event.Time, text []byte) {
		record, ok := alert.ParseRecord(text)
		if !ok {
			t.Fatalf("cannot read %s", text)
		}
		alerts[record.Kind] = append(alerts[record.Kind], raised{record, when.Since(monday)})
	})
	if snapshot != nil {
		r.Use(1, snapshot)
	}
	slices.SortFunc(events, func(a, b sent) int { return cmp.Compare(a.seconds, b.seconds) })
	for _, e := range events {
		r.Add(event.Message{Event: event.Event{User: e.user(), Type: e.kind, Time: at(e.seconds)}}, alert.Fresh)
	}
	r.Advance(at(until))
	return alerts
}
