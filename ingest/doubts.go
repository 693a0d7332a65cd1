package ingest

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/nextwhen/nextwhen/event"
)

// Doubts returns advice on the names in a log that were read as they stand, but may not be meant so.
func Doubts(log *event.Log) []string {
	return slices.DeleteFunc([]string{lookAlikes(log.Types.Names()), placeholder(log)}, func(doubt string) bool { return doubt == "" })
}

// placeholder finds a user whose name is how exports write a gap.
func placeholder(log *event.Log) string {
	for i := range log.Sequences {
		if s := &log.Sequences[i]; isNull(s.User) {
			return fmt.Sprintf("the user %s has %d of the events: if that stands for no user, leave those rows out", quote(s.User), len(s.Entries))
		}
	}
	return ""
}

// lookAlikes finds two type names that differ only in case, width or punctuation.
func lookAlikes(names []string) string {
	seen := map[string]string{}
	for _, name := range names {
		words := strings.FieldsFunc(strings.ToLower(norm.NFKC.String(name)), func(r rune) bool { return unicode.IsPunct(r) || unicode.IsSpace(r) })
		key := strings.Join(words, " ")
		if earlier, ok := seen[key]; ok {
			return fmt.Sprintf("the types %s and %s look alike: if they are one, join them with --rename", quote(earlier), quote(name))
		}
		seen[key] = name
	}
	return ""
}
