package ingest

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// Doubts returns advice on the names in a log that were read as they stand, but may not be meant so.
func Doubts(log *event.Log) []string {
	return DoubtsAbout(log.Types.Names(), func(yield func(string, int) bool) {
		for i := range log.Sequences {
			if !yield(log.Sequences[i].User, len(log.Sequences[i].Entries)) {
				return
			}
		}
	})
}

// DoubtsAbout is Doubts for some types, and for users with their numbers of events.
func DoubtsAbout(types []string, users iter.Seq2[string, int]) []string {
	return slices.DeleteFunc([]string{lookAlikeTypes(types), placeholder(users), lookAlikeUsers(users)}, func(doubt string) bool { return doubt == "" })
}

// placeholder finds a user whose name is how exports write a gap.
func placeholder(users iter.Seq2[string, int]) string {
	for user, events := range users {
		if field.IsNull(user) || field.IsPlaceholder(user) {
			return fmt.Sprintf("the user %s has %d of the events: if that stands for no user, leave those rows out", row.Quote(user), events)
		}
	}
	return ""
}

// lookAlikeTypes finds two names that differ only in case, width or punctuation.
func lookAlikeTypes(names []string) string {
	seen := map[string]string{}
	for _, name := range names {
		words := strings.FieldsFunc(strings.ToLower(norm.NFKC.String(name)), func(r rune) bool { return unicode.IsPunct(r) || unicode.IsSpace(r) })
		key := strings.Join(words, " ")
		if earlier, ok := seen[key]; ok {
			return fmt.Sprintf("the types %s and %s look alike: if they are one, join them with --rename", row.Quote(earlier), row.Quote(name))
		}
		seen[key] = name
	}
	return ""
}

// lookAlikeUsers finds two ids that differ only in how their letters are encoded, in invisible ones,
// or in the case of an email address or a UUID. Other ids may well differ in case.
func lookAlikeUsers(users iter.Seq2[string, int]) string {
	const advice = "the users %+q and %+q look alike, and count as two: if they are one, spell them the same in the export"
	odd := map[string]string{}
	for user := range users {
		if key := plainLook(user); key != user {
			if earlier, ok := odd[key]; ok {
				return fmt.Sprintf(advice, earlier, user)
			}
			odd[key] = user
		}
	}
	if len(odd) > 0 {
		for user := range users {
			if other, ok := odd[user]; ok {
				return fmt.Sprintf(advice, user, other)
			}
		}
	}
	return ""
}

func plainLook(id string) string {
	if strings.ContainsFunc(id, func(r rune) bool { return r > unicode.MaxASCII }) {
		id = norm.NFKC.String(strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Cf, r) {
				return -1
			}
			return r
		}, id))
	}
	if strings.Contains(id, "@") || len(id) == 36 && strings.Count(id, "-") == 4 {
		return strings.ToLower(id)
	}
	return id
}
