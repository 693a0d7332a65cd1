package online

import (
	"fmt"

	"github.com/nextwhen/nextwhen/internal/model/outcome"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

// toleratedBrier is the loss in a watch's Brier score that is not worth holding a whole model back for.
const toleratedBrier = 0.005

// WatchGate holds the figures of one watch.
type WatchGate struct {
	outcome.Check
	// Live's gain is the live version's Brier score less the candidate's, on the gate's events since that was trained.
	Live *Comparison `json:"live,omitempty"`
}

// judgeWatches adds the watches' figures to a gate, and says why if they refuse the candidate.
func (t trial) judgeWatches(g *Gate, candidate *families.Snapshot, live *Incumbent) (refusal string) {
	if candidate.Outcomes == nil {
		return ""
	}
	for _, check := range candidate.Outcomes.Checks {
		w, watch := WatchGate{Check: check}, model.Watch{Type: check.Type, Seconds: check.Seconds}
		if live != nil && live.Snapshot.Outcomes != nil && live.Snapshot.Outcomes.Answers(check.Type) {
			w.Live = t.compareWatch(watch, candidate, live.Snapshot)
		}
		g.Watches = append(g.Watches, w)
		name := fmt.Sprintf("the candidate's watch of %q within %v s", check.Type, check.Seconds)
		if check.Brier-check.BaselineBrier > check.Margin+toleratedBrier {
			refusal = fmt.Sprintf("%s is worse than a table of rates: a Brier score of %.4f against %.4f", name, check.Brier, check.BaselineBrier)
		} else if w.Live != nil && w.Live.Gain+w.Live.Margin < -toleratedBrier {
			refusal = fmt.Sprintf("%s is worse than version %d's: %s in its Brier score", name, live.Version, w.Live)
		}
	}
	return refusal
}

// compareWatch returns nil unless enough outcomes have become known since the rival was trained. The
// candidate has learned from them, so a loss is sure to be one, though a gain need not be.
func (t trial) compareWatch(w model.Watch, candidate, rival *families.Snapshot) *Comparison {
	future, query := model.NewFuture(t.data), model.Query{Watch: []model.Watch{w}}
	occurrences := future.Occurrences(model.NewTypeSet(t.data.Types, w.Type).Marked())
	ours, theirs := candidate.NewOracle(t.data.Types, query), rival.NewOracle(t.data.Types, query)
	var known []model.Sample
	var gains []float64
	for i, s := range future.Samples {
		end := model.After(s.Start(), w.Seconds)
		if s.Start() <= rival.Outcomes.Until || future.SeenUntil(int32(i)) < end {
			continue
		}
		came := float64(min(1, len(future.By(future.Ahead(occurrences, int32(i)), end))))
		miss, rivalMiss := ours.Outcomes(&s.History, 0).Watched[0].P-came, theirs.Outcomes(&s.History, 0).Watched[0].P-came
		known, gains = append(known, model.Sample{History: s.History, User: s.User, Weight: 1}), append(gains, rivalMiss*rivalMiss-miss*miss)
	}
	if t.data = t.data.With(known); !t.enough() {
		return nil
	}
	gain, margin := t.mean(func(i int) float64 { return gains[i] })
	return &Comparison{Gain: gain, Margin: margin}
}
