package online_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/online"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

func at(d time.Duration) event.Time { return epoch + event.Time(d) }

// fleet returns the events of devices that beat once a period, give or take a tenth.
func fleet(devices int, period, span time.Duration) (events []event.Event) {
	random := rand.New(rand.NewPCG(1, 2))
	for device := range devices {
		for t := random.Float64(); t < float64(span)/float64(period); t += 0.9 + 0.2*random.Float64() {
			events = append(events, event.Event{User: fmt.Sprint("d", device), Type: "beat", Time: at(time.Duration(t * float64(period)).Round(time.Millisecond))})
		}
	}
	return events
}

func device(e event.Event) int { return must(strconv.Atoi(e.User[1:])) }

// edited returns the events for which edit returns true, as it leaves them.
func edited(events []event.Event, edit func(e *event.Event) bool) (kept []event.Event) {
	for _, e := range events {
		if edit(&e) {
			kept = append(kept, e)
		}
	}
	return kept
}

func during(e *event.Event, from, length time.Duration) bool {
	return at(from) <= e.Time && e.Time < at(from+length)
}

func withGap(events []event.Event, from, length time.Duration) []event.Event {
	return edited(events, func(e *event.Event) bool { return !during(e, from, length) })
}

func withClocks(events []event.Event, wrong int, by time.Duration) []event.Event {
	return edited(events, func(e *event.Event) bool {
		if device(*e) < wrong {
			e.Time += event.Time(by)
		}
		return true
	})
}

// taught returns the samples that an attempt fits on, and its outcome.
func taught(t *testing.T, a online.Attempt) (data *model.Data, out online.Outcome) {
	t.Helper()
	a.Config.Fit = func(ctx context.Context, job model.Job, o families.Options) (*families.Snapshot, error) {
		if data == nil {
			data = job.Lower.With(slices.Concat(job.Lower.Samples, job.Upper.Samples))
		}
		return families.Fit(ctx, job, o)
	}
	out = passing(t, a)
	return data, out
}

func countSamples(data *model.Data, is func(*model.Sample) bool) (count int) {
	for i := range data.Samples {
		if is(&data.Samples[i]) {
			count++
		}
	}
	return count
}

func TestWrongClocksAndGapsTeachNoSilence(t *testing.T) {
	const period, span = 10 * time.Second, 20 * time.Minute
	many, few, long := fleet(100, period, span), fleet(5, period, 2*span), fleet(30, period, 4*time.Hour)
	var burst []event.Event
	for i := range 12 {
		burst = append(burst, event.Event{User: "fast", Type: "beat", Time: at(span + 10*time.Minute + time.Duration(i)*period)})
	}
	shoppers := simulate(sim.Shop(), sim.Options{Users: 1500, Events: 5, Arrivals: span, Duration: span, Seed: 1})
	for name, c := range map[string]struct {
		events []event.Event
		// stranded is the number of users whose silence cannot be told from a real one.
		stranded int
	}{
		"one new device ahead":      {events: slices.Concat(many, burst)},
		"one event ahead of five":   {events: slices.Concat(few, []event.Event{{User: "x", Type: "beat", Time: at(2*span + 5*time.Minute)}})},
		"three a minute ahead":      {events: withClocks(many, 3, time.Minute)},
		"three years ahead":         {events: withClocks(many, 3, 3*year)},
		"forty ten minutes ahead":   {events: withClocks(many, 40, 10*time.Minute)},
		"forty a year ahead":        {events: withClocks(many, 40, year)},
		"one of five ahead":         {events: withClocks(few, 1, 10*time.Minute)},
		"one of five a year ahead":  {events: withClocks(few, 1, year)},
		"one behind":                {events: withClocks(many, 1, -10*time.Minute)},
		"ten behind":                {events: withClocks(many, 10, -10*time.Minute)},
		"three decades behind":      {events: withClocks(many, 3, -20*year)},
		"forty a year behind":       {events: withClocks(many, 40, -year)},
		"all a year ahead":          {events: withClocks(many, 100, year)},
		"a gap of 30 seconds":       {events: withGap(many, 10*time.Minute, 30*time.Second)},
		"a gap of a minute":         {events: withGap(many, 10*time.Minute, time.Minute)},
		"a gap that has just ended": {events: withGap(many, span-62*time.Second, time.Minute)},
		"a gap among five":          {events: withGap(few, 10*time.Minute, time.Minute)},
		"a minute in four hours":    {events: withGap(long, time.Hour, time.Minute)},
		"an hour in four hours":     {events: withGap(long, time.Hour, time.Hour)},
		"three gaps":                {events: withGap(withGap(withGap(many, 5*time.Minute, time.Minute), 10*time.Minute, time.Minute), 15*time.Minute, 2*time.Minute)},
		"a gap and two wrong clocks": {
			events: withClocks(withGap(many, 10*time.Minute, 2*time.Minute), 2, 90*time.Second), stranded: 2,
		},
		"a gap of half the feed": {events: edited(many, func(e *event.Event) bool { return device(*e) < 50 || !during(e, 10*time.Minute, 2*time.Minute) })},
		"a gap beside shoppers":  {events: withGap(slices.Concat(many, shoppers), 10*time.Minute, time.Minute)},
		"every clock off, in a young log": {events: edited(many, func(e *event.Event) bool {
			e.Time += event.Time(time.Duration(device(*e)-50) * 10 * time.Second)
			return true
		})},
		"every clock off, in an old log": {events: edited(long, func(e *event.Event) bool {
			e.Time += event.Time(time.Duration(device(*e)-15) * 20 * time.Second)
			return e.Time > at(10*time.Minute)
		})},
	} {
		data, out := taught(t, attemptOn(c.events))
		beat, _ := data.Types.Lookup("beat")
		silent := countSamples(data, func(s *model.Sample) bool { return s.History.Last().Type == beat && s.Recorded > 2.5*period.Seconds() })
		if silent > c.stranded || out.Window.Events < len(c.events)*3/4 {
			t.Errorf("%s: %d false silences, and %d of %d events were kept, with %+v", name, silent, out.Window.Events, len(c.events), out.Window.Omitted)
		}
	}
}

func TestDevicesThatStopAreLearned(t *testing.T) {
	a := attemptOn(edited(fleet(300, 10*time.Second, 10*time.Minute), func(e *event.Event) bool {
		return device(*e) >= 30 || e.Time < at(time.Duration(4+device(*e))*15*time.Second)
	}))
	data, out := taught(t, a)
	if stopped := countSamples(data, func(s *model.Sample) bool { return s.Recorded > 60 }); stopped < 24 || len(out.Window.Omitted) > 0 {
		t.Errorf("%d of 30 were learned or held out, with %+v", stopped, out.Window.Omitted)
	}
}

func TestClocksThatAllStepBackTeachNoFlood(t *testing.T) {
	data, out := taught(t, attemptOn(edited(fleet(100, 10*time.Second, 20*time.Minute), func(e *event.Event) bool {
		if e.Time > at(12*time.Minute) {
			e.Time -= event.Time(5 * time.Minute)
		}
		return true
	})))
	if short := countSamples(data, func(s *model.Sample) bool { return !s.Censored && s.Recorded < 8 }); short > 30 {
		t.Errorf("%d short gaps were learned, with %+v", short, out.Window.Omitted)
	}
}

func TestAFeedThatStallsTeachesNoFlood(t *testing.T) {
	const from, stall = 10 * time.Minute, time.Minute
	events := fleet(100, 10*time.Second, 20*time.Minute)
	for _, catchUp := range []time.Duration{0, time.Second, 30 * time.Second} {
		// Events are stamped on arrival, and those that waited arrive in a rush.
		data, out := taught(t, attemptOn(edited(events, func(e *event.Event) bool {
			if during(e, from, stall+catchUp) {
				e.Time = at(from+stall) + event.Time(float64(e.Time-at(from))*float64(catchUp)/float64(stall+catchUp))
			}
			return true
		})))
		if odd := countSamples(data, func(s *model.Sample) bool { return s.Recorded > 12 || !s.Censored && s.Recorded < 5 }); odd > 5 {
			t.Errorf("catching up in %s left %d odd gaps, with %+v", catchUp, odd, out.Window.Omitted)
		}
	}
}

func TestALookAheadStopsAtAGap(t *testing.T) {
	data, _ := taught(t, attemptOn(withGap(fleet(300, 10*time.Second, 10*time.Minute), 5*time.Minute, time.Minute)))
	future := model.NewFuture(data)
	for i := range data.Samples {
		start := data.Samples[i].Start()
		if seen := future.SeenUntil(int32(i)).Since(start); start < at(5*time.Minute) && seen > at(5*time.Minute).Since(start) {
			t.Fatalf("from %s, %.0f seconds can be seen", start.UTC(), seen)
		}
	}
}

func TestAFeedsOwnSilencesAreLearned(t *testing.T) {
	office := func(from, days int) []event.Event {
		return edited(fleet(20, 10*time.Minute, time.Duration(from+days)*day), func(e *event.Event) bool {
			when := e.Time.UTC()
			return e.Time >= at(time.Duration(from)*day) && when.Hour() >= 9 && when.Hour() < 17 && when.Weekday()%6 != 0
		})
	}
	for name, events := range map[string][]event.Event{
		"two nights":            office(3, 3),
		"one weekend":           office(3, 10),
		"three weekends":        office(0, 21),
		"first back on Monday":  append(office(3, 12), event.Event{User: "d1", Type: "beat", Time: at(17*day + 8*time.Hour)}),
		"daily data":            edited(fleet(200, 3*day, 40*day), func(e *event.Event) bool { e.Time = event.FromTime(e.Time.UTC().Truncate(day)); return true }),
		"five minutes an hour":  edited(fleet(20, 30*time.Second, 20*time.Hour), func(e *event.Event) bool { return e.Time.UTC().Minute() < 5 }),
		"a sparse feed":         simulate(sim.Shop(), sim.Options{Users: 30, Events: 30, Arrivals: 30 * day, Seed: 1}),
		"cases that all finish": simulate(sim.Shop(), sim.Options{Users: 400, Events: 20, Seed: 1}),
	} {
		if out := passing(t, attemptOn(events)); len(out.Window.Omitted) > 0 {
			t.Errorf("%s: %+v", name, out.Window.Omitted)
		}
	}
	// Nights do not hide an outage in working hours.
	out := passing(t, attemptOn(withGap(office(3, 3), 4*day+11*time.Hour, 2*time.Hour)))
	if o := out.Window.Omitted; len(o) != 1 || o[0].Cause != online.Outage || o[0].Until.Sub(at(4*day+13*time.Hour).UTC()).Abs() > 10*time.Minute {
		t.Errorf("an outage by day: %+v", o)
	}
}

func TestFilesEndWhereTheirUsersDo(t *testing.T) {
	events := simulate(sim.Shop(), sim.Options{Users: 600, Events: 10, Arrivals: 30 * day, Seed: 1})
	want, _ := logOf(event.NewTypes(), events).End()
	for _, ahead := range []time.Duration{0, 10 * day, 70 * year} {
		all := events
		for i := 0; ahead > 0 && i < 12; i++ {
			all = append(slices.Clone(all), event.Event{User: fmt.Sprint("x", i%2), Type: "view", Time: want + event.Time(ahead+time.Duration(i)*time.Hour)})
		}
		if got := online.ObservedUntil(logOf(event.NewTypes(), all)); *got != want {
			t.Errorf("with events %s ahead, observation ends at %s, not %s", ahead, got.UTC(), want.UTC())
		}
	}
	if got := online.ObservedUntil(&event.Log{Undated: true, Sequences: logOf(event.NewTypes(), events).Sequences}); got != nil {
		t.Errorf("undated times end at %d", *got)
	}
}

func TestTrainLeavesOutWhatTheLearnerDoes(t *testing.T) {
	log := logOf(event.NewTypes(), withGap(fleet(100, 10*time.Second, 20*time.Minute), 10*time.Minute, time.Minute))
	named := online.Span{From: at(9 * time.Minute), Until: at(12 * time.Minute)}
	for name, c := range map[string]struct {
		until  *event.Time
		screen *online.Screen
		want   online.Cause
	}{
		"by default":        {online.ObservedUntil(log), nil, online.Outage},
		"by name":           {nil, &online.Screen{LeaveOut: []online.Span{named}}, online.LeftOut},
		"no shared clock":   {nil, nil, ""},
		"keeping incidents": {online.ObservedUntil(log), &online.Screen{KeepIncidents: true}, ""},
	} {
		trained := must(online.Train(t.Context(), log, online.TrainOptions{
			Observation: model.Observation{Limits: event.DefaultLimits(), Until: c.until}, Screen: c.screen, Options: markov,
		}))
		var got online.Cause
		for _, o := range trained.Omitted {
			got += o.Cause
		}
		if horizon := trained.Snapshot.Model.Domain().Horizon; got != c.want || (horizon > 60) != (c.want == "") {
			t.Errorf("%s: the longest gap is %.0f s, with %+v", name, horizon, trained.Omitted)
		}
	}
}

func TestLeavingOutASpanBiasesNoRate(t *testing.T) {
	events := cycle(1, epoch, 400, 60, "a")
	a := attemptOn(edited(events, func(e *event.Event) bool { return e.Time < at(30*time.Minute) }))
	for from := time.Minute; from < 30*time.Minute; from += 2 * time.Minute {
		a.Config.Settings.LeaveOut = append(a.Config.Settings.LeaveOut, online.Span{From: at(from), Until: at(from + 20*time.Second)})
	}
	if got := rate(passing(t, a).Candidate); math.Abs(60*got-1) > 0.04 {
		t.Errorf("the rate is %.3f a minute, not 1", 60*got)
	}
}

// faults are the ways in which a period's events can be garbled, by a word of the reason that is given.
func faults() map[string]func(*event.Event) bool {
	random, types := rand.New(rand.NewPCG(3, 4)), sim.Shop().Types().Names()
	return map[string]func(*event.Event) bool{
		"such as undefined": func(e *event.Event) bool {
			if random.IntN(3) == 0 {
				e.Type = "undefined"
			}
			return true
		},
		"hardly comes again": func(e *event.Event) bool { e.Type = fmt.Sprint("id", random.Uint64()); return true },
		"of one type":        func(e *event.Event) bool { e.Type = "view"; return true },
		"no longer depends":  func(e *event.Event) bool { e.Type = types[random.IntN(len(types))]; return true },
		"at the same time":   func(e *event.Event) bool { e.Time = event.FromTime(e.Time.UTC().Truncate(time.Minute)); return true },
	}
}

func TestAGarbledPeriodIsHeldBackUntilItEndsOrLasts(t *testing.T) {
	const from = 2 * time.Hour
	shop := simulate(sim.Shop(), sim.Options{Users: 1200, Events: 20, Arrivals: 4 * time.Hour, Seed: 1})
	for reason, fault := range faults() {
		attempt := func(length, now time.Duration) online.Attempt {
			return attemptOn(edited(shop, func(e *event.Event) bool { return e.Time < at(now) && (!during(e, from, length) || fault(e)) }))
		}
		for _, now := range []time.Duration{from + 15*time.Minute, from + 30*time.Minute} {
			data, out := taught(t, attempt(15*time.Minute, now))
			learned := countSamples(data, func(s *model.Sample) bool { return during(&event.Event{Time: s.Start()}, from, 15*time.Minute) })
			o := out.Window.Omitted
			if learned > 75 || len(o) != 1 || !strings.Contains(o[0].Reason, reason) || o[0].Held != (now == from+15*time.Minute) || o[0].Events > 1800 {
				t.Errorf("%s, after %s: %d of its 1,500 intervals were learned, with %+v", reason, now-from, learned, o)
			}
		}
		if w := passing(t, attempt(day, from+70*time.Minute)).Window; len(w.Omitted) > 0 || w.Accepted == nil {
			t.Errorf("%s, for good: %+v", reason, w)
		}
	}
}

func TestAnAcceptedPeriodIsNotHeldBackAgain(t *testing.T) {
	shop := edited(simulate(sim.Shop(), sim.Options{Users: 600, Events: 20, Arrivals: 2 * time.Hour, Seed: 1}), func(e *event.Event) bool {
		return e.Time < at(time.Hour) || faults()["of one type"](e)
	})
	a := attemptOn(withGap(shop, 75*time.Minute, day))
	a.Accept = true
	accepted := passing(t, a)
	a = attemptOn(withGap(shop, 90*time.Minute, day))
	a.Live, a.Slicing = &online.Incumbent{Version: 1, Snapshot: accepted.Candidate, Accepted: accepted.Window.Accepted}, accepted.Slicing
	if later := passing(t, a); len(accepted.Window.Omitted)+len(later.Window.Omitted) > 0 || later.Window.Change == nil {
		t.Errorf("first %+v, and then %+v", accepted.Window, later.Window)
	}
}

func TestRealChangesAreNotHeldBack(t *testing.T) {
	const change = 6 * time.Minute
	options := sim.Options{Users: 100, Duration: 8 * time.Minute, Seed: 1}
	shop := simulate(sim.Shop(), options)
	options.ChangeAt, options.Change = change, sim.Planted(10, 2)
	for name, events := range map[string][]event.Event{
		"another graph": simulate(sim.Planted(10, 1), options),
		"new names": edited(shop, func(e *event.Event) bool {
			if e.Time > at(change) {
				e.Type = "v2." + e.Type
			}
			return true
		}),
		"faster beats": slices.Concat(withGap(fleet(300, 30*time.Second, 8*time.Minute), change, day), withGap(fleet(300, 10*time.Second, 8*time.Minute), 0, change)),
		"slower beats": slices.Concat(withGap(fleet(300, 10*time.Second, 9*time.Minute), change, day), withGap(fleet(300, 30*time.Second, 9*time.Minute), 0, change)),
	} {
		if w := passing(t, attemptOn(events)).Window; len(w.Omitted) > 0 || w.Change == nil {
			t.Errorf("%s: %+v", name, w)
		}
	}
}
