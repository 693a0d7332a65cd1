package timeline

import (
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

// RepeatedHour tells the two passes through the hour that clocks repeat, by the order of a file's rows.
type RepeatedHour struct {
	// passes has the last such time of each user, and under "" of anyone.
	passes map[string]pass
	// Times counts those that were in such an hour.
	Times int
}

type pass struct {
	first event.Time
	// turned is set once the rows have crossed the change of the clocks.
	turned bool
}

// Place returns the instant of a local time that was first shown at e.Time, and again so much later.
func (h *RepeatedHour) Place(e *event.Event, again time.Duration, l *Layout) event.Time {
	const jitter = event.Time(time.Minute)
	if h.Times++; h.passes == nil {
		h.passes = map[string]pass{}
	}
	all, own := l.all, l.own
	// The step into the hour may be the first that shows which way the rows run.
	if step := e.Time - l.last.Time; l.last.User != "" && max(step, -step) >= event.Time(again) {
		all.add(l.last.Time, e.Time)
	}
	key, direction := e.User, own
	if all.rises() && all.forward >= enoughSteps || all.falls() {
		key, direction = "", all
	}
	last, seen := h.passes[key]
	step := e.Time - last.first
	if direction.falls() {
		step = -step
	}
	sameHour := seen && max(step, -step) < event.Time(again)
	turned := sameHour && (last.turned || step < -jitter) && (direction.rises() || direction.falls())
	if h.passes[strings.Clone(key)] = (pass{e.Time, turned}); turned != direction.falls() {
		return e.Time + event.Time(again)
	}
	return e.Time
}
