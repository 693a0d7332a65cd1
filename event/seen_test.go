package event_test

import (
	"math/rand/v2"
	"testing"

	"github.com/nextwhen/nextwhen/event"
)

// send is the events from one number up to another, by one route, written from a time on.
type send struct {
	from, until, step int
	route             uint16
	written           event.Time
}

func TestEventsWithIDsCountOnce(t *testing.T) {
	const first, later = 1e6, 2e6
	for name, test := range map[string]struct {
		sends []send
		want  uint64
	}{
		"sent twice":                           {[]send{{0, 150, 1, 1, first}, {0, 150, 1, 1, later}}, 150},
		"thousands twice":                      {[]send{{0, 5000, 1, 1, first}, {0, 5000, 1, 1, later}}, 5000},
		"in part again, with the old stamps":   {[]send{{0, 5000, 1, 1, first}, {2000, 5000, 1, 1, first}}, 5000},
		"in part again, by another route":      {[]send{{0, 5000, 1, 1, first}, {2000, 5100, 1, 2, later}}, 5100},
		"written to two topics at once":        {[]send{{0, 5000, 1, 1, first}, {0, 5000, 1, 2, first}}, 5000},
		"two copies read in turns":             {[]send{{0, 2000, 1, 1, first}, {0, 4000, 1, 2, later}, {2000, 4000, 1, 1, first}}, 4000},
		"backfilled, then replayed":            {[]send{{0, 5000, 1, 0, 0}, {0, 5000, 1, 1, later}}, 5000},
		"replayed, then backfilled":            {[]send{{0, 5000, 1, 1, first}, {0, 5000, 1, 0, 0}}, 5000},
		"an older past, backfilled twice":      {[]send{{5000, 9000, 1, 1, first}, {0, 5000, 1, 0, 0}, {0, 6000, 1, 0, 0}}, 9000},
		"an older past, by the same route":     {[]send{{5000, 9000, 1, 1, first}, {0, 5000, 1, 1, later}}, 9000},
		"partitions that lag":                  {[]send{{0, 6000, 3, 1, first}, {1, 6000, 3, 2, first}, {2, 6000, 3, 3, first}}, 6000},
		"partitions that lag, and then repeat": {[]send{{0, 6000, 2, 1, first}, {1, 6000, 2, 2, first}, {0, 6000, 1, 2, later}}, 6000},
		"a few that were truly late":           {[]send{{0, 10000, 2, 1, first}, {9801, 9820, 2, 1, later}}, 5010},
	} {
		var h event.History
		for _, s := range test.sends {
			for i := s.from; i < s.until; i += s.step {
				arrival := event.Arrival{Route: s.route}
				if s.written != 0 {
					arrival.Written = s.written + event.Time(i)
				}
				h.InsertFrom(arrival, event.Entry{Time: event.Time(i) * 1e9, ID: uint32(i + 1)}, event.DefaultLimits())
			}
		}
		if h.Count() != test.want {
			t.Errorf("%s: the lifetime is %d, want %d", name, h.Count(), test.want)
		}
	}
}

func TestManyPartitionsThatLagAndRepeatCountOnce(t *testing.T) {
	for partitions, exact := range map[int]bool{12: true, 100: true, 300: false} {
		const events = 9000
		var h event.History
		for partition := range partitions {
			for range 2 {
				for i := partition; i < events; i += partitions {
					h.InsertFrom(event.Arrival{Route: uint16(partition + 1), Written: 1}, event.Entry{Time: event.Time(i) * 1e9, ID: uint32(i + 1)}, event.DefaultLimits())
				}
			}
		}
		if h.Count() > events || exact && h.Count() < events || len(h.Summary.Seen.Spans) > event.MaxSpans {
			t.Errorf("%d partitions gave %d events", partitions, h.Count())
		}
	}
}

func TestAnExportOfOtherTypesIsCountedOnceWithItsTies(t *testing.T) {
	var h event.History
	for range 2 {
		for i := range 3000 {
			h.Insert(event.Entry{Time: event.Time(i) * 1e9, ID: uint32(i + 1)}, event.DefaultLimits())
		}
		for i := range 1200 {
			h.Insert(event.Entry{Time: event.Time(i/4*10) * 1e9, Type: event.Type(1 + i%2), ID: uint32(i + 1e6)}, event.DefaultLimits())
		}
		if h.Count() != 4200 {
			t.Fatalf("the lifetime is %d", h.Count())
		}
	}
}

func TestNoOrderOfRepeatsDoublesAnEvent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		var h event.History
		taken := map[int]bool{}
		for turn := range 3000 {
			i := random.IntN(1000)
			if h.InsertFrom(event.Arrival{Route: 1, Written: event.Time(turn + 1)}, event.Entry{Time: event.Time(i/3) * 4e8, Type: event.Type(i % 5), ID: uint32(i + 1)}, event.DefaultLimits()) != event.Repeat {
				if taken[i] {
					t.Fatalf("event %d was taken twice", i)
				}
				taken[i] = true
			}
		}
		if len(h.Summary.Seen.Spans) > event.MaxSpans {
			t.Fatalf("there are %d spans", len(h.Summary.Seen.Spans))
		}
	}
}

func TestAMassOfTiesIsCountedExactly(t *testing.T) {
	var h event.History
	for i := range 6000 {
		h.Insert(event.Entry{Time: 7, ID: uint32(i%3000 + 1)}, event.DefaultLimits())
	}
	if h.Count() != 3000 {
		t.Errorf("the lifetime is %d", h.Count())
	}
}

func TestAHistoryWithNoRecordOfIDsIsNotDoubled(t *testing.T) {
	h := event.History{Entries: []event.Entry{{Time: 100, ID: 9}}, Dropped: 5, Before: 90}
	if h.AssumeSeen(); h.Insert(event.Entry{Time: 50, ID: 3}, event.Limits{Events: 1}) != event.Repeat {
		t.Error("an old event was counted")
	}
}
