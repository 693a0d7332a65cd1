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

func TestAViewerDoesNotKeepEveryTypeItIsAskedAbout(t *testing.T) {
	s, viewer := subjects(t, 20, true)[0], query.Viewer{Query: model.DefaultQuery()}
	for ask := range 200 {
		s.Types, s.History = event.NewTypes(), event.History{}
		for i := range 50 {
			s.History.Entries = append(s.History.Entries, event.Entry{Time: s.At, Type: s.Types.Intern(fmt.Sprint("/order/", ask, "/", i))})
		}
		if viewer.Show(s, false); viewer.KeptTypes() > 5000 {
			t.Fatalf("it keeps %d types after %d answers", viewer.KeptTypes(), ask+1)
		}
	}
}
