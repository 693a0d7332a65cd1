package survey

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/clock"
	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/role"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// findTime takes the one field that holds dates, or the one of several that dates a purchase.
func (s *survey) findTime() {
	lack, user := s.lack(role.Time), s.of(role.User)
	if lack == nil {
		return
	}
	dates := s.free(s.Names, func(c *column) bool {
		isTime := c.isDates() && (c.hints("dat day time") || !c.mostly(isDigits)) || c.isEpochTimes() && (s.Headerless || c.hints("date time"))
		return isTime && !c.hints("birth dob signup regist join expir due") && (user == nil || !c.isFixedBy(user))
	})
	if lack.Rivals != nil {
		// Only a date with its time of day is no choice.
		if len(lack.Rivals) != 2 || len(dates) != 1 || !slices.ContainsFunc(lack.Rivals, func(name string) bool { return s.column(name).isShaped(clock.TimeOfDay) }) {
			return
		}
	} else if len(dates) > 1 {
		dates = slices.DeleteFunc(dates, func(c *column) bool {
			return !c.hints("invoice order purchase transaction sale event") || c.hints("ship deliver approv estimat updat")
		})
	}
	if len(dates) == 1 {
		s.set(role.Time, dates[0].name)
	}
}

// stem is a name without its words for a date or a time: "order" for order_date and OrderTime.
var stem = strings.NewReplacer("timestamp", "", "timeofday", "", "date", "", "time", "", "day", "").Replace

// joinDateAndClock reads a date and a time of day together, if they have a field each.
func (s *survey) joinDateAndClock() {
	if s.Fields[role.Time] == "" {
		return
	}
	if parts := field.Paths(s.Fields[role.Time]); len(parts) > 1 && !slices.Contains(s.Names, s.Fields[role.Time]) {
		s.found.PadClock = len(parts) == 2 && s.column(parts[1]).clockDigits() == len("hhmmss")
		return
	}
	switch own := s.of(role.Time); {
	case own.isShaped(clock.Day):
		clocks := s.free(s.hinting("time"), func(c *column) bool {
			return stem(c.loose) == stem(own.loose) && c.filled == own.filled && (c.isShaped(clock.TimeOfDay) || c.clockDigits() == len("hhmmss"))
		})
		if len(clocks) == 1 && !s.Given[role.Time] {
			s.join(own, clocks[0])
		} else {
			s.found.CompactDates = !s.UnitGiven && own.hints("dat day") && own.mostly(isDigits)
		}
	case !s.Given[role.Time] && !s.UnitGiven && (own.isShaped(clock.TimeOfDay) || own.isSmallNumbers()):
		days := s.free(s.hinting("date day"), func(c *column) bool {
			return c.isShaped(clock.Day) || c.mostly(func(value string) bool { return len(value) == len("270131") && clock.CouldBeCompact("20"+value) })
		})
		if same := slices.DeleteFunc(slices.Clone(days), func(c *column) bool { return stem(c.loose) != stem(own.loose) }); len(same) > 0 {
			days = same
		}
		if len(days) == 1 && (own.isShaped(clock.TimeOfDay) || own.clockDigits() > 0) {
			s.join(days[0], own)
		} else if len(days) > 0 {
			s.ask(role.Time, append(namesOf(days), days[0].name+"+"+own.name, own.name)...)
		}
	}
}

func (s *survey) join(day, timeOfDay *column) {
	s.set(role.Time, day.name+"+"+timeOfDay.name)
	s.found.PadClock = timeOfDay.clockDigits() == len("hhmmss")
	s.notef("the time is %s with %s: give --time-field to choose otherwise", row.Quote(day.name), row.Quote(timeOfDay.name))
}

// isSmallNumbers reports whether the values would be read as undated times.
func (c *column) isSmallNumbers() bool {
	return c.mostly(func(value string) bool {
		x, err := strconv.ParseFloat(value, 64)
		return err == nil && x < clock.LeastEpoch.Seconds()
	})
}

// clockDigits returns 6 if all values are times of day as hhmmss, 4 if as hhmm, and otherwise 0.
// Only the former may have lost leading zeros: shorter numbers are as likely to be counts.
func (c *column) clockDigits() int {
	shortest, longest := len("hhmmss"), 0
	for _, value := range c.distinct {
		if !isDigits(value) {
			return 0
		}
		shortest, longest = min(shortest, len(value)), max(longest, len(value))
	}
	if longest != len("hhmmss") && (longest != len("hhmm") || shortest != longest) {
		return 0
	}
	for _, value := range c.distinct {
		if v := "000000"[:longest-len(value)] + value + "00"; v[:2] > "23" || v[2] > '5' || v[4] > '5' {
			return 0
		}
	}
	return longest
}
