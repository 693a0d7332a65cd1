// Package row holds a record of any format as named cells.
package row

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Limits on a record.
const (
	MaxBytes  = 16 << 20
	MaxDepth  = 100
	MaxFields = 20_000
)

// The reasons to refuse a record of any format.
var (
	ErrTooLarge      = fmt.Errorf("the record is over the limit of %d MiB", MaxBytes>>20)
	ErrTooDeep       = fmt.Errorf("the record is nested past the limit of %d levels", MaxDepth)
	ErrTooManyFields = fmt.Errorf("the record is over the limit of %d fields", MaxFields)
	ErrNotUTF8       = errors.New("not valid UTF-8")
)

// ByteOrderMark may begin any text.
const ByteOrderMark = "\ufeff"

// Cell is one value of a row. Numbers keep their digits, so that long ids stay exact.
type Cell struct {
	Text string
	Kind Kind
}

// Kind says what a cell holds. Those after Boolean are no single value.
type Kind uint8

// The kinds of cell.
const (
	// Absent is also null.
	Absent Kind = iota
	Text
	Number
	// Rounded is a floating-point number too large to have kept its last digits.
	Rounded
	Boolean
	// Object and List have their JSON as text.
	Object
	List
	// Unreadable has the reason as text, which matters only if a field needs the cell.
	Unreadable
)

// TextCell returns a cell of text.
func TextCell(text string) Cell { return Cell{text, Text} }

// Failed returns an Unreadable cell.
func Failed(err error) Cell { return Cell{err.Error(), Unreadable} }

// IsNumber reports whether a program wrote the cell as a number.
func (c Cell) IsNumber() bool { return c.Kind == Number || c.Kind == Rounded }

// Row is a record as named cells.
type Row struct {
	Names []string
	Cells []Cell
}

// Add appends a cell.
func (r *Row) Add(name string, value Cell) {
	r.Names, r.Cells = append(r.Names, name), append(r.Cells, value)
}

// AddAll appends the cells of another row.
func (r *Row) AddAll(other *Row) {
	r.Names, r.Cells = append(r.Names, other.Names...), append(r.Cells, other.Cells...)
}

// Clone returns a copy with texts of its own.
func (r *Row) Clone() *Row {
	own := &Row{}
	for i, c := range r.Cells {
		own.Add(strings.Clone(r.Names[i]), Cell{strings.Clone(c.Text), c.Kind})
	}
	return own
}

// Truncate keeps the first n cells.
func (r *Row) Truncate(n int) { r.Names, r.Cells = r.Names[:n], r.Cells[:n] }

// Size is about the memory that the row takes.
func (r *Row) Size() (bytes int) {
	for i, name := range r.Names {
		bytes += 40 + len(name) + len(r.Cells[i].Text)
	}
	return bytes
}

// Get returns the first cell with exactly this name.
func (r *Row) Get(name string) Cell {
	if at := slices.Index(r.Names, name); at >= 0 {
		return r.Cells[at]
	}
	return Cell{}
}

// Set replaces the cell with this name, or adds it.
func (r *Row) Set(name string, value Cell) {
	if at := slices.Index(r.Names, name); at >= 0 {
		r.Cells[at] = value
	} else {
		r.Add(name, value)
	}
}

// Quote makes a user's text short and safe for a message.
func Quote(s string) string {
	const most = 60
	if len(s) > most {
		return strconv.Quote(strings.ToValidUTF8(s[:most], "")) + "…"
	}
	return strconv.Quote(s)
}

// QuoteAll lists names for a message.
func QuoteAll(names []string) string {
	const most = 20
	var quoted []string
	for _, name := range names[:min(most, len(names))] {
		quoted = append(quoted, Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
