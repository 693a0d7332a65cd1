package event_test

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/event"
)

const day = event.Time(24 * time.Hour)

func near(got, want float64) bool { return math.Abs(got-want) <= 1e-5*max(1, math.Abs(want)) }

func TestNumbersKeepPricesExactAndSixDigitsOtherwise(t *testing.T) {
	for x, want := range map[float64]string{
		0: "0", 12: "12", -0.07: "-0.07", 1234567.89: "1234567.89", 100000: "100000", 0.000123456789: "0.000123457",
		math.Pi: "3.14159", 999999.999: "1000000", 123456789012: "123456789000", math.Inf(-1): "-1000000000000000000", 1e-300: "0",
	} {
		if got := event.NewNumber("n", x).Text(); got != want {
			t.Errorf("%g became %s, want %s", x, got, want)
		}
	}
}

func TestALifeCountsWhatWasDroppedAndWhatIsHeld(t *testing.T) {
	var h event.History
	for _, e := range []event.Entry{
		{Time: 0, Type: 1, Attributes: &event.Attributes{event.NewAmount("price", 10), event.NewCategory("plan", "free"), event.NewNumber("age", 30)}},
		{Time: 60 * day, Type: 1, Attributes: &event.Attributes{event.NewAmount("price", -2.5)}},
		{Time: 61 * day, Type: 2},
		{Time: 30 * day, Type: 1, Attributes: &event.Attributes{event.NewCategory("plan", "pro")}},
	} {
		h.Insert(e, event.Limits{Events: 1})
	}
	var life event.Summary
	h.Life(&life)
	if bought := life.Type(1); life.Count != 4 || life.First != 0 || life.Last != 61*day || !near(float64(life.Decayed), 1.5) ||
		bought.Count != 3 || bought.Last != 60*day || bought.Amount != 7.5 || !near(float64(bought.Decayed), 1.75) {
		t.Errorf("the life is %+v", life)
	}
	values := make([]event.Attribute, 4)
	h.InForce(values, []string{"plan", "price", "age", "none"})
	if values[0].Text() != "pro" || values[1].Value() != -2.5 || values[2].Value() != 30 || values[3] != (event.Attribute{}) {
		t.Errorf("in force are %v", values)
	}
}

func TestASummaryIsBoundedAndKeepsTypesWithAmounts(t *testing.T) {
	var s event.Summary
	s.Add(event.Entry{Type: 5000, Attributes: &event.Attributes{event.NewAmount("price", 3)}})
	for i := range 1000 {
		s.Add(event.Entry{Time: event.Time(i + 1), Type: event.Type(i)})
	}
	if len(s.Types) != event.MaxSummaryTypes || s.Count != 1001 || s.Type(5000) == nil || s.Type(999) == nil {
		t.Errorf("the summary is %+v", s)
	}
}

func TestTrainingAndAnyOrderOfArrivalGiveOneLife(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limits, types := event.Limits{Events: rapid.IntRange(1, 5).Draw(t, "events")}, event.NewTypes("a", "b", "c")
		builder := event.NewLogBuilder(types)
		var served event.History
		var window event.History
		count, sum := rapid.IntRange(1, 200).Draw(t, "count"), 0.0
		for _, at := range rapid.SliceOfNDistinct(rapid.IntRange(0, 500), count, count, rapid.ID).Draw(t, "days") {
			e := event.Event{Type: types.Name(event.Type(at % 3)), Time: event.Time(at) * day, Attributes: &event.Attributes{event.NewAmount("price", float64(at))}}
			builder.Add(e)
			served.Insert(types.Entry(e), limits)
			sum += float64(at)
		}
		for _, window = range builder.Log().Sequences[0].Windows(limits) {
			if window.Dropped > 0 && len(window.Entries) != limits.Events {
				t.Fatalf("a window is %+v", window)
			}
		}
		var trained, live event.Summary
		window.Life(&trained)
		served.Life(&live)
		same := trained.Count == uint64(count) && live.Count == trained.Count && live.First == trained.First && near(float64(live.Decayed), float64(trained.Decayed)) &&
			*live.Attribute("price") == *trained.Attribute("price") && live.Attribute("price").Sum == sum
		for _, a := range trained.Types {
			b := live.Type(a.Type)
			same = same && a.Count == b.Count && a.Last == b.Last && a.Amount == b.Amount && math.Abs(float64(a.Decayed-b.Decayed)) <= 0.01*float64(a.Decayed)
		}
		if !same {
			t.Fatalf("training sees %+v and serving %+v", trained, live)
		}
	})
}

func TestAViewWithinIdleLimitsStartsAfterTheLastLongGap(t *testing.T) {
	h := event.History{Entries: []event.Entry{{Time: 0}, {Time: 100 * day}, {Time: 101 * day}}, Dropped: 7}
	if view := h.Within(event.Limits{Events: 64, Idle: 90 * 24 * time.Hour}); view.Count() != 2 || h.Count() != 10 {
		t.Errorf("the view is %+v", view)
	}
}
