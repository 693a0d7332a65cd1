package ingest

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

// clock reads times.
type clock struct {
	unit    time.Duration
	undated bool
	zone    *time.Location
	order   DateOrder
}

// reading is a time as it was read.
type reading struct {
	time    event.Time
	undated bool
}

func newClock(o Options) clock {
	return clock{unit: o.TimeUnit, undated: o.Undated, zone: cmp.Or(o.TimeZone, time.UTC), order: o.DateOrder}
}

// ParseTime reads one time as it would be read in a record, and reports whether it is undated.
func ParseTime(text string, options Options) (t event.Time, undated bool, err error) {
	c := newClock(options)
	read, err := c.parse(strings.TrimSpace(text))
	return read.time, read.undated, err
}

func (c *clock) parse(text string) (reading, error) {
	if n, ok := parseDecimal(text); ok {
		return c.fromNumber(n, text)
	}
	return c.fromDate(text)
}

// leastEpoch is the least Unix time, in March 1973, that a number is taken for.
const leastEpoch = 1e8 * time.Second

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
	return reading{time: t, undated: c.undated || unit > time.Second || t < event.Time(leastEpoch)}, nil
}

// decimal is the number ±digits × 10^exponent.
type decimal struct {
	negative bool
	digits   uint64
	exponent int
}

// parseDecimal reads a number's first 19 digits exactly, which is all that nanoseconds can hold.
func parseDecimal(text string) (n decimal, ok bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		n.negative, text = text[0] == '-', text[1:]
	}
	fraction := false
	for i := range len(text) {
		switch c := text[i]; {
		case isDigit(c):
			ok = true
			if n.digits < 1e18 {
				n.digits = n.digits*10 + uint64(c-'0')
			} else {
				n.exponent++
			}
			if fraction {
				n.exponent--
			}
		case c == '.' && !fraction:
			fraction = true
		case ok && (c == 'e' || c == 'E'):
			exponent, err := strconv.ParseInt(text[i+1:], 10, 16)
			n.exponent += int(exponent)
			return n, err == nil
		default:
			return n, false
		}
	}
	return n, ok
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func (n decimal) wholeDigits() int {
	count := n.exponent
	for rest := n.digits; rest > 0; rest /= 10 {
		count++
	}
	return count
}

// times returns n units, rounded to the nearest nanosecond, in 128-bit arithmetic.
func (n decimal) times(unit time.Duration) (event.Time, bool) {
	high, low := bits.Mul64(n.digits, uint64(unit))
	for e := n.exponent; e > 0 && high == 0 && low != 0; e-- {
		high, low = bits.Mul64(low, 10)
	}
	var dropped uint64
	for e := max(n.exponent, -40); e < 0; e++ {
		low, dropped = bits.Div64(high%10, low, 10)
		high /= 10
	}
	if high != 0 || low > math.MaxInt64-dropped/5 {
		return 0, false
	}
	t := event.Time(low + dropped/5)
	if n.negative {
		t = -t
	}
	return t, true
}
