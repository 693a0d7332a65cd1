package ingest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/match"
)

// Rules rename types, and then filter them by their new names. In a pattern,
// * stands for any text and ? for one character.
type Rules struct {
	// Rename is tried in order, and the first match applies.
	Rename []Rename
	// Include, unless empty, has the patterns of the only types to keep.
	Include []string
	// Exclude has the patterns of types to leave out, even if included.
	Exclude []string
}

// Rename gives the name To to the types that match the pattern From.
type Rename struct{ From, To string }

// UnmarshalText reads a rule written as "pattern=name".
func (r *Rename) UnmarshalText(rule []byte) error {
	from, to, _ := strings.Cut(string(rule), "=")
	r.From, r.To = strings.TrimSpace(from), strings.TrimSpace(to)
	if r.From == "" || r.To == "" {
		return fmt.Errorf("%q is not a rule: write it as old=new", rule)
	}
	return nil
}

// validate makes sure that applying the rules twice, as to a replayed file, changes nothing more.
func (r *Rules) validate() error {
	for _, rule := range r.Rename {
		if again := r.rename(rule.To); again != rule.To {
			return fmt.Errorf("rename rules form a chain: %q becomes %q, which becomes %q; give the final name in each rule", rule.From, rule.To, again)
		}
	}
	return nil
}

func (r *Rules) rename(name string) string {
	for _, rule := range r.Rename {
		if match.Match(name, rule.From) {
			return rule.To
		}
	}
	return name
}

func (r *Rules) keeps(name string) bool {
	return (len(r.Include) == 0 || matchesAny(name, r.Include)) && !matchesAny(name, r.Exclude)
}

func matchesAny(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return match.Match(name, pattern) })
}
