package forecast_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/forecast"
	"github.com/nextwhen/nextwhen/internal/query"
	"github.com/nextwhen/nextwhen/internal/storetest"
	"github.com/nextwhen/nextwhen/store"
)

var (
	start  = event.FromTime(time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC))
	hourly = forecast.Question{Within: []float64{3600}}
)

func hours(n float64) event.Time { return start + event.Time(n*float64(time.Hour)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// shop has 60 newcomers an hour. Each visits, and pays 10 a moment later. One in four is from the north, as only the visit says.
func shop(span float64) (events []event.Event) {
	rng := rand.New(rand.NewPCG(1, 0))
	for t := 0.0; t < span; t += rng.ExpFloat64() / 60 {
		user, region := fmt.Sprint("u", len(events)), event.NewCategory("region", []string{"north", "south", "south", "south"}[rng.IntN(4)])
		events = append(events,
			event.Event{User: user, Type: "visit", Time: hours(t), Attributes: &event.Attributes{region}},
			event.Event{User: user, Type: "pay", Time: hours(t) + 1, Attributes: &event.Attributes{event.NewAmount("total", 10)}})
	}
	return events
}

func ofFile(events []event.Event, by string) (*forecast.Events, error) {
	builder := event.NewLogBuilder(event.NewTypes())
	for _, e := range events {
		builder.Add(e)
	}
	return forecast.OfLog(builder.Log(), 1, by)
}

// deploy logs events in two partitions, whose histories keep one event.
func deploy(t *testing.T, events []event.Event) (*store.Store, []*storetest.Owner) {
	s, limits := storetest.New(t), event.Limits{Events: 1}
	owners := []*storetest.Owner{storetest.NewOwner(t, s, 0, 2, limits), storetest.NewOwner(t, s, 1, 2, limits)}
	for i, e := range events {
		owners[i/2%2].Add(e)
	}
	owners[0].Apply()
	owners[1].Apply()
	return s, owners
}

func read(t *testing.T, s *store.Store, by string) *forecast.Events {
	return must(forecast.Read(t.Context(), s, by, func(float64) {}))
}

func near(got query.Number, want, tolerance float64) bool {
	return math.Abs(float64(got)/want-1) <= tolerance
}

func TestNewcomersCountAndGroupsAddUp(t *testing.T) {
	h := must(must(ofFile(shop(72), "region")).Forecast(t.Context(), hours(72), hourly)).Within[0]
	pay, south, north := h.Types[0], h.Groups[0], h.Groups[1]
	if pay.Type != "pay" || !near(pay.Count, 60, 0.08) || !near(*pay.Amount, 600, 0.08) || *h.Types[1].Amount != 0 || !near(h.Total.Count, 120, 0.08) {
		t.Errorf("got %s", must(json.Marshal(h.Types)))
	}
	if len(h.Groups) != 2 || north.Value != "north" || !near(north.Types[0].Count, 15, 0.15) ||
		!near(north.Total.Count+south.Total.Count, float64(h.Total.Count), 1e-9) || !near(*north.Total.Amount+*south.Total.Amount, float64(*pay.Amount), 1e-9) {
		t.Errorf("got %s", must(json.Marshal(h.Groups)))
	}
	// The two types come together, so their sum varies twice as much as one, and not √2 times.
	if !near(query.Number(h.Total.P90-h.Total.P10), 2*(pay.P90-pay.P10), 0.1) {
		t.Errorf("the total is %+v, and one of its halves %+v", h.Total, pay)
	}
}

func TestLiveEqualsFilesButForWhoIsForgotten(t *testing.T) {
	events := shop(30)
	s, owners := deploy(t, events)
	answer := func(e *forecast.Events) string {
		return string(must(json.Marshal(must(e.Forecast(t.Context(), e.End, hourly)))))
	}
	before := answer(read(t, s, "region"))
	if want := answer(must(ofFile(events, "region"))); before != want {
		t.Errorf("live gives\n%s\nand files\n%s", before, want)
	}
	leaver := events[len(events)/4*4-8].User
	owners[0].Forget(leaver)
	owners[0].Apply()
	want := answer(must(ofFile(slices.DeleteFunc(events, func(e event.Event) bool { return e.User == leaver }), "region")))
	if after := answer(must(forecast.NewLive(s).Events(t.Context(), "region"))); after != want || after == before {
		t.Errorf("after forgetting, live gives\n%s\nand files\n%s", after, want)
	}
}

func TestAThinnedLogIsScaledUp(t *testing.T) {
	s, _ := deploy(t, shop(96))
	// A quarter of the users are kept from hour 24, and half from hour 72.
	rule := func(r store.LogRule) store.LogRule { return r.Narrow(0.25, hours(24)).Widen(0.5, hours(72)) }
	if err := s.RewriteLog(t.Context(), must(s.ReadLog(t.Context(), 2, event.DefaultLimits())), rule); err != nil {
		t.Fatal(err)
	}
	a := must(read(t, s, "").Forecast(t.Context(), hours(96), forecast.Question{Within: []float64{12 * 3600}}))
	if a.Share != 0.5 || a.From.Time < hours(24) || !near(a.Within[0].Total.Count, 1440, 0.12) {
		t.Errorf("got %s", must(json.Marshal(a)))
	}
	for _, past := range a.Within[0].Recent {
		if !near(query.Number(past.Actual), 1440, 0.2) {
			t.Errorf("%v events came until %s, want about 1440", past.Actual, past.Until)
		}
	}
}

func TestLagIsNoFallInVolume(t *testing.T) {
	s, owners := deploy(t, shop(3))
	if now := read(t, s, "").Now; now != event.FromTime(owners[1].State.Updated) {
		t.Errorf("with no lag, it is %v", now.UTC())
	}
	owners[1].State.Backlog, owners[1].State.Watermark = true, hours(2)
	owners[1].Apply()
	if now := read(t, s, "").Now; now != hours(2) {
		t.Errorf("with a backlog, it is %v", now.UTC())
	}
}

func TestAShortFeedLeavesLongPeriodsInDoubt(t *testing.T) {
	a := must(must(ofFile(shop(1), "")).Forecast(t.Context(), hours(1), forecast.Question{Within: []float64{1800, 24 * 3600, 720 * 3600}}))
	// These are the least factors between the expected total and the ends of its interval, and the most.
	for i, want := range [][2]float64{{1, 2.5}, {3, 5}, {12, 16}} {
		all := a.Within[i].Total
		count, amount := float64(all.Count), float64(*all.Amount)
		for _, factor := range []float64{count / all.P10, all.P90 / count, amount / float64(*all.AmountP10), float64(*all.AmountP90) / amount} {
			if factor < want[0] || factor > want[1] {
				t.Errorf("within %v s, got %s", a.Within[i].Seconds, must(json.Marshal(all)))
			}
		}
	}
	if !strings.Contains(a.Warnings[0], "30m or more are rough") || !strings.Contains(a.Warnings[1], "1d or more just carry that pace forward") {
		t.Errorf("got %q", a.Warnings)
	}
}

func TestRareTypesAndValuesArePooled(t *testing.T) {
	var events []event.Event
	for i := range 1000 {
		events = append(events, event.Event{User: "u", Type: fmt.Sprint(i % 250), Time: hours(float64(i) / 500), Attributes: &event.Attributes{event.NewNumber("n", float64(i%50))}})
	}
	h := must(must(ofFile(events, "n")).Forecast(t.Context(), hours(2), hourly)).Within[0]
	if len(h.Types) != 201 || h.Types[200].Type != "(other)" || len(h.Groups) != 5 || h.Groups[4].Value != "(other)" || !near(h.Total.Count, 500, 0.1) || h.Total.Amount != nil {
		t.Errorf("got %d types, %d groups, and %+v", len(h.Types), len(h.Groups), h.Total)
	}
}

func TestBadQuestions(t *testing.T) {
	events := must(ofFile(shop(2), ""))
	for _, c := range []struct {
		at       event.Time
		question forecast.Question
		want     error
	}{
		{hours(-1), hourly, forecast.ErrNoEvents},
		{math.MaxInt64, hourly, query.ErrBadQuestion},
		{hours(2), forecast.Question{Within: []float64{math.NaN()}}, query.ErrBadQuestion},
		{hours(2), forecast.Question{Types: []string{"refund*"}}, query.ErrBadQuestion},
	} {
		if _, err := events.Forecast(t.Context(), c.at, c.question); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	if _, err := ofFile(shop(2), "country"); !errors.Is(err, query.ErrBadQuestion) {
		t.Errorf("an unknown attribute gives %v", err)
	}
}

// FuzzAnswersAreFinite asks about a few events at any times, with any horizon.
func FuzzAnswersAreFinite(f *testing.F) {
	f.Add(int64(0), int64(1), int64(2), 3600.0)
	f.Add(int64(-5e17), int64(0), int64(4e18), 0.001)
	f.Add(int64(start), int64(hours(24)), int64(hours(9000)), 3e8)
	f.Add(int64(start), int64(start), int64(hours(24*300)), 60.0)
	f.Fuzz(func(t *testing.T, first, second, at int64, within float64) {
		refund := &event.Attributes{event.NewAmount("total", -5)}
		events := must(ofFile([]event.Event{{User: "a", Type: "x", Time: event.Time(first)}, {User: "b", Type: "y", Time: event.Time(second), Attributes: refund}}, ""))
		a, err := events.Forecast(t.Context(), event.Time(at), forecast.Question{Within: []float64{within}})
		if err != nil {
			return
		}
		if all := a.Within[0].Total; !(all.Count >= 0 && all.P10 <= all.P90 && *all.AmountP10 <= *all.AmountP90) || math.IsInf(float64(all.Count), 0) {
			t.Errorf("got %+v", all)
		}
		must(json.Marshal(a))
	})
}

// BenchmarkAFullLog reads two million events of 22 types over 30 days, and forecasts from them.
func BenchmarkAFullLog(b *testing.B) {
	const events, users, partitions = 2_000_000, 100_000, 8
	s, rng := storetest.New(b), rand.New(rand.NewPCG(1, 0))
	for partition := range partitions {
		owner := storetest.NewOwner(b, s, partition, partitions, event.Limits{Events: 1})
		for i := 1; i <= events/partitions; i++ {
			owner.Add(event.Event{User: strconv.Itoa(rng.IntN(users / partitions)), Type: strconv.Itoa(rng.IntN(22)), Time: hours(720 * partitions * float64(i) / events)})
			if i%1000 == 0 {
				owner.Apply()
			}
		}
	}
	var all *forecast.Events
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			all = must(forecast.Read(b.Context(), s, "", func(float64) {}))
		}
	})
	b.Run("forecast", func(b *testing.B) {
		for b.Loop() {
			must(all.Forecast(b.Context(), all.End, forecast.Question{}))
		}
	})
}
