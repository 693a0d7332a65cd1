package ingest

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

// clock reads times.
type clock struct {
	unit    time.Duration
	undated bool
	days    DayNumbers
	zone    *time.Location
	order   DateOrder

	// file, if not nil, lets one file's times inform each other.
	file    *fileTimes
	numbers numberCounts

	// lastUnit and lastOrder are what the last time turned out to have.
	lastUnit  time.Duration
	lastOrder DateOrder
}

// fileTimes is what a file has shown of its times so far.
type fileTimes struct {
	// doubtful is the first date that could be day-first or month-first, until another settles it.
	doubtful string
	// settledBy is the date that settled the order.
	settledBy string
	// decimalComma is set for a table that is separated by semicolons, and spreadsheet for any table.
	decimalComma, spreadsheet bool
	undated                   bool
}

// numberCounts counts the numeric times that had no unit, and those of them that could be such DayNumbers.
type numberCounts struct{ all, serial, compact int }

// reading is a time as it was read.
type reading struct {
	time    event.Time
	undated bool
	// monthFirst, unless 0, is the other reading of a date whose order is in doubt.
	monthFirst event.Time
}

func newClock(o Options) clock {
	return clock{unit: o.TimeUnit, undated: o.Undated, days: o.DayNumbers, zone: cmp.Or(o.TimeZone, time.UTC), order: o.DateOrder}
}

// ParseTime reads one time as it would be read in a record, and reports whether it is undated.
func ParseTime(text string, options Options) (t event.Time, undated bool, err error) {
	c := newClock(options)
	read, err := c.parse(strings.TrimSpace(text))
	return read.time, read.undated, err
}

func (c *clock) parse(text string) (reading, error) {
	n, ok := parseDecimal(text)
	if !ok && c.file != nil && c.file.decimalComma {
		n, ok = parseDecimal(strings.Replace(text, ",", ".", 1))
	}
	switch {
	case c.days == Compact && ok && len(text) == len("2027013110"):
		return c.fromDate(text + "00") // an hour needs its minutes
	case !ok, c.days == Compact, c.isCompactDateTime(text):
		c.lastUnit = 0
		return c.fromDate(text)
	case c.days == Spreadsheet:
		return c.fromSerial(n, text)
	}
	return c.fromNumber(n, text)
}

// isCompactDateTime tells dates that run together from epoch milliseconds. Those end before 9.3e12, so
// 20270102101500 is a date. 202701021015 would be in 1976, which a file may hold, but a topic hardly does.
func (c *clock) isCompactDateTime(text string) bool {
	if c.unit != 0 || c.undated {
		return false
	}
	return len(text) == 14 && text[0] <= '2' && !strings.ContainsAny(text, ".,+-eE") ||
		len(text) == 12 && c.file == nil && couldBeCompact(text)
}

const (
	// leastEpoch, in March 1973, is the least Unix time that a number is taken for.
	leastEpoch = event.Time(1e8 * time.Second)
	// mostUndated is how far a file that began undated may count: 31 years.
	mostUndated = event.Time(1e9 * time.Second)
)

func (c *clock) fromNumber(n decimal, text string) (reading, error) {
	unit := c.unit
	if unit == 0 {
		unit = time.Second
		// An epoch time has 9 to 11 digits in seconds, and 3 more in each finer unit.
		for digits := n.wholeDigits(); digits > 11 && unit > 1 && !c.undated; digits -= 3 {
			unit /= 1000
		}
	}
	t, ok := n.times(unit)
	if !ok {
		return reading{}, fmt.Errorf("time %s is out of range in units of %s; check --time-unit", quote(text), unit)
	}
	c.lastUnit = unit
	read := reading{time: t, undated: c.undated || unit > time.Second || t < leastEpoch}
	if f := c.file; f != nil {
		if read.undated = read.undated || f.undated && t < mostUndated; !read.undated && f.spreadsheet && isRounded(text) {
			return reading{}, fmt.Errorf("time %s %w", quote(text), errRounded)
		}
	}
	if c.unit == 0 && !c.undated {
		c.numbers.count(t, text)
	}
	return read, nil
}

// count notes whether a number could be a day of the years 2000 to 2039.
func (n *numberCounts) count(t event.Time, text string) {
	if n.all++; n.all > 1+max(n.serial, n.compact) {
		return
	}
	if seconds := t.Seconds(); 36526 <= seconds && seconds < 51136 {
		n.serial++
	} else if couldBeCompact(text) {
		n.compact++
	}
}

// couldBeCompact reports whether digits spell a day, and perhaps an hour and a minute.
// With those, they are as large as epoch times of 2033 or 1976.
func couldBeCompact(text string) bool {
	const layout = "200601021504"
	if len(text) != 8 && len(text) != 10 && len(text) != 12 {
		return false
	}
	day, err := time.Parse(layout[:len(text)], text)
	return err == nil && day.Year()/40 == 2000/40
}

// CheckTimes returns an error if the times so far could mean two things. It refuses a file at its end.
func (d *Decoder) CheckTimes() error {
	const advice = "every time could be a date %s: give --time-unit %s if they are, or else the unit that they count, such as --time-unit s"
	switch f, n := d.clock.file, d.clock.numbers; {
	case f != nil && f.doubtful != "":
		return errDateOrder(f.doubtful)
	case n.all > 0 && n.serial == n.all:
		return fmt.Errorf(advice, "as spreadsheets number them", Spreadsheet)
	case n.all > 0 && n.compact == n.all:
		return fmt.Errorf(advice, "such as 20270131 or 202701311015", Compact)
	}
	return nil
}

// fromSerial reads a spreadsheet's day number, whose fraction is good to about a millisecond.
func (c *clock) fromSerial(n decimal, text string) (reading, error) {
	since, ok := n.times(24 * time.Hour)
	if !ok {
		return reading{}, fmt.Errorf("time %s is out of range for a spreadsheet's date", quote(text))
	}
	wall := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC).Add(time.Duration(since)).Round(serialPrecision(n))
	hour, minute, second := wall.Clock()
	return onCalendar(time.Date(wall.Year(), wall.Month(), wall.Day(), hour, minute, second, wall.Nanosecond(), c.zone), text)
}

func serialPrecision(n decimal) time.Duration {
	if n.exponent > -9 {
		return time.Second
	}
	return time.Millisecond
}

// onCalendar refuses the years that nanoseconds cannot reach, such as the placeholders 0001 and 9999.
func onCalendar(t time.Time, text string) (reading, error) {
	const most = (1<<63-1)/int64(time.Second) - 1
	if seconds := t.Unix(); seconds < -most || seconds > most {
		return reading{}, fmt.Errorf("time %s is outside the years 1678 to 2261", quote(text))
	}
	return reading{time: event.FromTime(t)}, nil
}
