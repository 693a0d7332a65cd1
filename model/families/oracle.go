package families

import (
	"fmt"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

const day = 86400

// slowHorizons follow the default ones, which end at a day.
var slowHorizons = []float64{7 * day, 30 * day, 90 * day}

// longerHorizons returns each of the slow horizons for which a quarter of the gaps between events outlast the one before it.
func longerHorizons(data *model.Data) []float64 {
	events, before := data.Events(), float64(day)
	for i, horizon := range slowHorizons {
		longer := 0
		for j := range data.Samples {
			if s := &data.Samples[j]; !s.Censored && s.Recorded > before {
				longer++
			}
		}
		if before = horizon; 4*longer < events || data.Undated {
			return slowHorizons[:i:i]
		}
	}
	return slowHorizons
}

// Complete returns a query with the longer horizons that it lets the model add.
func (s *Snapshot) Complete(query model.Query) model.Query {
	for _, seconds := range s.Horizons {
		if query.Longer && !slices.Contains(query.Within, seconds) {
			query.Within = append(slices.Clip(query.Within), seconds)
		}
	}
	return query
}

// NewOracle returns an oracle for histories whose types are positions in the given
// table. It shows the model no more events than it learned from.
func (s *Snapshot) NewOracle(types *event.Types, query model.Query) *model.Oracle {
	oracle, watches := model.NewOracle(s.Model, types, s.Complete(query)), len(query.Watched()) > 0
	oracle.Limits = s.Limits
	if s.Outcomes != nil && (watches || s.Outcomes.Leads()) {
		oracle.Watcher = s.Outcomes.NewWatcher(types)
	} else if s.Watch != nil && watches {
		oracle.ChanceWatcher = s.Watch.NewWatcher(types)
	}
	return oracle
}

// CheckQuery returns an error unless the snapshot answers every watch and deadline, and knows every type that ends a case.
func (s *Snapshot) CheckQuery(query model.Query) error {
	for _, pattern := range query.End {
		if err := s.checkType(pattern); err != nil {
			return fmt.Errorf("cannot end cases: %w", err)
		}
	}
	return s.CheckWatches(query.Watched())
}

// CheckWatches returns an error unless the snapshot answers every watch.
func (s *Snapshot) CheckWatches(watches []model.Watch) error {
	for _, w := range watches {
		if w.Type == model.AnyType || s.Outcomes != nil && s.Outcomes.Answers(w.Type) || s.Watch != nil && s.Watch.Answers(w.Type) {
			continue
		}
		if err := s.checkType(w.Type); err != nil {
			return fmt.Errorf("cannot watch: %w", err)
		}
		return fmt.Errorf("the model was not trained to watch %q: train it again with that --watch", w.Type)
	}
	return nil
}

// checkType returns an error if the model's data is known to have had no type that matches a pattern.
func (s *Snapshot) checkType(pattern string) error {
	vocabulary := s.Model.Domain().Vocabulary
	for row := range vocabulary.Other() {
		if model.Matches(pattern, vocabulary.Name(row)) {
			return nil
		}
	}
	if vocabulary.Pooled() > 0 {
		return nil
	}
	return vocabulary.Lacks(pattern)
}
