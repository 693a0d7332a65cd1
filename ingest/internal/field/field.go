package field

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nextwhen/nextwhen/ingest/internal/numeral"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// None is the expression that turns a field off.
const None = "none"

// Normalise rewrites the ways in which JSONPath and gjson mean each element of a list.
var Normalise = strings.NewReplacer("[*].", EachMark, ".#.", EachMark, ".[].", EachMark, "[*]", "[]").Replace

// Field is an expression bound to the columns of a row: the first alternative that has a value is taken.
type Field struct {
	// Expression is as it was found, or as it was given if it was not.
	Expression   string
	Alternatives [][]Reference
}

// Reference is a column, and the gjson path to follow in it.
type Reference struct {
	Column int
	Path   string
}

// In returns the cell that is referred to.
func (r Reference) In(cells []row.Cell) row.Cell { return cells[r.Column].At(r.Path) }

// Bind resolves an expression, leaving out the paths that start at no column.
// A column whose own name looks like an expression is just that column.
func (h *Header) Bind(expression string) Field {
	f := Field{Expression: expression}
	if expression == "" || expression == None {
		return f
	}
	if at := slices.Index(h.Names, expression); at >= 0 {
		f.Alternatives = [][]Reference{{{Column: at}}}
		return f
	}
	for alternative := range strings.SplitSeq(expression, ",") {
		var parts []Reference
		for path := range strings.SplitSeq(alternative, "+") {
			if found := h.locate(strings.TrimSpace(path)); found.Column >= 0 {
				parts = append(parts, found)
			}
		}
		if parts != nil {
			f.Alternatives = append(f.Alternatives, parts)
		}
	}
	if f.Bound() {
		f.Expression = f.describe(h.Names)
	}
	return f
}

// locate finds the longest start of a path that names a column: names may hold dots themselves.
// A column that only looks like the path, as user_id does like user.id, gives way to one named user.
func (h *Header) locate(path string) Reference {
	found := Reference{Column: -1}
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '.') {
		start := path[:end]
		at := h.Column(start)
		if at < 0 || found.Column >= 0 && h.Names[at] != start {
			continue
		}
		found = Reference{Column: at, Path: escapePath(strings.TrimPrefix(path[end:], "."))}
		if strings.Contains(h.Names[at], ".") || !strings.Contains(start, ".") {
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
func (f *Field) describe(names []string) string {
	var alternatives []string
	for _, parts := range f.Alternatives {
		var paths []string
		for _, part := range parts {
			paths = append(paths, strings.TrimSuffix(names[part.Column]+"."+part.Path, "."))
		}
		alternatives = append(alternatives, strings.Join(paths, "+"))
	}
	return strings.Join(slices.Compact(alternatives), ",")
}

// Bound reports whether the rows have a column for the field.
func (f *Field) Bound() bool { return len(f.Alternatives) > 0 }

// First returns where a bound field is looked for first.
func (f *Field) First() Reference { return f.Alternatives[0][0] }

// Reads reports whether the field looks into a column.
func (f *Field) Reads(column int) bool {
	return f.any(func(r Reference) bool { return r.Column == column })
}

// Is reports whether the field is just one whole column.
func (f *Field) Is(column int) bool {
	return len(f.Alternatives) == 1 && len(f.Alternatives[0]) == 1 && f.First() == Reference{Column: column}
}

// Exists reports whether a row has the field, even if it is null.
func (f *Field) Exists(cells []row.Cell) bool {
	return f.any(func(r Reference) bool {
		_, exists := cells[r.Column].Find(r.Path)
		return exists
	})
}

func (f *Field) any(test func(Reference) bool) bool {
	return slices.ContainsFunc(f.Alternatives, func(parts []Reference) bool { return slices.ContainsFunc(parts, test) })
}

// Cell returns the field's value in a row, whatever its kind. It is absent if it is empty.
func (f *Field) Cell(cells []row.Cell) row.Cell {
	for _, parts := range f.Alternatives {
		var joined row.Cell
		for _, part := range parts {
			found := part.In(cells)
			if found.Kind > row.Boolean {
				if found = found.Unwrapped(); found.Kind > row.Boolean {
					return found
				}
			}
			if n := len(found.Text); n > 0 && (!isPrintable(found.Text[0]) || !isPrintable(found.Text[n-1])) {
				found.Text = strings.TrimSpace(strings.TrimRight(found.Text, "\x00")) // fixed-width exports pad with NUL
			}
			if joined.Text == "" {
				joined = found
			} else if found.Text != "" {
				joined = row.TextCell(Text(joined) + ":" + Text(found))
			}
		}
		if joined.Text != "" {
			return joined
		}
	}
	return row.Cell{}
}

func isPrintable(c byte) bool { return ' ' < c && c < 0x7f }

// Text returns a single value as a name. A whole number such as 1.7e1 becomes its digits, so that it is the same id as 17.
func Text(c row.Cell) string {
	if c.Kind == row.Number {
		return numeral.Plain(c.Text)
	}
	return c.Text
}

// Value returns the field's text in a row, or "" if it has none.
func (f *Field) Value(cells []row.Cell) (string, error) { return f.Name(f.Cell(cells)) }

// Name returns the text of the field's cell, which must be a text or a number.
func (f *Field) Name(c row.Cell) (string, error) {
	switch {
	case c.Kind < row.Boolean:
		return Text(c), nil
	case c.Kind == row.Unreadable:
		return "", fmt.Errorf("%s: %s", row.Quote(f.Expression), c.Text)
	case c.Kind == row.Boolean:
		return "", fmt.Errorf("%s is %s, not a text or a number", row.Quote(f.Expression), c.Text)
	}
	return "", fmt.Errorf("%s holds %s, not a single value: give a path into it, such as a.b, or a[] or a[].b for a list", row.Quote(f.Expression), row.Quote(c.Text))
}

// Paths yields those that an expression is made of.
func Paths(expression string) (paths []string) {
	for path := range strings.FieldsFuncSeq(expression, func(r rune) bool { return r == ',' || r == '+' }) {
		paths = append(paths, strings.TrimSpace(path))
	}
	return paths
}
