package config

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	durationType = reflect.TypeFor[time.Duration]()
	leadingDays  = regexp.MustCompile(`^([0-9.]+)d(.*)$`)
)

// ParseDuration reads a duration such as 250ms, 1h30m or 7d. Only 0 needs no
// unit, and none is negative.
func ParseDuration(text string) (time.Duration, error) {
	days, rest := "0", text
	if parts := leadingDays.FindStringSubmatch(text); parts != nil {
		days, rest = parts[1], parts[2]
		if rest == "" {
			rest = "0"
		}
	}
	hours, daysErr := time.ParseDuration(days + "h")
	d, restErr := time.ParseDuration(rest)
	if daysErr != nil || restErr != nil || d < 0 || hours > (1<<63-1-d)/24 {
		return 0, fmt.Errorf("%q is not a duration: write a number and its unit, such as 250ms, 30s, 10m, 2h or 7d", text)
	}
	return 24*hours + d, nil
}

// FormatDuration writes a duration in the shortest form that ParseDuration reads exactly.
func FormatDuration(d time.Duration) string {
	switch {
	case d == 0:
		return "0"
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	}
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
