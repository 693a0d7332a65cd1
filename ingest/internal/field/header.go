// Package field finds values in rows by expressions such as a.b, a,b and a+b.
package field

import (
	"slices"
	"strings"
	"unicode"
)

// EachMark follows the name of a list whose elements are events.
const EachMark = "[]."

// Header finds columns by name.
type Header struct {
	Names []string
	// Loose has each name as Loosen gives it. Member has the same for a list's
	// members, without the list's name, and is empty for other columns.
	Loose, Member []string
}

// NewHeader returns the header of rows with these names.
func NewHeader(names []string) *Header {
	h := &Header{Names: names, Loose: make([]string, len(names)), Member: make([]string, len(names))}
	for i, name := range names {
		// RecBole's files give each column's type after its name.
		h.Loose[i] = Loosen(strings.TrimSuffix(strings.TrimSuffix(name, ":token"), ":float"))
		if _, member, ok := strings.Cut(name, EachMark); ok {
			h.Member[i] = Loosen(member)
		}
	}
	return h
}

// Loosen drops case and punctuation, so that "User ID", user_id and userId are one name.
func Loosen(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '@' {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// Column returns the position of a name, or -1.
func (h *Header) Column(name string) int {
	at := slices.Index(h.Names, name)
	if at >= 0 {
		return at
	}
	if loose := Loosen(name); loose != "" {
		if at = slices.Index(h.Loose, loose); at < 0 {
			at = slices.Index(h.Member, loose)
		}
	}
	return at
}

// Named returns the columns that have one of some loose names, in the order of those.
// A list's members come before the record around them.
func (h *Header) Named(loose []string) (found []string) {
	for _, names := range [][]string{h.Member, h.Loose} {
		for _, wanted := range loose {
			for at, name := range names {
				if name == wanted && !slices.Contains(found, h.Names[at]) {
					found = append(found, h.Names[at])
				}
			}
		}
	}
	return found
}
