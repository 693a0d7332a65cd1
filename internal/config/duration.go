package config

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	durationType = reflect.TypeFor[time.Duration]()
	leadingDays  = regexp.MustCompile(`^(?:([0-9.]+)w)?(?:([0-9.]+)d)?(.*)$`)
)

// ParseDuration reads a duration such as 250ms, 1h30m, 7d or 2w. Only 0 needs no
// unit, and none is negative.
func ParseDuration(text string) (time.Duration, error) {
	var total time.Duration
	parts := leadingDays.FindStringSubmatch(text)
	valid := text != "" && parts != nil
	for i := 1; valid && i < len(parts); i++ {
		if part, unit := parts[i], [...]time.Duration{1: 7 * 24, 24, 1}[i]; part != "" {
			if unit > 1 {
				part += "h"
			}
			d, err := time.ParseDuration(part)
			valid = err == nil && d >= 0 && d <= (math.MaxInt64-total)/unit
			total += d * unit
		}
	}
	if !valid {
		return 0, fmt.Errorf("%q is not a duration: write a number and its unit, such as 250ms, 30s, 10m, 2h, 7d or 2w", text)
	}
	return total, nil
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
