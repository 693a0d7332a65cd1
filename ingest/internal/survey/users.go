package survey

import (
	"slices"

	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/role"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// Words in the names of fields that hold users, and that hold cases.
const (
	userWords = "user customer actor account member client owner author login email visitor device session patient person player buyer"
	caseWords = "case ticket incident patient trace application claim processinstance"
)

// findCustomer takes the customer for the user of a purchase log, and not the order.
func (s *survey) findCustomer() {
	customers, user := s.header.Named(role.Customers), s.Fields[role.User]
	isOrder := func(name string) bool { return slices.Contains(role.Orders, field.Loosen(name)) }
	if len(customers) != 1 || s.Fields[role.Type] != "" || s.Given[role.User] {
		return
	}
	lack := s.lack(role.User)
	if isOrder(user) || lack != nil && !slices.ContainsFunc(lack.Rivals, func(name string) bool { return name != customers[0] && !isOrder(name) }) {
		s.set(role.User, customers[0])
	}
}

// checkCases finds a user who is one of the workers on cases. The cases are what have histories.
func (s *survey) checkCases() {
	if s.Fields[role.User] == "" || s.Given[role.User] || hints(field.Loosen(s.Fields[role.User]), caseWords) {
		return
	}
	names := slices.Concat(s.header.Named(role.Cases), s.hinting(caseWords), s.header.Named(role.Orders))
	for _, c := range s.free(names, (*column).isNames) {
		user := s.of(role.User)
		repeated, mixed := user.spread(c.values)
		switch {
		case mixed == 0 || 2*mixed < repeated:
		case slices.Contains(role.Cases, c.loose) && (len(c.distinct) > 2 || mixed == len(c.distinct)):
			s.notef("several values of %s work on one %s, so each %[2]s is a user: give --user-field to choose otherwise", row.Quote(user.name), row.Quote(c.name))
			s.set(role.User, c.name)
			return
		case len(c.distinct) > len(user.distinct) && s.Fields[role.Type] != "":
			s.ask(role.User, user.name, c.name)
			return
		}
	}
}

// userCandidates puts those first whose names suggest a user, and then those whose values recur.
func (s *survey) userCandidates(paths []string) []*column {
	rank := func(c *column) (points int) {
		if c.hints(userWords + " " + caseWords) {
			points += 4
		}
		if len(c.distinct) < c.filled {
			points += 2
		}
		if c.hints("id login name") || c.mostly(isDigits) {
			points++
		}
		return points
	}
	found := s.free(paths, func(c *column) bool { return c.isNames() || c.filled == 0 && c.hints(userWords+" "+caseWords) })
	slices.SortStableFunc(found, func(a, b *column) int { return rank(b) - rank(a) })
	return found
}

// checkID refuses an id, found by its name, that is not one event's: a product's, or the code of a type.
func (s *survey) checkID() {
	id, user := s.of(role.ID), s.of(role.User)
	if id == nil || s.Given[role.ID] || s.Envelope || len(id.distinct) == id.filled {
		return
	}
	_, recurring := s.of(role.Time).spread(user.with(id))
	_, shared := user.spread(id.values)
	kind := s.of(role.Type)
	namesType := kind != nil && len(kind.distinct) > 1 && 2*shared > len(id.distinct) && kind.isFixedBy(id)
	if 20*recurring > len(id.distinct) || namesType {
		s.set(role.ID, field.None)
		s.notef("the values of %s recur in different events, so it is not taken for an event's id: give --id-field if it is one", row.Quote(id.name))
	}
}

// checkAnonymous finds the anonymous ids that too many users share for them to be one device's.
func (s *survey) checkAnonymous() {
	const mostUsers = 9
	anonymous := s.of(role.Anonymous)
	if anonymous == nil || s.Fields[role.User] == "" {
		return
	}
	users := map[string][]string{}
	for i, user := range s.of(role.User).values {
		id := anonymous.values[i]
		if id == "" || user == "" || len(users[id]) > mostUsers || slices.Contains(users[id], user) || field.IsPlaceholder(id) {
			continue
		}
		if users[id] = append(users[id], user); len(users[id]) > mostUsers {
			s.found.Placeholders = append(s.found.Placeholders, id)
			s.notef("the anonymous id %s comes with over %d users, so it is taken for a placeholder, and links nobody", row.Quote(id), mostUsers)
		}
	}
}
