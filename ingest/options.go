package ingest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/clock"
	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/registry"
	"github.com/nextwhen/nextwhen/ingest/internal/role"
	"github.com/nextwhen/nextwhen/internal/profile"
)

// Options say how to read events. The zero value finds fields by their usual names.
type Options struct {
	// Preset names an envelope, one of Presets. By default it is told by its field names.
	Preset string
	// Fields override the preset and the usual names.
	Fields Fields
	// DefaultType is the type of events that have none. If it is empty, and Fields.Type
	// is "none", they are a "purchase", or a "refund" if they pay back.
	DefaultType string
	// Attributes are the only other values that are kept of an event, with its Amount.
	Attributes []Attribute
	// Amount is where an event's worth is: an expression, or a product of them such as quantity*price.
	Amount string
	// DecimalMark settles numbers such as 1,234. If it is empty, a file must settle that itself.
	DecimalMark DecimalMark
	// Guess also takes a field by a name that is only plausible, such as device_id, if
	// the first record has just one. Files always do; a topic's reading must not
	// depend on where it starts.
	Guess bool

	// TimeUnit is the unit of numeric times. If 0, epoch times show theirs by size, and others are seconds.
	TimeUnit time.Duration
	// Undated reads every numeric time as counted from an arbitrary start, however large.
	Undated bool
	// DayNumbers, unless empty, reads numeric times as days of the calendar.
	DayNumbers DayNumbers
	// TimeZone is the zone of times that name none. Nil is UTC.
	TimeZone *time.Location
	// DateOrder settles dates such as 01/02/2027.
	DateOrder DateOrder
	// TimeFormat, unless empty, is tried first on each time. It is written as for strftime.
	TimeFormat string

	// Types renames and filters event types.
	Types Rules
	// Debounce needs histories, so of this package only Files.Log applies it.
	Debounce Debounce
	// Registry is where the schemas of framed records are found.
	Registry Registry

	// optional has the attributes, by name, that a file may lack.
	optional []string
}

// Debounce folds the repeats of flapping types. The first rule whose pattern matches a type gives its window.
type Debounce = profile.Debounce

// DebounceRule gives a window to the types that match a pattern.
type DebounceRule = profile.DebounceRule

// Fields say where the parts of an event are, each as an expression:
//
//	context.user.id      a nested path
//	userId,anonymousId   the first that has a value
//	category+action      those that have a value, joined by ":"
//	events[].type        one event for each element of a list
//	items[]              one event for each user in a list of them
//	@key, @key.id        the record's key, or a path in it
//	@header.name         one of the record's headers
type Fields struct {
	User, Type, Time, ID string
	// Anonymous is the id used before logging in. It stands in for an absent User,
	// and is linked to a present one. "none" turns that off.
	Anonymous string
	// Stage says whether an activity starts or completes. Any stage but the last is added to the type.
	Stage string
	// Order is shared by the lines that make one event, in files that are read in time order.
	Order string
}

func (f *Fields) all() [role.Count]*string {
	return [...]*string{
		role.User: &f.User, role.Type: &f.Type, role.Time: &f.Time, role.ID: &f.ID,
		role.Anonymous: &f.Anonymous, role.Stage: &f.Stage, role.Order: &f.Order,
	}
}

// mention reports whether any field's expression holds the text.
func (f *Fields) mention(text string) bool {
	all := f.all()
	return slices.ContainsFunc(all[:], func(expression *string) bool { return strings.Contains(*expression, text) })
}

// listPath returns the list of records that the fields take their events from, if any.
func (f *Fields) listPath() (string, error) {
	found := ""
	for _, expression := range f.all() {
		for _, path := range field.Paths(*expression) {
			list, rest, ok := strings.Cut(path, field.EachMark)
			if !ok {
				continue
			}
			if found != "" && found != list || strings.Contains(rest, field.EachMark) {
				return "", fmt.Errorf("field %q: events can come from one list only", *expression)
			}
			found = list
		}
	}
	return found, nil
}

func (o *Options) clock() clock.Settings {
	return clock.Settings{Unit: o.TimeUnit, Undated: o.Undated, Days: o.DayNumbers, Zone: o.TimeZone, Order: o.DateOrder, Format: o.TimeFormat}
}

// ParseTime reads one time as it would be read in a record, and reports whether it is undated.
func ParseTime(text string, options Options) (t event.Time, undated bool, err error) {
	c := clock.New(options.clock())
	read, err := c.Parse(strings.TrimSpace(text))
	return read.Time, read.Undated, err
}

// DayNumbers is a way to write a calendar date as a number.
type DayNumbers = clock.DayNumbers

// The values of DayNumbers.
const (
	// Spreadsheet counts days from 30 December 1899.
	Spreadsheet = clock.Spreadsheet
	// Compact runs year, month and day together.
	Compact = clock.Compact
)

// DateOrder says which comes first in a date such as 01/02/2027 or 27/01/02. If it is
// empty, a file must settle the order itself.
type DateOrder = clock.Order

// The values of DateOrder.
const (
	DayFirst   = clock.DayFirst
	MonthFirst = clock.MonthFirst
	YearFirst  = clock.YearFirst
)

// DecimalMark says what comes before the fraction of a number.
type DecimalMark string

// The values of DecimalMark.
const (
	DecimalPoint DecimalMark = "point"
	DecimalComma DecimalMark = "comma"
)

// Registry locates a Confluent-style schema registry.
type Registry = registry.Settings

// CheckRegistry reports whether the schema registry answers, and accepts the credentials.
func CheckRegistry(ctx context.Context, settings Registry) error {
	return registry.Check(ctx, settings)
}
