package output

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// AppendNumber keeps six significant digits, about what a float32 model knows,
// and every digit before the point. What is not finite is null.
func AppendNumber(dst []byte, x float64) []byte {
	switch {
	case 1e-20 <= x && x < 1e5:
		return appendUsual(dst, x)
	case math.IsNaN(x) || math.IsInf(x, 0):
		return append(dst, "null"...)
	case math.Abs(x) < 1e15 && (x >= 1e5 || x == math.Trunc(x)):
		return strconv.AppendInt(dst, int64(math.Round(x)), 10)
	}
	return strconv.AppendFloat(dst, x, 'g', 6, 64)
}

// appendUsual writes as strconv would. A record has some twenty numbers, and
// strconv takes longer over them than a small model does. Text is built in words, first byte lowest.
func appendUsual(dst []byte, x float64) []byte {
	const zeros, zeroPoint = 0x303030303030, 0x3030302e30      // "000000" and "0.000"
	exponent := int(math.Float64bits(x)>>52-1023) * 1233 >> 12 // ⌊log₁₀ x⌋, or one less
	rounded, coarser := int(x*powersOfTen[5-exponent]+0.5), int(x*powersOfTen[4-exponent]+0.5)
	if rounded > 999_999 {
		rounded, exponent = coarser, exponent+1
	}
	digits := sixDigits(uint32(rounded))
	text, size := digits|zeros, (bits.Len64(digits)+7)/8
	if -4 <= exponent && exponent < 0 {
		return appendWord(appendWord(dst, zeroPoint, 1-exponent), text, size)
	}
	whole := max(1, exponent+1)
	if size > whole {
		size++
	}
	before := text & (1<<(8*uint(whole)) - 1)
	dst = appendWord(dst, before|'.'<<(8*uint(whole))|(text-before)<<8, max(whole, size))
	if exponent < 0 {
		dst = append(dst, 'e', '-', '0'+byte(-exponent/10), '0'+byte(-exponent%10))
	}
	return dst
}

// sixDigits returns a byte for each digit of a number under a million.
func sixDigits(n uint32) uint64 { return uint64(threeDigits[n/1000]) | uint64(threeDigits[n%1000])<<24 }

var threeDigits, powersOfTen = func() (digits [1000]uint32, powers [28]float64) {
	for n := range uint32(len(digits)) {
		digits[n] = n/100 | n/10%10<<8 | n%10<<16
	}
	for n := range powers {
		powers[n] = math.Pow10(n)
	}
	return digits, powers
}()

// appendWord appends a word's first bytes. It may overwrite dst's spare capacity.
func appendWord(dst []byte, word uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+size]
}
