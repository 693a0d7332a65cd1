package ingest

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nextwhen/nextwhen/event"
)

// binding is where the parts of an event are, in rows that have the same names.
type binding struct {
	preset                          *preset
	user, anonymous, kind, time, id field
	// list, if bound, holds the row's events, whose members get the prefix.
	list   field
	prefix string
	// err is why such rows hold no event themselves.
	err error
}

// batchNames are the lists that analytics clients send several records in.
const batchNames = "batch,events"

// bind finds the parts of an event among names. A nil preset is recognised by them.
func (d *Decoder) bind(names []string, p *preset) *binding {
	h := newHeader(names)
	if p == nil {
		p = recognise(h)
	}
	fields := d.options.Fields.or(p.fields)
	b := &binding{preset: p}
	for i, r := range []*role{&userRole, &typeRole, &timeRole, &idRole, &anonymousRole} {
		if expression := fields.all()[i]; *expression == "" && (p == noPreset || r.flag != "") {
			var err error
			if *expression, err = r.find(h, d.guess); b.err == nil {
				b.err = err
			}
		}
	}
	b.user, b.kind, b.time = h.bind(fields.User), h.bind(fields.Type), h.bind(fields.Time)
	b.id, b.anonymous = h.bind(fields.ID), h.bind(fields.Anonymous)
	switch {
	case b.err != nil:
	case !b.user.bound() && !b.anonymous.bound():
		b.err = userRole.missing(fields.User, h)
	case !b.kind.bound():
		b.err = typeRole.missing(fields.Type, h)
	case !b.time.bound() && d.inFile:
		b.err = timeRole.missing(fields.Time, h)
	}
	if path, _ := fields.listPath(); path != "" {
		b.list, b.prefix = h.bind(path), path+eachMark
	} else if !b.kind.bound() {
		b.list = h.bind(batchNames)
	}
	return b
}

// event reads one event, all but its time, whose text it returns.
func (b *binding) event(cells []cell) (e Event, time string, err error) {
	if b.err != nil {
		return e, "", b.err
	}
	var values [5]string
	for i, f := range [...]*field{&b.user, &b.anonymous, &b.kind, &b.time, &b.id} {
		if values[i], err = f.value(cells); err != nil {
			return e, "", err
		}
	}
	e.User, e.Anonymous, e.Type, time = values[0], values[1], values[2], values[3]
	if values[4] != "" {
		e.ID = event.HashID([]byte(values[4]))
	}
	if e.User == "" || e.User == e.Anonymous {
		e.User, e.Anonymous = e.Anonymous, ""
	}
	switch {
	case e.User == "":
		return e, "", fmt.Errorf("no user: %s is empty", quote(strings.Trim(b.user.expression+","+b.anonymous.expression, ",")))
	case e.Type == "":
		return e, "", fmt.Errorf("no type: %s is empty", quote(b.kind.expression))
	}
	return e, time, nil
}

func (b *binding) isBookkeeping(e Event) bool { return slices.Contains(b.preset.bookkeeping, e.Type) }

// checkNames refuses names that cannot be stored or shown.
func checkNames(e *Event) error {
	for _, name := range [...]string{e.User, e.Type, e.Anonymous} {
		if len(name) > MaxNameBytes {
			return fmt.Errorf("%s is over the limit of %d bytes for a user or a type", quote(name), MaxNameBytes)
		}
		if !utf8.ValidString(name) {
			return fmt.Errorf("%s is not valid UTF-8", quote(name))
		}
	}
	return nil
}
