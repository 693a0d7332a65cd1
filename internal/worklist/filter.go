package worklist

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nextwhen/nextwhen/event"
)

// MaxConditions is the most conditions of one worklist.
const MaxConditions = 32

// Condition tests the value that an attribute has in force.
type Condition struct {
	Attribute, Operator, Text string
	// number is Text as a number, or NaN if it is not one.
	number float64
}

var conditionSyntax = regexp.MustCompile(`(?s)^(.+?)(!=|<=|>=|==?|<|>)(.*)$`)

// ParseConditions reads conditions such as plan=pro, seats>=10 or plan!=. An empty value matches a missing attribute.
func ParseConditions(texts []string) ([]Condition, error) {
	if len(texts) > MaxConditions {
		return nil, fmt.Errorf("a worklist takes at most %d conditions", MaxConditions)
	}
	conditions := make([]Condition, len(texts))
	for i, text := range texts {
		parts := conditionSyntax.FindStringSubmatch(text)
		if parts == nil || parts[2] == "=" && strings.IndexAny(parts[3], "<>") == 0 {
			return nil, fmt.Errorf("%.100q is not a condition: write an attribute, one of = != < <= > >=, and a value, such as plan=pro", text)
		}
		c := Condition{Attribute: strings.TrimSpace(parts[1]), Operator: strings.Replace(parts[2], "==", "=", 1), Text: strings.TrimSpace(parts[3])}
		if c.number = numberIn(c.Text); math.IsNaN(c.number) && c.Operator != "=" && c.Operator != "!=" {
			return nil, fmt.Errorf("%.100q compares with %s, which needs a number", text, c.Operator)
		}
		conditions[i] = c
	}
	return conditions, nil
}

func numberIn(text string) float64 {
	if x, err := strconv.ParseFloat(text, 64); err == nil {
		return x
	}
	return math.NaN()
}

func (c *Condition) holds(value event.Attribute) bool {
	text := ""
	if value != (event.Attribute{}) {
		text = value.Text()
	}
	x := numberIn(text)
	// A category's text is exact, so that the code 007 is not 7.
	equal := text == c.Text || x == c.number && value.Kind() != event.Category
	switch c.Operator {
	case "=":
		return equal
	case "!=":
		return !equal
	case "<":
		return x < c.number
	case "<=":
		return x <= c.number
	case ">":
		return x > c.number
	}
	return x >= c.number
}

// filter keeps the histories that meet every condition. Of several that are "=" on one attribute, one is enough.
type filter struct {
	conditions []Condition
	names      []string
	values     []event.Attribute
	// stored marks the attributes that somebody had.
	stored []bool
}

func newFilter(conditions []Condition) filter {
	f := filter{conditions: conditions, values: make([]event.Attribute, len(conditions)), stored: make([]bool, len(conditions))}
	for _, c := range conditions {
		f.names = append(f.names, c.Attribute)
	}
	return f
}

func (f *filter) keeps(h *event.History) bool {
	if len(f.names) == 0 {
		return true
	}
	h.InForce(f.values, f.names)
	kept := true
	for i, c := range f.conditions {
		value := f.values[slices.Index(f.names, c.Attribute)]
		f.stored[i] = f.stored[i] || value != event.Attribute{}
		kept = kept && (c.holds(value) || c.Operator == "=" && slices.ContainsFunc(f.conditions, func(other Condition) bool {
			return other.Attribute == c.Attribute && other.Operator == "=" && other.holds(value)
		}))
	}
	return kept
}

// check returns an error if nobody had one of the attributes, since a mistyped name would otherwise pass for an answer.
func (f *filter) check(known []string) error {
	if i := slices.Index(f.stored, false); i >= 0 {
		return fmt.Errorf("no user has the attribute %.100q: the model's are %s", f.names[i], cmp.Or(strings.Join(known, ", "), "none"))
	}
	return nil
}
