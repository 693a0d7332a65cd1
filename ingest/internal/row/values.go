package row

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// How binary formats write their values as cells.

// ZonelessLayout writes a time that belongs to no zone, for the reader's own zone to place.
const ZonelessLayout = "2006-01-02T15:04:05.999999999"

// IntCell returns a whole number.
func IntCell(n int64) Cell { return Cell{strconv.FormatInt(n, 10), Number} }

// FloatCell returns a floating-point number of 32 or 64 bits. NaN and infinities are absent.
func FloatCell(x float64, bits int) Cell {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return Cell{}
	}
	c := Cell{strconv.FormatFloat(x, 'f', -1, bits), Number}
	if size := math.Abs(x); size >= 1<<53 || bits == 32 && size >= 1<<24 {
		c.Kind = Rounded
	}
	return c
}

// DecimalCell returns unscaled / 10^scale, from big-endian two's complement.
func DecimalCell(unscaled []byte, scale int) Cell {
	const mostBytes = 32
	if len(unscaled) == 0 || len(unscaled) > mostBytes {
		return Cell{"not a decimal", Unreadable}
	}
	n := new(big.Int).SetBytes(unscaled)
	if unscaled[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
	}
	return Scaled(n.String(), scale)
}

// Scaled returns a whole number's digits, divided by 10^scale.
func Scaled(digits string, scale int) Cell {
	const mostDigits = 80
	if scale < 0 || scale > mostDigits {
		return Cell{digits + "e" + strconv.Itoa(-scale), Number}
	}
	unsigned := strings.TrimPrefix(digits, "-")
	padded := strings.Repeat("0", max(0, scale+1-len(unsigned))) + unsigned
	point := len(padded) - scale
	return Cell{strings.TrimSuffix(digits[:len(digits)-len(unsigned)]+padded[:point]+"."+strings.TrimRight(padded[point:], "0"), "."), Number}
}

// UUIDCell returns 16 bytes as a UUID.
func UUIDCell(b []byte) Cell {
	if len(b) != 16 {
		return Cell{"not a UUID", Unreadable}
	}
	return TextCell(fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]))
}

// TimeCell returns a count of units since 1970 began, written in a layout.
func TimeCell(count int64, unit time.Duration, layout string) Cell {
	if unit > time.Second {
		return TextCell(time.Unix(count*int64(unit/time.Second), 0).UTC().Format(layout))
	}
	perSecond := int64(time.Second / unit)
	return TextCell(time.Unix(count/perSecond, count%perSecond*int64(unit)).UTC().Format(layout))
}

// ClockLayout writes a time of day.
const ClockLayout = "15:04:05.999999999"

// IsSpreadsheetRounded reports whether a number is one of the likes of 1.23457E+15, whose other digits are lost.
func IsSpreadsheetRounded(number string) bool {
	const shown = len("1.23457E+15")
	return len(number) <= shown && isScientific(number) && number[len(number)-4] == 'E'
}

// IsRounded reports whether a cell is a number that has lost its last digits, and so names nobody.
func (c Cell) IsRounded() bool {
	return c.Kind == Rounded || isScientific(c.Text) && (c.Text[len(c.Text)-2:] >= "16" || c.Kind == Text && IsSpreadsheetRounded(c.Text))
}

// isScientific reports whether a text is like 1.5e+18.
func isScientific(text string) bool {
	if n := len(text); n < len("1e+18") || text[n-3] != '+' || text[n-4]|0x20 != 'e' {
		return false
	}
	_, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return err == nil
}
