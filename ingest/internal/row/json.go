package row

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// ParseJSON returns valid JSON within the limits as a cell, and refuses anything else.
// Python's NaN and Infinity count as null.
func ParseJSON(source string) (Cell, error) {
	source = strings.TrimPrefix(source, ByteOrderMark)
	switch {
	case !utf8.ValidString(source):
		return Cell{}, ErrNotUTF8
	case tooDeep(source):
		return Cell{}, ErrTooDeep
	case !gjson.Valid(source):
		mended := withoutNaN(source)
		if !gjson.Valid(mended) {
			return Cell{}, syntaxError(source)
		}
		source = mended
	}
	value := gjson.Parse(source)
	return cellOf(&value), nil
}

func withoutNaN(source string) string {
	if !strings.Contains(source, "NaN") && !strings.Contains(source, "Infinity") {
		return source
	}
	var mended strings.Builder
	var nest Nesting
	copied := 0
	for i := range len(source) {
		if nest.Step(source[i]); nest.Quoted || i < copied {
			continue
		}
		for _, word := range [...]string{"NaN", "Infinity", "-Infinity"} {
			if strings.HasPrefix(source[i:], word) {
				mended.WriteString(source[copied:i] + "null")
				copied = i + len(word)
			}
		}
	}
	return mended.String() + source[copied:]
}

// syntaxError explains invalid JSON, which the fast validator only detects.
func syntaxError(invalid string) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(invalid), &struct{}{})); ok {
		return fmt.Errorf("invalid JSON at byte %d: %w", syntax.Offset, syntax)
	}
	return errors.New("invalid JSON")
}

func tooDeep(source string) bool {
	if len(source) <= MaxDepth || strings.Count(source, "{")+strings.Count(source, "[") <= MaxDepth {
		return false
	}
	var nest Nesting
	for i := range len(source) {
		if nest.Step(source[i]); nest.Depth > MaxDepth {
			return true
		}
	}
	return false
}

// Nesting follows the brackets of JSON text.
type Nesting struct {
	Depth           int
	Quoted, escaped bool
}

// Step takes the next byte.
func (n *Nesting) Step(c byte) {
	switch {
	case n.escaped:
		n.escaped = false
	case c == '"':
		n.Quoted = !n.Quoted
	case n.Quoted:
		n.escaped = c == '\\'
	case c == '{' || c == '[':
		n.Depth++
	case c == '}' || c == ']':
		n.Depth--
	}
}

// AddMembers adds the members of a valid JSON object, with a prefix before their names.
func (r *Row) AddMembers(prefix, json string) {
	gjson.Result{Type: gjson.JSON, Raw: json}.ForEach(func(name, value gjson.Result) bool {
		if prefix != "" {
			name.Str = prefix + name.Str
		}
		r.Add(name.Str, cellOf(&value))
		return len(r.Names) <= MaxFields
	})
}

func cellOf(value *gjson.Result) Cell {
	switch value.Type {
	case gjson.Null:
		return Cell{}
	case gjson.String:
		return Cell{value.Str, Text}
	case gjson.Number:
		return Cell{value.Raw, Number}
	case gjson.JSON:
		if value.Raw[0] == '[' {
			return Cell{value.Raw, List}
		}
		return Cell{value.Raw, Object}
	default:
		return Cell{value.Raw, Boolean}
	}
}

// AppendJSON appends the cell as a JSON value.
func (c Cell) AppendJSON(dst []byte) []byte {
	switch c.Kind {
	case Absent, Unreadable:
		return append(dst, "null"...)
	case Text:
		return gjson.AppendJSONString(dst, c.Text)
	}
	return append(dst, c.Text...)
}

// EachElement visits the elements of a valid JSON list, and says which one failed.
func EachElement(source string, visit func(Cell) error) (err error) {
	position := 0
	gjson.Result{Type: gjson.JSON, Raw: source}.ForEach(func(_, value gjson.Result) bool {
		position++
		if err = visit(cellOf(&value)); err != nil {
			err = fmt.Errorf("element %d: %w", position, err)
		}
		return err == nil
	})
	return err
}
