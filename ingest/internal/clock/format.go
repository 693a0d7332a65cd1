package clock

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// Directives that give a day, a year and a zone.
var (
	dayDirective  = regexp.MustCompile(`%[dejsFDcxvuw]`)
	yearDirective = regexp.MustCompile(`%[YyGgsFDcxv]`)
	zoneDirective = regexp.MustCompile(`%:*[zs]`)
)

func checkFormat(format string) error {
	if format != "" && !dayDirective.MatchString(format) {
		return fmt.Errorf("the time format %q has no day: write it as strftime does, such as %q", format, "%d.%m.%Y %H:%M:%S")
	}
	return nil
}

// pattern is a format, made ready for use.
type pattern struct {
	// year goes before the texts of a format that has none. It is a leap year, so that every day exists.
	format, year string
	zoned        bool
}

func newPattern(format string) *pattern {
	p := &pattern{format: format, zoned: zoneDirective.MatchString(format)}
	if !yearDirective.MatchString(format) {
		p.format, p.year = "%Y "+format, "2000 "
	}
	return p
}

// fromFormat reads a time by the given format or, failing that, as any other date.
func (c *Clock) fromFormat(text string) (Reading, error) {
	if c.pattern == nil {
		c.pattern = newPattern(c.Format)
	}
	t, err := timefmt.Parse(c.pattern.year+text, c.pattern.format)
	if c.LastUnit = 0; err != nil {
		if read, err := c.fromDate(text); err == nil {
			return read, nil
		}
		return Reading{}, fmt.Errorf("time %s does not fit --time-format %q", row.Quote(text), c.Format)
	}
	if c.pattern.zoned {
		return OnCalendar(t, text)
	}
	d := dateOf(t)
	if name, _ := t.Zone(); strings.Contains(c.Format, "%Z") {
		d.nameZone(name)
	}
	return c.instant(d, text)
}

// ParseParts reads a time that is a JSON list or object: Jackson's [2027,1,31,10,15], or seconds and nanoseconds.
func (c *Clock) ParseParts(cell row.Cell) (Reading, error) {
	c.LastUnit = 0
	if d, ok := listedDate(cell); ok {
		return c.instant(d, cell.Text)
	}
	for _, names := range [...][2]string{{"seconds", "nanos"}, {"_seconds", "_nanoseconds"}, {"epochSecond", "nano"}} {
		if seconds, err := strconv.ParseInt(cell.At(names[0]).Text, 10, 64); err == nil {
			nanos, _ := strconv.ParseInt(cell.At(names[1]).Text, 10, 32) // they are left out if 0
			return OnCalendar(time.Unix(seconds, nanos), cell.Text)
		}
	}
	return Reading{}, errors.New("the time " + row.Quote(cell.Text) + " is not a single value: give a path into it with --time-field")
}

// IsListedDate reports whether a list is a date, and not the times of several events.
func IsListedDate(cell row.Cell) bool {
	_, ok := listedDate(cell)
	return ok
}

func listedDate(cell row.Cell) (d date, ok bool) {
	parts := [...]*int{&d.year, &d.month, &d.day, &d.hour, &d.minute, &d.second, &d.nano}
	elements, _ := cell.Elements()
	if len(elements) < 3 || len(elements) > len(parts) {
		return d, false
	}
	for i, element := range elements {
		var err error
		if *parts[i], err = strconv.Atoi(element.Text); err != nil || *parts[i] < 0 {
			return d, false
		}
	}
	return d, 1000 <= d.year && d.year <= 9999 && d.month <= 12 && d.nano < 1e9
}
