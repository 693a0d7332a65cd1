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
	"github.com/nextwhen/nextwhen/ingest/internal/numeral"
)

// valueReader reads the attributes and the amount of events.
type valueReader struct {
	named []*namedValue
	// mark is the decimal mark that the options give. usual is the one to expect
	// in a file that has not shown its own, and 0 on a topic.
	mark, usual numeral.Mark
	unread      []Unread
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
	factors []field
}

var decimalMarkNames = map[DecimalMark]numeral.Mark{"": 0, DecimalPoint: numeral.Point, ".": numeral.Point, DecimalComma: numeral.Comma, ",": numeral.Comma}

func newValueReader(o *Options) (valueReader, error) {
	v := valueReader{labels: map[labelKey]event.Label{}}
	var known bool
	if v.mark, known = decimalMarkNames[o.DecimalMark]; !known {
		return v, fmt.Errorf("the decimal mark is %q: choose %s or %s", o.DecimalMark, DecimalPoint, DecimalComma)
	}
	if o.Amount != "" && o.Amount != none {
		v.named = append(v.named, &namedValue{Attribute: Attribute{Field: o.Amount, As: AsNumber}, number: event.NewLabel(event.Amount, o.Amount, "")})
	}
	for _, a := range o.Attributes {
		at := slices.IndexFunc(v.named, func(n *namedValue) bool { return n.Field == a.Field })
		switch {
		case a.Field == none:
		case at < 0:
			v.named = append(v.named, &namedValue{Attribute: a, number: event.NewLabel(event.Number, a.Field, "")})
		case a.As != "" && v.named[at].As != "" && a.As != v.named[at].As:
			return v, fmt.Errorf("%s is named both as a number and as a category", quote(a.Field))
		default:
			v.named[at].As = cmp.Or(v.named[at].As, a.As)
		}
	}
	if len(v.named) > event.MaxAttributes {
		return v, fmt.Errorf("%d attributes are over the limit of %d, the amount among them", len(v.named), event.MaxAttributes)
	}
	for _, n := range v.named {
		if len(n.Field) > event.MaxLabelBytes {
			return v, fmt.Errorf("the attribute %s is over the limit of %d bytes for a name", quote(n.Field), event.MaxLabelBytes)
		}
	}
	return v, nil
}

func (v *valueReader) mention(text string) bool {
	return slices.ContainsFunc(v.named, func(n *namedValue) bool { return strings.Contains(n.Field, text) })
}

func (v *valueReader) bind(h *header) (values []boundValue) {
	for _, n := range v.named {
		expressions := []string{n.Field}
		if !slices.Contains(h.names, n.Field) {
			expressions = strings.Split(otherEachMarks.Replace(n.Field), "*")
		}
		b := boundValue{namedValue: n}
		for _, expression := range expressions {
			b.factors = append(b.factors, h.bind(strings.TrimSpace(expression)))
		}
		values = append(values, b)
	}
	return values
}

func (b *boundValue) bound() bool {
	return !slices.ContainsFunc(b.factors, func(f field) bool { return !f.bound() })
}

// read returns the attributes of a row, or nil.
func (v *valueReader) read(values []boundValue, cells []cell) *event.Attributes {
	start := v.reserve(len(values))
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
func (v *valueReader) readOne(b *boundValue, cells []cell) (none event.Attribute, err error) {
	product := 1.0
	for i := range b.factors {
		c := b.factors[i].cell(cells)
		if !b.seen && i == len(b.factors)-1 {
			b.seen = b.factors[i].exists(cells)
		}
		switch {
		case c.kind == unreadable:
			return none, errors.New(c.text)
		case c.kind > boolean:
			return none, fmt.Errorf("%s is not a single value: give a path into it", quote(c.text))
		case isGap(c.text):
			return none, nil
		}
		mustBeNumber := b.As == AsNumber || len(b.factors) > 1
		n, isNumber := b.numeral(c)
		if !mustBeNumber && (!isNumber || n.Code) {
			return v.category(b.Field, c)
		}
		if !isNumber {
			return none, fmt.Errorf("%s is not a number", quote(c.text))
		}
		x, err := v.settle(b.namedValue, n, c.text)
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

// isGap reports whether an attribute's text is how exports write a missing value.
func isGap(text string) bool {
	switch text {
	case "N/A", "n/a", "#N/A", "<NA>", "NaT", "-", `\N`:
		return true
	}
	return isNull(text)
}

// numeral reads a cell as a number, unless it is meant as a category.
func (n *namedValue) numeral(c cell) (numeral.Numeral, bool) {
	if _, known := slices.BinarySearch(n.texts, c.text); known || n.As == AsCategory || c.kind == boolean {
		return numeral.Numeral{}, false
	}
	if c.kind == number {
		return numeral.Exact(c.text)
	}
	return numeral.Parse(c.text)
}

func (v *valueReader) category(name string, c cell) (event.Attribute, error) {
	if c.kind == number {
		c.text = plainNumber(c.text)
	}
	label, known := v.labels[labelKey{event.Category, name, c.text}]
	if known {
		return event.Attribute{Label: label}, nil
	}
	if !utf8.ValidString(c.text) {
		return event.Attribute{}, fmt.Errorf("%s is %w", quote(c.text), errNotUTF8)
	}
	category := norm.NFC.String(wholeNumber(c.text))
	if strings.EqualFold(category, "true") || strings.EqualFold(category, "false") {
		category = strings.ToLower(category)
	}
	if len(category) > event.MaxLabelBytes {
		return event.Attribute{}, fmt.Errorf("%s is over the limit of %d bytes for a category", quote(category), event.MaxLabelBytes)
	}
	return event.Attribute{Label: v.remember(labelKey{event.Category, name, c.text}, category)}, nil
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
func (v *valueReader) carried(r *row, amounts int) (*event.Attributes, error) {
	if len(r.names) > event.MaxAttributes || amounts > 1 {
		return nil, fmt.Errorf("the record is over the limit of %d attributes, or of one amount", event.MaxAttributes)
	}
	start := v.reserve(len(r.names))
	for i, c := range r.cells {
		key := labelKey{event.Number, r.names[i], ""}
		n, isNumber := numeral.Exact(c.text)
		if i < amounts {
			key.kind = event.Amount
		} else if c.kind == text {
			key.kind, key.category = event.Category, c.text
		}
		if key.kind != event.Category && (c.kind != number || !isNumber) || max(len(key.name), len(key.category)) > event.MaxLabelBytes || slices.Contains(r.names[:i], key.name) {
			v.unread = append(v.unread, Unread{strings.Clone(key.name), fmt.Errorf("%s is not a value that nextwhen writes", quote(c.text))})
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

// decimalMarks is what one field's numbers have shown of their decimal mark.
type decimalMarks struct {
	// shown is the mark of the first number that told, which is shownBy.
	shown   numeral.Mark
	shownBy string
	// assumed is the mark by which the first doubtful number was read, which is doubtful.
	assumed  numeral.Mark
	doubtful string
	// small is set by a whole number below 1000. Beside it, 1,234 is in the thousands.
	small bool
}

func errDecimalMark(text string) error {
	return fmt.Errorf("%s could be a fraction or in the thousands: give --decimal-mark %s or %s", quote(text), DecimalPoint, DecimalComma)
}

// settle returns a numeral's value. On a topic each is read alone, and in a file by the others of its field.
func (v *valueReader) settle(of *namedValue, n numeral.Numeral, text string) (float64, error) {
	switch {
	case v.mark != 0 && n.Shows == v.mark.Other():
		return 0, fmt.Errorf("%s does not fit --decimal-mark", quote(text))
	case v.mark != 0:
		return n.Value(v.mark), nil
	case v.usual == 0 && n.Doubtful == numeral.Comma:
		return 0, errDecimalMark(text)
	case v.usual == 0:
		return n.Value(numeral.Point), nil
	}
	m := &of.marks
	switch {
	case n.Doubtful != 0 && m.assumed == 0:
		m.assumed, m.doubtful = cmp.Or(m.shown, v.usual), strings.Clone(text)
	case n.Shows != 0 && m.shown == 0:
		m.shown, m.shownBy = n.Shows, strings.Clone(text)
	case n.Doubtful == 0 && len(text) <= 3:
		m.small = true
	}
	if n.Shows != 0 && m.assumed == n.Shows.Other() {
		v.conflict = fmt.Errorf("%s has both %s and %s: %w", quote(of.Field), quote(m.doubtful), quote(text), errDecimalMark(m.doubtful))
	}
	return n.Value(m.assumed), nil
}

// check refuses a file whose numbers were taken to be in the thousands on no evidence.
func (m *decimalMarks) check() error {
	if m.assumed != 0 && m.shown == 0 && !m.small && strings.IndexByte(m.doubtful, byte(m.assumed)) < 0 {
		return errDecimalMark(m.doubtful)
	}
	return nil
}
