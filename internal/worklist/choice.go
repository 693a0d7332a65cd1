package worklist

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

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
}

// Check returns an error unless a model's answers to a query hold what the choice ranks by.
func (c Choice) Check(s *families.Snapshot, query model.Query) error {
	switch {
	case c.Limit < 0:
		return fmt.Errorf("the limit is %d: give 1 or more, or 0 for everyone", c.Limit)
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
	choice Choice
	oracle *model.Oracle
	life   model.Life
	ends   *model.TypeSet
}

// NewScorer returns a scorer for histories whose types are positions in the given table. The choice must pass Check.
func (c Choice) NewScorer(s *families.Snapshot, query model.Query, types *event.Types) *Scorer {
	return &Scorer{choice: c, oracle: s.NewOracle(types, query), ends: model.NewTypeSet(types, query.End...)}
}

// Score reports whether a user is listed after some silence, and what they are ranked by. It costs far less than their record.
func (s *Scorer) Score(h *event.History, silence float64) (score float64, listed bool) {
	if listed = s.choice.All || !s.life.Had(h, s.ends); !listed || s.choice.By == "" {
		return 0, listed
	}
	switch p := s.oracle.Outcomes(h, silence); s.choice.By {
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

// Ranked is a user's place on a worklist, with what the caller keeps of them.
type Ranked[T any] struct {
	ID    string
	Score float64
	Item  T
}

// Ranking gathers the users with the highest scores, and among equals the lowest ids. It holds at most twice its limit.
type Ranking[T any] struct {
	// Limit is 0 for everyone.
	Limit int
	users []Ranked[T]
}

// Add offers a user.
func (r *Ranking[T]) Add(user Ranked[T]) {
	if r.users = append(r.users, user); r.Limit > 0 && len(r.users)/2 >= r.Limit {
		r.Sorted()
	}
}

// Sorted returns the users so far, best first.
func (r *Ranking[T]) Sorted() []Ranked[T] {
	slices.SortFunc(r.users, func(a, b Ranked[T]) int {
		if a.Score != b.Score {
			return cmp.Compare(b.Score, a.Score)
		}
		return strings.Compare(a.ID, b.ID)
	})
	if r.Limit > 0 {
		r.users = r.users[:min(len(r.users), r.Limit)]
	}
	return r.users
}
