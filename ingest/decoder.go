package ingest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nextwhen/nextwhen/event"
)

// Decoder turns records into events. It is for one goroutine at a time.
type Decoder struct {
	options Options
	preset  *preset // nil if each record shows its own
	clock   clock
	// inFile is set when records have no timestamp to fall back on.
	inFile bool
	// guess lets names that are only possible count.
	guess bool

	bindings  map[string]*binding
	signature []byte

	// The record in hand.
	record *Record
	row    row
	events []Event
	skip   Skip
}

// NewDecoder checks the options and returns a decoder that follows them.
func NewDecoder(options Options) (*Decoder, error) {
	for _, expression := range options.Fields.all() {
		*expression = otherEachMarks.Replace(*expression)
	}
	if _, err := options.Fields.listPath(); err != nil {
		return nil, err
	}
	d := &Decoder{options: options, clock: newClock(options), bindings: map[string]*binding{}}
	if options.Preset != "" {
		var err error
		if d.preset, err = presetNamed(options.Preset); err != nil {
			return nil, err
		}
	}
	return d, options.Types.validate()
}

// Decode returns a record's events, in a slice that the next call reuses. A
// record that gives none, or only links, comes with its kind of Skip. An error
// that is not ErrUnavailable is the reason to reject the whole record.
func (d *Decoder) Decode(_ context.Context, record Record) ([]Event, Skip, error) {
	if len(record.Value) > MaxRecordBytes {
		return nil, "", errTooLarge
	}
	if len(record.Value) == 0 {
		return nil, Tombstone, nil
	}
	d.begin()
	d.record = &record
	return d.finish(d.readJSON(string(record.Value)))
}

func (d *Decoder) begin() { d.events, d.skip = d.events[:0], Bookkeeping }

func (d *Decoder) finish(err error) ([]Event, Skip, error) {
	if err != nil {
		return nil, "", err
	}
	return d.events, d.skip, nil
}

// readJSON reads an object, or a list of them.
func (d *Decoder) readJSON(json string) error {
	if err := checkJSON(json); err != nil {
		return err
	}
	value := gjson.Parse(json)
	whole := cellOf(&value)
	if whole.kind == list {
		return eachElement(whole.text, d.readObject)
	}
	return d.readObject(whole)
}

func (d *Decoder) readObject(value cell) error {
	if value.kind != object {
		return errNotObject
	}
	d.row.truncate(0)
	d.row.addMembers("", value.text)
	if d.row.isPlain() {
		e, err := plainEvent(&d.row)
		if err != nil {
			return err
		}
		return d.accept(e)
	}
	b := d.bindingFor(d.preset)
	if !b.list.bound() {
		return d.readEvent(b, d.row.cells)
	}
	at := b.list.alternatives[0][0]
	events := d.row.cells[at.column].at(at.path)
	outer := len(d.row.names)
	return eachElement(events.text, func(element cell) error {
		d.row.truncate(outer)
		d.row.addMembers(b.prefix, element.text)
		return d.readEvent(d.bindingFor(d.preset), d.row.cells)
	})
}

// bindingFor returns the binding of the row in hand.
func (d *Decoder) bindingFor(p *preset) *binding {
	d.signature = d.signature[:0]
	for _, name := range d.row.names {
		d.signature = append(append(d.signature, name...), 0xff)
	}
	b := d.bindings[string(d.signature)]
	if b == nil {
		b = d.bind(slices.Clone(d.row.names), p)
		d.bindings[string(d.signature)] = b
	}
	return b
}

func (d *Decoder) readEvent(b *binding, cells []cell) error {
	e, time, err := b.event(cells)
	if err != nil {
		return err
	}
	switch {
	case time != "":
		read, err := d.clock.parse(time)
		if err != nil {
			return err
		}
		e.Time, e.Undated = read.time, read.undated
	case d.record != nil && !d.record.Time.IsZero():
		e.Time = event.FromTime(d.record.Time)
	default:
		return fmt.Errorf("no time: %s is empty", quote(strings.TrimSpace(b.time.expression)))
	}
	if b.isBookkeeping(e) {
		e.Type = ""
	}
	return d.accept(e)
}

// accept applies the rules on types, and keeps what is left of an event.
func (d *Decoder) accept(e Event) error {
	if !e.LinkOnly() {
		if e.Type = d.options.Types.rename(e.Type); d.options.Types.keeps(e.Type) {
			d.skip = ""
		} else if e.Type = ""; d.skip != "" {
			d.skip = Filtered
		}
	}
	if e.LinkOnly() && e.Anonymous == "" {
		return nil
	}
	d.events = append(d.events, e)
	return checkNames(&e)
}
