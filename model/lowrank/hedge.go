package lowrank

import "slices"

// prior is the largest a of the objective J = L + Σ a_u·ln(P[u,i]/c_i): the events that
// each type is credited with in each group, so that none is impossible.
const prior = 0.1

// caution says how much a fit hedges against what the data has not shown.
type caution int

const (
	fullCaution caution = iota
	// lightCaution has a tenth of the smoothing, and a prior that shrinks with a type's
	// events. A type that training has not seen stays as likely as under fullCaution.
	lightCaution
)

// hedge sets the priors, and moves a share of each type's exposure to the mean of all types.
// Without that, a type that is seen twice, in one busy user, is credited with dozens of
// offspring, which misleads about every other user of it. The share is that
// of a few events for each type, since on ample data it would only bias the fit.
func (t *tape) hedge(c caution) {
	const eventsPerType, maxShare, halvingEvents = 20, 0.15, 5
	if t.trueExposure == nil {
		t.trueExposure = slices.Clone(t.exposure)
	}
	share := min(maxShare, eventsPerType*float64(t.types())/t.events)
	if c == lightCaution {
		share /= 10
	}
	for at, exposure := range t.trueExposure {
		t.exposure[at] = exposure + share*(t.repeatExposure[at%t.Decays]/float64(t.types())-exposure)
	}
	for u, events := range t.typeEvents {
		if t.priors[u] = prior; c == lightCaution {
			t.priors[u] /= 1 + events/halvingEvents
		}
	}
}
