package ingest

import (
	"crypto/tls"
	"time"

	"github.com/nextwhen/nextwhen/internal/profile"
)

// Options say how to read events. The zero value finds fields by their usual names.
type Options struct {
	// Preset names an envelope, one of Presets. By default it is told by its field names.
	Preset string
	// Fields override the preset and the usual names.
	Fields Fields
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
//	@key, @key.id        the record's key, or a path in it
//	@header.name         one of the record's headers
type Fields struct {
	User, Type, Time, ID string
	// Anonymous is the id used before logging in. It stands in for an absent User,
	// and is linked to a present one. "none" turns that off.
	Anonymous string
}

// DayNumbers is a way to write a calendar date as a number.
type DayNumbers string

// The values of DayNumbers.
const (
	// Spreadsheet counts days from 30 December 1899.
	Spreadsheet DayNumbers = "excel"
	// Compact runs year, month and day together.
	Compact DayNumbers = "yyyymmdd"
)

// DateOrder says which comes first in a date that ends with its year. If it is
// empty, a file must settle the order itself.
type DateOrder string

// The values of DateOrder.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// DecimalMark says what comes before the fraction of a number.
type DecimalMark string

// The values of DecimalMark.
const (
	DecimalPoint DecimalMark = "point"
	DecimalComma DecimalMark = "comma"
)

// Registry locates a Confluent-style schema registry.
type Registry struct {
	URL, Username, Password string
	// TLS, if not nil, replaces the system's settings for an https URL.
	TLS *tls.Config
}
