package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/nextwhen/nextwhen/event"
)

// binding is where the parts of an event are, in rows that have the same names.
type binding struct {
	preset *preset
	names  []string
	// fields are in the order of roles.
	fields    [len(roles)]field
	lifecycle field
	// values are in the order of the decoder's.
	values []boundValue
	// guessed has the names that were only plausible.
	guessed Fields
	// idWithType is set for an id that the user did not name. It may be less than unique,
	// such as a product's, so only events of one type can repeat each other.
	idWithType bool
	// needsKey and needsHeaders are set if a field may be there.
	needsKey, needsHeaders bool
	// list, if bound, is where a row may hold several events.
	list field
	// batch is set if the list's elements may be whole records.
	batch bool
	// err is why such rows hold no event themselves.
	err error
}

// batchNames are the lists in which clients and exports send several records.
const batchNames = "batch,events,records,data"

// bind finds the parts of an event among names. A nil preset is recognised by them.
func (d *Decoder) bind(names []string, p *preset) *binding {
	h := newHeader(names)
	if p == nil {
		p = recognise(h)
	}
	b, given := &binding{preset: p, names: names}, d.options.Fields
	// A group or a device has no anonymous id: that belongs to a person.
	if first, _, _ := strings.Cut(given.User, ","); first != "" && !slices.Contains(roles[userRole].usual, loosen(first)) {
		given.Anonymous = cmp.Or(given.Anonymous, none)
	}
	var wanted Fields
	for i := range roles {
		own, fromPreset := *given.all()[i], *p.fields.all()[i]
		*wanted.all()[i] = cmp.Or(own, fromPreset)
		b.fields[i] = h.bind(cmp.Or(own, fromPreset))
		if own == "" && fromPreset != none && !b.fields[i].bound() {
			b.find(i, h, d.options.Guess)
		}
	}
	b.idWithType = given.ID == ""
	b.values = d.values.bind(h)
	b.needsKey = wanted.mention(keyName) || d.values.mention(keyName)
	b.needsHeaders = wanted.mention(headerPrefix) || d.values.mention(headerPrefix)
	if given.Type == "" {
		b.lifecycle = h.bind(p.lifecycle)
	}
	for i, needed := range []bool{userRole: !b.fields[anonymousRole].bound(), typeRole: true, timeRole: d.inFile} {
		if needed && !b.fields[i].bound() && b.err == nil {
			b.err = roles[i].missing(b.fields[i].expression, h)
		}
	}
	b.findList(h, wanted)
	return b
}

// find looks for a role by its names.
func (b *binding) find(role int, h *header, guess bool) {
	name := roles[role].findUsual(h)
	anonymous := role == userRole && (h.bind(b.preset.fields.Anonymous).alternatives != nil || roles[anonymousRole].findUsual(h) != "")
	if name == "" && guess && !anonymous {
		var err error
		name, err = roles[role].guess(h)
		*b.guessed.all()[role], b.err = name, cmp.Or(b.err, err)
	}
	if name != "" {
		b.fields[role] = h.bind(name)
	}
}

func (b *binding) findList(h *header, wanted Fields) {
	kind := &b.fields[typeRole]
	if path, _ := wanted.listPath(); path != "" {
		b.list = h.bind(path)
		b.list.expression = path // the members' names must start as the fields do
	} else if !kind.bound() {
		b.list, b.batch = h.bind(batchNames), true
	} else if at := kind.alternatives[0][0]; at.path != "" && !isDigit(at.path[0]) {
		// events.type means events[].type, if events turns out to be a list.
		b.list = h.bind(h.names[at.column])
	}
}

// elements returns the list of events in a row, if there is one, and the prefix for their members' names.
func (b *binding) elements(r *row) (source, prefix string, ok bool) {
	for _, parts := range b.list.alternatives {
		if at := parts[0]; r.cells[at.column].text != "" {
			if found := r.cells[at.column].at(at.path); found.kind == list {
				if b.batch {
					return found.text, r.names[at.column] + eachMark, true
				}
				return found.text, b.list.expression + eachMark, true
			}
		}
	}
	return "", "", false
}

// event reads one event, all but its time, whose text it returns.
func (b *binding) event(cells []cell, scratch []byte) (e Event, time string, err error) {
	if b.err != nil {
		return e, "", b.err
	}
	var values [len(roles)]string
	for i := range b.fields {
		// An id that was not asked for is no reason to refuse a record.
		if values[i], err = b.fields[i].value(cells); err != nil && (i != idRole || !b.idWithType) {
			return e, "", err
		}
	}
	e.User, e.Type = wholeNumber(values[userRole]), wholeNumber(values[typeRole])
	if anonymous := wholeNumber(values[anonymousRole]); !isNull(anonymous) {
		if e.Anonymous = anonymous; isNull(e.User) {
			e.User = anonymous
		}
	}
	if e.User == "" || e.Type == "" {
		return e, "", b.emptyError(e.User == "")
	}
	if stage, _ := b.lifecycle.value(cells); !isNull(stage) && !strings.EqualFold(stage, "complete") {
		e.Type += ":" + strings.ToLower(stage)
	}
	e.Type = norm.NFC.String(e.Type)
	if id := values[idRole]; !isNull(id) {
		if scratch = append(scratch[:0], id...); b.idWithType {
			scratch = append(append(scratch, 0), e.Type...)
		}
		e.ID = event.HashID(scratch)
	}
	return e, values[timeRole], nil
}

func (b *binding) emptyError(user bool) error {
	if user {
		names := b.fields[userRole].expression
		if anonymous := &b.fields[anonymousRole]; anonymous.bound() {
			names = strings.TrimPrefix(names+","+anonymous.expression, ",")
		}
		return fmt.Errorf("no user: %s is empty", quote(names))
	}
	return fmt.Errorf("no type: %s is empty", quote(b.fields[typeRole].expression))
}

func (b *binding) isBookkeeping(e *Event) bool { return slices.Contains(b.preset.bookkeeping, e.Type) }

// isNull reports whether a value is how exports write a gap. It is asked only
// where a gap is allowed, so a user can still be named NA.
func isNull(value string) bool {
	switch value {
	case "", "null", "NULL", "NA", "NaN", "nan", "None", "undefined":
		return true
	}
	return false
}

// wholeNumber makes 17.0 the same name as 17: data frames write whole numbers
// that way once a column has a gap.
func wholeNumber(name string) string {
	if digits, ok := strings.CutSuffix(name, ".0"); ok && digits != "" && strings.Trim(digits, "0123456789") == "" {
		return digits
	}
	return name
}

// checkNames refuses names that cannot be stored or shown.
func checkNames(e *Event) error {
	for _, name := range [...]string{e.User, e.Type, e.Anonymous} {
		if len(name) > MaxNameBytes {
			return fmt.Errorf("%s is over the limit of %d bytes for a user or a type", quote(name), MaxNameBytes)
		}
		if !utf8.ValidString(name) {
			return fmt.Errorf("%s is %w", quote(name), errNotUTF8)
		}
	}
	return nil
}

// uses reports whether any field reads a column.
func (b *binding) uses(column int) bool {
	fields := append(b.fields[:], b.lifecycle)
	for _, v := range b.values {
		fields = append(fields, v.factors...)
	}
	for _, f := range fields {
		for _, parts := range f.alternatives {
			if slices.ContainsFunc(parts, func(r reference) bool { return r.column == column }) {
				return true
			}
		}
	}
	return false
}
