package families

import (
	"fmt"
	"regexp"

	"github.com/nextwhen/nextwhen/model"
)

// idLike matches a word, or several joined by hyphens, that holds a digit.
var idLike = regexp.MustCompile(`([[:xdigit:]]+-)*[[:alnum:]]*[0-9][[:alnum:]]*(-[[:xdigit:]]+\b)*`)

// TypeWarning says that a model met more types than any model has rows for, and
// names the likely cause. It is empty if there were no more than that.
func TypeWarning(v *model.Vocabulary) string {
	if v.Other()+v.Pooled() <= model.MaxTypes {
		return ""
	}
	warning := fmt.Sprintf("there are more than %d event types, and the rarest count as %s. "+
		"The likely cause is an id, a URL or free text in the type field", model.MaxTypes, model.OtherName)
	counts, commonest := map[string]int{}, ""
	for row := range v.Other() {
		pattern := idLike.ReplaceAllLiteralString(v.Name(row), "#")
		if counts[pattern]++; counts[pattern] > counts[commonest] {
			commonest = pattern
		}
	}
	if counts[commonest] > max(1, v.Other()/4) {
		warning += fmt.Sprintf(": many types look like %q, where # varies", commonest)
	}
	return warning + ". Check --type-field."
}
