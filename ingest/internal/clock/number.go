package clock

import (
	"fmt"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/numeral"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// isCompactDateTime tells dates that run together from epoch milliseconds. Those end before 9.3e12, so
// 20270102101500 is a date. 202701021015 would be in 1976, which a file may hold, but a topic hardly does.
func (c *Clock) isCompactDateTime(text string) bool {
	if c.Unit != 0 || c.Undated {
		return false
	}
	return len(text) == 14 && text[0] <= '2' && !strings.ContainsAny(text, ".,+-eE") ||
		len(text) == 12 && c.File == nil && CouldBeCompact(text)
}

const (
	// LeastEpoch is the least Unix time that a number is taken for, in March 1973.
	LeastEpoch = event.Time(1e8 * time.Second)
	// mostUndated is how far a file that began undated may count: 31 years.
	mostUndated = event.Time(1e9 * time.Second)
)

func (c *Clock) fromNumber(n numeral.Decimal, text string) (Reading, error) {
	unit := c.Unit
	if unit == 0 {
		unit = time.Second
		// An epoch time has 9 to 11 digits in seconds, and 3 more in each finer unit.
		for digits := n.WholeDigits(); digits > 11 && unit > 1 && !c.Undated; digits -= 3 {
			unit /= 1000
		}
	}
	t, ok := n.Times(unit)
	if !ok {
		return Reading{}, fmt.Errorf("time %s is out of range in units of %s; check --time-unit", row.Quote(text), unit)
	}
	c.LastUnit = unit
	read := Reading{Time: t, Undated: c.Undated || unit > time.Second || t < LeastEpoch}
	if f := c.File; f != nil {
		if read.Undated = read.Undated || f.Undated && t < mostUndated; !read.Undated && f.Spreadsheet && row.IsSpreadsheetRounded(text) {
			return Reading{}, fmt.Errorf("time %s was rounded by a spreadsheet: export the column as text, or as a number with all its digits", row.Quote(text))
		}
	}
	if c.Unit == 0 && !c.Undated {
		c.numbers.count(t, text)
	}
	return read, nil
}

// numberCounts counts the numeric times that had no unit, and those of them that could be a date in disguise.
type numberCounts struct{ all, serial, compact, short int }

// count notes whether a number could be a day of the years 2000 to 2039.
func (n *numberCounts) count(t event.Time, text string) {
	if n.all++; n.all > 1+max(n.serial, n.compact, n.short) {
		return
	}
	switch seconds := t.Seconds(); {
	case 36526 <= seconds && seconds < 51136:
		n.serial++
	case CouldBeCompact(text):
		n.compact++
	case len(text) == len("270131") && CouldBeCompact("20"+text):
		n.short++
	}
}

func (n *numberCounts) check() error {
	const advice = "every time could be a date %s: give %s if they are, or else the unit that they count, such as --time-unit s"
	switch {
	case n.all > 0 && n.serial == n.all:
		return fmt.Errorf(advice, "as spreadsheets number them", "--time-unit "+Spreadsheet)
	case n.all > 0 && n.compact == n.all:
		return fmt.Errorf(advice, "such as 20270131 or 202701311015", "--time-unit "+Compact)
	case n.all > 2 && n.short == n.all:
		return fmt.Errorf(advice, "such as 270131", "--time-format %y%m%d")
	}
	return nil
}

// CouldBeCompact reports whether digits spell a day, and perhaps an hour and a minute.
// With those, they are as large as epoch times of 2033 or 1976.
func CouldBeCompact(text string) bool {
	const layout = "200601021504"
	if len(text) != 8 && len(text) != 10 && len(text) != 12 {
		return false
	}
	day, err := time.Parse(layout[:len(text)], text)
	return err == nil && day.Year() < 2040 && (day.Year() >= 2000 || day.Year() >= 1970 && len(text) == 8)
}

// fromSerial reads a spreadsheet's day number.
func (c *Clock) fromSerial(n numeral.Decimal, text string) (Reading, error) {
	wall, ok := SpreadsheetTime(n)
	if !ok {
		return Reading{}, fmt.Errorf("time %s is out of range for a spreadsheet's date", row.Quote(text))
	}
	return c.instant(dateOf(wall), text)
}

// SpreadsheetTime returns the date of a spreadsheet's day number, as if in UTC. Its fraction is good to about a millisecond.
func SpreadsheetTime(n numeral.Decimal) (time.Time, bool) {
	precision := time.Second
	if n.Decimals() >= 9 {
		precision = time.Millisecond
	}
	since, ok := n.Times(24 * time.Hour)
	return time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC).Add(time.Duration(since)).Round(precision), ok
}
