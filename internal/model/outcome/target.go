package outcome

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/boost"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// CommonTypes is the number of commonest types that a head answers for, beside those that it is asked to.
	CommonTypes = 128
	// maxNamed is the number of targets that get trees, and features of their own. Any more have the network alone.
	maxNamed = 8
	// maxGroups is the number of patterns such as "Release *" that a head answers for unasked.
	maxGroups  = 16
	maxTargets = 256
	// bins is the most that the time ahead is cut into.
	bins = boost.Width - 1
)

// target is a type or pattern that the head answers for.
type target struct {
	Pattern string `json:"pattern"`
	// Horizons are those that it was named with, in rising seconds.
	Horizons []float64 `json:"horizons,omitempty"`
	// Edges are the seconds ahead at which its bins end. A first edge of 0 is for events of the same instant.
	Edges []float64 `json:"edges"`
	// Amounts is nil if its events have none.
	Amounts *amounts `json:"amounts,omitempty"`
	// Repeaters is set for a named target.
	Repeaters *bgnbd `json:"bgnbd,omitempty"`
	// Forest may be nil. Its sum is added to NetworkShare of the network's log-odds.
	Forest       *boost.Forest `json:"forest,omitempty"`
	NetworkShare float32       `json:"network_share,omitempty"`
}

// amounts describes those of a target's events.
type amounts struct {
	Mean float64 `json:"mean"`
	// Size is the mean of their absolute values.
	Size float64 `json:"size"`
	// Signed marks amounts that are above 0 and below.
	Signed bool `json:"signed,omitempty"`
}

// priorAmounts is the number of a user's own amounts that everyone's mean weighs as.
const priorAmounts = 2

// worth returns the user's shrunk mean amount, and the unit in which the network corrects it.
// That falls as the user's own amounts grow in number.
func (a *amounts) worth(own tally) (mean, unit float64) {
	weight := float64(own.count) + priorAmounts
	return (own.amount + priorAmounts*a.Mean) / weight, priorAmounts * (math.Abs(own.amount) + priorAmounts*a.Size) / (weight * weight)
}

func (t *target) validate(features int) error {
	valid := len(t.Edges) > 0 && len(t.Edges) <= bins && (t.Edges[0] == 0 || t.Edges[0] >= 1e-9) && model.InRange(t.Edges[len(t.Edges)-1]) && math.Abs(float64(t.NetworkShare)) <= 1
	for i := 1; i < len(t.Edges); i++ {
		valid = valid && t.Edges[i] > t.Edges[i-1] && t.Edges[i] >= 1e-9
	}
	valid = valid && (t.Repeaters != nil) == (len(t.Horizons) > 0) && (t.Repeaters == nil || t.Repeaters.valid())
	if a := t.Amounts; a != nil {
		valid = valid && model.InRange(a.Size) && math.Abs(a.Mean) <= 2*a.Size
	}
	if !valid || slices.ContainsFunc(t.Horizons, func(seconds float64) bool { return !model.InRange(seconds) }) {
		return errors.New("a target's bins or amounts are not valid")
	}
	if t.Forest == nil {
		return nil
	}
	return t.Forest.Validate(features)
}

// named returns the number of leading targets that were named in training.
func (h *Head) named() int {
	if at := slices.IndexFunc(h.Targets, func(t target) bool { return len(t.Horizons) == 0 }); at >= 0 {
		return at
	}
	return len(h.Targets)
}

// find returns the position of the target that stands for the same types as a pattern, or −1.
func (h *Head) find(pattern string) int {
	if at := slices.IndexFunc(h.Targets, func(t target) bool { return t.Pattern == pattern }); at >= 0 || h.Vocabulary.Pooled() > 0 {
		return at
	}
	known := event.NewTypes()
	for row := range h.Vocabulary.Other() {
		known.Intern(h.Vocabulary.Name(row))
	}
	wanted := model.NewTypeSet(known, pattern).Marked()
	return slices.IndexFunc(h.Targets, func(t target) bool { return slices.Equal(model.NewTypeSet(known, t.Pattern).Marked(), wanted) })
}

// chooseTargets sets the vocabulary, and one target for each set of types that is watched, common, or shares a first word.
func (h *Head) chooseTargets(types *event.Types, counts []int, watches []model.Watch) {
	var seen []string
	for t, name := range types.Names() {
		if counts[t] > 0 {
			seen = append(seen, name)
		}
	}
	count := func(name string) int { t, _ := types.Lookup(name); return counts[t] }
	slices.SortFunc(seen, func(a, b string) int { return cmp.Or(cmp.Compare(count(b), count(a)), cmp.Compare(a, b)) })
	var names []string
	for rank, name := range seen {
		wanted := len(names) < maxTargets-maxGroups-CommonTypes/2 && slices.ContainsFunc(watches, func(w model.Watch) bool { return w.Type == name })
		if name != model.OtherName && (rank < CommonTypes || wanted) {
			names = append(names, name)
		}
	}
	h.Vocabulary = model.NewVocabulary(names, len(seen)-len(names))

	inData, targetOf := event.NewTypes(seen...), map[string]int{}
	add := func(pattern string, horizon float64) {
		marked := model.NewTypeSet(inData, pattern).Marked()
		key := make([]byte, len(marked))
		for i, in := range marked {
			if in {
				key[i] = 1
			}
		}
		at, known := targetOf[string(key)]
		if !known && (!slices.Contains(marked, true) || len(h.Targets) >= maxTargets-1 && pattern != model.AnyType) {
			return
		}
		if !slices.Contains(marked, false) {
			pattern = model.AnyType
		}
		if !known {
			at, targetOf[string(key)], h.Targets = len(h.Targets), len(h.Targets), append(h.Targets, target{Pattern: pattern})
		}
		if t := &h.Targets[at]; horizon > 0 && at < maxNamed {
			t.Horizons = slices.Compact(slices.Sorted(slices.Values(append(t.Horizons, horizon))))
		}
	}
	for _, w := range watches {
		add(w.Type, w.Seconds)
	}
	for _, pattern := range slices.Concat([]string{model.AnyType}, names, groups(names)) {
		add(pattern, 0)
	}
}

// groups returns patterns for the first words that several names share, such as "A_*".
func groups(names []string) []string {
	sharing := map[string]int{}
	for _, name := range names {
		if end := strings.IndexFunc(name, func(r rune) bool { return r < unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsDigit(r) }); end > 0 {
			sharing[name[:end+1]+model.AnyType]++
		}
	}
	maps.DeleteFunc(sharing, func(_ string, names int) bool { return names < 2 })
	patterns := slices.SortedFunc(maps.Keys(sharing), func(a, b string) int { return cmp.Or(cmp.Compare(sharing[b], sharing[a]), cmp.Compare(a, b)) })
	return patterns[:min(len(patterns), maxGroups)]
}
