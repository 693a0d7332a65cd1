package ingest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// Attribute names a field to keep with each event.
type Attribute struct {
	// Field is an expression, as in Fields. It is also the attribute's name.
	Field string
	// As, unless empty, overrules what the values look like.
	As Declared
	// texts are categories even though they read as numbers.
	texts []string
}

// Declared is the kind that an attribute is said to have.
type Declared string

// The values of Declared.
const (
	AsNumber   Declared = "number"
	AsCategory Declared = "category"
)

// UnmarshalText reads FIELD, FIELD:number or FIELD:category.
func (a *Attribute) UnmarshalText(text []byte) error {
	*a = Attribute{Field: strings.TrimSpace(string(text))}
	for _, kind := range []Declared{AsNumber, AsCategory} {
		if field, ok := strings.CutSuffix(a.Field, ":"+string(kind)); ok && a.As == "" {
			a.Field, a.As = field, kind
		}
	}
	if a.Field == "" {
		return errors.New("an attribute needs the name of a field")
	}
	return nil
}

// String writes the attribute as UnmarshalText reads it.
func (a Attribute) String() string { return strings.TrimSuffix(a.Field+":"+string(a.As), ":") }

// Remember adds a field that a model reads, with the categories that the model knows. A file that
// lacks the field gets a note, and no error. What the options name already stays as it is.
func (o *Options) Remember(name string, kind event.Kind, categories ...string) {
	switch {
	case o.names(name), kind == event.Amount && o.Amount != "":
		return
	case kind == event.Amount:
		o.Amount = name
	case kind == event.Number:
		o.Attributes = append(slices.Clip(o.Attributes), Attribute{Field: name, As: AsNumber})
	default:
		// Not AsCategory: in training, 2.50 may have been read as the number 2.5.
		o.Attributes = append(slices.Clip(o.Attributes), Attribute{Field: name, texts: slices.Sorted(slices.Values(categories))})
	}
	o.optional = append(slices.Clip(o.optional), name)
}

// AttributeTexts returns the attributes as they are written in settings.
func (o *Options) AttributeTexts() (texts []string) {
	for _, a := range o.Attributes {
		texts = append(texts, a.String())
	}
	return texts
}

// Adopt takes the attributes, as UnmarshalText reads them, and the amount field that
// a deployment has named. A file that lacks one gets a note, and no error.
func (o *Options) Adopt(attributes []string, amount string) {
	for _, text := range attributes {
		var a Attribute
		if a.UnmarshalText([]byte(text)) == nil && !o.names(a.Field) {
			o.Attributes, o.optional = append(slices.Clip(o.Attributes), a), append(slices.Clip(o.optional), a.Field)
		}
	}
	if amount != "" {
		o.Remember(amount, event.Amount)
	}
}

// names reports whether a field is an attribute or the amount.
func (o *Options) names(field string) bool {
	return field == o.Amount || slices.ContainsFunc(o.Attributes, func(a Attribute) bool { return a.Field == field })
}

// Unread is a value that could not be read, and so counts as missing.
type Unread struct {
	// Field is the attribute's name.
	Field string
	Cause error
}

func (u Unread) Error() string { return fmt.Sprintf("%s: %v", row.Quote(u.Field), u.Cause) }

// Unread returns such values of the last record, in a slice that the next call to Decode reuses.
func (d *Decoder) Unread() []Unread { return d.values.unread }
