package model

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/nextwhen/nextwhen/event"
)

const (
	// MaxCategories is the most values of one attribute that a model tells apart.
	MaxCategories = 255
	// MinCategoryUsers is the number of users who must share a value before a model file may name it.
	MinCategoryUsers = 10
	// numericShare is the share of an attribute's values that must be numbers for it to be one.
	numericShare = 0.9
)

// Schema lists the attributes that a model reads, by name, the amount among them.
type Schema []Field

// Field is one attribute as a model reads it.
type Field struct {
	// Name is the field that it is read from.
	Name string     `json:"name"`
	Kind event.Kind `json:"kind"`
	// Categories are the values that a category tells apart, sorted. All others are one more.
	Categories []string `json:"categories,omitempty"`
}

// FitSchema returns the schema of the attributes that data holds. An attribute is a
// number if nearly all its values are, and otherwise a category.
func FitSchema(data *Data) Schema {
	tallies := map[string]*fieldTally{}
	labels := map[event.Label]*fieldTally{} // quicker to look up than names
	data.eachAttribute(func(user uint32, a event.Attribute) {
		t := labels[a.Label]
		if t == nil {
			if t = tallies[a.Name()]; t == nil {
				t = &fieldTally{users: map[event.Attribute]*userCount{}}
			}
			tallies[a.Name()], labels[a.Label] = t, t
		}
		if t.kinds[a.Kind()]++; a.Kind() == event.Category {
			t.countUser(user, a)
		}
	})
	var schema Schema
	for _, name := range slices.Sorted(maps.Keys(tallies))[:min(len(tallies), event.MaxAttributes)] {
		field, t := Field{Name: name, Kind: tallies[name].kind()}, tallies[name]
		if field.Kind == event.Category {
			t.countNumbers(data, name)
			field.Categories = t.categories()
		}
		schema = append(schema, field)
	}
	return schema
}

// eachAttribute visits those of the event that starts each sample.
func (d *Data) eachAttribute(visit func(user uint32, a event.Attribute)) {
	for i := range d.Samples {
		for _, a := range d.Samples[i].History.Last().Attributes.All() {
			visit(d.Samples[i].User, a)
		}
	}
}

type fieldTally struct {
	kinds [event.Amount + 1]int
	users map[event.Attribute]*userCount
}

// userCount counts users whose samples come one after another.
type userCount struct{ users, last uint32 }

func (t *fieldTally) kind() event.Kind {
	numbers := t.kinds[event.Number] + t.kinds[event.Amount]
	switch {
	case float64(numbers) < numericShare*float64(numbers+t.kinds[event.Category]):
		return event.Category
	case t.kinds[event.Amount] > t.kinds[event.Number]:
		return event.Amount
	}
	return event.Number
}

// countNumbers counts the users of the numbers among a category's values.
func (t *fieldTally) countNumbers(data *Data, name string) {
	if t.kinds[event.Number]+t.kinds[event.Amount] == 0 {
		return
	}
	data.eachAttribute(func(user uint32, a event.Attribute) {
		if a.Kind() != event.Category && a.Name() == name {
			t.countUser(user, a)
		}
	})
}

func (t *fieldTally) countUser(user uint32, a event.Attribute) {
	if count := t.users[a]; count == nil {
		t.users[a] = &userCount{users: 1, last: user}
	} else if count.last != user {
		count.users, count.last = count.users+1, user
	}
}

func (t *fieldTally) categories() []string {
	users := map[string]uint32{}
	for a, count := range t.users {
		if count.users >= MinCategoryUsers {
			users[a.Text()] += count.users
		}
	}
	names := slices.SortedFunc(maps.Keys(users), func(a, b string) int { return cmp.Or(cmp.Compare(users[b], users[a]), cmp.Compare(a, b)) })
	names = names[:min(len(names), MaxCategories)]
	slices.Sort(names)
	return names
}

// Names returns those of the fields, as History.InForce takes them.
func (s Schema) Names() []string {
	names := make([]string, len(s))
	for i := range s {
		names[i] = s[i].Name
	}
	return names
}

// Amount returns the name of the field that says what an event is worth, or "".
func (s Schema) Amount() string {
	if at := slices.IndexFunc(s, func(f Field) bool { return f.Kind == event.Amount }); at >= 0 {
		return s[at].Name
	}
	return ""
}

// Validate checks a schema that was read from a file.
func (s Schema) Validate() error {
	if len(s) > event.MaxAttributes || slices.ContainsFunc(s, func(f Field) bool {
		return f.Kind > event.Amount || len(f.Categories) > MaxCategories || !slices.IsSorted(f.Categories)
	}) {
		return errors.New("the model's attributes are not valid")
	}
	return nil
}

// Category returns the position of a value among Categories, or their number for any other. It
// returns false for the zero Attribute, which is a missing one. It allocates nothing.
func (f *Field) Category(a event.Attribute) (position int, ok bool) {
	if a == (event.Attribute{}) {
		return 0, false
	}
	text := a.Category()
	if a.Kind() != event.Category {
		var digits [48]byte
		number := strconv.AppendFloat(digits[:0], a.Value(), 'f', -1, 64)
		if at := slices.IndexFunc(f.Categories, func(c string) bool { return c == string(number) }); at >= 0 {
			return at, true
		}
		return len(f.Categories), true
	}
	if at, found := slices.BinarySearch(f.Categories, text); found {
		return at, true
	}
	return len(f.Categories), true
}

// Number returns a number or an amount, and false for a missing value or a text.
func (*Field) Number(a event.Attribute) (float64, bool) {
	if a == (event.Attribute{}) || a.Kind() == event.Category {
		return 0, false
	}
	return a.Value(), true
}

// AttributeGain says what one attribute adds to a model's held-out log-likelihood, given all its other inputs.
type AttributeGain struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	// Gain is in nats per event, and Error is its standard error.
	Gain  float64 `json:"gain"`
	Error float64 `json:"error"`
	// Used is false if the gain was so doubtful that the model does without the attribute.
	Used bool `json:"used"`
}

// AttributeGains returns those of a model, which are none unless its family reads attributes.
func AttributeGains(m Model) []AttributeGain {
	if reader, ok := m.(interface{ AttributeGains() []AttributeGain }); ok {
		return reader.AttributeGains()
	}
	return nil
}
