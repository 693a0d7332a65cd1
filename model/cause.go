package model

import "github.com/nextwhen/nextwhen/event"

// Cause says which earlier event of its user most likely set off an event.
// It is evidence from timing, not proof.
type Cause struct {
	Parent Earlier
	// P is the chance that the parent set it off.
	P float64
	// Root starts the chain of parents, as far as the history goes back. Depth counts the steps from there.
	Root  Earlier
	Depth int
}

// Earlier is an event of a history, Back events before the newest.
type Earlier struct {
	Type string
	Time event.Time
	Back int
}
