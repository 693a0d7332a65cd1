package stream

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/store"
)

// maxAhead is how far beyond the wall clock an event may lie.
const maxAhead = time.Hour

// checkTimes refuses a record whose times cannot be right. The calendar may be nil.
func checkTimes(ctx context.Context, events []ingest.Event, now time.Time, c *calendar) error {
	latest := event.FromTime(now.Add(maxAhead))
	for i := range events {
		if e := &events[i]; !e.Undated && e.Time > latest {
			return fmt.Errorf("the time %s is more than an hour in the future: check the producer's clock, and input.time_zone", e.Time.UTC().Format(time.RFC3339))
		}
	}
	if c == nil {
		return nil
	}
	return c.check(ctx, events)
}

// calendar knows whether most of a stream's times are dates. Its sources share it.
type calendar struct {
	store *store.Store
	// lead is by how many the dated events outnumber the undated ones, up to settledLead either way.
	lead atomic.Int32
}

const settledLead = 1000

// check refuses a record with a time such as 0 among dates: it would be stored as decades old.
// The events of a refused record have no vote.
func (c *calendar) check(ctx context.Context, events []ingest.Event) error {
	var votes int32
	for i := range events {
		e, lead, vote := &events[i], c.lead.Load()+votes, int32(1)
		if e.Undated {
			vote = -1
		}
		if lead == 0 {
			// If Redis does not answer, this event decides for now.
			if differs, _ := c.store.TimesDiffer(ctx, e.Undated); differs {
				lead = c.lead.Add(-vote*settledLead) + votes
			}
		}
		if e.Undated && lead > 0 {
			return fmt.Errorf("the time %s is too small to be a date, as the stream's others are: check the producer's clock and input.time_unit, "+
				"or set input.undated if none is a date", ingest.AppendTime(nil, e.Time, true))
		}
		if lead*vote < settledLead {
			votes += vote
		}
	}
	if votes != 0 { // a settled stream's sources then only read
		c.lead.Add(votes)
	}
	return nil
}
