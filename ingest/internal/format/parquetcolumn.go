package format

import (
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// column gives one cell for each row of a Parquet file, or for each element of a list of records.
type column struct {
	name  string
	shape shape
	// leaves are one, or a map's key and the values of which one is set.
	leaves []*leaf
	// members are a group's.
	members []*column
}

type shape uint8

const (
	single shape = iota
	// element is a member of the records in a list.
	element
	// list, keyed and group give JSON: of a list of single values, of a map, and of a record.
	list
	keyed
	group
)

// columnsOf names nested columns by their paths, such as user.id and events[].type. With whole, a record is one column instead.
func columnsOf(parent *parquet.Column, prefix string, whole bool) (all []*column) {
	for _, c := range parent.Columns() {
		name, repeated := prefix+c.Name(), c.Repeated()
		// A list or a map is a group of one repeated group, which in a list has one element.
		if inner := c.Columns(); len(inner) == 1 && inner[0].Repeated() {
			if c, repeated = inner[0], true; len(c.Columns()) == 1 {
				c = c.Columns()[0]
			}
		}
		switch key, value := c.Column("key"), c.Column("value"); {
		case c.MaxRepetitionLevel() > 1:
		case c.Leaf() && repeated:
			all = append(all, &column{name: name, shape: list, leaves: leavesOf(c)})
		case c.Leaf() && c.MaxRepetitionLevel() > 0:
			all = append(all, &column{name: name, shape: element, leaves: leavesOf(c)})
		case c.Leaf():
			all = append(all, &column{name: name, shape: single, leaves: leavesOf(c)})
		case repeated && key != nil && key.Leaf() && value != nil && len(c.Columns()) == 2:
			all = append(all, &column{name: name, shape: keyed, leaves: append(leavesOf(key), leavesOf(value)...)})
		case repeated:
			all = append(all, columnsOf(c, name+"[].", false)...)
		case whole:
			all = append(all, &column{name: name, shape: group, members: slices.DeleteFunc(columnsOf(c, "", true), (*column).isElement)})
		default:
			all = append(all, columnsOf(c, name+".", false)...)
		}
	}
	return all
}

func leavesOf(c *parquet.Column) (leaves []*leaf) {
	if c.Leaf() && c.MaxRepetitionLevel() <= 1 {
		return []*leaf{{column: c, write: parquetWriter(c.Type())}}
	}
	for _, inner := range c.Columns() {
		leaves = append(leaves, leavesOf(inner)...)
	}
	return leaves
}

func (c *column) isElement() bool { return c.shape == element }

func namesOf(columns []*column) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

func (c *column) eachLeaf(visit func(*leaf)) {
	for _, l := range c.leaves {
		visit(l)
	}
	for _, member := range c.members {
		member.eachLeaf(visit)
	}
}

// next returns the column's next cell. A record, a list or a map that holds nothing is absent.
func (c *column) next() (row.Cell, error) {
	if c.shape <= element {
		return c.leaves[0].next()
	}
	json, empty := []byte(nil), true
	add := func(name string, value row.Cell) {
		if json, empty = append(json, ','), empty && value.Kind == row.Absent; len(json) > row.MaxBytes {
			json = json[:len(json)-1]
			return
		}
		if c.shape != list {
			json = append(row.TextCell(name).AppendJSON(json), ':')
		}
		json = value.AppendJSON(json)
	}
	for _, member := range c.members {
		value, err := member.next()
		if err != nil {
			return value, err
		}
		add(member.name, value)
	}
	for more := c.shape != group; more; more = c.leaves[0].continues() {
		var key, value row.Cell
		for i, l := range c.leaves {
			switch next, err := l.next(); {
			case err != nil:
				return next, err
			case i == 0 && c.shape == keyed:
				key = next
			case value.Kind == row.Absent:
				value = next
			}
		}
		add(key.Text, value)
	}
	switch {
	case empty:
		return row.Cell{}, nil
	case len(json) >= row.MaxBytes:
		return row.Failed(row.ErrTooLarge), nil
	case c.shape == list:
		return row.Cell{Text: "[" + string(json[1:]) + "]", Kind: row.List}, nil
	}
	return row.Cell{Text: "{" + string(json[1:]) + "}", Kind: row.Object}, nil
}
