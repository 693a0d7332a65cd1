package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/numeral"
	"github.com/nextwhen/nextwhen/ingest/internal/role"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// valueReader reads the attributes and the amount of events.
type valueReader struct {
	named []*namedValue
	// mark is the decimal mark that the options give. usual is the one to expect
	// in a file that has not shown its own, and 0 on a topic.
	mark, usual numeral.Mark
	unread      []Unread
	// asked is set once an event's values have been read.
	asked bool
	// conflict is set once a file has shown two decimal marks where it matters.
	conflict error

	labels map[labelKey]event.Label
	// Attributes are cut from these.
	slab  []event.Attribute
	lists []event.Attributes
}

type labelKey struct {
	kind           event.Kind
	name, category string
}

// Bounds on a reader's memory: the labels that it knows, and the attributes that it allocates at once.
const maxLabels, slabSize = 1 << 14, 256

// namedValue is an attribute or the amount, and what the input has shown of it.
type namedValue struct {
	Attribute
	// number is the label of its numbers.
	number event.Label
	// seen is set once a row has had the field.
	seen  bool
	marks decimalMarks
}

// boundValue is where a named value is in rows that have the same names. Only an amount has several factors.
type boundValue struct {
	*namedValue
	factors []field.Field
}

var decimalMarkNames = map[DecimalMark]numeral.Mark{"": 0, DecimalPoint: numeral.Point, ".": numeral.Point, DecimalComma: numeral.Comma, ",": numeral.Comma}

func newValueReader(o *Options) (valueReader, error) {
	v := valueReader{labels: map[labelKey]event.Label{}}
	var known bool
	if v.mark, known = decimalMarkNames[o.DecimalMark]; !known {
		return v, fmt.Errorf("the decimal mark is %q: choose %s or %s", o.DecimalMark, DecimalPoint, DecimalComma)
	}
	if o.Amount != "" && o.Amount != field.None {
		v.named = append(v.named, &namedValue{Attribute: Attribute{Field: o.Amount, As: AsNumber}, number: event.NewLabel(event.Amount, o.Amount, "")})
	}
	for _, a := range o.Attributes {
		at := slices.IndexFunc(v.named, func(n *namedValue) bool { return n.Field == a.Field })
		switch {
		case a.Field == field.None:
		case at < 0:
			v.named = append(v.named, &namedValue{Attribute: a, number: event.NewLabel(event.Number, a.Field, "")})
		case a.As != "" && v.named[at].As != "" && a.As != v.named[at].As:
			return v, fmt.Errorf("%s is named both as a number and as a category", row.Quote(a.Field))
		default:
			v.named[at].As = cmp.Or(v.named[at].As, a.As)
		}
	}
	if len(v.named) > event.MaxAttributes {
		return v, fmt.Errorf("%d attributes are over the limit of %d, the amount among them", len(v.named), event.MaxAttributes)
	}
	for _, n := range v.named {
		if len(n.Field) > event.MaxLabelBytes {
			return v, fmt.Errorf("the attribute %s is over the limit of %d bytes for a name", row.Quote(n.Field), event.MaxLabelBytes)
		}
	}
	return v, nil
}

func (v *valueReader) mention(text string) bool {
	return slices.ContainsFunc(v.named, func(n *namedValue) bool { return strings.Contains(n.Field, text) })
}

func (v *valueReader) bind(h *field.Header) (values []boundValue) {
	for _, n := range v.named {
		// A process log's case:category is a column, and no field "case" with a kind.
		if whole := n.String(); n.As != "" && n.number.Kind() != event.Amount && slices.Contains(h.Names, whole) {
			n.Attribute, n.number = Attribute{Field: whole}, event.NewLabel(event.Number, whole, "")
		}
		expressions := []string{n.Field}
		if !slices.Contains(h.Names, n.Field) {
			expressions = strings.Split(field.Normalise(n.Field), "*")
		}
		b := boundValue{namedValue: n}
		for _, expression := range expressions {
			b.factors = append(b.factors, h.Bind(strings.TrimSpace(expression)))
		}
		values = append(values, b)
	}
	return values
}

// sums reports whether an attribute adds up over the lines of an order: if it is a quantity, a total or a product.
func sums(name string) bool {
	loose := field.Loosen(name)
	return slices.Contains(role.Quantities, loose) || slices.Contains(role.Totals, loose) || strings.Contains(name, "*")
}

func (b *boundValue) bound() bool {
	return !slices.ContainsFunc(b.factors, func(f field.Field) bool { return !f.Bound() })
}

// read returns the attributes of a row, or nil.
func (v *valueReader) read(values []boundValue, cells []row.Cell) *event.Attributes {
	start := v.reserve(len(values))
	v.asked = true
	for i := range values {
		switch a, err := v.readOne(&values[i], cells); {
		case err != nil:
			v.unread = append(v.unread, Unread{values[i].Field, err})
		case a != event.Attribute{}:
			v.slab = append(v.slab, a)
		}
	}
	return v.cut(start)
}

func (v *valueReader) reserve(attributes int) (start int) {
	if cap(v.slab)-len(v.slab) < attributes {
		v.slab = make([]event.Attribute, 0, slabSize)
	}
	return len(v.slab)
}

func (v *valueReader) cut(start int) *event.Attributes {
	if len(v.slab) == start {
		return nil
	}
	if len(v.lists) == cap(v.lists) {
		v.lists = make([]event.Attributes, 0, slabSize/4)
	}
	v.lists = append(v.lists, slices.Clip(v.slab[start:]))
	return &v.lists[len(v.lists)-1]
}

// readOne returns the zero Attribute for a missing value.
func (v *valueReader) readOne(b *boundValue, cells []row.Cell) (none event.Attribute, err error) {
	b.seen = b.seen || !slices.ContainsFunc(b.factors, func(f field.Field) bool { return !f.Exists(cells) })
	product := 1.0
	for i := range b.factors {
		c := b.factors[i].Cell(cells)
		switch {
		case c.Kind == row.Unreadable:
			return none, errors.New(c.Text)
		case c.Kind > row.Boolean:
			return none, fmt.Errorf("%s is not a single value: give a path into it", row.Quote(c.Text))
		case field.IsMissing(c.Text):
			return none, nil
		}
		mustBeNumber := b.As == AsNumber || len(b.factors) > 1
		n, isNumber := b.numeral(c)
		if !mustBeNumber && (!isNumber || n.Code) {
			return v.category(b.Field, c)
		}
		if !isNumber {
			return none, fmt.Errorf("%s is not a number", row.Quote(c.Text))
		}
		x, err := v.settle(b.namedValue, n, c.Text)
		if err != nil {
			return none, err
		}
		product *= x
	}
	if math.Abs(product) > event.MaxNumber {
		return none, fmt.Errorf("%g is over the limit of %g", product, event.MaxNumber)
	}
	return b.number.With(product), nil
}

// numeral reads a cell as a number, unless it is meant as a category.
func (n *namedValue) numeral(c row.Cell) (numeral.Numeral, bool) {
	if _, known := slices.BinarySearch(n.texts, c.Text); known || n.As == AsCategory || c.Kind == row.Boolean {
		return numeral.Numeral{}, false
	}
	return numeralOf(c)
}

func numeralOf(c row.Cell) (numeral.Numeral, bool) {
	if c.IsNumber() {
		return numeral.Exact(c.Text)
	}
	return numeral.Parse(c.Text)
}

func (v *valueReader) category(name string, c row.Cell) (event.Attribute, error) {
	c.Text = field.Text(c)
	label, known := v.labels[labelKey{event.Category, name, c.Text}]
	if known {
		return event.Attribute{Label: label}, nil
	}
	if !utf8.ValidString(c.Text) {
		return event.Attribute{}, fmt.Errorf("%s is %w", row.Quote(c.Text), row.ErrNotUTF8)
	}
	category := norm.NFC.String(field.WholeNumber(c.Text))
	if strings.EqualFold(category, "true") || strings.EqualFold(category, "false") {
		category = strings.ToLower(category)
	}
	if len(category) > event.MaxLabelBytes {
		return event.Attribute{}, fmt.Errorf("%s is over the limit of %d bytes for a category", row.Quote(category), event.MaxLabelBytes)
	}
	return event.Attribute{Label: v.remember(labelKey{event.Category, name, c.Text}, category)}, nil
}

func (v *valueReader) remember(written labelKey, category string) event.Label {
	if len(v.labels) == maxLabels {
		clear(v.labels)
	}
	label := event.NewLabel(written.kind, written.name, category)
	v.labels[labelKey{written.kind, label.Name(), strings.Clone(written.category)}] = label
	return label
}

// carried returns the attributes that AppendRecord wrote, from a row of them that starts with the amounts.
func (v *valueReader) carried(r *row.Row, amounts int) (*event.Attributes, error) {
	if len(r.Names) > event.MaxAttributes || amounts > 1 {
		return nil, fmt.Errorf("the record is over the limit of %d attributes, or of one amount", event.MaxAttributes)
	}
	start := v.reserve(len(r.Names))
	for i, c := range r.Cells {
		key := labelKey{event.Number, r.Names[i], ""}
		n, isNumber := numeral.Exact(c.Text)
		if i < amounts {
			key.kind = event.Amount
		} else if c.Kind == row.Text {
			key.kind, key.category = event.Category, c.Text
		}
		if key.kind != event.Category && (c.Kind != row.Number || !isNumber) || max(len(key.name), len(key.category)) > event.MaxLabelBytes || slices.Contains(r.Names[:i], key.name) {
			v.unread = append(v.unread, Unread{strings.Clone(key.name), fmt.Errorf("%s is not a value that nextwhen writes", row.Quote(c.Text))})
			continue
		}
		label, known := v.labels[key]
		if !known {
			label = v.remember(key, key.category)
		}
		if key.kind == event.Category {
			v.slab = append(v.slab, event.Attribute{Label: label})
		} else {
			v.slab = append(v.slab, label.With(n.Value(0)))
		}
	}
	return v.cut(start), nil
}
