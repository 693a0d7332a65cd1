// Package outcome is the head that answers watches: whether a type will occur, when, how often and for
// how much, whatever comes between. It reads a user's whole profile and the silence since, so it serves beside any family.
//
// The time ahead is cut into bins. For each target, which is a type or a pattern of types:
//
//	z_b           = a weighted mean of network_b(features) and trees_b(features)
//	P(by bin b)   = 1 − Π_{c ≤ b} 1/(1 + exp z_c)
//	count(by b)   = P(by b) + own rate · Σ_{c ≤ b} exp network′_c(features)
//	amount(by b)  = count(by b) · the user's mean amount, shrunk towards that of users like them
//
// So a chance never falls with the horizon, and a moment teaches every bin that the data saw, however soon it ends.
// One small network serves all targets. Those that were named in training also get boosted trees,
// which find the sharp thresholds that the network smooths over, and where they look like purchases a share from BG/NBD.
package outcome

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/model"
)

// Head is a trained head. It is safe for concurrent use, and encoding/json reads and writes it.
type Head struct {
	parameters
	features []feature
	network
}

// parameters are the stored form of a head.
type parameters struct {
	// Vocabulary names the types that the head tells apart, commonest first.
	Vocabulary *model.Vocabulary `json:"vocabulary"`
	Schema     model.Schema      `json:"schema,omitempty"`
	Undated    bool              `json:"undated"`
	// MeanGap is the mean seconds between a user's events. It weighs as one of them in each user's own rate.
	MeanGap   float64 `json:"mean_gap"`
	MedianGap float64 `json:"median_gap"`
	// Targets starts with those that were named, and always holds that of every type.
	Targets []target `json:"targets"`
	// Cuts holds, for each feature that is a number, the values at which its next level starts.
	Cuts    []model.Floats `json:"cuts"`
	Weights model.Floats   `json:"weights"`
	// Until is the end of the data that it learned from.
	Until  event.Time `json:"until,string"`
	Checks []Check    `json:"checks,omitempty"`
}

// Answers reports whether the head answers for a type or pattern.
func (h *Head) Answers(pattern string) bool { return h.find(pattern) >= 0 }

// Watches reports whether the head was trained for a watch of a type or pattern.
func (h *Head) Watches(pattern string) bool { return h.Answers(pattern) && h.find(pattern) < h.named() }

// MarshalJSON implements json.Marshaler.
func (h *Head) MarshalJSON() ([]byte, error) { return json.Marshal(h.parameters) }

// UnmarshalJSON implements json.Unmarshaler.
func (h *Head) UnmarshalJSON(data []byte) error {
	*h = Head{}
	if err := json.Unmarshal(data, &h.parameters); err != nil {
		return err
	}
	if err := h.validate(); err != nil {
		return fmt.Errorf("the outcome head: %w", err)
	}
	h.Weights = append(kernel.Alloc(len(h.Weights))[:0], h.Weights...)
	return nil
}

func (h *Head) validate() error {
	if h.Vocabulary == nil || h.Vocabulary.Rows() > maxLevels-1 || !model.InRange(h.MeanGap) || !(h.MedianGap >= 1e-9) || len(h.Targets) > maxTargets || h.named() > maxNamed ||
		!slices.ContainsFunc(h.Targets, func(t target) bool { return t.Pattern == model.AnyType }) {
		return errors.New("its types or targets are not valid")
	}
	if err := h.Schema.Validate(); err != nil {
		return err
	}
	if h.listFeatures(); len(h.Cuts) != len(h.features) {
		return errors.New("its features are not those of its types")
	}
	for i, cuts := range h.Cuts {
		if len(cuts) >= h.features[i].maxLevels()-1 || !slices.IsSorted(cuts) {
			return errors.New("a feature's levels are not valid")
		}
		h.features[i].setCuts(cuts)
	}
	for i := range h.Targets {
		if err := h.Targets[i].validate(len(h.features)); err != nil {
			return err
		}
	}
	if h.placeWeights(); len(h.Weights) != h.layout.Size || !fused.Sane(h.Weights) {
		return errors.New("the weights do not fit")
	}
	return nil
}
