// Package survey checks what the names of fields suggest against the values in the first rows.
// The readers of files and doctor both go by it.
package survey

import (
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
	"github.com/nextwhen/nextwhen/internal/display"
)

// Rows is the most rows that a sample holds.
const Rows = 2000

// Bounds on a sample whose rows differ in their names: the names that later rows may add, and the nested fields.
const maxAddedNames, maxNested, maxNesting = 200, 300, 3

// Sample is the first rows of a source, under all their names.
type Sample struct {
	Names []string
	rows  [][]row.Cell
	// first is the width of the first row.
	first   int
	header  *field.Header
	columns map[string]*column
}

// Len returns the number of rows.
func (s *Sample) Len() int { return len(s.rows) }

// Add copies a row, but not its texts. A table's header is a row with names and no cells.
func (s *Sample) Add(names []string, cells []row.Cell) {
	if s.Names == nil {
		s.Names, s.first = slices.Clone(names), len(names)
	}
	if cells == nil && len(names) > 0 || len(s.rows) == Rows {
		return
	}
	if len(names) <= len(s.Names) && slices.Equal(names, s.Names[:len(names)]) {
		s.rows = append(s.rows, slices.Clone(cells))
		return
	}
	aligned := make([]row.Cell, len(s.Names))
	for i, name := range names[:min(len(names), 1000)] {
		if at := slices.Index(s.Names, name); at >= 0 {
			aligned[at] = cells[i]
		} else if len(s.Names) < s.first+maxAddedNames {
			s.Names, aligned = append(s.Names, name), append(aligned, cells[i])
		}
	}
	s.rows = append(s.rows, aligned)
}

// Header ends the adding of rows, and returns that of all their names.
func (s *Sample) Header() *field.Header {
	if s.header == nil {
		s.header, s.columns = field.NewHeader(s.Names), map[string]*column{}
		for i, cells := range s.rows {
			s.rows[i] = append(cells, make([]row.Cell, len(s.Names)-len(cells))...)
		}
	}
	return s.header
}

// Cells returns those of an expression, one for each row.
func (s *Sample) Cells(expression string) []row.Cell {
	f, cells := s.Header().Bind(expression), make([]row.Cell, len(s.rows))
	for i := range s.rows {
		cells[i] = f.Cell(s.rows[i])
	}
	return cells
}

// Paths returns the names of the fields that hold single values, nested ones too.
func (s *Sample) Paths() (paths []string) {
	const rowsLookedInto = 200
	s.Header()
	seen, nested := map[string]bool{}, 0
	var walk func(path string, c row.Cell, depth int)
	walk = func(path string, c row.Cell, depth int) {
		c = c.Unwrapped()
		members, isObject := c.Members()
		if c.Kind == row.List && !isObject && !strings.Contains(path, field.EachMark) {
			if members, isObject = c.At("0").Members(); isObject {
				path += "[]"
			}
		}
		for i := 0; isObject && i < len(members.Names) && depth < maxNesting && nested < maxNested; i++ {
			walk(path+"."+strings.ReplaceAll(members.Names[i], ".", `\.`), members.Cells[i], depth+1)
		}
		if !isObject && c.Kind != row.Absent && c.Kind != row.Unreadable && c.Text != "" && !seen[path] {
			seen[path], paths, nested = true, append(paths, path), nested+min(1, depth)
		}
	}
	for at, name := range s.Names {
		for i := 0; i < len(s.rows) && name != "" && !seen[name]; i++ {
			if c := s.rows[i][at]; i < rowsLookedInto || !strings.HasPrefix(c.Text, "{") && !strings.HasPrefix(c.Text, "[") {
				walk(name, c, 0)
			}
		}
		if len(s.rows) == 0 && name != "" {
			paths = append(paths, name)
		}
	}
	return paths
}

// Nearest returns the paths that a wrong one may have been meant as.
func Nearest(wrong string, paths []string) (near []string) {
	last := func(path string) string { return field.Loosen(path[strings.LastIndexByte(path, '.')+1:]) }
	for _, part := range strings.FieldsFunc(wrong, func(r rune) bool { return strings.ContainsRune(",+*", r) }) {
		for _, path := range paths {
			a, b := last(part), last(path)
			holds := min(len(a), len(b)) >= 3 && (strings.Contains(a, b) || strings.Contains(b, a))
			if path != part && (a == b || holds || len(a) > 2 && display.Distance(a, b) <= max(1, len(a)/3)) && !slices.Contains(near, path) {
				near = append(near, path)
			}
		}
	}
	return near
}
