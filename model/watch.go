package model

import "github.com/nextwhen/nextwhen/event"

// Watch asks for the chance that a type occurs within some seconds, whatever comes between.
type Watch struct {
	Type    string
	Seconds float64
	// Threshold is the chance from which the watch alerts; 0 never does.
	Threshold float64
}

// Watched is the answer to a Watch. P is NaN if the model has no head for the type.
type Watched struct {
	Watch
	P float64
}

// Watcher runs a hazard head on the time to each type's next occurrence. It owns
// scratch memory, so each goroutine needs its own.
type Watcher interface {
	// Condition takes a history that is not empty, and the silence since. It allocates nothing.
	Condition(h *event.History, silence float64)
	// Chance returns the chance of a type from the end of that silence until a gap since the last event, or NaN.
	Chance(name string, until float64) float64
}
