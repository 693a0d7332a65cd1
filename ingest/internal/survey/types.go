package survey

import (
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/role"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// Words in the names of fields that may hold types, that do not, and that may hold stages.
const (
	typeWords    = "event action activity behavio type kind name label operation verb step task"
	notTypeWords = "country city region store item product sku stock movie currency gender rating email description"
	stageWords   = "lifecycle transition status state stage phase type event"
)

// Values that give a field away.
var (
	actions  = strings.Fields("view pv click cart addtocart checkout buy purchase refund return login signup search visit pageview")
	generics = strings.Fields("event raw track log record row default info unknown complete custom")
	starts   = strings.Fields("start started begin")
	// ends are the stages that an activity's bare name stands for.
	ends        = strings.Fields("complete completed end ended finish finished")
	otherStages = strings.Fields("schedule scheduled assign assigned reassign suspend suspended resume resumed withdraw withdrawn ateabort piabort abort autoskip manualskip unknown")
)

// IsEnd reports whether a stage is an activity's completion.
func IsEnd(stage string) bool {
	return slices.ContainsFunc(ends, func(end string) bool { return strings.EqualFold(end, stage) })
}

func (c *column) holdsAny(values []string) bool {
	return slices.ContainsFunc(c.distinct, func(value string) bool { return slices.Contains(values, field.Loosen(value)) })
}

// typeCandidates are the fields with a few values that change as a user goes on, the likeliest first.
func (s *survey) typeCandidates(paths []string) []*column {
	const fewRows, mostTypes = 20, 500
	user := s.of(role.User)
	found := s.free(paths, func(c *column) bool {
		if c.holdsAny(actions) && len(c.distinct) <= mostTypes {
			return true
		}
		few := 1 < len(c.distinct) && len(c.distinct) <= min(mostTypes, c.filled/2) || c.filled < fewRows
		return few && 2*c.filled > s.Len() && c.isNames() && !c.hints(notTypeWords) && (user == nil || !c.isFixedBy(user))
	})
	rank := func(c *column) int {
		return slices.Index([]bool{c.holdsAny(actions), c.hints(typeWords), !c.isNumbers(), true}, true)
	}
	slices.SortStableFunc(found, func(a, b *column) int { return rank(a) - rank(b) })
	return found
}

// findOneType gives all events one type if no field could hold theirs. A purchase
// log has many fields with few values, so there only a telling one counts.
func (s *survey) findOneType() {
	if lack := s.lack(role.Type); lack == nil || lack.Rivals != nil {
		return
	}
	candidates := s.typeCandidates(s.Paths())
	if len(s.header.Named(slices.Concat(role.Customers, role.Orders, role.Quantities, role.Prices, role.Totals))) > 0 {
		candidates = slices.DeleteFunc(candidates, func(c *column) bool {
			return !c.holdsAny(actions) && (!c.hints("event action activity behavio") || c.hints("transaction"))
		})
	}
	if len(candidates) == 0 {
		s.set(role.Type, field.None)
		s.notef(`no field holds a type, so each event is a "purchase", or a "refund" if it pays back: give --type-field or --default-type to choose otherwise`)
	}
}

// findOrder finds the field that the lines of one order share, in a log with no types.
func (s *survey) findOrder() {
	if s.Fields[role.Type] != "" || s.Given[role.Order] || s.Envelope {
		return
	}
	for _, name := range s.header.Named(role.Orders) {
		if s.isFree(name) || name == s.Fields[role.ID] {
			s.set(role.Order, name)
			return
		}
	}
}

// checkConstantType passes over a type that never changes, for one that does.
func (s *survey) checkConstantType() {
	const enough = 4
	kind := s.of(role.Type)
	if kind == nil || s.Given[role.Type] || len(kind.distinct) != 1 || kind.filled < 2 || slices.Contains(s.Constants, kind.name) {
		return
	}
	generic := kind.holdsAny(generics)
	rivals := s.free(slices.Concat(role.Type.Usual(s.header), role.Type.Plausible(s.header)), func(c *column) bool {
		return len(c.distinct) > 1 && c.filled >= kind.filled && (generic || kind.filled >= enough)
	})
	switch {
	case len(rivals) > 0 && (generic || !kind.holdsAny(actions) || rivals[0].holdsAny(actions)):
		s.set(role.Type, rivals[0].name)
		s.found.Constant, s.found.ConstantValue = kind.name, kind.distinct[0]
		s.notef("%s is always %s, so the type is %s: give --type-field to choose otherwise", row.Quote(kind.name), row.Quote(kind.distinct[0]), row.Quote(rivals[0].name))
	case generic:
		if others := s.typeCandidates(s.Paths()); len(others) > 0 {
			s.ask(role.Type, append(namesOf(others[:min(len(others), 4)]), kind.name)...)
		}
	}
}

// findStage finds a field that says whether an activity starts or completes.
func (s *survey) findStage() {
	if s.Fields[role.Type] == "" || s.Fields[role.Stage] != "" || s.Given[role.Stage] {
		return
	}
	vocabulary := slices.Concat(starts, ends, otherStages)
	isStages := func(c *column) bool {
		return len(c.distinct) <= len(vocabulary) && c.holdsAny(starts) && c.holdsAny(ends) &&
			c.mostly(func(value string) bool { return slices.Contains(vocabulary, field.Loosen(value)) })
	}
	// The field that was taken for the type may be the stage itself.
	if kind := s.of(role.Type); !s.Given[role.Type] && isStages(kind) {
		if rivals := s.free(role.Type.Usual(s.header), func(c *column) bool { return len(c.distinct) > 0 }); len(rivals) > 0 {
			s.set(role.Type, rivals[0].name)
		}
	}
	switch stages := namesOf(s.free(s.hinting(stageWords), isStages)); {
	case len(stages) == 0:
	case s.Given[role.Type]:
		s.notef("%s tells an activity's start from its end, and both count as one type: give --stage-field to tell them apart", row.Quote(stages[0]))
	default:
		s.set(role.Stage, stages[0])
		s.notef("%s is each activity's stage, so a start is a type of its own: give --stage-field none to count both as one", row.Quote(stages[0]))
	}
}
