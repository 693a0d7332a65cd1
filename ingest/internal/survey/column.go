package survey

import (
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/clock"
	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/numeral"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// column is the values of one expression in a sample.
type column struct {
	name, loose string
	// values has one for each row, and "" for a gap.
	values []string
	// distinct has each value once, and filled counts the rows that have one.
	distinct []string
	filled   int
}

func (s *Sample) column(expression string) *column {
	if s.Header(); s.columns[expression] != nil {
		return s.columns[expression]
	}
	c := &column{name: expression, loose: field.Loosen(expression), values: make([]string, len(s.rows))}
	// A member of a list that has not been taken apart is judged by the list's first element.
	if f := s.header.Bind(expression); !f.Bound() || !strings.Contains(s.Names[f.First().Column], field.EachMark) {
		expression = strings.Replace(expression, field.EachMark, ".0.", 1)
	}
	seen := map[string]bool{}
	for i, cell := range s.Cells(expression) {
		if value := field.Text(cell); cell.Kind <= row.Boolean && !field.IsMissing(value) {
			if c.values[i], c.filled = value, c.filled+1; !seen[value] {
				seen[value], c.distinct = true, append(c.distinct, value)
			}
		}
	}
	s.columns[c.name] = c
	return c
}

// mostly reports whether nine in ten of the column's first values pass a test.
func (c *column) mostly(test func(value string) bool) bool {
	const enough = 200
	values, passed := c.distinct[:min(enough, len(c.distinct))], 0
	for _, value := range values {
		if test(value) {
			passed++
		}
	}
	return passed > 0 && 10*passed >= 9*len(values)
}

func (c *column) isShaped(shape clock.Shape) bool {
	return c.mostly(func(value string) bool { return clock.ShapeOf(value) == shape })
}

func (c *column) isDates() bool {
	return c.mostly(func(value string) bool { return clock.ShapeOf(value) >= clock.Day })
}

// isEpochTimes reports whether the values are the seconds, or finer units, of the years 2001 to 2033.
func (c *column) isEpochTimes() bool {
	return c.mostly(func(value string) bool {
		n, ok := numeral.ParseDecimal(value)
		return ok && value[0] == '1' && n.WholeDigits() >= 10 && n.WholeDigits()%3 == 1
	})
}

func (c *column) isTimes() bool {
	return c.isDates() || c.isEpochTimes() || c.isShaped(clock.TimeOfDay)
}

func (c *column) isNumbers() bool {
	return c.mostly(func(value string) bool {
		n, ok := numeral.Parse(value)
		return ok && !n.Code
	})
}

// isNames reports whether the values could name users or types.
func (c *column) isNames() bool {
	const longest = 100
	isMeasures := c.isNumbers() && !c.mostly(func(value string) bool { return isDigits(field.WholeNumber(value)) })
	return !isMeasures && !c.isTimes() && c.mostly(func(value string) bool {
		return len(value) <= longest && !strings.EqualFold(value, "true") && !strings.EqualFold(value, "false")
	})
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// hints reports whether the column's name holds one of some words.
func (c *column) hints(words string) bool { return hints(c.loose, words) }

func hints(loose, words string) bool {
	for word := range strings.FieldsSeq(words) {
		if strings.Contains(loose, word) {
			return true
		}
	}
	return false
}

// spread counts the keys that have several rows, and those of them whose rows differ in this column.
func (c *column) spread(keys []string) (repeated, mixed int) {
	type tally struct {
		first           string
		repeated, mixed bool
	}
	tallies := map[string]tally{}
	for i, key := range keys {
		if key == "" || c.values[i] == "" {
			continue
		}
		t, seen := tallies[key]
		if !seen {
			t.first = c.values[i]
		}
		if seen && !t.repeated {
			t.repeated, repeated = true, repeated+1
		}
		if t.first != c.values[i] && !t.mixed {
			t.mixed, mixed = true, mixed+1
		}
		tallies[key] = t
	}
	return repeated, mixed
}

// isFixedBy reports whether the rows show that each key has one value in this column.
func (c *column) isFixedBy(keys *column) bool {
	const enough = 5
	repeated, mixed := c.spread(keys.values)
	return repeated >= enough && mixed == 0
}

// with returns each row's value joined to another column's, or "" if it lacks one.
func (c *column) with(other *column) []string {
	keys := make([]string, len(c.values))
	for i, value := range c.values {
		if value != "" && other.values[i] != "" {
			keys[i] = value + "\x00" + other.values[i]
		}
	}
	return keys
}
