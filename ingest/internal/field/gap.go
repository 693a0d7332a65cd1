package field

import (
	"slices"
	"strings"
)

// IsNull reports whether a value is how exports write a gap. It is asked only
// where a gap is allowed, so a user can still be named NA.
func IsNull(value string) bool {
	switch value {
	case "", "null", "NULL", "NA", "NaN", "nan", "None", "undefined":
		return true
	}
	return false
}

// IsMissing is IsNull for an attribute, which people also write by hand.
func IsMissing(value string) bool {
	switch value {
	case "N/A", "n/a", "#N/A", "<NA>", "NaT", "-", `\N`:
		return true
	}
	return IsNull(value)
}

// placeholders are what clients send for want of an id. The last two come from Android's faulty and hidden device ids.
var placeholders = []string{
	"anonymous", "anon", "guest", "unknown", "undefined", "null", "nil", "none", "n/a", "(not set)", "(null)", "<null>", "<nil>",
	"[object object]", "[object promise]", "-", "-1", "9774d56d682e549c", "02:00:00:00:00:00",
}

// IsPlaceholder reports whether an id is one that strangers share, such as a UUID of zeros.
func IsPlaceholder(id string) bool {
	const zeros = "00000000"
	if strings.HasPrefix(id, zeros) && strings.Trim(id, "0-") == "" && len(id) >= 2*len(zeros) {
		return true
	}
	return len(id) <= len("02:00:00:00:00:00") && slices.ContainsFunc(placeholders, func(p string) bool { return len(p) == len(id) && strings.EqualFold(p, id) })
}

// WholeNumber makes 17.0 the same name as 17: data frames write whole numbers that way once a column has a gap.
func WholeNumber(name string) string {
	if digits, ok := strings.CutSuffix(name, ".0"); ok && digits != "" && strings.Trim(digits, "0123456789") == "" {
		return digits
	}
	return name
}
