package ingest

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// date is a date and a time of day as they were written.
type date struct {
	year, month, day           int
	hour, minute, second, nano int
	// yearLast is set if day and month are numbers before the year, in an unknown
	// order. day then holds the first of them.
	yearLast bool
	// offset is in seconds east of UTC, if zoned. abbreviation names any other zone, such as CET.
	offset       int
	zoned        bool
	abbreviation string
}

func errDateOrder(text string) error {
	return fmt.Errorf("date %s could be day-first or month-first: give --date-order %s or %s", quote(text), DayFirst, MonthFirst)
}

func (c *clock) fromDate(text string) (reading, error) {
	s := scanner{rest: text}
	var d date
	if !s.date(&d) || !s.timeOfDay(&d) || !s.zone(&d) {
		if len(text) > 2 && (text[1] == ':' || text[2] == ':') {
			return reading{}, fmt.Errorf("time %s has no date: if that is in another column, join them as in --time-field date+time", quote(text))
		}
		return reading{}, fmt.Errorf("time %s is neither a date, such as 2027-01-31T10:15:00Z, nor a number", quote(text))
	}
	if !d.yearLast || d.day == d.month {
		return c.instant(d, text)
	}
	swapped := d
	swapped.day, swapped.month = d.month, d.day
	order := c.order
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
	case err != nil && c.file != nil && c.file.settledBy != "":
		err = fmt.Errorf("%w in the order %s, which %s showed", err, order, quote(c.file.settledBy))
	case err != nil && c.order != "":
		err = fmt.Errorf("%w in the order %s", err, order)
	case err == nil && c.file != nil && c.order == "":
		c.order, c.file.doubtful, c.file.settledBy = order, "", strings.Clone(text)
	}
	c.lastOrder = order
	return read, err
}

// inDoubt returns both readings of a date, for its file to settle.
func (c *clock) inDoubt(dayFirst, monthFirst date, text string) (reading, error) {
	if c.file == nil {
		return reading{}, errDateOrder(text)
	}
	read, err := c.instant(dayFirst, text)
	other, otherErr := c.instant(monthFirst, text)
	if err = cmp.Or(err, otherErr); err == nil && c.file.doubtful == "" {
		c.file.doubtful = strings.Clone(text)
	}
	read.monthFirst = other.time
	return read, err
}

func (c *clock) instant(d date, text string) (reading, error) {
	if !d.exists() {
		return reading{}, fmt.Errorf("time %s does not exist", quote(text))
	}
	zone := c.zone
	if d.zoned {
		zone = time.UTC
	}
	t := time.Date(d.year, time.Month(d.month), d.day, d.hour, d.minute, d.second-d.offset, d.nano, zone)
	if !d.zoned && d.abbreviation != "" {
		// An hour is repeated when clocks go back, and only its abbreviation tells which is meant.
		for _, shift := range []time.Duration{0, -time.Hour, time.Hour} {
			shifted := t.Add(shift)
			if name, _ := shifted.Zone(); name == d.abbreviation && shifted.Hour() == d.hour {
				return onCalendar(shifted, text)
			}
		}
		return reading{}, fmt.Errorf("time %s names its zone by an abbreviation: give that zone with --time-zone, such as Europe/Paris", quote(text))
	}
	return onCalendar(t, text)
}

func (d *date) exists() bool {
	if d.month < 1 || d.month > 12 || d.day < 1 || d.hour > 23 || d.minute > 59 || d.second > 60 {
		return false
	}
	return d.day <= 28 || d.day <= time.Date(d.year, time.Month(d.month+1), 0, 0, 0, 0, 0, time.UTC).Day()
}
