package lowrank

import "slices"

// prior is the largest a of the objective J = L + Σ a_u·ln(P[u,i]/c_i): the events that
// each type is credited with in each group, so that none is impossible.
const prior = 0.1

// smoothing says how much a fit allows for what the data has not shown.
type smoothing int

const (
	fullSmoothing smoothing = iota
	// lightSmoothing has a tenth of the share, and a prior that shrinks with a type's
	// events. A type that training has not seen stays as likely as under fullSmoothing.
	lightSmoothing
)

// smooth sets the priors, and moves a share of each type's exposure to the mean of all types.
// Without that, a type that is seen twice, in one busy user, is credited with dozens of
// offspring, which misleads about every other user of it. The share is that
// of a few events for each type, since on ample data it would only bias the fit.
func (t *tape) smooth(c smoothing) {
	const eventsPerType, maxShare, halvingEvents = 20, 0.15, 5
	if t.trueExposure == nil {
		t.trueExposure = slices.Clone(t.exposure)
	}
	share := min(maxShare, eventsPerType*float64(t.types())/t.events)
	if c == lightSmoothing {
		share /= 10
	}
	for at, exposure := range t.trueExposure {
		t.exposure[at] = exposure + share*(t.repeatExposure[at%t.Decays]/float64(t.types())-exposure)
	}
	for u, events := range t.typeEvents {
		if t.priors[u] = prior; c == lightSmoothing {
			t.priors[u] /= 1 + events/halvingEvents
		}
	}
}
