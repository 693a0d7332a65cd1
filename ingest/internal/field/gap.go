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
	switch {
	case id == "":
		return false
	case id[0] == '0' && len(id) >= 16 && strings.Trim(id, "0-") == "":
		return true
	}
	return len(id) < len(placeholdersBySize) && slices.ContainsFunc(placeholdersBySize[len(id)], func(p string) bool {
		return p[0]|0x20 == id[0]|0x20 && strings.EqualFold(p, id)
	})
}

var placeholdersBySize = func() (bySize [20][]string) {
	for _, p := range placeholders {
		bySize[len(p)] = append(bySize[len(p)], p)
	}
	return bySize
}()

// WholeNumber makes 17.0 the same name as 17: data frames write whole numbers that way once a column has a gap.
func WholeNumber(name string) string {
	if digits, ok := strings.CutSuffix(name, ".0"); ok && digits != "" && strings.Trim(digits, "0123456789") == "" {
		return digits
	}
	return name
}
