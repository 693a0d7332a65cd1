package ingest

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"unicode"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/role"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// binding is where the parts of an event are, in rows that have the same names.
type binding struct {
	preset *preset
	header *field.Header
	fields [role.Count]field.Field
	// values are in the order of the decoder's.
	values []boundValue
	// custom is the preset's. signs are the quantities and amounts whose sign tells a refund.
	custom field.Field
	signs  []field.Field
	// constant is the field that was passed over as the type, for never changing.
	constant field.Field
	// guessed has the names that were only plausible.
	guessed Fields
	// idWithType is set for an id that the user did not name. It may be less than unique,
	// such as a product's, so only events of one type can repeat each other.
	idWithType bool
	// idIsOrder is set if the lines of an order share the id. Only a line that is the same throughout then repeats another.
	idIsOrder bool
	// eachUser is set if the user's field holds a list of users.
	eachUser bool
	// partial is set for a database's change that may lack its row.
	partial bool
	// needsKey and needsHeaders are set if a field may be there.
	needsKey, needsHeaders bool
	// list, if bound, is where a row may hold several events.
	list field.Field
	// batch is set if the list's elements may be whole records.
	batch bool
	// lacks is what such rows lack to hold an event themselves, and err says so.
	lacks []role.Lack
	err   error
}

// batchNames are the lists in which clients and exports send several records.
const batchNames = "batch,events,records,data"

// bind finds the parts of an event among names. A nil preset is recognised by them.
func (d *Decoder) bind(names []string, p *preset) *binding {
	h := field.NewHeader(names)
	if p == nil {
		p = recognise(h)
	}
	b, given := &binding{preset: p, header: h, partial: slices.Contains(names, partialMark)}, d.options.Fields
	// A group or a device has no anonymous id: that belongs to a person.
	if first, _, _ := strings.Cut(given.User, ","); first != "" && !role.User.IsUsual(first) {
		given.Anonymous = cmp.Or(given.Anonymous, field.None)
	}
	if given.Type != "" {
		given.Stage = cmp.Or(given.Stage, field.None)
	} else {
		b.custom = h.Bind(p.custom)
	}
	var wanted Fields
	for r := range role.Count {
		*wanted.all()[r] = cmp.Or(*given.all()[r], *p.fields.all()[r])
		expression := *wanted.all()[r]
		if r == role.User && !slices.Contains(names, expression) {
			expression, b.eachUser = strings.CutSuffix(expression, "[]")
		}
		b.fields[r] = h.Bind(expression)
	}
	rivals := [role.Count][]string{}
	for r := range role.Count {
		if *given.all()[r] != "" || *wanted.all()[r] == field.None {
			continue
		}
		if f := &b.fields[r]; f.Bound() && r >= role.ID && f.Is(f.First().Column) && b.isTaken(f.First().Column, r) {
			*f = field.Field{}
		} else if !f.Bound() {
			rivals[r] = d.find(b, r)
		}
	}
	typed := given.Type == field.None || d.options.DefaultType != "" && given.Type == ""
	for r, needed := range []bool{role.User: !b.fields[role.Anonymous].Bound(), role.Type: !typed, role.Time: d.inFile} {
		if needed && !b.fields[r].Bound() || rivals[r] != nil {
			b.lacks = append(b.lacks, role.Lack{Role: role.Role(r), Given: *wanted.all()[r], Rivals: rivals[r]})
		}
	}
	b.err = role.Explain(names, b.lacks)
	b.values, b.constant = d.values.bind(h), h.Bind(d.found.Constant)
	b.idWithType, b.idIsOrder = given.ID == "", b.fields[role.Order].Bound() && b.fields[role.Order].Expression == b.fields[role.ID].Expression
	b.needsKey = wanted.mention(keyName) || d.values.mention(keyName)
	b.needsHeaders = wanted.mention(headerPrefix) || d.values.mention(headerPrefix)
	if given.Type == field.None && d.options.DefaultType == "" {
		b.findSigns()
	}
	b.findList(&wanted)
	return b
}

// isTaken reports whether a column plays another role.
func (b *binding) isTaken(column int, but role.Role) bool {
	for r := range role.Count {
		if r != but && r != role.Order && b.fields[r].Is(column) {
			return true
		}
	}
	return false
}

// find looks for a role by its names, and returns those that have an equal claim if there are several.
// A column has one role. Those that a file's folders give come after its own.
func (d *Decoder) find(b *binding, r role.Role) (rivals []string) {
	h := b.header
	anonymous := r == role.User && (b.fields[role.Anonymous].Bound() || len(h.Bind(b.preset.fields.Anonymous).Alternatives) > 0 || role.Anonymous.Usual(h) != nil)
	for _, fromFolders := range []bool{false, true} {
		unfit := func(name string) bool {
			return b.isTaken(h.Column(name), r) || slices.Contains(d.partition.Names, name) != fromFolders
		}
		if usual := slices.DeleteFunc(r.Usual(h), unfit); len(usual) > 0 {
			b.fields[r] = h.Bind(usual[0])
			return nil
		}
		if !d.options.Guess || anonymous {
			continue
		}
		if plausible := slices.DeleteFunc(r.Plausible(h), unfit); len(plausible) > 1 {
			return plausible
		} else if len(plausible) == 1 {
			b.fields[r], *b.guessed.all()[r] = h.Bind(plausible[0]), plausible[0]
			return nil
		}
	}
	return nil
}

func (b *binding) findSigns() {
	for _, name := range b.header.Named(slices.Concat(role.Quantities, role.Totals, role.Prices)) {
		b.signs = append(b.signs, b.header.Bind(name))
	}
	if len(b.values) > 0 && b.values[0].number.Kind() == event.Amount {
		b.signs = append(b.signs, b.values[0].factors...)
	}
}

func (b *binding) findList(wanted *Fields) {
	kind, h := &b.fields[role.Type], b.header
	if path, _ := wanted.listPath(); path != "" {
		b.list = h.Bind(path)
		b.list.Expression = path // the members' names must start as the fields do
	}
	switch {
	case b.list.Bound():
	case !kind.Bound() && b.err != nil:
		b.list, b.batch = h.Bind(batchNames), true
	case kind.Bound() && kind.First().Path != "" && !unicode.IsDigit(rune(kind.First().Path[0])):
		// events.type means events[].type, if events turns out to be a list.
		b.list = h.Bind(h.Names[kind.First().Column])
	}
}

// uses reports whether any field reads a column.
func (b *binding) uses(column int) bool {
	fields := slices.Concat(b.fields[:], b.signs, []field.Field{b.custom, b.constant, b.list})
	for _, v := range b.values {
		fields = append(fields, v.factors...)
	}
	return b.idIsOrder || slices.ContainsFunc(fields, func(f field.Field) bool { return f.Reads(column) })
}

// needs says which columns of rows with these names are worth decoding. It is all of them if they do not hold an event as they are.
func (d *Decoder) needs(names []string) []bool {
	b, needed := d.bind(slices.Concat(names, d.partition.Names), d.preset), make([]bool, len(names))
	for i := range names {
		needed[i] = b.err != nil || b.preset.reshape != nil || d.describing || names[0] == plainMark || b.uses(i)
	}
	return needed
}

// maxCachedNames bounds the memory of bindings, in bytes of names.
const maxCachedNames = 256 << 10

func (d *Decoder) bindingFor(r *row.Row, p *preset) *binding {
	for _, recent := range &d.recent {
		if recent.binding != nil && recent.asked == p && slices.Equal(recent.header.Names, r.Names) {
			return recent.binding
		}
	}
	d.signature = d.signature[:0]
	if p != nil {
		d.signature = append(append(d.signature, p.name...), ':')
	}
	d.signature = append(d.signature, 0)
	for _, name := range r.Names {
		d.signature = append(binary.AppendUvarint(d.signature, uint64(len(name))), name...)
	}
	b := d.bindings[string(d.signature)]
	if b == nil {
		if d.cached += len(d.signature) + 64; d.cached > maxCachedNames {
			d.cached = len(d.signature)
			clear(d.bindings)
		}
		names := make([]string, len(r.Names))
		for i, name := range r.Names {
			names[i] = strings.Clone(name)
		}
		b = d.bind(names, p)
		d.bindings[string(d.signature)] = b
	}
	d.recent[0], d.recent[1] = askedBinding{b, p}, d.recent[0]
	return b
}

// askedBinding is a binding with the preset that it was asked for.
type askedBinding struct {
	*binding
	asked *preset
}

// rebind forgets all bindings, after a change to the options.
func (d *Decoder) rebind() {
	clear(d.bindings)
	clear(d.recent[:])
}
