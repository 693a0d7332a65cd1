// Package watch is a hazard head on the time to each type's next occurrence,
// whatever comes between. It gives the chance of a type within any time in one
// small forward pass, where the model itself would need rollouts.
//
// The head reads a history and the silence since, so it serves beside any family:
//
//	hidden = silu(Σ_j E[type_j, age_j] + context)
//	rate_u = exp(hidden·W_u + b_u)       in each bin of the time ahead
//	P(u within t | silence s) = 1 − exp(−∫ rate_u dz, from s to s + t)
//
// z is a clock that runs from the last event, so time after a long silence is already slow on it.
package watch

import (
	"encoding/json"
	"errors"
	"math"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/internal/clock"
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
	"github.com/nextwhen/nextwhen/model/internal/ruler"
)

// CommonTypes is the number of commonest types that a head answers for, beside those that it is asked to.
const CommonTypes = 128

// Head is a trained head. It is safe for concurrent use, and encoding/json reads and writes it.
type Head struct {
	parameters
	network
}

// parameters are the stored form of a head.
type parameters struct {
	// Vocabulary names the types that the head answers for. It reads all others as one.
	Vocabulary *model.Vocabulary `json:"vocabulary"`
	Undated    bool              `json:"undated"`
	Clock      *clock.Clock      `json:"clock"`
	Ages       *ruler.Ruler      `json:"ages"`
	Weights    model.Floats      `json:"weights"`
}

// Answers reports whether the head gives chances for a type.
func (h *Head) Answers(name string) bool { return h.Vocabulary.Row(name) != h.Vocabulary.Other() }

// MarshalJSON implements json.Marshaler.
func (h *Head) MarshalJSON() ([]byte, error) { return json.Marshal(h.parameters) }

// UnmarshalJSON implements json.Unmarshaler.
func (h *Head) UnmarshalJSON(data []byte) error {
	var p parameters
	if err := json.Unmarshal(data, &p); err != nil {
		return err
	}
	if err := errors.Join(p.Clock.Validate(), p.Ages.Prepare(ageKnots)); err != nil {
		return err
	}
	if p.Vocabulary == nil {
		return errors.New("the watch head names no types")
	}
	*h = Head{parameters: p, network: newNetwork(p.Vocabulary.Rows())}
	if len(p.Weights) != h.layout.Size || !fused.Sane(p.Weights) || len(p.Clock.Bins) > bins {
		return errors.New("the weights do not fit the watch head")
	}
	h.Weights = kernel.Alloc(len(p.Weights))
	copy(h.Weights, p.Weights)
	return nil
}

// watcher runs the training stages on one history.
type watcher struct {
	*Head
	rows            *model.RowMap
	summary         *summary
	chain           *fused.Chain
	hidden          []float32
	rates, exposure []float32
	hazard          [1]float32
	start           event.Time
	edges           clock.Edges
}

// NewWatcher returns a watcher for histories whose types are positions in the given table.
func (h *Head) NewWatcher(types *event.Types) model.Watcher {
	w := &watcher{Head: h, rows: h.Vocabulary.Map(types), summary: newSummary(h, 1), rates: kernel.Alloc(bins), exposure: kernel.Alloc(bins)}
	w.chain = fused.NewChain([]fused.Stage{w.summary})
	w.chain.Bind(h.Weights, nil)
	return w
}

func (w *watcher) Condition(h *event.History, silence float64) {
	w.summary.reset(0)
	w.summary.add(h, silence, w.rows.Rows())
	w.hidden, w.start = w.chain.Forward(), h.Last().Time
	w.edges = w.Clock.After(w.edges, w.start, silence)
}

func (w *watcher) Chance(name string, until float64) float64 {
	row := w.Vocabulary.Row(name)
	if row == w.Vocabulary.Other() {
		return math.NaN()
	}
	w.ratesOf(w.rates, w.hidden, 1, row, w.Weights[w.summarySize:])
	z, _ := w.Clock.At(w.start, until)
	w.edges.Expose(w.exposure, z)
	kernel.Dots(w.hazard[:], kernel.Repeat(w.rates), kernel.Repeat(w.exposure), bins)
	return -math.Expm1(-float64(w.hazard[0]))
}
