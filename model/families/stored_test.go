package families_test

import (
	"os"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

// stored opens a file that is never rewritten: it must go on predicting what it did when it was written.
func stored(t *testing.T, name string) *families.Snapshot {
	t.Helper()
	file, err := os.ReadFile("testdata/" + name + ".model")
	if err != nil {
		t.Fatal(err)
	}
	snapshot, err := families.Decode(file)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return snapshot
}

func TestFilesOfFormat1KeepTheirPredictions(t *testing.T) {
	types, start := event.NewTypes("t0", "t1", "t2"), event.FromTime(time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC))
	history := event.History{Entries: []event.Entry{{Time: start, Type: 0}, {Time: start + 3e9, Type: 2}, {Time: start + 4e9, Type: 1}}}
	for family, want := range map[string]struct{ intensity, chance, median float64 }{
		"attention":       {0.284931, 0.503939, 3.422},
		"sahp":            {0.377272, 0.513345, 3.202},
		"lowrank":         {0.424688, 0.451526, 3.071},
		"lowrank-bounded": {0.382497, 0.465637, 3.184},
		"markov":          {0.347511, 0.498383, 2.583},
		"poisson":         {0.143594, 0.449804, 4.827},
	} {
		p := model.NewOracle(stored(t, "v1/"+family).Model, types, model.DefaultQuery()).Predict(&history, 0)
		near(t, family+"'s intensity", p.Intensity, want.intensity, 1e-5)
		near(t, family+"'s chance of "+p.Next[0].Type, p.Next[0].P, want.chance, 1e-5)
		near(t, family+"'s median wait", p.Wait.P50, want.median, 1.1e-3)
	}
}

func TestStoredAttentionKeepsItsPredictionsAfterAFullHistory(t *testing.T) {
	types := event.NewTypes("t0", "t1", "t2")
	// The second abridges histories, so its t2 stops early.
	for folder, want := range map[string]struct {
		lastT2            event.Time
		intensity, chance float64
	}{"v1": {70, 0.311712, 0.474202}, "v2": {30, 0.365658, 0.492871}} {
		var history event.History
		for i := range event.Time(70) {
			e := event.Entry{Time: 1.8e18 + i*1e9 + i*i%7*1e8, Type: event.Type(i * i / 5 % 3)}
			if i > want.lastT2 {
				e.Type %= 2
			}
			history.Insert(e, event.DefaultLimits())
		}
		snapshot := stored(t, folder+"/attention")
		again, err := snapshot.Encode()
		if err != nil {
			t.Fatal(err)
		}
		rewritten, err := families.Decode(again)
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range []*families.Snapshot{snapshot, rewritten} {
			p := s.NewOracle(types, model.DefaultQuery()).Predict(&history, 0)
			near(t, folder+"'s intensity", p.Intensity, want.intensity, 1e-5)
			near(t, folder+"'s chance", p.Next[0].P, want.chance, 1e-5)
		}
	}
}

func TestAStoredFileOfFormat3KeepsItsAnswers(t *testing.T) {
	snapshot, types := stored(t, "v3/attention"), event.NewTypes("payment", "search", "view")
	var history event.History
	for i := range event.Time(72) {
		attributes := []event.Attributes{{event.NewAmount("amount", float64(20+i))}, nil, {event.NewCategory("stock", "in")}}[i%3]
		history.Insert(event.Entry{Time: i*4e9 + i*i%7*1e8, Type: event.Type(i % 3), Attributes: &attributes}, event.DefaultLimits())
	}
	query := model.DefaultQuery()
	query.Watch = []model.Watch{{Type: "payment", Seconds: 10}}
	p, vocabulary := snapshot.NewOracle(types, query).Predict(&history, 0), snapshot.Model.Domain().Vocabulary
	triggers := snapshot.Triggers.Into(vocabulary.Row("payment"))
	if len(triggers) == 0 || vocabulary.Name(triggers[0].Cause) != "checkout" || snapshot.Schema.Amount() != "amount" {
		t.Fatalf("the triggers of payment are %+v, and the schema is %v", triggers, snapshot.Schema)
	}
	for name, c := range map[string]struct{ got, want float64 }{
		"intensity":       {p.Intensity, 0.455456},
		"likeliest type":  {p.Next[0].P, 0.270545},
		"watch's chance":  {p.Watched[0].P, 0.058115},
		"watch's count":   {p.Watched[0].Count, 0.0894345},
		"watch's amount":  {p.Watched[0].Amount, 4.82171},
		"offspring":       {float64(triggers[0].Offspring), 0.825976},
		"gain of a field": {model.AttributeGains(snapshot.Model)[1].Gain, 0.00526402},
	} {
		near(t, "the "+name, c.got, c.want, 1e-4*c.want)
	}
}

func TestAStoredWatchHeadKeepsItsChances(t *testing.T) {
	history := event.History{Entries: []event.Entry{{Time: 1.8e18, Type: 0}, {Time: 1.8e18 + 3e9, Type: 1}}}
	oracle := stored(t, "v1/watch").NewOracle(event.NewTypes("a", "b"), model.Query{Watch: []model.Watch{{Type: "a", Seconds: 5}}})
	near(t, "the chance", oracle.Predict(&history, 2).Watched[0].P, 0.615923, 1e-5)
}
