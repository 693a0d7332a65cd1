package clock

import (
	"cmp"
	"fmt"
	"math/bits"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// date is a date and a time of day as they were written.
type date struct {
	year, month, day           int
	hour, minute, second, nano int
	// yearLast is set if day and month are numbers before the year, in an unknown
	// order. day then holds the first of them.
	yearLast bool
	// shortYear is set if that year has two digits, so that it may be the day after all.
	shortYear bool
	// timed is set if a time of day was written.
	timed bool
	// offset is in seconds east of UTC, if zoned. abbreviation names any other zone, such as CET.
	offset       int
	zoned        bool
	abbreviation string
}

func dateOf(t time.Time) date {
	d := date{year: t.Year(), month: int(t.Month()), day: t.Day(), nano: t.Nanosecond()}
	d.hour, d.minute, d.second = t.Clock()
	return d
}

func (d *date) nameZone(name string) {
	if d.zoned = name == "Z" || name == "z" || name == "UTC" || name == "GMT"; !d.zoned {
		d.abbreviation = name
	}
}

// yearFirst is the other reading of a date such as 27/01/31.
func (d date) yearFirst() date {
	d.year, d.day = fullYear(d.day), d.year%100
	return d
}

func fullYear(twoDigits int) int { return 1969 + (twoDigits+31)%100 }

func errDateOrder(text string) error {
	return fmt.Errorf("date %s could be day-first or month-first: give --date-order %s or %s", row.Quote(text), DayFirst, MonthFirst)
}

func errYearFirst(text string) error {
	return fmt.Errorf("date %s could begin or end with its year: give --date-order %s, %s or %s", row.Quote(text), YearFirst, DayFirst, MonthFirst)
}

// Shape is what a text says of a time, whatever the order of its parts.
type Shape uint8

// The shapes.
const (
	NoTime Shape = iota
	// TimeOfDay is the likes of 10:15, Day a date alone or at midnight, and Instant a date with any other time.
	TimeOfDay
	Day
	Instant
)

// ShapeOf tells the shape of a text. Of numbers, it knows only the likes of 20270131.
func ShapeOf(text string) Shape {
	var d date
	if strings.Trim(text, "0123456789.") == "" && strings.Count(text, ".") < 2 {
		if len(text) == 8 && CouldBeCompact(text) {
			return Day
		}
		return NoTime
	}
	if s := (scanner{rest: text}); s.dateAndTime(&d) && (d.yearLast || d.exists()) {
		if d.hour+d.minute+d.second+d.nano > 0 {
			return Instant
		}
		return Day
	}
	d = date{year: 2000, month: 1, day: 1}
	if s := (scanner{rest: text}); strings.Contains(text, ":") && s.timeOfDay(&d) && d.timed && s.zone(&d) && d.exists() {
		return TimeOfDay
	}
	return NoTime
}

func (c *Clock) fromDate(text string) (Reading, error) {
	s := scanner{rest: text, padClock: c.File != nil && c.File.PadClock}
	var d date
	switch {
	case s.dateAndTime(&d):
	case ShapeOf(text) == TimeOfDay:
		return Reading{}, fmt.Errorf("time %s has no date: if that is in another column, join them as in --time-field date+time", row.Quote(text))
	default:
		return Reading{}, fmt.Errorf("time %s is neither a number nor a date in a known form, such as 2027-01-31T10:15:00Z: describe its form as in --time-format '%%d %%b %%Y %%H:%%M'", row.Quote(text))
	}
	switch {
	case !d.yearLast:
		return c.instant(d, text)
	case c.Order == YearFirst && d.shortYear:
		c.LastOrder = YearFirst
		return c.instant(d.yearFirst(), text)
	case c.Order == YearFirst:
		return Reading{}, fmt.Errorf("time %s does not begin with its year, as --date-order %s says", row.Quote(text), YearFirst)
	}
	if given := c.Order != "" && (c.File == nil || c.File.settledBy == ""); d.shortYear && !given {
		other := d.yearFirst()
		if other.exists() && (c.File == nil || d.day > 31 || d.day == 0) {
			return Reading{}, errYearFirst(text)
		} else if c.File != nil {
			c.File.years.add(&d, other.exists(), text)
		}
	}
	return c.fromYearLast(d, text)
}

// shortYears is what the dates of a file that are like 27/01/31 have shown.
type shortYears struct {
	first string
	// ends is set once a date could only end with its year.
	ends bool
	// leading and trailing have a bit for each number that dates began and ended with.
	leading, trailing uint32
}

func (y *shortYears) add(d *date, couldBegin bool, text string) {
	if y.first == "" {
		y.first = strings.Clone(text)
	}
	y.ends = y.ends || !couldBegin
	y.leading, y.trailing = y.leading|1<<(d.day%32), y.trailing|1<<(d.year%100%32)
}

// inDoubt is false if the last number takes fewer values than the first, as years do beside days.
func (y *shortYears) inDoubt() bool {
	return y.first != "" && !y.ends && bits.OnesCount32(y.trailing) >= bits.OnesCount32(y.leading)
}

func (c *Clock) fromYearLast(d date, text string) (Reading, error) {
	if d.day == d.month {
		return c.instant(d, text)
	}
	swapped := d
	swapped.day, swapped.month = d.month, d.day
	order := c.Order
	switch {
	case order != "":
	case d.day > 12:
		order = DayFirst
	case d.month > 12:
		order = MonthFirst
	default:
		return c.inDoubt(d, swapped, text)
	}
	if order == MonthFirst {
		d = swapped
	}
	read, err := c.instant(d, text)
	switch {
	case err != nil && c.File != nil && c.File.settledBy != "":
		err = fmt.Errorf("%w in the order %s, which %s showed", err, order, row.Quote(c.File.settledBy))
	case err != nil && c.Order != "":
		err = fmt.Errorf("%w in the order %s", err, order)
	case err == nil && c.File != nil && c.Order == "":
		c.Order, c.File.doubtful, c.File.settledBy = order, "", strings.Clone(text)
	}
	c.LastOrder = order
	return read, err
}

// inDoubt returns both readings of a date, for its file to settle.
func (c *Clock) inDoubt(dayFirst, monthFirst date, text string) (Reading, error) {
	if c.File == nil {
		return Reading{}, errDateOrder(text)
	}
	read, err := c.instant(dayFirst, text)
	other, otherErr := c.instant(monthFirst, text)
	if err = cmp.Or(err, otherErr); err == nil && c.File.doubtful == "" {
		c.File.doubtful = strings.Clone(text)
	}
	read.MonthFirst, read.Again = other.Time, 0
	return read, err
}

func (c *Clock) instant(d date, text string) (Reading, error) {
	if !d.exists() {
		return Reading{}, fmt.Errorf("time %s does not exist", row.Quote(text))
	}
	zone := c.Zone
	if d.zoned {
		zone = time.UTC
	}
	t := time.Date(d.year, time.Month(d.month), d.day, d.hour, d.minute, d.second-d.offset, d.nano, zone)
	if zone == time.UTC && d.abbreviation == "" {
		return OnCalendar(t, text)
	}
	first, again := occurrences(t)
	if d.abbreviation != "" {
		for _, occurrence := range [...]time.Time{first, first.Add(again)} {
			if name, _ := occurrence.Zone(); name == d.abbreviation {
				return OnCalendar(occurrence, text)
			}
		}
		return Reading{}, fmt.Errorf("time %s names its zone by an abbreviation: give that zone with --time-zone, such as Europe/Paris", row.Quote(text))
	}
	if c.File == nil {
		return OnCalendar(t, text)
	}
	read, err := OnCalendar(first, text)
	read.Again = again
	return read, err
}

// occurrences returns when the clocks of t's zone first showed its time and, if they were put back, how much later they did again.
func occurrences(t time.Time) (first time.Time, again time.Duration) {
	const largestShift = 2 * time.Hour
	shift := func(change time.Time) time.Duration {
		_, before := change.Add(-time.Second).Zone()
		_, after := change.Zone()
		return time.Duration(before-after) * time.Second
	}
	start, end := t.ZoneBounds()
	if since := t.Unix() - start.Unix(); since < int64(largestShift/time.Second) && t.Sub(start) < shift(start) {
		return t.Add(-shift(start)), shift(start)
	}
	if until := end.Unix() - t.Unix(); !end.IsZero() && until <= int64(largestShift/time.Second) && end.Sub(t) <= shift(end) {
		return t, shift(end)
	}
	return t, 0
}

func (d *date) exists() bool {
	if d.month < 1 || d.month > 12 || d.day < 1 || d.hour > 23 || d.minute > 59 || d.second > 60 {
		return false
	}
	return d.day <= 28 || d.day <= time.Date(d.year, time.Month(d.month+1), 0, 0, 0, 0, 0, time.UTC).Day()
}
