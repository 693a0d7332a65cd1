package query_test

import (
	"fmt"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/query"
	"github.com/nextwhen/nextwhen/model"
)

func TestAViewersAnswersDoNotDependOnEachOther(t *testing.T) {
	q := model.DefaultQuery()
	q.Watch = []model.Watch{{Type: "effect", Seconds: 10}}
	all, viewer := subjects(t, 20, true), query.Viewer{Query: q}
	var answers []*query.Shown
	for i, s := range all {
		own := event.NewTypes() // as from Redis, where each user's types come in another order
		for j, e := range s.History.Entries {
			s.History.Entries[j].Type = own.Intern(s.Types.Name(e.Type))
		}
		if s.Types = own; i%7 == 6 {
			other := *s.Snapshot
			other.Model, s.Snapshot = other.Markov, &other
		}
		answers = append(answers, viewer.Show(s, i%2 == 0))
	}
	for i, s := range all {
		if got, want := answers[i].Prediction, s.Snapshot.NewOracle(s.Types, q).Predict(&s.History, s.At.Since(s.History.Last().Time)); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("subject %d: got %+v, want %+v", i, got, want)
		}
	}
}
