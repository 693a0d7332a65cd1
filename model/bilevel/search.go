package bilevel

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
	"github.com/nextwhen/nextwhen/model/theta"
)

// edgeCost is what a full graph costs, in nats per event; each edge costs an equal part.
var edgeCost = 0.1

// search is the upper level: θ and its optimiser.
type search struct {
	generator theta.Generator
	optimiser *adam
	// theta is the current θ, and mean its recent average, which is less noisy.
	theta, mean []float32
	// forced holds 0 or 1 at each edge that is not learned, and −1 elsewhere.
	forced      []float32
	cost        float32
	dParameters []float32
}

func newSearch(problem Problem, options Options, r *rand.Rand) (*search, error) {
	rows := problem.Vocabulary.Rows()
	generator, err := theta.NewGenerator(cmp.Or(options.Generator, problem.Generator),
		rows, problem.Embeddings.Cols, cmp.Or(options.Rho, theta.DefaultRho), r)
	if err != nil {
		return nil, err
	}
	size, shown := len(generator.Parameters()), problem.Vocabulary.Shown()
	return &search{
		generator: generator, optimiser: newAdam(size), dParameters: kernel.Alloc(size),
		theta: kernel.Alloc(theta.Size(rows)), mean: kernel.Alloc(theta.Size(rows)),
		forced: forcedEdges(problem.Vocabulary, options), cost: float32(edgeCost / float64(shown*shown)),
	}, nil
}

// forcedEdges closes the edges of a row that no training event had, and applies the options.
func forcedEdges(v *model.Vocabulary, options Options) []float32 {
	forced := make([]float32, theta.Size(v.Rows()))
	for cause := range v.Shown() {
		for effect := range v.Shown() {
			matches := func(e Edge) bool {
				return (e.Cause == Any || e.Cause == v.Name(cause)) && (e.Effect == Any || e.Effect == v.Name(effect))
			}
			switch at := theta.At(v.Rows(), cause, effect); {
			case slices.ContainsFunc(options.Off, matches):
			case options.FullGraph || slices.ContainsFunc(options.On, matches):
				forced[at] = 1
			default:
				forced[at] = -1
			}
		}
	}
	return forced
}

// widest returns the mask with every edge open that may be.
func (s *search) widest() []float32 {
	mask := kernel.Alloc(len(s.forced))
	for i, forced := range s.forced {
		mask[i] = forced * forced
	}
	return mask
}

// refresh recomputes θ, and moves its average some of the way there.
func (s *search) refresh(embeddings kernel.Matrix, pull float32) {
	s.generator.Theta(s.theta, embeddings)
	for i, forced := range s.forced {
		if forced >= 0 {
			s.theta[i] = forced
		}
		s.mean[i] = min(1, s.mean[i]+pull*(s.theta[i]-s.mean[i]))
	}
}

// step takes the gradient of the sampled masks as that of θ (straight through), and spoils it.
func (s *search) step(dMask []float32, rate float64) {
	for i, forced := range s.forced {
		if dMask[i] += s.cost; forced >= 0 {
			dMask[i] = 0
		}
	}
	s.generator.Chain(s.dParameters, dMask)
	s.optimiser.step(s.generator.Parameters(), s.dParameters, rate*s.generator.Rate())
}
