package bilevel

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/theta"
)

const (
	// A graph's cost is shared among at least this many edges.
	fewestEdges = 64
	// On under trustedSamples held-out samples, θ overfits them, so the graph costs up to mostDistrust times more.
	trustedSamples, mostDistrust = 5000, 4
	// chanceGain is what a useless edge may gain by luck, in nats over the whole held-out slice.
	chanceGain = 0.25
	// Edges start this many times dearer, and get cheaper over this share of the
	// search. Strong edges thus open first, and explain away their stand-ins.
	firstPrice, bargainAt = 2, 0.6
	// A search of more steps than this takes smaller ones.
	fullSteps = 300
	// averagedShare is the part of the search that the θ to serve is averaged over.
	averagedShare = 0.2
)

// search is the upper level: θ and its optimiser.
type search struct {
	generator theta.Generator
	optimiser *adam
	// theta is the current θ, and mean its recent average, which is less noisy.
	theta, mean []float32
	// forced holds 0 or 1 at each edge that is not learned, and −1 elsewhere.
	forced      []float32
	cost        []float32
	dParameters []float32
}

func newSearch(job model.Job, problem Problem, options Options, graphCost float64, r *rand.Rand) *search {
	rows := problem.Vocabulary.Rows()
	generator := theta.NewLogit(rows)
	if options.Generator == theta.Embedding {
		generator = theta.NewEmbedding(rows, problem.Embeddings.Cols, cmp.Or(options.Rho, theta.DefaultRho), r)
	}
	size := len(generator.Parameters())
	return &search{
		generator: generator, optimiser: newAdam(size, upperMemory), dParameters: kernel.Alloc(size),
		theta: kernel.Alloc(theta.Size(rows)), mean: kernel.Alloc(theta.Size(rows)),
		forced: forcedEdges(problem.Vocabulary, options), cost: edgeCosts(job, problem.Vocabulary, graphCost),
	}
}

// edgeCosts returns what each edge must gain to stay open, in nats per sample. An
// edge between rare types cannot gain much, however strong it is, so it costs in
// proportion to their shares, up to an equal part of graphCost; but never less
// than chance alone gains on the held-out slice.
func edgeCosts(job model.Job, v *model.Vocabulary, graphCost float64) []float32 {
	costs, shares := make([]float32, theta.Size(v.Rows())), job.Lower.Shares(v)
	least, equal := chanceGain/float64(len(job.Upper.Samples)), 1/float64(max(fewestEdges, v.Shown()*v.Shown()))
	whole := graphCost * min(mostDistrust, max(1, trustedSamples/float64(len(job.Upper.Samples))))
	for cause := range shares {
		for effect := range shares {
			part := min(equal, float64(shares[cause]*shares[effect]))
			costs[theta.At(v.Rows(), cause, effect)] = float32(max(least, whole*part))
		}
	}
	return costs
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

// mask returns the mask that the average θ gives.
func (s *search) mask() *theta.Mask { return s.generator.Mask(s.mean) }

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

// step takes the gradient of the sampled masks as that of θ (straight through),
// and spoils it. done is the share of the search that is behind, and share this step's.
func (s *search) step(dMask []float32, embeddings kernel.Matrix, done, share float64) {
	kernel.AddScaled(dMask, float32(math.Pow(firstPrice, max(0, 1-done/bargainAt))), s.cost)
	for i, forced := range s.forced {
		if forced >= 0 {
			dMask[i] = 0
		}
	}
	s.generator.Chain(s.dParameters, dMask)
	s.optimiser.step(s.generator.Parameters(), s.dParameters, s.generator.Rate()*min(1, fullSteps*share))
	s.refresh(embeddings, float32(min(1, share/averagedShare)))
}
