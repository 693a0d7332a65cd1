package worklist

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

// What a worklist may be ranked by: a figure of its first watch, or of its first deadline.
const (
	ByChance = "chance"
	ByCount  = "count"
	ByAmount = "amount"
	ByMiss   = "miss"
)

// Choice says who is on a worklist, and in what order.
type Choice struct {
	// By is empty for the order of ids.
	By string
	// Limit, unless it is 0, is the most users.
	Limit int
	// All keeps the cases that have ended.
	All bool
	// Where lists conditions on attributes.
	Where []Condition
	// SilentFor and, unless it is 0, SeenWithin are the least and the most time since a user's last event.
	SilentFor, SeenWithin time.Duration
}

// Check returns an error unless a model's answers to a query hold what the choice ranks by.
func (c Choice) Check(s *families.Snapshot, query model.Query) error {
	switch {
	case c.Limit < 0:
		return fmt.Errorf("the limit is %d: give 1 or more, or 0 for everyone", c.Limit)
	case c.SeenWithin > 0 && c.SilentFor > c.SeenWithin:
		return errors.New("nobody can be silent for longer than the time that they were seen within")
	case c.By == "":
	case !slices.Contains([]string{ByChance, ByCount, ByAmount, ByMiss}, c.By):
		return fmt.Errorf("cannot rank by %q: choose from chance, count, amount, miss", c.By)
	case c.By == ByMiss && len(query.Deadlines) == 0:
		return fmt.Errorf("ranking by %s needs a deadline", c.By)
	case c.By != ByMiss && len(query.Watch) == 0:
		return fmt.Errorf("ranking by %s needs a watch", c.By)
	case c.By == ByAmount && s.Schema.Amount() == "":
		return errors.New("the model knows no amounts: train it with --amount-field")
	case c.By == ByCount && s.Outcomes == nil:
		return errors.New("the model gives no counts: train it again with that --watch")
	}
	return nil
}

// Scorer applies a choice to one user at a time. It is for one goroutine.
type Scorer struct {
	choice   Choice
	oracle   *model.Oracle
	life     model.Life
	ends     *model.TypeSet
	filter   filter
	snapshot *families.Snapshot
	query    model.Query
}

// NewScorer returns a scorer for histories whose types are positions in the given table. The choice must pass Check.
func (c Choice) NewScorer(s *families.Snapshot, query model.Query, types *event.Types) *Scorer {
	scorer := &Scorer{choice: c, filter: newFilter(c.Where), snapshot: s, query: query}
	scorer.Retype(types)
	return scorer
}

// Retype makes the scorer take histories of another table.
func (s *Scorer) Retype(types *event.Types) {
	s.oracle, s.ends = s.snapshot.NewOracle(types, s.query), model.NewTypeSet(types, s.query.End...)
}

// Check returns an error if a condition names an attribute that none of the scored users had.
func (s *Scorer) Check() error { return s.filter.check(s.snapshot.Schema.Names()) }

// Score reports whether a user is listed after some silence, and what they are ranked by. It costs far less than their record.
func (s *Scorer) Score(h *event.History, silence float64) (score float64, listed bool) {
	c := &s.choice
	listed = s.filter.keeps(h) && silence >= c.SilentFor.Seconds() && (c.SeenWithin == 0 || silence <= c.SeenWithin.Seconds()) &&
		(c.All || !s.life.Had(h, s.ends))
	if !listed || c.By == "" {
		return 0, listed
	}
	switch p := s.oracle.Outcomes(h, silence); c.By {
	case ByChance:
		score = p.Watched[0].P
	case ByCount:
		score = p.Watched[0].Count
	case ByAmount:
		score = p.Watched[0].Amount
	case ByMiss:
		score = p.Deadlines[0].Miss
	}
	if math.IsNaN(score) {
		score = math.Inf(-1)
	}
	return score, true
}
