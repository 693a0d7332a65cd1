package ingest

import (
	"fmt"
	"maps"
	"slices"
)

// valueTally is how each named value fared in some files, by its name.
type valueTally map[string]*valueCount

type valueCount struct {
	unread      int
	firstUnread error
	seen        bool
	// lacking says that a file has no such field.
	lacking error
}

func (t valueTally) of(name string) *valueCount {
	if t[name] == nil {
		t[name] = &valueCount{}
	}
	return t[name]
}

// checkValues refuses a table that has no column for a named value.
func (r *fileReader) checkValues(b *binding, names []string) error {
	for i := range b.values {
		if v := &b.values[i]; b.preset.reshape == nil && !v.bound() && !slices.Contains(r.options.optional, v.Field) {
			return r.lacks(v.Field, names)
		}
	}
	return nil
}

func (r *fileReader) lacks(name string, names []string) error {
	flag := "--attribute"
	if name == r.options.Amount {
		flag = "--amount-field"
	}
	return fmt.Errorf("%s is not among the fields %s; check %s", quote(name), quoteAll(names), flag)
}

// countValues counts the values of a row that could not be read.
func (r *fileReader) countValues(line int) error {
	for _, u := range r.values.unread {
		count := r.tally.of(u.Field)
		if count.unread++; count.firstUnread == nil {
			count.firstUnread = r.locate(line, u.Cause)
		}
	}
	if r.values.conflict != nil {
		return r.locate(line, r.values.conflict)
	}
	return nil
}

// endValues notes which of the named values a file had.
func (r *fileReader) endValues() error {
	for _, n := range r.values.named {
		if err := n.marks.check(); err != nil {
			return fmt.Errorf("%s: %w", quote(n.Field), err)
		}
		if count := r.tally.of(n.Field); n.seen {
			count.seen = true
		} else if count.lacking == nil && r.last != nil {
			count.lacking = fmt.Errorf("%s: %w", r.name(), r.lacks(n.Field, r.last.names))
		}
	}
	return nil
}

// report returns the notes on the values, or an error if the files have no such field as one names.
func (t valueTally) report(o *Options, read *Summary) (notes []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		switch count := t[name]; {
		case count.unread > 0:
			notes = append(notes, fmt.Sprintf("%s could not be read in %d events, and is missing there. The first: %v", quote(name), count.unread, count.firstUnread))
		case count.seen || count.lacking == nil:
		case slices.Contains(o.optional, name) || read.Cut:
			notes = append(notes, fmt.Sprintf("no event has the field %s, so it is missing in all", quote(name)))
		default:
			return nil, count.lacking
		}
	}
	return notes, nil
}
