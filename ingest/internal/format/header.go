package format

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/clock"
	"github.com/nextwhen/nextwhen/ingest/internal/numeral"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// maxTitleLines is how far into a file its header is looked for.
const maxTitleLines = 30

// headerLine is one of a table's first lines, split in one way.
type headerLine struct {
	names []string
	// line is its number, and end that of the last line before the rows.
	line, end int
	separator byte
	score     int
	// isData is set if the table turns out to have no header.
	isData bool
}

func newHeaderLine(cells []row.Cell, line, end int, separator byte) headerLine {
	h := headerLine{names: make([]string, len(cells)), line: line, end: end, separator: separator}
	for i, c := range cells {
		h.names[i] = strings.TrimSpace(c.Text)
	}
	return h
}

// chooseHeader passes over titles to the first line that names the most parts of an event.
// If none names any, it takes the first line of the commonest width.
func (r *Reader) chooseHeader(candidates []headerLine) (best headerLine) {
	type shape struct{ separator, width int }
	shapeOf := func(h *headerLine) shape { return shape{int(h.separator), len(h.names)} }
	lines := map[shape]int{}
	for _, h := range candidates {
		if h.score = r.Score(h.names); h.score == FullScore {
			return h
		}
		// A lone value such as "user" makes no header of a row, nor of a title.
		if h.score > best.score && len(h.names) > 1 && (h.score > 1 || !h.holdsValues()) {
			best = h
		}
		lines[shapeOf(&h)] += min(1, len(h.names)-1)
	}
	if best.score > 1 || best.score == 1 && 2*lines[shapeOf(&best)] > candidates[len(candidates)-1].line-best.line {
		return best
	}
	best = headerLine{}
	for _, h := range candidates {
		if count, most := lines[shapeOf(&h)], lines[shapeOf(&best)]; count > most || count == most && len(h.names) > len(best.names) {
			best = h
		}
	}
	if best.isData = best.holdsValues(); best.isData {
		best.end = 0
	}
	return best
}

// holdsValues reports whether the line has a number or a date, which no name is.
func (h *headerLine) holdsValues() bool {
	return slices.ContainsFunc(h.names, func(text string) bool {
		_, isNumber := numeral.ParseDecimal(text)
		return isNumber || clock.ShapeOf(text) != clock.NoTime
	})
}

// named returns the names of the table's columns, without the empty ones at its end.
func (h *headerLine) named() []string {
	names := slices.Clone(h.names)
	for i := range names {
		if h.isData {
			names[i] = "column" + strconv.Itoa(i+1)
		}
	}
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	return names
}
