// Package clock reads times, whether they are written as dates or as numbers.
package clock

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/numeral"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// DayNumbers is a way to write a calendar date as a number.
type DayNumbers string

// The values of DayNumbers.
const (
	Spreadsheet DayNumbers = "excel"
	Compact     DayNumbers = "yyyymmdd"
)

// Order says which part of a date comes first.
type Order string

// The values of Order.
const (
	DayFirst   Order = "dmy"
	MonthFirst Order = "mdy"
	YearFirst  Order = "ymd"
)

// Settings are those of ingest.Options.
type Settings struct {
	Unit    time.Duration
	Undated bool
	Days    DayNumbers
	Zone    *time.Location
	Order   Order
	Format  string
}

// Validate refuses settings that can read nothing.
func (s *Settings) Validate() error {
	if s.Order != "" && s.Order != DayFirst && s.Order != MonthFirst && s.Order != YearFirst {
		return fmt.Errorf("the date order is %q: choose %s, %s or %s", s.Order, DayFirst, MonthFirst, YearFirst)
	}
	return checkFormat(s.Format)
}

// Clock reads the times of one source.
type Clock struct {
	Settings
	// File, if not nil, lets one file's times inform each other.
	File    *File
	numbers numberCounts
	pattern *pattern

	// LastUnit and LastOrder are what the last time turned out to have.
	LastUnit  time.Duration
	LastOrder Order
}

// File is what a file has shown of its times so far.
type File struct {
	// DecimalComma is set for a table that is separated by semicolons, and Spreadsheet for any table.
	DecimalComma, Spreadsheet bool
	// Undated is set once the file's times have been.
	Undated bool
	// PadClock is set if times of day are numbers hhmmss, which lose their leading zeros.
	PadClock bool

	// doubtful is the first date that could be day-first or month-first, until another settles it.
	doubtful string
	// settledBy is the date that settled the order.
	settledBy string
	years     shortYears
}

// InDoubt reports whether a date so far could be day-first or month-first.
func (f *File) InDoubt() bool { return f.doubtful != "" }

// Reading is a time as it was read.
type Reading struct {
	Time    event.Time
	Undated bool
	// MonthFirst, unless 0, is the other reading of a date whose order is in doubt.
	MonthFirst event.Time
	// Again, unless 0, is how much later a file's clock showed this time once more, as it was put back.
	Again time.Duration
}

// New returns a clock with these settings.
func New(s Settings) Clock {
	s.Zone = cmp.Or(s.Zone, time.UTC)
	return Clock{Settings: s}
}

// Parse reads a time with no space around it.
func (c *Clock) Parse(text string) (Reading, error) {
	if c.Format != "" {
		return c.fromFormat(text)
	}
	return c.parse(text)
}

func (c *Clock) parse(text string) (Reading, error) {
	if d, ok := parseISO(text); ok {
		c.LastUnit = 0
		return c.instant(d, text)
	}
	n, ok := numeral.ParseDecimal(text)
	if !ok && c.File != nil && c.File.DecimalComma {
		n, ok = numeral.ParseDecimal(strings.Replace(text, ",", ".", 1))
	}
	switch {
	case c.Days == Compact && ok && len(text) == len("2027013110"):
		return c.fromDate(text + "00") // an hour needs its minutes
	case !ok, c.Days == Compact, c.isCompactDateTime(text):
		c.LastUnit = 0
		return c.fromDate(text)
	case c.Days == Spreadsheet:
		return c.fromSerial(n, text)
	}
	return c.fromNumber(n, text)
}

// Check returns an error if the times so far could mean two things.
func (c *Clock) Check() error {
	if f := c.File; f != nil && f.InDoubt() {
		return errDateOrder(f.doubtful)
	} else if f != nil && f.years.inDoubt() {
		return errYearFirst(f.years.first)
	}
	return c.numbers.check()
}

// OnCalendar refuses the years that nanoseconds cannot reach, such as the placeholders 0001 and 9999.
func OnCalendar(t time.Time, text string) (Reading, error) {
	const most = (1<<63-1)/int64(time.Second) - 1
	if seconds := t.Unix(); seconds < -most || seconds > most {
		return Reading{}, fmt.Errorf("time %s is outside the years 1678 to 2261", row.Quote(text))
	}
	return Reading{Time: event.FromTime(t)}, nil
}
