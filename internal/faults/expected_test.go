//go:build unix

package faults

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

// The checker has rules of its own, and shares no code with the step: a fault in that must not hide itself.

// held is the number of events that a profile holds.
const held = 64

// sent is an event as its record gives it.
type sent struct {
	id, kind, plan string
	milliseconds   int64
	cents          int64
}

// expected is what one thread makes of the input, with no servers, no faults and no bounds.
type expected struct {
	// events are each user's, in time order, and ties in the order of their records.
	events map[string][]sent
	links  map[string]string
	ids    map[string]bool
	// outputs are by the id of their record.
	outputs map[string]*output
}

type output struct {
	rejected bool
	user     string
	history  int
	seen     int
}

func newExpected() *expected {
	return &expected{events: map[string][]sent{}, links: map[string]string{}, ids: map[string]bool{}, outputs: map[string]*output{}}
}

// take reads one record of the traffic.
func (x *expected) take(position string, value []byte) {
	if !gjson.ValidBytes(value) {
		x.outputs[position] = &output{rejected: true}
		return
	}
	field := func(names ...string) gjson.Result {
		found := gjson.GetManyBytes(value, names...)
		return found[max(0, slices.IndexFunc(found, gjson.Result.Exists))]
	}
	e := sent{
		id: field("messageId").Str, kind: field("event", "type").Str, milliseconds: field("timestamp", "time").Int(),
		plan: field("plan").Str, cents: int64(field("price").Float()*100 + 0.5),
	}
	if x.ids[e.id] {
		return
	}
	x.ids[e.id] = e.id != ""
	user, device := field("userId", "user").Str, field("anonymousId").Str
	if user != "" && device != "" && x.links[device] == "" {
		x.links[device] = user
		x.events[user], x.events[device] = append(x.events[user], x.events[device]...), nil
	}
	user = cmp.Or(user, x.links[device], device)
	events := x.events[user]
	at := len(events)
	for at > 0 && events[at-1].milliseconds > e.milliseconds {
		at--
	}
	x.events[user] = slices.Insert(events, at, e)
	x.outputs[position] = &output{user: user, history: min(held, len(events)+1)}
}

// spell writes what a profile must say of a user: the newest events, and over all of them each type's count and amount, and the plan in force.
func spell(events []sent) string {
	var newest []string
	counts, cents, plan := map[string]uint64{}, map[string]int64{}, ""
	for i, e := range events {
		counts[e.kind], cents[e.kind], plan = counts[e.kind]+1, cents[e.kind]+e.cents, cmp.Or(e.plan, plan)
		if i >= len(events)-held {
			newest = append(newest, fmt.Sprint(e.kind, e.milliseconds, e.plan, e.cents))
		}
	}
	return fmt.Sprint(newest, counts, cents, plan)
}
