// Package watch runs the watch head of model files 1 and 2. Package outcome has taken its place, and nothing trains it any more.
//
// It is a hazard on the time to each type's next occurrence, whatever comes between:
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
	"github.com/nextwhen/nextwhen/internal/model/clock"
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/ruler"
	"github.com/nextwhen/nextwhen/model"
)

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

// watcher runs a head on one history at a time.
type watcher struct {
	*Head
	rows  *model.RowMap
	terms []kernel.Term
	// zeros are the gain and the bias of the activation.
	hidden, slope, zeros []float32
	rates, exposure      []float32
	hazard               [1]float32
	start                event.Time
	edges                clock.Edges
}

// NewWatcher returns a watcher for histories whose types are positions in the given table.
func (h *Head) NewWatcher(types *event.Types) model.ChanceWatcher {
	return &watcher{
		Head: h, rows: h.Vocabulary.Map(types), hidden: kernel.Alloc(width), slope: kernel.Alloc(width), zeros: kernel.Alloc(width),
		rates: kernel.Alloc(bins), exposure: kernel.Alloc(bins),
	}
}

func (w *watcher) Condition(h *event.History, silence float64) {
	w.terms = w.appendTerms(w.terms[:0], h, silence, w.rows.Rows())
	kernel.Gather(kernel.Repeat(w.hidden), w.table.Of(w.Weights), w.terms, len(w.terms), width)
	kernel.SiLU(w.hidden, w.slope, w.hidden, w.zeros, w.zeros)
	w.start = h.Last().Time
	w.edges = w.Clock.After(w.edges, w.start, silence)
}

func (w *watcher) Chance(name string, until float64) float64 {
	row := w.Vocabulary.Row(name)
	if row == w.Vocabulary.Other() {
		return math.NaN()
	}
	bias := kernel.Repeat(w.outBias.Of(w.Weights).Row(row, bins))
	kernel.Product(kernel.Repeat(w.rates), bias, kernel.Repeat(w.hidden), w.out.Of(w.Weights).At(row*width, 0), 1, bins, width)
	kernel.Exp(w.rates, w.rates, rateLimit)
	z, _ := w.Clock.At(w.start, until)
	w.edges.Expose(w.exposure, z)
	kernel.Dots(w.hazard[:], kernel.Repeat(w.rates), kernel.Repeat(w.exposure), bins)
	return -math.Expm1(-float64(w.hazard[0]))
}
