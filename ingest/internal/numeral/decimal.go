package numeral

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

// Decimal is the number ±digits × 10^exponent.
type Decimal struct {
	negative bool
	digits   uint64
	exponent int
}

// ParseDecimal reads a number's first 19 digits exactly, which is all that nanoseconds can hold.
func ParseDecimal(text string) (n Decimal, ok bool) {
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

// Decimals counts the digits that were written after the point.
func (n Decimal) Decimals() int { return -n.exponent }

// WholeDigits counts the digits before the point.
func (n Decimal) WholeDigits() int {
	count := n.exponent
	for rest := n.digits; rest > 0; rest /= 10 {
		count++
	}
	return count
}

// Times returns n units, rounded to the nearest nanosecond, in 128-bit arithmetic.
func (n Decimal) Times(unit time.Duration) (event.Time, bool) {
	high, low := bits.Mul64(n.digits, uint64(unit))
	for e := n.exponent; e > 0 && high == 0 && low != 0; e-- {
		high, low = bits.Mul64(low, 10)
	}
	// Divided by all but the last ten at once, whose remainder rounds.
	var dropped uint64
	for rest := min(-n.exponent, 40); rest > 0; {
		step := max(1, min(rest-1, 19))
		divisor := uint64(math.Pow10(step))
		low, dropped = bits.Div64(high%divisor, low, divisor)
		high, rest = high/divisor, rest-step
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

// Plain writes a whole number such as 1.7e1 as its digits, and leaves any other as it is.
func Plain(number string) string {
	if allDigits(number) {
		return number
	}
	n, ok := ParseDecimal(number)
	for n.exponent < 0 && n.digits%10 == 0 {
		n.digits, n.exponent = n.digits/10, n.exponent+1
	}
	if whole, fits := n.Times(1); ok && fits && n.exponent >= 0 && strings.ContainsAny(number, ".eE") {
		return strconv.FormatInt(int64(whole), 10)
	}
	return number
}
