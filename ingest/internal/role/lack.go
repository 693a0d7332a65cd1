package role

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// Lack is a role that no field plays.
type Lack struct {
	Role Role
	// Given is the expression that was not found, if there was one.
	Given string
	// Rivals are the fields that have an equal claim, and Candidates those that might do.
	Rivals, Candidates []string
}

// Explain says in one message all that rows with these names lack, or returns nil.
func Explain(names []string, lacks []Lack) error {
	var parts []string
	among := " among the fields " + row.QuoteAll(names)
	for _, l := range lacks {
		var part string
		switch {
		case len(l.Rivals) > 0:
			parts = append(parts, fmt.Sprintf("the %s could be any of %s: choose with %s", l.Role, row.QuoteAll(l.Rivals), l.Role.Flag()))
			continue
		case l.Given != "" && among != "":
			part = fmt.Sprintf("no %s: %s is not%s; check %s", l.Role, row.Quote(l.Given), among, l.Role.Flag())
		case l.Given != "":
			part = fmt.Sprintf("no %s %s: check %s", l.Role, row.Quote(l.Given), l.Role.Flag())
		default:
			part = fmt.Sprintf("no %s%s: name it with %s", l.Role, among, l.Role.Flag())
		}
		if part, among = part+Perhaps(l.Candidates), ""; l.Role == Type && l.Given == "" {
			part += ", or give --type-field none if all events are of one type"
		}
		parts = append(parts, part)
	}
	if parts == nil {
		return nil
	}
	return errors.New(strings.Join(parts, "; and "))
}

// Perhaps offers some fields at the end of a message.
func Perhaps(candidates []string) string {
	const most = 4
	if len(candidates) == 0 {
		return ""
	}
	return " (perhaps " + row.QuoteAll(candidates[:min(most, len(candidates))]) + ")"
}
