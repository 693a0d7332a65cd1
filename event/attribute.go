package event

import (
	"math"
	"strconv"
	"unique"
)

// Limits on attributes.
const (
	// MaxAttributes bounds those of one event and of one summary, the amount among them.
	MaxAttributes = 32
	// MaxLabelBytes bounds an attribute's name, and a category's text.
	MaxLabelBytes = 200
	// MaxNumber bounds the size of a number or an amount.
	MaxNumber = 1e18
)

// Kind says what an attribute holds. Its values are stored.
type Kind uint8

// The kinds of attribute.
const (
	// Number is a measure.
	Number Kind = iota
	// Category is one of some texts.
	Category
	// Amount is a number that says what its event is worth. An event has at most one.
	Amount
)

func (k Kind) String() string { return [...]string{"number", "category", "amount"}[k] }

// Label is an attribute without its number. Equal labels share their memory, so they compare as pointers do.
type Label struct{ handle unique.Handle[label] }

type label struct {
	name, category string
	kind           Kind
}

// NewLabel returns the label of a field's values. Only a Category has a text.
func NewLabel(kind Kind, name, category string) Label {
	return Label{unique.Make(label{name: name, category: category, kind: kind})}
}

// Kind returns what the attribute holds.
func (l Label) Kind() Kind { return l.handle.Value().kind }

// Name returns the field that the attribute was read from.
func (l Label) Name() string { return l.handle.Value().name }

// Category returns a category's text.
func (l Label) Category() string { return l.handle.Value().category }

// Attribute is one named value of an event.
type Attribute struct {
	Label
	// A number is Digits / 10^Decimals, so that prices stay exact, and take few bytes.
	Digits   int32
	Decimals int8
}

// NewNumber returns a numeric attribute, rounded as With does.
func NewNumber(name string, x float64) Attribute { return NewLabel(Number, name, "").With(x) }

// NewAmount returns what an event is worth, rounded as With does.
func NewAmount(name string, x float64) Attribute { return NewLabel(Amount, name, "").With(x) }

// NewCategory returns an attribute that is a text.
func NewCategory(name, text string) Attribute {
	return Attribute{Label: NewLabel(Category, name, text)}
}

// With returns the attribute for a number, which keeps six significant digits, or as many
// of nine as two decimals need. Numbers are clamped to ±MaxNumber, and NaN becomes 0.
func (l Label) With(x float64) Attribute {
	size := min(math.Abs(x), MaxNumber)
	if !(size >= 1/MaxNumber) {
		return Attribute{Label: l}
	}
	whole := int(math.Floor(math.Log10(size))) + 1 // digits before the point
	decimals := min(max(6-whole, 2), 9-whole)
	digits := int32(math.Round(math.Copysign(size*math.Pow10(decimals), x)))
	for decimals > 0 && digits%10 == 0 {
		digits, decimals = digits/10, decimals-1
	}
	return Attribute{Label: l, Digits: digits, Decimals: int8(decimals)}
}

// Value returns a number or an amount.
func (a Attribute) Value() float64 {
	if a.Decimals <= 0 {
		return float64(a.Digits) * math.Pow10(-int(a.Decimals))
	}
	return float64(a.Digits) / math.Pow10(int(a.Decimals))
}

// Text returns a category's text, or a number's digits.
func (a Attribute) Text() string {
	if a.Kind() == Category {
		return a.Category()
	}
	return strconv.FormatFloat(a.Value(), 'f', -1, 64)
}

// Attributes are those of one event, with each name at most once. Events share them, so they never change.
// A nil pointer is none.
type Attributes []Attribute

// All returns the attributes.
func (a *Attributes) All() []Attribute {
	if a == nil {
		return nil
	}
	return *a
}

// Amount returns what the event is worth, if it says so.
func (a *Attributes) Amount() (amount float64, ok bool) {
	for _, one := range a.All() {
		if one.Kind() == Amount {
			return one.Value(), true
		}
	}
	return 0, false
}
