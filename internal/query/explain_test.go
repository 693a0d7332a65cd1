package query_test

import (
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/query"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
)

func TestAnExplanationWeighsAttributes(t *testing.T) {
	job := sim.Job(sim.Stocked(sim.Shop()), sim.Options{Users: 300, Events: 30, Seed: 1})
	job.Headless = true
	snapshot, err := families.Fit(t.Context(), job, families.Options{Graph: bilevel.Options{Passes: 6}})
	if err != nil {
		t.Fatal(err)
	}
	types := job.Lower.Types
	for stock, raises := range map[string]bool{"in": true, "out": false} {
		view := event.Entry{Time: 1e9, Type: types.Intern("view"), Attributes: &event.Attributes{event.NewCategory("stock", stock)}}
		h := event.History{Entries: []event.Entry{{Type: types.Intern("search")}, view}}
		x, err := (&query.Subject{History: h, Types: types, Undated: true, At: view.Time, Snapshot: snapshot}).Explain(t.Context(), "add_to_cart")
		if err != nil {
			t.Fatal(err)
		}
		if a := x.Attributes; len(a) != 1 || a[0].Name != "stock" || a[0].Value != stock || (a[0].Change > 0) != raises || (a[0].Lift > 1) != raises {
			t.Errorf("with stock %s, the attributes are %+v", stock, a)
		}
		var text strings.Builder
		if err := x.WriteText(&text); err != nil || !strings.Contains(text.String(), "\nstock ") {
			t.Errorf("the text is %q: %v", &text, err)
		}
		if len(view.Attributes.All()) != 1 {
			t.Error("explaining changed the history")
		}
	}
}
