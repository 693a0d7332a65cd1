// Package display writes values for people to read, and keeps users' text
// harmless in terminals and spreadsheets.
package display

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text escapes whatever could move a terminal's cursor, or reorder or break a line.
func Text(s string) string {
	return escape(strings.ToValidUTF8(s, string(utf8.RuneError)), harmful)
}

// Lines is Text for whole output: it keeps newlines and tabs. It also keeps
// stray bytes, which may be part of a character that the next piece completes.
func Lines(s string) string {
	return escape(s, func(r rune) bool { return r != '\n' && r != '\t' && harmful(r) })
}

func escape(s string, unwanted func(rune) bool) string {
	var b strings.Builder
	for at := strings.IndexFunc(s, unwanted); at >= 0; at = strings.IndexFunc(s, unwanted) {
		r, size := utf8.DecodeRuneInString(s[at:])
		b.WriteString(s[:at] + strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		s = s[at+size:]
	}
	return b.String() + s
}

func harmful(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxASCII && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp, unicode.Noncharacter_Code_Point)
}

// Short returns Text cut to at most limit characters. It drops the middle,
// because long names such as URLs tend to differ at their ends.
func Short(s string, limit int) string {
	runes := []rune(Text(s))
	if len(runes) <= limit {
		return string(runes)
	}
	tail := (limit - 1) / 2
	return string(runes[:limit-1-tail]) + "…" + string(runes[len(runes)-tail:])
}

// Cell returns text for a CSV cell, with an apostrophe before anything that a
// spreadsheet would run as a formula. Plain numbers stay as they are.
func Cell(s string) string {
	if s == "" || !strings.ContainsRune("=+-@\t\r", rune(s[0])) {
		return s
	}
	if x, err := strconv.ParseFloat(s, 64); err == nil && !math.IsInf(x, 0) {
		return s
	}
	return "'" + s
}
