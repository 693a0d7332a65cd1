package profile_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/profile"
)

// play applies events written as user/anonymous/type@second, and spells each user's history and lifetime.
func play(step profile.Step, script string) (*profile.Users[int], string) {
	step.Types = event.NewTypes()
	users := profile.NewUsers[int](step)
	for i, word := range strings.Fields(script) {
		var m event.Message
		names, second, _ := strings.Cut(word, "@")
		parts := strings.Split(names, "/")
		m.User, m.Anonymous, m.Type = parts[0], parts[1], parts[2]
		_, _ = fmt.Sscan(second+"000000000", &m.Time)
		users.Add(m, i)
	}
	var spelled []string
	for user := range users.All() {
		text := fmt.Sprint(user.ID, "×", user.Count(), ":")
		for _, e := range user.Entries {
			text += " " + step.Types.Name(e.Type)
		}
		spelled = append(spelled, text)
	}
	return users, strings.Join(spelled, "; ")
}

func TestTheStep(t *testing.T) {
	step := profile.Step{Limits: event.Limits{Events: 3}, Debounce: profile.Debounce{{Types: "flap", Window: 10 * time.Second}}}
	for name, test := range map[string]struct{ script, want string }{
		"a login joins":                  {"d/d/a@1 u//b@2 u/d/c@3 d/d/e@4", "u×4: b c e"},
		"the first link holds":           {"u/d/a@1 v/d/b@2 d/d/c@3", "u×2: a c; v×1: b"},
		"a chain is followed":            {"d/d/a@1 mail/d/b@2 42/mail/@3 d/d/c@4 mail//e@5", "42×4: b c e"},
		"a chain made from its end":      {"42/mail/@1 d/d/a@2 mail/d/b@3", "42×2: a b"},
		"a link back is ignored":         {"a/a/x@1 b/a/y@2 a/b/z@3", "b×3: x y z"},
		"a longer link back too":         {"a/a/x@1 b/a/@2 c/b/@3 a/c/y@4", "c×2: x y"},
		"a login carries the lifetime":   {"d/d/a@1 d/d/b@2 d/d/c@3 d/d/e@5 d/d/f@6 u//g@4 u/d/@7", "u×6: g e f"},
		"a year's silence wipes nothing": {"u//a@1 u//b@40000000", "u×2: a b"},
		"nor does a wrong year":          {"u//a@1 u//wrong@400000000 u//b@2", "u×3: a b wrong"},
		"a late event folds too":         {"u//flap@20 u//flap@11 u//flap@10", "u×2: flap flap"},
	} {
		if _, got := play(step, test.script); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAUserListsAndIsFoundByEveryIDOfItsChain(t *testing.T) {
	users, _ := play(profile.Step{Limits: event.DefaultLimits()}, "d/d/a@1 mail/d/b@2 42/mail/@3")
	if user := users.Find("d"); user.ID != "42" || fmt.Sprint(user.Aliases) != "[d mail]" || user.Source != 1 || users.Find("nobody") != nil {
		t.Errorf("found %+v", user)
	}
}

func TestARingOfLinksEndsInOneHistory(t *testing.T) {
	// Links that cross on a stream can leave this behind.
	profiles, types := map[string]*profile.Profile{"a": {LinkedTo: "b"}, "b": {LinkedTo: "c"}, "c": {LinkedTo: "a"}}, event.NewTypes()
	var queue []profile.Message
	step := profile.Step{Limits: event.DefaultLimits(), Types: types, Intern: types.Intern, Send: func(m *profile.Message) { queue = append(queue, *m) }}
	for _, id := range []string{"a", "b", "c"} {
		for queue = append(queue, profile.Message{Message: event.Message{Event: event.Event{User: id, Type: "x"}}}); len(queue) > 0; queue = queue[1:] {
			step.Apply(profiles[queue[0].User], &queue[0])
		}
	}
	if got := max(profiles["a"].Count(), profiles["b"].Count(), profiles["c"].Count()); got != 3 {
		t.Errorf("the longest history has %d events", got)
	}
}

func TestOnlyThoseWhoCameOnOneDayAndLeftNoTraceAreVisitors(t *testing.T) {
	for script, want := range map[string]bool{"u//a@1 u//b@9 u//c@80000": true, "u//a@1 u//b@90000 u//c@90001": false, "u/d/a@1": false} {
		if users, _ := play(profile.Step{Limits: event.Limits{Events: 2}}, script); users.Find("u").Visitor() != want {
			t.Errorf("%s: want %v", script, want)
		}
	}
	buyer := profile.Profile{History: event.History{Entries: []event.Entry{{Attributes: &event.Attributes{event.NewAmount("price", 5)}}}}}
	if buyer.Visitor() {
		t.Error("a buyer is a visitor")
	}
}
