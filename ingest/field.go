package ingest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Names of the cells that a record's key and headers become.
const (
	keyName      = "@key"
	headerPrefix = "@header."
)

// none is the expression that turns a field off.
const none = "none"

// eachMark follows the name of a list whose elements are events.
const eachMark = "[]."

// otherEachMarks rewrites the spellings of JSONPath and gjson.
var otherEachMarks = strings.NewReplacer("[*].", eachMark, ".#.", eachMark, ".[].", eachMark)

// field is an expression bound to the columns of a row: the first alternative
// that has a value is taken.
type field struct {
	// expression is as it was found, or as it was given if it was not.
	expression   string
	alternatives [][]reference
}

// reference is a column, and the gjson path to follow in it.
type reference struct {
	column int
	path   string
}

// bind resolves an expression, leaving out the paths that start at no column.
// A column whose own name looks like an expression is just that column.
func (h *header) bind(expression string) field {
	f := field{expression: expression}
	if expression == "" || expression == none {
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
	if f.bound() {
		f.expression = f.describe(h.names)
	}
	return f
}

// locate finds the longest start of a path that names a column: names may hold dots themselves.
// A column that only looks like the path, as user_id does like user.id, gives way to one named user.
func (h *header) locate(path string) reference {
	found := reference{column: -1}
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '.') {
		start := path[:end]
		at := h.column(start)
		if at < 0 || found.column >= 0 && h.names[at] != start {
			continue
		}
		found = reference{column: at, path: escapePath(strings.TrimPrefix(path[end:], "."))}
		if strings.Contains(h.names[at], ".") || !strings.Contains(start, ".") {
			break
		}
	}
	return found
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

// describe writes the part of the expression that was found, in the columns' own names.
func (f *field) describe(names []string) string {
	var alternatives []string
	for _, parts := range f.alternatives {
		var paths []string
		for _, part := range parts {
			paths = append(paths, strings.TrimSuffix(names[part.column]+"."+part.path, "."))
		}
		alternatives = append(alternatives, strings.Join(paths, "+"))
	}
	return strings.Join(slices.Compact(alternatives), ",")
}

func (f *field) bound() bool { return len(f.alternatives) > 0 }

// value returns the field's text in a row, or "" if it has none.
func (f *field) value(cells []cell) (string, error) {
	for _, parts := range f.alternatives {
		joined := ""
		for _, part := range parts {
			found := cells[part.column].at(part.path)
			if found.kind > boolean || found.kind == boolean && len(parts) == 1 {
				return "", f.unfit(found)
			}
			value := strings.TrimSpace(strings.TrimRight(found.text, "\x00")) // fixed-width exports pad with NUL
			if found.kind == number {
				value = plainNumber(value)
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

// cell returns the field's value in a row, whatever its kind.
func (f *field) cell(cells []cell) cell {
	for _, parts := range f.alternatives {
		var joined cell
		for _, part := range parts {
			found := cells[part.column].at(part.path)
			switch found.text = strings.TrimSpace(strings.TrimRight(found.text, "\x00")); {
			case found.kind > boolean:
				return found
			case joined.text == "":
				joined = found
			case found.text != "":
				joined = cell{joined.text + ":" + found.text, text}
			}
		}
		if !isGap(joined.text) {
			return joined
		}
	}
	return cell{}
}

// exists reports whether a row has the field, even if it is null.
func (f *field) exists(cells []cell) bool {
	return slices.ContainsFunc(f.alternatives, func(parts []reference) bool {
		return slices.ContainsFunc(parts, func(part reference) bool {
			return part.path == "" || !tooDeep(cells[part.column].text) && gjson.Get(cells[part.column].text, part.path).Exists()
		})
	})
}

func (f *field) unfit(found cell) error {
	switch found.kind {
	case unreadable:
		return fmt.Errorf("%s: %s", quote(f.expression), found.text)
	case boolean:
		return fmt.Errorf("%s is %s, not a text or a number", quote(f.expression), found.text)
	}
	return fmt.Errorf("%s holds %s, not a single value: give a path into it, such as a.b, or a[].b for a list", quote(f.expression), quote(found.text))
}

// plainNumber writes a whole number such as 1.7e1 as its digits, so that it is the same id as 17.
func plainNumber(number string) string {
	if !strings.ContainsAny(number, ".eE") {
		return number
	}
	n, ok := parseDecimal(number)
	for n.exponent < 0 && n.digits%10 == 0 {
		n.digits, n.exponent = n.digits/10, n.exponent+1
	}
	if whole, fits := n.times(1); ok && fits && n.exponent >= 0 {
		return strconv.FormatInt(int64(whole), 10)
	}
	return number
}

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

// mention reports whether any field's expression holds the text.
func (f Fields) mention(text string) bool {
	return strings.Contains(f.User+f.Type+f.Time+f.ID+f.Anonymous, text)
}
