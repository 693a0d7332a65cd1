package ingest

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

// Decoder turns records into events. It is for one goroutine at a time.
type Decoder struct {
	options  Options
	preset   *preset // nil if each record shows its own
	clock    clock
	registry registry
	values   valueReader
	// inFile is set when records have no timestamp to fall back on.
	inFile bool
	// verbatim is Files.Verbatim.
	verbatim bool

	// bindings are kept by the signature of their names, and cached counts those bytes.
	bindings  map[string]*binding
	cached    int
	signature []byte
	scratch   [256]byte
	// last is the binding of the last event, and timed whether that had a time of its own.
	last  *binding
	timed bool

	// The record in hand, and what it has given so far.
	record envelope
	row    row
	events []Event
	skip   Skip
	// monthFirst has each event's time if its date were month-first, in a file that has not settled that.
	monthFirst []event.Time
}

// NewDecoder checks the options and returns a decoder that follows them.
func NewDecoder(options Options) (*Decoder, error) {
	for _, expression := range options.Fields.all() {
		*expression = otherEachMarks.Replace(*expression)
	}
	d := &Decoder{options: options, clock: newClock(options), bindings: map[string]*binding{}}
	var listErr, presetErr, orderErr, registryErr, valuesErr error
	_, listErr = options.Fields.listPath()
	d.preset, presetErr = presetNamed(options.Preset)
	if order := options.DateOrder; order != "" && order != DayFirst && order != MonthFirst {
		orderErr = fmt.Errorf("the date order is %q: choose %s or %s", order, DayFirst, MonthFirst)
	}
	d.registry, registryErr = newRegistry(options.Registry)
	d.values, valuesErr = newValueReader(&options)
	if err := errors.Join(listErr, presetErr, orderErr, registryErr, valuesErr, options.Types.validate()); err != nil {
		return nil, err
	}
	return d, nil
}

// Layout says where and how events were found.
type Layout struct {
	// Preset is the envelope, or empty if there was none.
	Preset string
	// Fields has the expressions that applied. Time is empty for a record's own timestamp.
	Fields Fields
	// Settled has the fields that make another decoder with this Preset find the same, without guessing.
	Settled Fields
	// TimeUnit is the unit of numeric times, or 0 for dates.
	TimeUnit time.Duration
	// DateOrder is empty unless dates ended with their year.
	DateOrder DateOrder
}

// Layout describes the last event that was decoded.
func (d *Decoder) Layout() Layout {
	if d.last == nil {
		return Layout{}
	}
	layout := Layout{Preset: d.last.preset.name, TimeUnit: d.clock.lastUnit, DateOrder: d.clock.lastOrder}
	layout.Settled = d.options.Fields
	for i := range d.last.fields {
		if f := &d.last.fields[i]; f.bound() && (i != timeRole || d.timed) {
			*layout.Fields.all()[i] = f.expression
			if d.last.preset == noPreset && i <= timeRole {
				*layout.Settled.all()[i] = f.expression
			}
		}
	}
	return layout
}

// begin forgets the last record. One that turns out to hold nothing is an empty batch.
func (d *Decoder) begin() {
	d.events, d.monthFirst, d.skip = d.events[:0], d.monthFirst[:0], Bookkeeping
	d.row.truncate(0)
	d.values.unread = d.values.unread[:0]
}

func (d *Decoder) readJSON(source string) error {
	value, err := parseJSON(source)
	if err != nil {
		return err
	}
	return d.readValue(value)
}

// readValue reads an object, or a list of them.
func (d *Decoder) readValue(value cell) error {
	if value.kind == list {
		return eachElement(value.text, d.readObject)
	}
	return d.readObject(value)
}

func (d *Decoder) readObject(value cell) error {
	if value.kind != object {
		return errNotObject
	}
	d.row.truncate(0)
	d.row.addMembers("", value.text)
	if d.row.isPlain() {
		return d.readPlain()
	}
	if !unwrapConnect(&d.row) {
		d.leaveOut(Tombstone)
		return nil
	}
	return d.readRow(&d.row, d.preset)
}

// readRow reads the event of a row, or the events of the list that it holds.
func (d *Decoder) readRow(r *row, p *preset) error {
	b, err := d.prepare(r, p)
	if b == nil {
		return err
	}
	source, prefix, ok := b.elements(r)
	if !ok {
		return d.readEvent(b, r.cells)
	}
	if b.preset != noPreset {
		p = b.preset
	}
	outer, inner, shared, repeated := len(r.names), &row{}, r.size()-len(source), 0
	return eachElement(source, func(element cell) error {
		if element.kind != object {
			return errNotObject
		}
		if b.batch {
			inner.truncate(0)
			inner.addMembers("", element.text)
			if whole, err := d.prepare(inner, p); whole == nil {
				return err
			} else if whole.err == nil && whole.guessed.User == "" {
				return d.readEvent(whole, inner.cells)
			}
		}
		if repeated += shared; repeated > maxRepeatedBytes {
			return fmt.Errorf("the fields that the list's events share are over the limit of %d MiB, counted once for each", maxRepeatedBytes>>20)
		}
		r.truncate(outer)
		r.addMembers(prefix, element.text)
		part, err := d.prepare(r, cmp.Or(p, noPreset))
		if part == nil {
			return err
		}
		return d.readEvent(part, r.cells)
	})
}

// maxRepeatedBytes bounds the work on a list, each of whose elements is read with the record around it.
const maxRepeatedBytes = 256 << 20

// prepare completes a row with what its envelope adds, and returns its binding.
// That is nil if the row holds no action, or on an error.
func (d *Decoder) prepare(r *row, p *preset) (*binding, error) {
	if len(r.names) > MaxFields {
		return nil, errTooManyFields
	}
	b, width := d.bindingFor(r, p), len(r.names)
	if b.preset.reshape != nil && !b.preset.reshape(r) {
		return nil, nil
	}
	if err := d.addKeyAndHeaders(r, b); err != nil {
		return nil, err
	}
	if len(r.names) > width {
		b = d.bindingFor(r, b.preset)
	}
	return b, nil
}

// maxCachedNames bounds the memory of bindings, in bytes of names.
const maxCachedNames = 256 << 10

func (d *Decoder) bindingFor(r *row, p *preset) *binding {
	d.signature = d.signature[:0]
	if p != nil {
		d.signature = append(append(d.signature, p.name...), ':')
	}
	d.signature = append(d.signature, 0)
	for _, name := range r.names {
		d.signature = append(binary.AppendUvarint(d.signature, uint64(len(name))), name...)
	}
	if b := d.bindings[string(d.signature)]; b != nil {
		return b
	}
	if d.cached += len(d.signature) + 64; d.cached > maxCachedNames {
		d.cached = len(d.signature)
		clear(d.bindings)
	}
	names := make([]string, len(r.names))
	for i, name := range r.names {
		names[i] = strings.Clone(name)
	}
	b := d.bind(names, p)
	d.bindings[string(d.signature)] = b
	return b
}

func (d *Decoder) readEvent(b *binding, cells []cell) error {
	e, written, err := b.event(cells, d.scratch[:])
	if err != nil {
		return err
	}
	var read reading
	switch {
	case written != "":
		read, err = d.clock.parse(written)
	case d.record.Time.Unix() > 0:
		read, err = onCalendar(d.record.Time, "of the record")
	default:
		err = fmt.Errorf("no time: %s is empty", quote(cmp.Or(b.fields[timeRole].expression, "time")))
	}
	if err != nil {
		return err
	}
	if e.Time, e.Undated = read.time, read.undated; b.isBookkeeping(&e) {
		e.Type = ""
	}
	if d.last, d.timed = b, written != ""; d.options.Guess {
		d.keepGuesses(b)
	}
	return d.accept(e, cmp.Or(read.monthFirst, read.time), b.values, cells)
}

// keepGuesses holds later records to the first one's guesses. Otherwise one that
// lacks its user would be filed under some other field.
func (d *Decoder) keepGuesses(b *binding) {
	for i, own := range d.options.Fields.all() {
		*own = cmp.Or(*own, *b.guessed.all()[i])
	}
	d.options.Guess = false
	clear(d.bindings)
}

// accept applies the rules on types, and keeps what is left of an event.
func (d *Decoder) accept(e Event, monthFirst event.Time, values []boundValue, cells []cell) error {
	if !e.LinkOnly() {
		if e.Type = d.options.Types.rename(e.Type); d.options.Types.keeps(e.Type) {
			if d.skip = ""; len(values) > 0 {
				e.Attributes = d.values.read(values, cells)
			}
		} else {
			e.Type, e.Attributes = "", nil
			d.leaveOut(Filtered)
		}
	}
	if e.LinkOnly() && !e.Links() {
		return nil
	}
	if len(d.events) == MaxRecordEvents && !d.inFile {
		return fmt.Errorf("the record is over the limit of %d events", MaxRecordEvents)
	}
	d.events, d.monthFirst = append(d.events, e), append(d.monthFirst, monthFirst)
	return checkNames(&e)
}

// leaveOut gives the record its kind of skip, unless it has an event already.
func (d *Decoder) leaveOut(kind Skip) {
	if d.skip != "" {
		d.skip = kind
	}
}
