package families_test

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/attention"
	"github.com/nextwhen/nextwhen/model/bilevel"
)

// echoJob has twenty types at random, and an echo that comes some events after each call.
func echoJob(delay int) model.Job {
	var names []string
	return jobOf(50, 150, func(_, i int, last event.Time, draw func() float64) (string, event.Time) {
		name := "t" + strconv.Itoa(int(20*draw()))
		switch {
		case i >= delay && names[i-delay] == "call":
			name = "echo"
		case draw() < 0.15:
			name = "call"
		}
		names = append(names[:i], name)
		return name, last + event.Time(1e9*(0.5+draw()))
	})
}

func fitAttention(tb testing.TB, job model.Job, options bilevel.Options) *attention.Model {
	tb.Helper()
	m, err := attention.Fit(tb.Context(), job, options)
	if err != nil {
		tb.Fatal(err)
	}
	return m
}

// reading returns a copy of a model that reads abridged histories, or whole ones, whatever its training chose.
func reading(tb testing.TB, m *attention.Model, abridged bool) *attention.Model {
	tb.Helper()
	p := m.Parameters()
	p.Abridged = abridged
	data, err := json.Marshal(p)
	if err == nil {
		m, err = attention.Decode(data)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return m
}

func TestHistoriesAreAbridgedOnlyWhereNothingIsLost(t *testing.T) {
	t.Parallel()
	for delay, want := range map[int]bool{3: true, 14: false} {
		if got := fitAttention(t, echoJob(delay), bilevel.Options{Passes: 8}).Parameters().Abridged; got != want {
			t.Errorf("with an echo after %d events, abridged is %v", delay, got)
		}
	}
}

func TestLittleHeldOutDataLeavesHistoriesWhole(t *testing.T) {
	t.Parallel()
	job := echoJob(14)
	job.Warm = fitAttention(t, job, bilevel.Options{Passes: 8})
	all := job.Upper
	for _, samples := range []int{16, 17, 64, 128} {
		if job.Upper = all.With(all.Samples[:samples]); fitAttention(t, job, bilevel.Options{Passes: 1}).Parameters().Abridged {
			t.Errorf("%d held-out samples were taken to show that abridging loses nothing", samples)
		}
	}
}

func TestAnAbridgedHistoryKeepsEachTypesCountAndNewestEvents(t *testing.T) {
	t.Parallel()
	job := echoJob(3)
	m := fitAttention(t, job, bilevel.Options{Passes: 1, FullGraph: true, Off: []bilevel.Edge{{Cause: "t1", Effect: "echo"}, {Cause: "t2", Effect: "echo"}}})
	types, echo := job.Lower.Types, m.Domain().Vocabulary.Row("echo")
	var usual event.History
	rare := map[event.Time]string{10: "t3", 20: "t3", 30: "t3", 15: "t1", 25: "t1", 35: "t2"}
	for i := range event.Time(64) {
		usual.Entries = append(usual.Entries, event.Entry{Time: i * 1e9, Type: types.Intern(cmp.Or(rare[i], "t0"))})
	}
	changes := func(m model.Model, change func(entries []event.Entry)) bool {
		changed, predictor := event.History{Entries: slices.Clone(usual.Entries)}, m.NewPredictor(types)
		change(changed.Entries)
		return predictor.Forecast(&usual).Intensity(echo, 1) != predictor.Forecast(&changed).Intensity(echo, 1)
	}
	for name, c := range map[string]struct {
		change          func(entries []event.Entry)
		abridged, whole bool
	}{
		"the time of a type's newest event":       {func(e []event.Entry) { e[30].Time += 5e8 }, true, true},
		"the time of its second newest":           {func(e []event.Entry) { e[20].Time += 5e8 }, true, true},
		"the time of its third newest":            {func(e []event.Entry) { e[10].Time += 5e8 }, false, true},
		"one event fewer of it":                   {func(e []event.Entry) { e[10].Type = e[15].Type }, true, true},
		"an old masked cause for another":         {func(e []event.Entry) { e[25].Type = e[35].Type }, false, false},
		"a masked cause's only event for another": {func(e []event.Entry) { e[35].Type = e[25].Type }, false, false},
	} {
		if abridged, whole := changes(reading(t, m, true), c.change), changes(reading(t, m, false), c.change); abridged != c.abridged || whole != c.whole {
			t.Errorf("%s changes an abridged history's intensity: %v, and a whole one's: %v", name, abridged, whole)
		}
	}
}
