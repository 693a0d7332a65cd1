package ingest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// cell is one value of a row. Numbers keep their digits, so that long ids stay exact.
type cell struct {
	text string
	kind kind
}

type kind uint8

const (
	absent kind = iota // or null
	text
	number
	boolean
	object     // text is its JSON
	list       // likewise
	unreadable // text is why, which matters only if a field needs the cell
)

// row is a record as named cells.
type row struct {
	names []string
	cells []cell
}

func (r *row) add(name string, value cell) {
	r.names, r.cells = append(r.names, name), append(r.cells, value)
}

func (r *row) truncate(n int) { r.names, r.cells = r.names[:n], r.cells[:n] }

// size is about the memory that the row takes.
func (r *row) size() (bytes int) {
	for i, name := range r.names {
		bytes += 40 + len(name) + len(r.cells[i].text)
	}
	return bytes
}

// get returns the first cell with exactly this name.
func (r *row) get(name string) cell {
	if at := slices.Index(r.names, name); at >= 0 {
		return r.cells[at]
	}
	return cell{}
}

// set replaces the cell with this name, or adds it.
func (r *row) set(name string, value cell) {
	if at := slices.Index(r.names, name); at >= 0 {
		r.cells[at] = value
	} else {
		r.add(name, value)
	}
}

// addMembers adds the members of a valid JSON object, with a prefix before their names.
func (r *row) addMembers(prefix, json string) {
	gjson.Result{Type: gjson.JSON, Raw: json}.ForEach(func(name, value gjson.Result) bool {
		r.add(prefix+name.Str, cellOf(&value))
		return len(r.names) <= MaxFields
	})
}

func cellOf(value *gjson.Result) cell {
	switch value.Type {
	case gjson.Null:
		return cell{}
	case gjson.String:
		return cell{value.Str, text}
	case gjson.Number:
		return cell{value.Raw, number}
	case gjson.JSON:
		if value.Raw[0] == '[' {
			return cell{value.Raw, list}
		}
		return cell{value.Raw, object}
	default:
		return cell{value.Raw, boolean}
	}
}

// at follows a gjson path into a cell. Text may hold JSON too, as in a CSV column of properties.
func (c cell) at(path string) cell {
	if path == "" || c.kind == unreadable {
		return c
	}
	if c.kind == text && tooDeep(c.text) {
		return cell{errTooDeep.Error(), unreadable}
	}
	value := gjson.Get(c.text, path)
	return cellOf(&value)
}

const byteOrderMark = "\ufeff"

var (
	errTooLarge      = fmt.Errorf("the record is over the limit of %d MiB", MaxRecordBytes>>20)
	errTooDeep       = fmt.Errorf("the record is nested past the limit of %d levels", MaxDepth)
	errTooManyFields = fmt.Errorf("the record is over the limit of %d fields", MaxFields)
	errNotUTF8       = errors.New("not valid UTF-8")
	errNotObject     = errors.New("the record is not a JSON object")
)

// quote makes a user's text short and safe for a message.
func quote(s string) string {
	const most = 60
	if len(s) > most {
		return strconv.Quote(strings.ToValidUTF8(s[:most], "")) + "…"
	}
	return strconv.Quote(s)
}

// quoteAll lists names for a message.
func quoteAll(names []string) string {
	const most = 20
	var quoted []string
	for _, name := range names[:min(most, len(names))] {
		quoted = append(quoted, quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
