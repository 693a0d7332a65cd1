package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/unicode/norm"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/clock"
	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/numeral"
	"github.com/nextwhen/nextwhen/ingest/internal/role"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
	"github.com/nextwhen/nextwhen/ingest/internal/survey"
)

// The types of a log that has none.
const purchase, refund = "purchase", "refund"

// aside is what only files need to know of an event.
type aside struct {
	// monthFirst and again are those of its clock.Reading.
	monthFirst event.Time
	again      time.Duration
	// order and refund are those of a spool.Event.
	order  uint64
	refund bool
}

// readEvent reads the one event of a row, whose user's cell is given.
func (d *Decoder) readEvent(b *binding, cells []row.Cell, user row.Cell) error {
	var e Event
	var also aside
	skip, err := d.readUser(&e, b, cells, user)
	if skip != "" {
		d.leaveOut(skip)
		return nil
	}
	if err == nil {
		e.Type, err = d.readType(b, cells)
	}
	if err != nil {
		return err
	}
	if also.refund = len(b.signs) > 0 && slices.ContainsFunc(b.signs, func(f field.Field) bool { return isNegative(f.Cell(cells)) }); also.refund {
		e.Type = refund
	}
	if e.ID, err = d.readID(b, cells, e.Type); err != nil {
		return err
	}
	read, err := d.readTime(b, cells)
	if err != nil {
		return err
	}
	e.Time, e.Undated, also.monthFirst, also.again = read.Time, read.Undated, read.MonthFirst, read.Again
	if b.fields[role.Order].Bound() {
		also.order = d.orderOf(&e, b, cells)
	}
	if slices.Contains(b.preset.bookkeeping, e.Type) {
		e.Type = ""
	}
	if d.last = b; d.options.Guess {
		d.keepGuesses(b)
	}
	return d.accept(e, also, b.values, cells)
}

// readUser reads the user and the anonymous id, or says why the event is nobody's.
func (d *Decoder) readUser(e *Event, b *binding, cells []row.Cell, user row.Cell) (Skip, error) {
	// Where only a row's key is logged, its other columns are empty or zero.
	if b.partial && (user.Text == "" || user.Text == "0" || field.IsPlaceholder(user.Text)) {
		return Rowless, nil
	}
	if b.err != nil {
		return "", b.err
	}
	var err error
	if e.User, err = userOf(&b.fields[role.User], user); err != nil {
		return "", err
	}
	if f := &b.fields[role.Anonymous]; f.Bound() {
		anonymous, err := userOf(f, f.Cell(cells))
		if err != nil {
			return "", err
		}
		switch known := !field.IsNull(e.User) && !field.IsPlaceholder(e.User); {
		case field.IsNull(anonymous):
		case field.IsPlaceholder(anonymous) || slices.Contains(d.found.Placeholders, anonymous):
			if !known {
				return Placeholder, nil
			}
		case known:
			e.Anonymous = anonymous
		default:
			e.User, e.Anonymous = anonymous, anonymous
		}
	}
	if e.User == "" {
		names := b.fields[role.User].Expression
		if anonymous := &b.fields[role.Anonymous]; anonymous.Bound() {
			names = strings.TrimPrefix(names+","+anonymous.Expression, ",")
		}
		return "", fmt.Errorf("no user: %s is empty", row.Quote(names))
	}
	return "", nil
}

func userOf(f *field.Field, c row.Cell) (string, error) {
	if c.IsRounded() {
		return "", fmt.Errorf("user %s was rounded by a spreadsheet or as a floating-point number: export the column as text, or as a whole number", row.Quote(c.Text))
	}
	if strings.HasPrefix(c.Text, "[") {
		if _, isList := c.Elements(); isList {
			return "", fmt.Errorf("%s holds the list %s: for one event each, give --user-field '%s[]'", row.Quote(f.Expression), row.Quote(c.Text), f.Expression)
		}
	}
	name, err := f.Name(c)
	return field.WholeNumber(name), err
}

func (d *Decoder) readType(b *binding, cells []row.Cell) (string, error) {
	kind, err := b.fields[role.Type].Value(cells)
	if err != nil {
		return "", err
	}
	if b.custom.Bound() && slices.Contains(b.preset.customTypes, kind) {
		custom, _ := b.custom.Value(cells)
		kind = cmp.Or(custom, kind)
	}
	if kind = cmp.Or(field.WholeNumber(kind), d.options.DefaultType); kind == "" && b.fields[role.Type].Bound() {
		return "", fmt.Errorf("no type: %s is empty", row.Quote(b.fields[role.Type].Expression))
	}
	if b.constant.Bound() {
		if other, _ := b.constant.Value(cells); other != d.found.ConstantValue && !field.IsMissing(other) {
			d.question = role.Explain(nil, []role.Lack{{Role: role.Type, Rivals: []string{b.constant.Expression, b.fields[role.Type].Expression}}})
		}
	}
	if b.fields[role.Stage].Bound() {
		if stage, _ := b.fields[role.Stage].Value(cells); !field.IsNull(stage) && !survey.IsEnd(stage) {
			kind += ":" + strings.ToLower(stage)
		}
	}
	if !isASCII(kind) {
		kind = norm.NFC.String(kind)
	}
	return cmp.Or(kind, purchase), nil
}

func isNegative(c row.Cell) bool {
	if !strings.ContainsAny(c.Text, "-(−") {
		return false
	}
	n, ok := numeralOf(c)
	return ok && n.Value(numeral.Point) < 0
}

func (d *Decoder) readID(b *binding, cells []row.Cell, kind string) (uint32, error) {
	if !b.fields[role.ID].Bound() {
		return 0, nil
	}
	id, err := b.fields[role.ID].Value(cells)
	if err != nil && !b.idWithType { // one that was not asked for is no reason to refuse a record
		return 0, err
	}
	if field.IsNull(id) {
		return 0, nil
	}
	if d.scratch = append(d.scratch[:0], id...); b.idWithType {
		d.scratch = append(append(d.scratch, 0), kind...)
	}
	for i := 0; i < len(cells) && b.idIsOrder; i++ {
		d.scratch = append(append(d.scratch, 0), cells[i].Text...)
	}
	return event.HashID(d.scratch), nil
}

// orderOf returns what the lines of an event's order share, or 0 if it has none.
func (d *Decoder) orderOf(e *Event, b *binding, cells []row.Cell) uint64 {
	order, _ := b.fields[role.Order].Value(cells)
	if field.IsMissing(order) {
		return 0
	}
	d.scratch = append(append(append(d.scratch[:0], e.User...), 0), field.WholeNumber(order)...)
	if b.fields[role.Type].Bound() {
		d.scratch = append(append(d.scratch, 0), e.Type...)
	}
	return max(1, xxhash.Sum64(d.scratch))
}

func (d *Decoder) readTime(b *binding, cells []row.Cell) (clock.Reading, error) {
	f := &b.fields[role.Time]
	c := f.Cell(cells)
	if d.timed = c.Text != ""; c.Kind == row.Object || c.Kind == row.List {
		return d.clock.ParseParts(c)
	}
	switch written, err := f.Name(c); {
	case err != nil:
		return clock.Reading{}, err
	case written != "":
		return d.clock.Parse(written)
	case d.record.Time.Unix() > 0:
		return clock.OnCalendar(d.record.Time, "of the record")
	}
	return clock.Reading{}, fmt.Errorf("no time: %s is empty", row.Quote(cmp.Or(f.Expression, "time")))
}

// accept applies the rules on types, and keeps what is left of an event.
func (d *Decoder) accept(e Event, also aside, values []boundValue, cells []row.Cell) error {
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
	if most := d.mostEvents(); len(d.events) == most {
		return fmt.Errorf("the record is over the limit of %d events", most)
	}
	if d.events = append(d.events, e); d.inFile {
		d.asides = append(d.asides, also)
	}
	return checkNames(&e)
}

func (d *Decoder) mostEvents() int {
	if d.inFile {
		return maxRowEvents
	}
	return MaxRecordEvents
}

// maxRowEvents bounds the events in one row of a file.
const maxRowEvents = 1_000_000

// checkNames refuses names that cannot be stored or shown.
func checkNames(e *Event) error {
	for _, name := range [...]string{e.User, e.Type, e.Anonymous} {
		if len(name) > MaxNameBytes {
			return fmt.Errorf("%s is over the limit of %d bytes for a user or a type", row.Quote(name), MaxNameBytes)
		}
		if !isASCII(name) && !utf8.ValidString(name) {
			return fmt.Errorf("%s is %w", row.Quote(name), row.ErrNotUTF8)
		}
	}
	return nil
}

// isASCII spares short names the general routines, which take a tenth of the time to read a table.
func isASCII(name string) bool {
	var bits byte
	for i := range len(name) {
		bits |= name[i]
	}
	return bits < utf8.RuneSelf
}
