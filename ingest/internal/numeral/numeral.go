// Package numeral reads numbers as people write them: 1,234.56, 1.234,56, $12.50 and (12.50).
package numeral

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Mark is the character between a number's whole part and its fraction.
type Mark byte

// The decimal marks. The zero Mark is an unknown one.
const (
	Point Mark = '.'
	Comma Mark = ','
)

// Other returns the mark that groups digits where m is the decimal mark.
func (m Mark) Other() Mark { return Point + Comma - m }

// Numeral is a number as it was written.
type Numeral struct {
	// Shows is the decimal mark that the number must have been written with, if it tells.
	Shows Mark
	// Doubtful is the only mark of a number such as 1,234, where it may group digits or begin a fraction.
	Doubtful Mark
	// Code is set for digits that a number would spoil, such as 007 or a long id.
	Code bool
	// value takes a doubtful mark for the decimal one.
	value float64
}

// Value returns the number, given the decimal mark for a doubtful one.
func (n Numeral) Value(decimal Mark) float64 {
	if n.Doubtful != 0 && n.Doubtful != decimal {
		return math.Round(n.value * 1000)
	}
	return n.value
}

// codeDigits is the length from which whole numbers lose digits as attributes.
const codeDigits = 10

// Exact reads a number that a program wrote, such as one of JSON.
func Exact(text string) (Numeral, bool) {
	x, err := strconv.ParseFloat(text, 64)
	return Numeral{value: x, Code: len(text) >= codeDigits && allDigits(strings.TrimSuffix(text, ".0")) && x >= 1e9}, err == nil
}

// Parse reads a number from a text with no space around it.
func Parse(text string) (n Numeral, ok bool) {
	if text == "" {
		return n, false
	}
	bare, negative, dollars := text, false, false
	if !isDigit(text[0]) || !isDigit(text[len(text)-1]) {
		bare, negative, dollars = undecorate(text)
	}
	if n, ok = parseBare(bare); negative {
		n.value = -n.value
	}
	if n.Code = n.Code && len(bare) >= len(text)-1 && !negative; dollars && n.Doubtful == Comma {
		n = Numeral{value: n.Value(Point)}
	}
	return n, ok
}

// currencies are the codes that count as a currency's sign. All of ISO 4217 would take in "TOP 10".
var currencies = strings.Fields("USD EUR GBP JPY CNY INR CHF CAD AUD NZD BRL MXN SEK NOK DKK PLN CZK ZAR KRW SGD HKD US$ R$ kr zł")

// undecorate takes signs, brackets, a currency and a percent sign from around a number.
// dollars is set for a currency that is written first, and with a decimal point.
func undecorate(text string) (bare string, negative, dollars bool) {
	if inner, ok := strings.CutPrefix(text, "("); ok && strings.HasSuffix(inner, ")") {
		text, negative = inner[:len(inner)-1], true
	}
	start, end := strings.IndexAny(text, "0123456789"), strings.LastIndexAny(text, "0123456789")+1
	if start < 0 {
		return "", false, false
	}
	if start > 0 && (text[start-1] == '.' || text[start-1] == ',') {
		start--
	}
	for _, side := range [...]string{text[:start], text[end:]} {
		unit := strings.TrimFunc(side, func(r rune) bool { return unicode.IsSpace(r) || r == '-' || r == '−' })
		minuses := strings.Count(side, "-") + strings.Count(side, "−")
		symbol := []rune(unit)
		isUnit := len(symbol) == 1 && unicode.Is(unicode.Sc, symbol[0]) || slices.Contains(currencies, unit)
		isSign := unit == "+" && side == text[:start] || unit == "%" && side == text[end:]
		if unit != "" && !isUnit && !isSign || minuses > 1 || minuses == 1 && negative {
			return "", false, false
		}
		negative = negative || minuses == 1
	}
	return text[start:end], negative, strings.ContainsAny(text[:start], "$£¥₹") && !strings.Contains(text, "R$")
}

// groupers set thousands apart, and are never a decimal mark.
var groupers = strings.NewReplacer(" ", "'", "\u00a0", "'", "\u202f", "'", "’", "'")

func parseBare(text string) (n Numeral, ok bool) {
	points, commas, others := 0, 0, 0
	for i := range len(text) {
		switch c := text[i]; {
		case isDigit(c):
		case c == '.':
			points++
		case c == ',':
			commas++
		case c == 'e' || c == 'E':
			return parseScientific(text, i)
		case c < 0x80 && c != ' ' && c != '\'':
			return n, false
		default:
			others++
		}
	}
	whole, fraction, grouper := text, "", "'"
	if others > 0 {
		whole = groupers.Replace(whole)
	}
	if last := strings.LastIndexAny(whole, ".,"); last >= 0 {
		mark := Mark(whole[last])
		if strings.IndexByte(whole, byte(mark)) < last {
			n.Shows, grouper = mark.Other(), string(mark)
		} else {
			n.Shows, whole, fraction = mark, whole[:last], whole[last+1:]
		}
		if points == 1 && commas > 0 && mark == Point || commas == 1 && points > 0 && mark == Comma {
			grouper = string(mark.Other())
		}
		if points+commas == 1 && len(fraction) == 3 && 0 < len(whole) && len(whole) <= 3 && whole[0] != '0' {
			n.Shows, n.Doubtful = 0, mark
		}
	}
	n.Code = len(whole) > 1 && whole[0] == '0' || len(whole) >= codeDigits && allDigits(whole) && (fraction == "" || fraction == "0")
	if commas+others > 0 || points > 1 {
		if !grouped(whole, grouper) || !allDigits(fraction) {
			return n, false
		}
		text = strings.ReplaceAll(whole, grouper, "") + "." + fraction
	}
	var err error
	n.value, err = strconv.ParseFloat(text, 64)
	return n, err == nil
}

// parseScientific reads 1.5e3 and 1e-05. The likes of 12E3 are more often codes.
func parseScientific(text string, e int) (Numeral, bool) {
	x, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return Numeral{value: x, Code: allDigits(text[:e]) && allDigits(text[e+1:])}, err == nil && !strings.Contains(text, "_")
}

// grouped reports whether digits are in groups of three, or of two before the last as in India.
func grouped(whole, grouper string) bool {
	first, rest, found := strings.Cut(whole, grouper)
	if !found || !allDigits(first) {
		return allDigits(whole)
	}
	size := 0
	for group := range strings.SplitSeq(rest, grouper) {
		if size = len(group); !allDigits(group) || size != 3 && (size != 2 || grouper != ",") {
			return false
		}
	}
	return size == 3 && 0 < len(first) && len(first) <= 3 && first[0] != '0'
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func allDigits(text string) bool {
	for i := range len(text) {
		if !isDigit(text[i]) {
			return false
		}
	}
	return true
}
