package survey

import (
	"fmt"
	"slices"

	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/role"
)

// Guess is what names alone say of a sample.
type Guess struct {
	// Fields has each role's expression, or "" if it has none. Given marks those that must stay.
	Fields [role.Count]string
	Given  [role.Count]bool
	Lacks  []role.Lack
	// Envelope is set if a known one says where the parts are.
	Envelope bool
	// UnitGiven is set if numeric times have their unit.
	UnitGiven bool
	// Headerless is set if the names were made up.
	Headerless bool
	// Constants are columns that have one value in this file, and may have others in the next.
	Constants []string
}

// Findings are what the values say.
type Findings struct {
	// Fields has the expressions that overrule the guess's, and "" for the others.
	Fields [role.Count]string
	// Notes say what was decided, and how to decide otherwise.
	Notes []string
	// Placeholders are the anonymous ids that many users share.
	Placeholders []string
	// Constant is the field that was passed over as the type, since its only value was ConstantValue.
	Constant, ConstantValue string
	// CompactDates is set if times are numbers such as 20270131, and PadClock if they end in a number hhmmss.
	CompactDates, PadClock bool
}

type survey struct {
	*Sample
	Guess
	found Findings
}

// Examine returns what the values change, or one error that asks for all that they leave open.
func Examine(sample *Sample, guess Guess) (Findings, error) {
	s := &survey{Sample: sample, Guess: guess}
	s.Header()
	if !s.Envelope {
		s.findCustomer()
		s.findTime()
		s.joinDateAndClock()
		s.checkCases()
		s.findOneType()
		s.checkConstantType()
		s.findStage()
	}
	if len(s.Lacks) > 0 {
		return s.found, s.explain()
	}
	s.findOrder()
	s.checkID()
	s.checkAnonymous()
	return s.found, nil
}

// Heeds reports whether a column can change the findings on rows whose names lack nothing.
// Formats that are stored by column need read no others.
func Heeds(name string) bool {
	loose := field.Loosen(name)
	return hints(loose, stageWords+" "+caseWords+" "+typeWords+" date day time") || slices.Contains(role.Orders, loose)
}

// of returns the column that plays a role, or nil.
func (s *survey) of(r role.Role) *column {
	if s.Fields[r] == "" {
		return nil
	}
	return s.column(s.Fields[r])
}

func (s *survey) set(r role.Role, expression string) {
	if s.Fields[r], s.found.Fields[r] = expression, expression; expression == field.None {
		s.Fields[r] = ""
	}
	s.Lacks = slices.DeleteFunc(s.Lacks, func(l role.Lack) bool { return l.Role == r })
}

func (s *survey) notef(format string, args ...any) {
	s.found.Notes = append(s.found.Notes, fmt.Sprintf(format, args...))
}

// ask leaves a role to the user, among some fields.
func (s *survey) ask(r role.Role, rivals ...string) {
	s.set(r, "")
	s.Lacks = append(s.Lacks, role.Lack{Role: r, Rivals: rivals})
}

// lack returns what a role lacks if the survey may fill it, or else nil.
func (s *survey) lack(r role.Role) *role.Lack {
	if at := slices.IndexFunc(s.Lacks, func(l role.Lack) bool { return l.Role == r && !s.Given[r] }); at >= 0 {
		return &s.Lacks[at]
	}
	return nil
}

// isFree reports whether a field plays no role yet.
func (s *survey) isFree(name string) bool {
	return name != "" && !slices.ContainsFunc(s.Fields[:], func(expression string) bool {
		return expression == name || slices.Contains(field.Paths(expression), name)
	})
}

// free returns the columns, among some names, that play no role and pass a test.
func (s *survey) free(names []string, test func(*column) bool) (found []*column) {
	for _, name := range names {
		if s.isFree(name) && test(s.column(name)) {
			found = append(found, s.column(name))
		}
	}
	return found
}

// hinting returns the names that hold one of some words.
func (s *survey) hinting(words string) (names []string) {
	for i, loose := range s.header.Loose {
		if hints(loose, words) {
			names = append(names, s.Names[i])
		}
	}
	return names
}

func namesOf(columns []*column) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

// explain lists all that is missing, with the likely candidates.
func (s *survey) explain() error {
	paths := s.Paths()
	slices.SortStableFunc(s.Lacks, func(a, b role.Lack) int { return int(a.Role - b.Role) })
	for i := range s.Lacks {
		l := &s.Lacks[i]
		if l.Candidates = Nearest(l.Given, paths); l.Candidates != nil {
			continue
		}
		switch l.Role {
		case role.User:
			l.Candidates = namesOf(s.userCandidates(paths))
		case role.Type:
			l.Candidates = namesOf(s.typeCandidates(paths))
		case role.Time:
			l.Candidates = namesOf(s.free(paths, func(c *column) bool { return c.isTimes() || c.hints("date time") }))
		}
	}
	err := role.Explain(s.Names, s.Lacks)
	if s.Headerless {
		err = fmt.Errorf("the first row holds values and not names, so the columns are named by number: %w", err)
	}
	return err
}
