package event_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/event"
)

func times(h event.History) []event.Time {
	var all []event.Time
	for _, e := range h.Entries {
		all = append(all, e.Time)
	}
	return all
}

func TestInsert(t *testing.T) {
	limits := event.Limits{Events: 3, Idle: 100}
	var h event.History
	for _, step := range []struct {
		entry   event.Entry
		outcome event.Outcome
		times   []event.Time
		count   uint64
		before  event.Time
	}{
		{event.Entry{Time: 10, ID: 1}, event.Appended, []event.Time{10}, 1, 0},
		{event.Entry{Time: 30}, event.Appended, []event.Time{10, 30}, 2, 0},
		{event.Entry{Time: 10, ID: 1}, event.Repeat, []event.Time{10, 30}, 2, 0},
		{event.Entry{Time: 30}, event.Appended, []event.Time{10, 30, 30}, 3, 0},
		{event.Entry{Time: 20, ID: 1}, event.Late, []event.Time{20, 30, 30}, 4, 10},
		{event.Entry{Time: 5}, event.Late, []event.Time{20, 30, 30}, 5, 10},
		{event.Entry{Time: 15}, event.Late, []event.Time{20, 30, 30}, 6, 15},
		{event.Entry{Time: 130}, event.Appended, []event.Time{30, 30, 130}, 7, 20},
		{event.Entry{Time: 231}, event.Appended, []event.Time{231}, 1, 0},
	} {
		outcome := h.Insert(step.entry, limits)
		if outcome != step.outcome || !slices.Equal(times(h), step.times) || h.Count() != step.count || h.Before != step.before {
			t.Fatalf("after %+v: outcome %d and history %+v", step.entry, outcome, h)
		}
	}
}

func TestWindowsAreWhatInsertLeaves(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limits := event.Limits{Events: rapid.IntRange(1, 6).Draw(t, "events"), Idle: time.Duration(rapid.IntRange(0, 8).Draw(t, "idle"))}
		builder := event.NewLogBuilder(event.NewTypes())
		for _, at := range rapid.SliceOfN(rapid.Int64Range(-40, 40), 1, 30).Draw(t, "times") {
			builder.Add(event.Event{User: "u", Type: "t", Time: event.Time(at)})
		}
		sequence := builder.Log().Sequences[0]
		var served event.History
		for i, window := range sequence.Windows(limits) {
			served.Insert(sequence.Entries[i], limits)
			if !slices.Equal(window.Entries, served.Entries) || window.Dropped != served.Dropped || window.Before != served.Before {
				t.Fatalf("event %d: training sees %+v and serving %+v", i, window, served)
			}
		}
	})
}

func TestALogIsSortedWithoutRepeats(t *testing.T) {
	builder := event.NewLogBuilder(event.NewTypes())
	for _, e := range []event.Event{
		{User: "b", Type: "late", Time: 9}, {User: "b", Type: "first", Time: 2, ID: 7}, {User: "a", Type: "other", Time: 4},
		{User: "b", Type: "tied", Time: 2}, {User: "b", Type: "first", Time: 2, ID: 7},
	} {
		builder.Add(e)
	}
	log := builder.Log()
	var got []string
	for _, s := range log.Sequences {
		for _, e := range s.Entries {
			got = append(got, s.User+" "+log.Types.Name(e.Type))
		}
	}
	if end, _ := log.End(); !slices.Equal(got, []string{"a other", "b first", "b tied", "b late"}) || end != 9 {
		t.Errorf("got %q, ending at %d", got, end)
	}
}

func TestSinceSpansAllOfTime(t *testing.T) {
	if got := event.Time(math.MaxInt64).Since(math.MinInt64); math.Abs(got-18446744073.7) > 0.1 {
		t.Errorf("got %f", got)
	}
}

func TestIDHashesNeverChange(t *testing.T) {
	if got := event.HashID([]byte("123456789")); got != 0xCBF43926 || event.HashID(nil) != 0 {
		t.Errorf("got %x", got)
	}
}
