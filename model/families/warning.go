package families

import (
	"fmt"
	"regexp"

	"github.com/nextwhen/nextwhen/model"
)

// idLike matches a word, or several joined by hyphens, that holds a digit.
var idLike = regexp.MustCompile(`([[:xdigit:]]+-)*[[:alnum:]]*[0-9][[:alnum:]]*(-[[:xdigit:]]+\b)*`)

// TypeWarning says that a model met types that look like ids, or more than any model has
// rows for, and names the likely cause. It is otherwise empty.
func TypeWarning(v *model.Vocabulary) string {
	if v.Junk() > 0 {
		return fmt.Sprintf("%d event types were each seen only a few times, and count as %s. "+
			"The likely cause is an id, a URL or free text in the type field. Check --type-field.", v.Junk(), model.OtherName)
	}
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
