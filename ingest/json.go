package ingest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// parseJSON returns valid JSON within the limits as a cell, and refuses anything else.
func parseJSON(source string) (cell, error) {
	source = strings.TrimPrefix(source, byteOrderMark)
	switch {
	case !utf8.ValidString(source):
		return cell{}, errNotUTF8
	case tooDeep(source):
		return cell{}, errTooDeep
	case !gjson.Valid(source):
		return cell{}, syntaxError(source)
	}
	value := gjson.Parse(source)
	return cellOf(&value), nil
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
	var nest nesting
	for i := range len(source) {
		if nest.step(source[i]); nest.depth > MaxDepth {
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

// eachElement visits the elements of a valid JSON list, and says which one failed.
func eachElement(source string, visit func(cell) error) (err error) {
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
