package model

// GraphKind says what an edge's θ measures.
type GraphKind string

// The kinds of graph.
const (
	// Probability is the chance that an edge is open in the attention mask.
	Probability GraphKind = "probability"
	// Offspring is the expected number of effects that one cause brings directly.
	Offspring GraphKind = "offspring"
)

// Graph is predictive dependence between types within one user's history.
// It is not causation.
type Graph interface {
	Kind() GraphKind
	// Causes returns the edges into a row: all of them in a mask, and only the
	// strongest where there are too many types for one.
	Causes(effect int) []Edge
	// ThetaOf returns the θ of any pair of rows, among the strongest or not.
	ThetaOf(cause, effect int) float64
}

// Edge is the influence of one row of a Vocabulary on another.
type Edge struct {
	Cause, Effect int
	Theta         float64
	// Active reports whether the served model uses the edge.
	Active bool
	// Lift is the mean factor by which the cause's presence changes the effect's
	// intensity: under 1, it inhibits.
	Lift float64
	// Gain is the held-out log-likelihood, in nats per event, lost by closing the edge.
	Gain float64
	// Measured reports whether Lift and Gain are known.
	Measured bool
}
