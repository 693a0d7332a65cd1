package clock

import (
	"strings"
	"time"
)

// scanner reads a written date from left to right. Layouts for time.Parse would
// need dozens of tries a row, and cannot say that a date's order is in doubt.
type scanner struct {
	rest string
	// padClock is File.PadClock.
	padClock bool
}

// parseISO reads the commonest spellings, 2027-01-31T10:15:00.250Z and 2027-01-31 10:15:00, in a fifth of the scanner's time.
func parseISO(text string) (d date, ok bool) {
	if len(text) < 19 || text[4] != '-' || text[7] != '-' || text[10] != 'T' && text[10] != ' ' || text[13] != ':' || text[16] != ':' {
		return d, false
	}
	ok = true
	two := func(at int) int {
		ok = ok && isDigit(text[at]) && isDigit(text[at+1])
		return 10*int(text[at]-'0') + int(text[at+1]-'0')
	}
	d.year, d.month, d.day, d.hour, d.minute, d.second = 100*two(0)+two(2), two(5), two(8), two(11), two(14), two(17)
	s := scanner{rest: text[19:]}
	if s.skip(".") != 0 {
		s.fraction(&d)
	}
	d.zoned = s.rest == "Z"
	return d, ok && (d.zoned || s.rest == "")
}

// fraction reads the digits after a second's point.
func (s *scanner) fraction(d *date) {
	var digits int
	for d.nano, digits = s.number(9); digits < 9; digits++ {
		d.nano *= 10
	}
	s.skipAll("0123456789")
}

// dateAndTime reads a whole text.
func (s *scanner) dateAndTime(d *date) bool {
	if !s.date(d) {
		return false
	}
	// A date that was joined to its time of day may have come with a midnight of its own.
	if rest := strings.TrimLeft(s.rest, "T "); strings.HasPrefix(rest, "00:00:00:") && strings.Count(rest, ":") > 3 {
		s.rest = rest[len("00:00:00"):]
	}
	if clock := strings.TrimPrefix(s.rest, ":"); s.padClock && len(clock) < len("hhmmss") {
		s.rest = "000000"[len(clock):] + clock
	}
	if !s.timeOfDay(d) {
		return false
	}
	if d.year == yearAtEnd {
		cut := strings.LastIndexByte(s.rest, ' ')
		year := scanner{rest: s.rest[cut+1:]}
		if s.rest = s.rest[:max(0, cut)]; !year.year(d, false) || year.rest != "" {
			return false
		}
	}
	return s.zone(d)
}

// yearAtEnd stands for the year of Sun Jan 31 10:15:00 UTC 2027, as Java and C write it, until that is reached.
const yearAtEnd = -1

// date reads 2027-01-31, 20270131, 31/01/2027, 1/31/27, 31 Jan 2027 or Sun, January 31, 2027.
func (s *scanner) date(d *date) bool {
	word := s.word()
	if isWeekday(word) {
		s.skipAll(", ")
		word = s.word()
	}
	if word != "" {
		d.month = monthNamed(word)
		s.skipAll(". -")
		d.day, _ = s.number(2)
		if s.skipAll(", -"); len(s.rest) > 2 && s.rest[2] == ':' {
			d.year = yearAtEnd
			return d.month > 0
		}
		return d.month > 0 && s.year(d, false)
	}
	if len(s.rest) > 6 && strings.IndexByte(":T _", s.rest[6]) >= 0 && strings.Trim(s.rest[:6], "0123456789") == "" {
		s.rest = "20" + s.rest // 270131 101500, as logs have it
	}
	first, digits := s.number(4)
	if digits == 4 {
		d.year = first
		separator := s.skip("-/.")
		d.month, digits = s.number(2)
		if separator != 0 && s.skip("-/.") != separator {
			return false
		}
		var dayDigits int
		d.day, dayDigits = s.number(2)
		return digits > 0 && dayDigits > 0 && (separator != 0 || digits+dayDigits == 4)
	}
	d.day = first
	separator := s.skip("-/. ")
	if word = s.word(); word != "" {
		d.month = monthNamed(word)
		s.skipAll("-/., ")
		return d.month > 0 && s.year(d, true)
	}
	d.month, _ = s.number(2)
	d.yearLast = true
	return digits > 0 && separator != 0 && s.skip("-/.") == separator && s.year(d, true)
}

func (s *scanner) year(d *date, mayBeShort bool) bool {
	year, digits := s.number(4)
	if d.year = year; digits == 2 {
		d.year, d.shortYear = fullYear(year), true
	}
	return digits == 4 || digits == 2 && mayBeShort
}

// timeOfDay reads nothing, or 10:15, 10:15:00.250, 101500, 10:15 PM, or -10.15.00.250 and 10:15:00:250 as logs have them.
func (s *scanner) timeOfDay(d *date) bool {
	if len(s.rest) >= len("-10:15:00") && s.rest[0] == '-' {
		s.rest = s.rest[1:]
	}
	s.skipAll("Tt ,:_")
	var digits int
	if d.hour, digits = s.number(2); digits == 0 {
		return s.rest == "" || s.rest[0] != '-' && s.rest[0] != '+'
	}
	d.timed = true
	separator := s.skip(":.")
	if d.minute, digits = s.number(2); digits != 2 {
		return false
	}
	if separator == 0 || s.skip(string(separator)) != 0 {
		if d.second, digits = s.number(2); digits == 1 || digits == 0 && separator != 0 {
			return false
		}
		if digits == 2 && s.skip(".,") != 0 {
			s.fraction(d)
		} else if digits == 2 && separator == ':' && s.skip(":") != 0 {
			milliseconds, digits := s.number(3) // a count, so :6 is not .6
			if d.nano = milliseconds * 1e6; digits == 0 {
				return false
			}
		}
	}
	s.skipAll(" \u202f")
	if len(s.rest) >= 2 && s.rest[1]|0x20 == 'm' && (s.rest[0]|0x20 == 'a' || s.rest[0]|0x20 == 'p') {
		if d.hour > 12 {
			return false
		}
		if d.hour %= 12; s.rest[0]|0x20 == 'p' {
			d.hour += 12
		}
		s.rest = s.rest[2:]
	}
	return true
}

// zone reads the rest: nothing, or Z, UTC, +01, +0100, GMT+01:00 or CET.
func (s *scanner) zone(d *date) bool {
	s.skipAll(" ")
	if d.nameZone(s.word()); d.abbreviation != "" {
		return s.rest == ""
	}
	sign := s.skip("+-")
	if sign == 0 {
		return s.rest == "" || d.zoned && s.rest[0] == '['
	}
	hours, hourDigits := s.number(2)
	s.skip(":")
	minutes, minuteDigits := s.number(2)
	if d.zoned, d.offset = true, 60*(60*hours+minutes); sign == '-' {
		d.offset = -d.offset
	}
	// Go, Java and JavaScript add the zone's name after its offset.
	ends := s.rest == "" || s.rest[0] == ' ' || s.rest[0] == '['
	return ends && hourDigits > 0 && minuteDigits != 1 && hours < 24 && minutes < 60
}

// number reads up to so many digits.
func (s *scanner) number(most int) (value, digits int) {
	for digits < most && digits < len(s.rest) && isDigit(s.rest[digits]) {
		value = 10*value + int(s.rest[digits]-'0')
		digits++
	}
	s.rest = s.rest[digits:]
	return value, digits
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func (s *scanner) word() (word string) {
	end := 0
	for end < len(s.rest) && 'a' <= s.rest[end]|0x20 && s.rest[end]|0x20 <= 'z' {
		end++
	}
	word, s.rest = s.rest[:end], s.rest[end:]
	return word
}

// skip passes over one of a set of bytes and returns it, or returns 0.
func (s *scanner) skip(set string) byte {
	for i := 0; i < len(set) && s.rest != ""; i++ {
		if s.rest[0] == set[i] {
			s.rest = s.rest[1:]
			return set[i]
		}
	}
	return 0
}

func (s *scanner) skipAll(set string) {
	for skipped := true; skipped; {
		skipped = s.skip(set) != 0
	}
}

func monthNamed(word string) int {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			return int(month)
		}
	}
	return 0
}

func isWeekday(word string) bool {
	for day := time.Sunday; day <= time.Saturday && word != ""; day++ {
		if abbreviates(word, day.String()) {
			return true
		}
	}
	return false
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}
