package stream

import (
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/store"
)

// asksOf returns the part of a query that commands take over from the running deployment.
func asksOf(q model.Query) store.Asks {
	asks := store.Asks{End: q.End}
	for _, w := range q.Watch {
		asks.Watch = append(asks.Watch, store.Ask{Type: w.Type, Seconds: w.Seconds})
	}
	for _, d := range q.Deadlines {
		asks.Deadlines = append(asks.Deadlines, store.Ask{Type: d.Type, Seconds: d.Seconds})
	}
	return asks
}
