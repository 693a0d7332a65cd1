package display

import (
	"fmt"
	"math"
	"strconv"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Count writes a whole number with thousands separators: 21,348.
func Count[N int | int64 | uint64](n N) string {
	return message.NewPrinter(language.English).Sprintf("%d", n)
}

// Counted writes a number of things whose plural ends in s: 1 event, 21,348 events.
func Counted[N int | int64 | uint64](n N, thing string) string {
	return Count(n) + " " + Agreeing(n, thing, thing+"s")
}

// Agreeing returns the words that go with a number: those for one, or those for any other.
func Agreeing[N int | int64 | uint64](n N, one, several string) string {
	if n == 1 {
		return one
	}
	return several
}

// Percent writes a share from 0 to 1 as 61.3%.
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// Seconds writes a span to about three digits, in the unit that suits it: 38s, 1.5h, 12d.
func Seconds(seconds float64) string {
	if seconds == 0 {
		return "0s"
	}
	if math.IsInf(seconds, 0) || math.IsNaN(seconds) {
		return "unknown"
	}
	for _, unit := range []struct {
		name string
		size float64
	}{{"d", 86400}, {"h", 3600}, {"m", 60}, {"s", 1}, {"ms", 1e-3}, {"µs", 1e-6}} {
		if math.Abs(seconds) >= unit.size {
			return threeDigits(seconds/unit.size) + unit.name
		}
	}
	return threeDigits(seconds*1e9) + "ns"
}

func threeDigits(x float64) string {
	if math.Abs(x) >= 100 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

// Total writes a sum to three digits, or whole if it has more: 0.25, 31.4, 21,348.
func Total(x float64) string {
	if math.Abs(x) < 100 {
		return fmt.Sprintf("%.3g", x)
	}
	return Count(int64(math.Round(x)))
}
