package ingest

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

// Names of the cells that a record's key and headers become.
const (
	keyName      = "@key"
	headerPrefix = "@header."
)

// eachMark follows the name of a list whose elements are events.
const eachMark = "[]."

// otherEachMarks rewrites the spellings of JSONPath and gjson.
var otherEachMarks = strings.NewReplacer("[*].", eachMark, ".#.", eachMark, ".[].", eachMark)

// field is an expression bound to the columns of a row: the first alternative
// that has a value is taken.
type field struct {
	expression   string
	alternatives [][]reference
}

// reference is a column, and the gjson path to follow in it.
type reference struct {
	column int
	path   string
}

// header finds columns by name.
type header struct {
	names []string
	// loose has each name as loosen gives it.
	loose []string
}

func newHeader(names []string) *header {
	h := &header{names: names, loose: make([]string, len(names))}
	for i, name := range names {
		h.loose[i] = loosen(name)
	}
	return h
}

// loosen drops case and punctuation, so that "User ID", user_id and userId are one name.
func loosen(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '@' {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// column returns the position of a name, or -1.
func (h *header) column(name string) int {
	if at := slices.Index(h.names, name); at >= 0 {
		return at
	}
	if loose := loosen(name); loose != "" {
		return slices.Index(h.loose, loose)
	}
	return -1
}

// has reports whether every path starts at some column.
func (h *header) has(paths ...string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool { return h.locate(path).column < 0 })
}

// bind resolves an expression, leaving out the paths that start at no column.
// A column whose own name looks like an expression is just that column.
func (h *header) bind(expression string) field {
	f := field{expression: expression}
	if expression == "" {
		return f
	}
	if at := slices.Index(h.names, expression); at >= 0 {
		f.alternatives = [][]reference{{{column: at}}}
		return f
	}
	for alternative := range strings.SplitSeq(expression, ",") {
		var parts []reference
		for path := range strings.SplitSeq(alternative, "+") {
			if found := h.locate(strings.TrimSpace(path)); found.column >= 0 {
				parts = append(parts, found)
			}
		}
		if parts != nil {
			f.alternatives = append(f.alternatives, parts)
		}
	}
	return f
}

// locate finds the longest start of a path that names a column: names may hold dots themselves.
func (h *header) locate(path string) reference {
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '.') {
		if at := h.column(path[:end]); at >= 0 {
			return reference{column: at, path: escapePath(strings.TrimPrefix(path[end:], "."))}
		}
	}
	return reference{column: -1}
}

// escapePath keeps gjson from reading anything but dots as syntax. A dot after a backslash is part of a name.
func escapePath(path string) string {
	steps := strings.Split(path, ".")
	for i, step := range steps {
		name, dotted := strings.CutSuffix(step, `\`)
		if steps[i] = gjson.Escape(name); dotted {
			steps[i] += `\`
		}
	}
	return strings.Join(steps, ".")
}

func (f *field) bound() bool { return len(f.alternatives) > 0 }

// value returns the field's text in a row, or "" if it has none.
func (f *field) value(cells []cell) (string, error) {
	for _, parts := range f.alternatives {
		joined := ""
		for _, part := range parts {
			found := cells[part.column].at(part.path)
			if found.kind >= object {
				return "", fmt.Errorf("%s holds %s, not a single value: give a path into it, such as a.b, or a[].b for a list", quote(f.expression), quote(found.text))
			}
			value := strings.TrimSpace(found.text)
			if found.kind == number {
				value = withoutZeroFraction(value)
			}
			if joined == "" {
				joined = value
			} else if value != "" {
				joined += ":" + value
			}
		}
		if joined != "" {
			return joined, nil
		}
	}
	return "", nil
}

// withoutZeroFraction makes 17.0 the same id as 17: data frames write whole
// numbers that way once a column has a gap.
func withoutZeroFraction(number string) string { return strings.TrimSuffix(number, ".0") }

// listPath returns the list that the fields take their events from, if any.
func (f Fields) listPath() (string, error) {
	found := ""
	for _, expression := range f.all() {
		for path := range strings.FieldsFuncSeq(*expression, func(r rune) bool { return r == ',' || r == '+' }) {
			list, rest, ok := strings.Cut(strings.TrimSpace(path), eachMark)
			if !ok {
				continue
			}
			if found != "" && found != list || strings.Contains(rest, eachMark) {
				return "", fmt.Errorf("field %q: events can come from one list only", *expression)
			}
			found = list
		}
	}
	return found, nil
}

func (f *Fields) all() [5]*string {
	return [...]*string{&f.User, &f.Type, &f.Time, &f.ID, &f.Anonymous}
}

// or fills the fields that f leaves open from defaults.
func (f Fields) or(defaults Fields) Fields {
	for i, expression := range f.all() {
		if *expression == "" {
			*expression = *defaults.all()[i]
		}
	}
	return f
}

func (f Fields) mention(text string) bool {
	return strings.Contains(f.User+f.Type+f.Time+f.ID+f.Anonymous, text)
}
