package row

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// At follows a gjson path into a cell. Text may hold JSON too, as in a CSV column of properties.
func (c Cell) At(path string) Cell {
	if path == "" {
		return c
	}
	found, _ := c.Find(path)
	return found
}

// Find is At, and also reports whether the path exists, even if it leads to null.
func (c Cell) Find(path string) (found Cell, exists bool) {
	if path == "" || c.Kind == Unreadable {
		return c, true
	}
	if c.Kind == Text && tooDeep(c.Text) {
		return Failed(ErrTooDeep), true
	}
	value := gjson.Get(c.Text, path)
	if !value.Exists() && strings.HasPrefix(c.Text, "[") {
		if pairs, ok := c.pairs(); ok {
			at := slices.IndexFunc(pairs.Names, func(key string) bool { return gjson.Escape(key) == path })
			if at >= 0 {
				return pairs.Cells[at], true
			}
		}
	}
	return cellOf(&value), value.Exists()
}

// pairs reads a list of keys and values, which is how BigQuery and GA4 write a map.
// GA4 gives a value one member for each type, of which one is set.
func (c Cell) pairs() (r Row, ok bool) {
	gjson.Parse(c.Text).ForEach(func(_, pair gjson.Result) bool {
		key, value := pair.Get("key"), pair.Get("value")
		if value.IsObject() {
			value.ForEach(func(_, typed gjson.Result) bool {
				value = typed
				return typed.Type == gjson.Null
			})
		}
		r.Add(key.Str, cellOf(&value))
		ok = key.Type == gjson.String
		return ok
	})
	return r, ok
}

// Members returns what a path can reach in one step, if the cell is an object, or text or pairs that stand for one.
func (c Cell) Members() (r Row, ok bool) {
	if strings.HasPrefix(c.Text, "[") && !tooDeep(c.Text) {
		return c.pairs()
	}
	if c.Kind == Text && strings.HasPrefix(c.Text, "{") {
		c, _ = ParseJSON(c.Text)
	}
	if c.Kind == Object {
		r.AddMembers("", c.Text)
	}
	return r, c.Kind == Object
}

// Elements returns those of a list. Text may hold one too, as JSON or as Python prints it.
func (c Cell) Elements() (all []Cell, ok bool) {
	if c.Kind == Text && strings.HasPrefix(c.Text, "[") {
		list, err := ParseJSON(c.Text)
		if err != nil && !strings.Contains(c.Text, `"`) {
			list, _ = ParseJSON(strings.ReplaceAll(c.Text, "'", `"`))
		}
		c = list
	}
	if c.Kind != List {
		return nil, false
	}
	_ = EachElement(c.Text, func(element Cell) error {
		all = append(all, element)
		return nil
	})
	return all, true
}

// wrappers name the only member of an object that stands for a single value, in MongoDB's JSON and Avro's.
var wrappers = strings.Fields("$oid $date $numberLong $numberInt $numberDouble $numberDecimal string int long float double boolean")

// Unwrapped returns the single value that an object stands for, or else the cell itself.
func (c Cell) Unwrapped() Cell {
	for c.Kind == Object {
		members, _ := c.Members()
		if len(members.Names) != 1 || !slices.Contains(wrappers, members.Names[0]) {
			break
		}
		c = members.Cells[0]
	}
	return c
}
