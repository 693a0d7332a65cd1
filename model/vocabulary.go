package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/event"
)

// OtherName labels the row shared by types that have none of their own.
const OtherName = "(other)"

// Vocabulary gives each modelled type a row, in order of name. One more row,
// the last, stands for all other types.
type Vocabulary struct {
	named  *event.Types
	pooled int
	junk   int
}

// NewVocabulary gives each name a row, in the order given. pooled is the
// number of types that are known to share the last row.
func NewVocabulary(names []string, pooled int) *Vocabulary {
	return &Vocabulary{named: event.NewTypes(names...), pooled: pooled}
}

// FitVocabulary gives rows to the commonest types in data, at most limit of them, and none to those that look like ids.
func FitVocabulary(data *Data, limit int) *Vocabulary {
	counts := data.TypeCounts()
	var seen []event.Type
	pooled := 0
	for t, count := range counts {
		switch {
		case count == 0:
		case data.Types.Name(event.Type(t)) == OtherName:
			pooled++
		default:
			seen = append(seen, event.Type(t))
		}
	}
	slices.SortFunc(seen, func(a, b event.Type) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(data.Types.Name(a), data.Types.Name(b)))
	})
	worthy := len(withoutJunk(seen, counts))
	names := make([]string, min(limit, worthy))
	for i := range names {
		names[i] = data.Types.Name(seen[i])
	}
	slices.Sort(names)
	v := NewVocabulary(names, pooled+len(seen)-len(names))
	v.junk = len(seen) - worthy
	return v
}

// Rows returns the number of rows, Other included.
func (v *Vocabulary) Rows() int { return v.named.Len() + 1 }

// Other returns the row of types that have none of their own.
func (v *Vocabulary) Other() int { return v.named.Len() }

// Pooled returns how many types were seen in training and left to Other.
func (v *Vocabulary) Pooled() int { return v.pooled }

// Junk returns how many of the pooled types look like ids.
func (v *Vocabulary) Junk() int { return v.junk }

// Shown returns the number of leading rows worth reporting: Other is among
// them only if training saw a type that belongs to it.
func (v *Vocabulary) Shown() int { return v.Other() + min(1, v.pooled) }

// Scale returns the factor that makes the chances of the shown rows sum to 1.
func (v *Vocabulary) Scale(chances []float32) float64 {
	if v.pooled > 0 {
		return 1
	}
	return 1 / max(1e-9, 1-float64(chances[v.Other()]))
}

// Lacks returns the error for a name that has no row, with some that have.
func (v *Vocabulary) Lacks(name string) error {
	const listed = 12
	names := v.named.Names()
	if at := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) }); at >= 0 {
		return fmt.Errorf("the model has no type %q: did you mean %q?", name, names[at])
	}
	if len(names) > listed {
		at, _ := slices.BinarySearch(names, name)
		return fmt.Errorf("the model has no type %q: among its %d are %q", name, len(names), names[max(0, min(at-listed/2, len(names)-listed)):][:listed])
	}
	return fmt.Errorf("the model has no type %q: it has %q", name, names)
}

// Name returns the label of a row.
func (v *Vocabulary) Name(row int) string {
	if row == v.Other() {
		return OtherName
	}
	return v.named.Name(event.Type(row))
}

// Names returns the label of every row.
func (v *Vocabulary) Names() []string { return append(slices.Clone(v.named.Names()), OtherName) }

// Row returns the row of a type name, which is Other if it has none.
func (v *Vocabulary) Row(name string) int {
	if row, ok := v.named.Lookup(name); ok {
		return int(row)
	}
	return v.Other()
}

// Within returns the row that each of v's rows has in another vocabulary, or −1.
func (v *Vocabulary) Within(other *Vocabulary) []int {
	rows := make([]int, v.Rows())
	for row := range rows {
		if rows[row] = other.Row(v.Name(row)); rows[row] == other.Other() && row != v.Other() {
			rows[row] = -1
		}
	}
	return rows
}

type vocabularyJSON struct {
	Names  []string `json:"names"`
	Pooled int      `json:"pooled"`
	Junk   int      `json:"junk,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (v *Vocabulary) MarshalJSON() ([]byte, error) {
	return json.Marshal(vocabularyJSON{Names: v.named.Names(), Pooled: v.pooled, Junk: v.junk})
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Vocabulary) UnmarshalJSON(data []byte) error {
	var stored vocabularyJSON
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*v = *NewVocabulary(stored.Names, stored.Pooled)
	if v.junk = stored.Junk; v.Other() != len(stored.Names) || v.pooled < 0 || v.Shown() == 0 {
		return errors.New("the vocabulary is empty or names a type twice")
	}
	return nil
}

// RowMap translates the positions of a growing type table into rows.
type RowMap struct {
	vocabulary *Vocabulary
	types      *event.Types
	rows       []int32
}

// Map returns the translation from a type table into v, for use by one goroutine.
func (v *Vocabulary) Map(types *event.Types) *RowMap {
	return &RowMap{vocabulary: v, types: types}
}

// Rows returns the row of every type now in the table, by position.
func (m *RowMap) Rows() []int32 {
	for _, name := range m.types.Names()[len(m.rows):] {
		m.rows = append(m.rows, int32(m.vocabulary.Row(name)))
	}
	return m.rows
}
