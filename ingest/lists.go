package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/clock"
	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/role"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
	"github.com/nextwhen/nextwhen/internal/display"
)

// maxRepeatedBytes bounds the work on a list, each of whose elements is read with the record around it.
const maxRepeatedBytes = 256 << 20

var errTooMuchShared = fmt.Errorf("the fields that the list's events share are over the limit of %d MiB, counted once for each", maxRepeatedBytes>>20)

// elements returns the list of records in a row, if there is one, and the prefix for their members' names.
func (b *binding) elements(r *row.Row) (source, prefix string, ok bool) {
	for _, parts := range b.list.Alternatives {
		if found := parts[0].In(r.Cells); found.Kind == row.List && b.batch {
			return found.Text, r.Names[parts[0].Column] + field.EachMark, true
		} else if found.Kind == row.List {
			return found.Text, b.list.Expression + field.EachMark, true
		}
	}
	return "", "", false
}

// readElements reads each record of a list: by itself if it is whole, and otherwise with the row around it.
func (d *Decoder) readElements(b *binding, r *row.Row, p *preset, source, prefix string) error {
	if b.preset != noPreset {
		p = b.preset
	}
	outer, inner, shared, repeated := len(r.Names), &row.Row{}, r.Size()-len(source), 0
	return row.EachElement(source, func(element row.Cell) error {
		if element.Kind != row.Object {
			return errNotObject
		}
		if b.batch {
			inner.Truncate(0)
			inner.AddMembers("", element.Text)
			switch whole, err := d.prepare(inner, p); {
			case whole == nil:
				return err
			case whole.list.Bound() && !whole.batch, whole.err == nil && whole.guessed.User == "":
				return d.readBound(whole, inner, p)
			}
		}
		if repeated += shared; repeated > maxRepeatedBytes {
			return errTooMuchShared
		}
		r.Truncate(outer)
		r.AddMembers(prefix, element.Text)
		part, err := d.prepare(r, cmp.Or(p, noPreset))
		if part == nil {
			return err
		}
		return d.readCells(part, r.Cells)
	})
}

// readCells reads a row's event, or one for each element if its times are a list.
func (d *Decoder) readCells(b *binding, cells []row.Cell) error {
	if f := &b.fields[role.Time]; f.Bound() && strings.HasPrefix(cells[f.First().Column].Text, "[") && f.First().Path == "" {
		c := cells[f.First().Column]
		if times, ok := c.Elements(); ok && (b.hasListedTypes(cells) || !clock.IsListedDate(c)) {
			return d.readParallel(b, cells, len(times))
		}
	}
	return d.readUsers(b, cells)
}

func (b *binding) hasListedTypes(cells []row.Cell) bool {
	_, listed := b.fields[role.Type].Cell(cells).Elements()
	return listed
}

// readParallel takes the first element of each list that is as long as that of times, then the second, and so on.
func (d *Decoder) readParallel(b *binding, cells []row.Cell, length int) error {
	lists, one, shared := map[int][]row.Cell{}, slices.Clone(cells), 0
	for column, c := range cells {
		switch list, ok := c.Elements(); {
		case ok && len(list) == length:
			lists[column] = list
		case ok && b.fields[role.Type].Is(column):
			return fmt.Errorf("the record has %s and %s", display.Counted(length, "time"), display.Counted(len(list), "type"))
		case b.uses(column):
			shared += len(c.Text)
		}
	}
	if shared*length > maxRepeatedBytes {
		return errTooMuchShared
	}
	for i := range length {
		for column, list := range lists {
			one[column] = list[i]
		}
		if err := d.readUsers(b, one); err != nil {
			return fmt.Errorf("element %d: %w", i+1, err)
		}
	}
	return nil
}

// readUsers reads a row's event for its user, or for each of a list of them.
func (d *Decoder) readUsers(b *binding, cells []row.Cell) error {
	if d.observe != nil {
		d.observe(b, &row.Row{Names: b.header.Names, Cells: cells})
		return nil
	}
	user := b.fields[role.User].Cell(cells)
	if !b.eachUser || b.err != nil {
		return d.readEvent(b, cells, user)
	}
	users, isList := user.Elements()
	if !isList && !field.IsMissing(user.Text) {
		users = []row.Cell{user}
	}
	if whole := (row.Row{Names: b.header.Names, Cells: cells}); (whole.Size()-len(user.Text))*len(users) > maxRepeatedBytes {
		return errTooMuchShared
	}
	for _, user := range users {
		if err := d.readEvent(b, cells, user); err != nil {
			return err
		}
	}
	return nil
}
