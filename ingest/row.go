package ingest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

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
	object // text is its JSON
	list   // likewise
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

// get returns the first cell with exactly this name.
func (r *row) get(name string) cell {
	if at := slices.Index(r.names, name); at >= 0 {
		return r.cells[at]
	}
	return cell{}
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
		return cell{value.Raw, text}
	}
}

// at follows a gjson path into a cell. Text may hold JSON too, as in a CSV column of properties.
func (c cell) at(path string) cell {
	if path == "" {
		return c
	}
	value := gjson.Get(c.text, path)
	return cellOf(&value)
}

// eachElement visits the elements of a valid JSON list, and says which one failed.
func eachElement(json string, visit func(cell) error) (err error) {
	position := 0
	gjson.Result{Type: gjson.JSON, Raw: json}.ForEach(func(_, value gjson.Result) bool {
		position++
		if err = visit(cellOf(&value)); err != nil {
			err = fmt.Errorf("element %d: %w", position, err)
		}
		return err == nil
	})
	return err
}

var (
	errTooLarge      = fmt.Errorf("the record is over the limit of %d MiB", MaxRecordBytes>>20)
	errTooDeep       = fmt.Errorf("the record is nested past the limit of %d levels", MaxDepth)
	errTooManyFields = fmt.Errorf("the record is over the limit of %d fields", MaxFields)
	errNotUTF8       = errors.New("the record is not valid UTF-8")
	errNotObject     = errors.New("the record is not a JSON object")
)

// checkJSON refuses anything but valid JSON within the limits.
func checkJSON(json string) error {
	switch {
	case !utf8.ValidString(json):
		return errNotUTF8
	case tooDeep(json):
		return errTooDeep
	case !gjson.Valid(json):
		return syntaxError(json)
	}
	return nil
}

func tooDeep(json string) bool {
	if len(json) <= MaxDepth || strings.Count(json, "{")+strings.Count(json, "[") <= MaxDepth {
		return false
	}
	var nest nesting
	for i := range len(json) {
		if nest.step(json[i]); nest.depth > MaxDepth {
			return true
		}
	}
	return false
}

// nesting follows the brackets of JSON text.
type nesting struct {
	depth           int
	quoted, escaped bool
}

func (n *nesting) step(c byte) {
	switch {
	case n.escaped:
		n.escaped = false
	case c == '"':
		n.quoted = !n.quoted
	case n.quoted:
		n.escaped = c == '\\'
	case c == '{' || c == '[':
		n.depth++
	case c == '}' || c == ']':
		n.depth--
	}
}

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
