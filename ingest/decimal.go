package ingest

import (
	"math"
	"math/bits"
	"strconv"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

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
