package ingest

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/ingest/internal/clock"
	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/registry"
	"github.com/nextwhen/nextwhen/ingest/internal/role"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
	"github.com/nextwhen/nextwhen/ingest/internal/survey"
)

// Decoder turns records into events. It is for one goroutine at a time.
type Decoder struct {
	options  Options
	preset   *preset // nil if each record shows its own
	clock    clock.Clock
	registry *registry.Registry
	values   valueReader
	// found is what a survey of the first rows has found.
	found survey.Findings
	// observe, if not nil, is shown each row in place of reading it. With describing, no column is left out.
	observe    func(*binding, *row.Row)
	describing bool

	// inFile is set when records have no timestamp to fall back on. verbatim is Files.Verbatim.
	inFile, verbatim bool
	// partition has the columns that a file's folders give each of its rows.
	partition row.Row
	// question is set once a file's rows have shown that an earlier reading may be wrong.
	question error

	// bindings are kept by the signature of their names, and cached counts those bytes.
	bindings      map[string]*binding
	recent        [2]askedBinding
	cached        int
	signature     []byte
	scratch       []byte
	snowplowNeeds []bool
	// last is the binding of the last event, and timed whether that had a time of its own.
	last  *binding
	timed bool

	// The record in hand, and what it has given so far. In a file, each event has an aside.
	record envelope
	row    row.Row
	events []Event
	asides []aside
	skip   Skip
}

// NewDecoder checks the options and returns a decoder that follows them.
func NewDecoder(options Options) (*Decoder, error) {
	for _, expression := range options.Fields.all() {
		*expression = field.Normalise(*expression)
	}
	d := &Decoder{options: options, clock: clock.New(options.clock()), bindings: map[string]*binding{}}
	var listErr, presetErr, registryErr, valuesErr error
	_, listErr = options.Fields.listPath()
	d.preset, presetErr = presetNamed(options.Preset)
	d.registry, registryErr = registry.New(options.Registry)
	d.values, valuesErr = newValueReader(&options)
	if err := errors.Join(listErr, presetErr, d.clock.Validate(), registryErr, valuesErr, options.Types.validate()); err != nil {
		return nil, err
	}
	d.registry.Needs = d.needs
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
	// TimeUnit is the unit of numeric times, or 0 for dates. DayNumbers is set if those were numbers.
	TimeUnit   time.Duration
	DayNumbers DayNumbers
	// DateOrder is empty unless dates had need of one.
	DateOrder DateOrder
}

// Layout describes the last event that was decoded.
func (d *Decoder) Layout() Layout {
	if d.last == nil {
		return Layout{}
	}
	layout := Layout{Preset: d.last.preset.name, Settled: d.options.Fields, TimeUnit: d.clock.LastUnit, DayNumbers: d.clock.Days, DateOrder: d.clock.LastOrder}
	for r := range role.Count {
		if f := &d.last.fields[r]; f.Bound() && (r != role.Time || d.timed) {
			expression := f.Expression
			if r == role.User && d.last.eachUser {
				expression += "[]"
			}
			if *layout.Fields.all()[r] = expression; d.last.preset == noPreset && r <= role.Time {
				*layout.Settled.all()[r] = expression
			}
		}
	}
	return layout
}

// CheckTimes returns an error if the times so far could mean two things. It refuses a file at its end.
func (d *Decoder) CheckTimes() error { return d.clock.Check() }

// begin forgets the last record. One that turns out to hold nothing is an empty batch.
func (d *Decoder) begin() {
	d.events, d.asides, d.skip = d.events[:0], d.asides[:0], Bookkeeping
	d.row.Truncate(0)
	d.values.unread = d.values.unread[:0]
}

// leaveOut gives the record its kind of skip, unless it has an event already.
func (d *Decoder) leaveOut(kind Skip) {
	if d.skip != "" {
		d.skip = kind
	}
}

func (d *Decoder) readJSON(source string) error {
	value, err := row.ParseJSON(source)
	if err != nil {
		return err
	}
	return d.readValue(value)
}

// readValue reads an object, or a list of them.
func (d *Decoder) readValue(value row.Cell) error {
	if value.Kind == row.Text { // a producer may have encoded its JSON twice
		if inner, err := row.ParseJSON(value.Text); err == nil {
			value = inner
		}
	}
	if value.Kind == row.List {
		return row.EachElement(value.Text, d.readObject)
	}
	return d.readObject(value)
}

var errNotObject = errors.New("the record is not a JSON object")

func (d *Decoder) readObject(value row.Cell) error {
	if value.Kind != row.Object {
		return errNotObject
	}
	d.row.Truncate(0)
	d.row.AddMembers("", value.Text)
	return d.readMembers()
}

// readMembers reads the record whose members are in the decoder's row.
func (d *Decoder) readMembers() error {
	if isPlain(&d.row) {
		return d.readPlain()
	}
	if !unwrapConnect(&d.row) {
		d.leaveOut(Tombstone)
		return nil
	}
	return d.readRow(&d.row, d.preset)
}

// readRow reads the event of a row, or the events of the list that it holds.
func (d *Decoder) readRow(r *row.Row, p *preset) error {
	b, err := d.prepare(r, p)
	if b == nil {
		return err
	}
	return d.readBound(b, r, p)
}

func (d *Decoder) readBound(b *binding, r *row.Row, p *preset) error {
	if source, prefix, ok := b.elements(r); ok {
		return d.readElements(b, r, p, source, prefix)
	}
	return d.readCells(b, r.Cells)
}

// prepare completes a row with what its envelope adds, and returns its binding.
// That is nil if the row holds no action, or on an error.
func (d *Decoder) prepare(r *row.Row, p *preset) (*binding, error) {
	if len(r.Names) > MaxFields {
		return nil, row.ErrTooManyFields
	}
	b, width := d.bindingFor(r, p), len(r.Names)
	if b.preset.reshape != nil && !b.preset.reshape(r) {
		return nil, nil
	}
	if err := d.addKeyAndHeaders(r, b); err != nil {
		return nil, err
	}
	for i, name := range d.partition.Names {
		if !slices.Contains(r.Names, name) {
			r.Add(name, d.partition.Cells[i])
		}
	}
	if len(r.Names) > width {
		b = d.bindingFor(r, b.preset)
	}
	return b, nil
}

// keepGuesses holds later records to the first one's guesses. Otherwise one that
// lacks its user would be filed under some other field.
func (d *Decoder) keepGuesses(b *binding) {
	for r, own := range d.options.Fields.all() {
		*own = cmp.Or(*own, *b.guessed.all()[r])
	}
	d.options.Guess = false
	d.rebind()
}
