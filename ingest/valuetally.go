package ingest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/role"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
	"github.com/nextwhen/nextwhen/ingest/internal/survey"
	"github.com/nextwhen/nextwhen/internal/display"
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

// checkValues refuses a table that has no column for some of the named values.
func (r *fileReader) checkValues(b *binding) error {
	var lacking []string
	for i := range b.values {
		if v := &b.values[i]; !v.bound() && !slices.Contains(r.options.optional, v.Field) {
			lacking = append(lacking, v.Field)
		}
	}
	return r.lacks(b.header.Names, lacking...)
}

// lacks explains that rows with some names lack named values. It is nil for none.
func (r *fileReader) lacks(names []string, lacking ...string) error {
	var parts []string
	among := "the fields " + row.QuoteAll(names)
	for _, name := range lacking {
		flag := "--attribute"
		if name == r.options.Amount {
			flag = "--amount-field"
		}
		parts = append(parts, fmt.Sprintf("%s is not among %s; check %s%s", row.Quote(name), among, flag, role.Perhaps(survey.Nearest(name, r.paths))))
		among = "them"
	}
	if parts == nil {
		return nil
	}
	return errors.New(strings.Join(parts, "; and "))
}

// countUnread counts the values of a row that could not be read.
func (r *fileReader) countUnread(line int) {
	for _, u := range r.values.unread {
		count := r.tally.of(u.Field)
		if count.unread++; count.firstUnread == nil {
			count.firstUnread = r.locate(line, u.Cause)
		}
	}
}

// endValues notes which of the named values a file had.
func (r *fileReader) endValues() error {
	for _, n := range r.values.named {
		if err := n.marks.check(); err != nil {
			return fmt.Errorf("%s: %w", row.Quote(n.Field), err)
		}
		if count := r.tally.of(n.Field); n.seen {
			count.seen = true
		} else if count.lacking == nil && r.values.asked {
			count.lacking = fmt.Errorf("%s: %w", r.name(), r.lacks(r.paths, n.Field))
		}
	}
	return nil
}

// report notes what became of the values, or returns an error if the files have no such field as one names.
func (t valueTally) report(o *Options, read *Summary) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(t)) {
		switch count := t[name]; {
		case count.unread > 0:
			read.note(fmt.Sprintf("values of %s that could not be read, and count as missing: %s. The first: %v", row.Quote(name), display.Count(count.unread), count.firstUnread))
		case count.seen || count.lacking == nil:
		case slices.Contains(o.optional, name) || read.Cut:
			read.note(fmt.Sprintf("no event has the field %s, so it is missing in all", row.Quote(name)))
		default:
			errs = append(errs, count.lacking)
		}
	}
	return errors.Join(errs...)
}
