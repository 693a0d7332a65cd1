package online

import (
	"context"
	"fmt"
	"math"

	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/store"
)

const (
	// stretchEvents is the number of scored events that make a stretch worth comparing with those before.
	stretchEvents = 500
	// dropErrors is the number of standard errors by which a figure must fall.
	dropErrors = 4
	// A model is poor if it trails its baseline by poorLoss nats per event, and by dropErrors, on at least poorEvents.
	poorLoss, poorEvents = 0.25, 50
)

// Quality is how a version did on a sample of arriving events, each scored before it was seen.
type Quality struct {
	Version int `json:"version"`
	Events  int `json:"events"`
	LiveScores
	Baseline LiveScores `json:"baseline"`
	// Margin is half the width of the 95% interval of its lead over the baseline, in log-likelihood.
	Margin float64 `json:"margin"`
	// Poor reports that the version does far worse than its baseline.
	Poor bool `json:"poor"`
}

// LiveScores are means over the scored events.
type LiveScores struct {
	LogLikelihood float64 `json:"log_likelihood"`
	Accuracy      float64 `json:"accuracy"`
	// Confidence is the chance given to the likeliest type. A calibrated model's equals its Accuracy.
	Confidence float64 `json:"confidence"`
	// WaitCoverage is the share of waits between p10 and p90. A calibrated model's is 0.8.
	WaitCoverage float64 `json:"wait_coverage"`
}

// ReadQuality returns a version's quality over all the time that it served, or nil if no event was scored.
func ReadQuality(ctx context.Context, s *store.Store, version int) (*Quality, error) {
	sums, err := s.Quality(ctx, version)
	if err != nil || sums[eval.SumEvents] == 0 {
		return nil, err
	}
	return qualityOf(version, sums), nil
}

func qualityOf(version int, sums store.Quality) *Quality {
	n := sums[eval.SumEvents]
	scores := func(prefix string) LiveScores {
		return LiveScores{
			LogLikelihood: sums[prefix+eval.SumLogLikelihood] / n, Accuracy: sums[prefix+eval.SumHits] / n,
			Confidence: sums[prefix+eval.SumConfidence] / n, WaitCoverage: sums[prefix+eval.SumCovered] / n,
		}
	}
	q := &Quality{Version: version, Events: int(n), LiveScores: scores(""), Baseline: scores(eval.OfBaseline)}
	loss := q.Baseline.LogLikelihood - q.LogLikelihood
	standardError := math.Sqrt(max(0, sums[eval.SumGainSquares]/n-loss*loss) / n)
	q.Margin, q.Poor = 1.96*standardError, n >= poorEvents && loss > max(poorLoss, dropErrors*standardError)
	return q
}

// monitor cuts a version's growing sums into stretches, and compares each with those before it.
type monitor struct {
	version int
	// The sums when the stretches compared with began, and when the current one did.
	origin, mark store.Quality
	recent       *Quality
	// drop describes a fall that no run has followed yet.
	drop string
}

func (m *monitor) observe(version int, sums store.Quality) {
	if version != m.version || sums[eval.SumEvents] < m.mark[eval.SumEvents] {
		*m = monitor{version: version}
	}
	stretch, before := less(sums, m.mark), less(m.mark, m.origin)
	if stretch[eval.SumEvents] < stretchEvents {
		return
	}
	if before[eval.SumEvents] > 0 {
		if drop := describeDrop(before, stretch); drop != "" {
			m.drop, m.origin = drop, m.mark // the new level is the one to fall from
		}
	}
	m.mark, m.recent = sums, qualityOf(version, stretch)
}

func less(sums, earlier store.Quality) store.Quality {
	rest := store.Quality{}
	for name, sum := range sums {
		rest[name] = sum - earlier[name]
	}
	return rest
}

// describeDrop names a figure that fell both clearly and by enough to matter, or returns "".
func describeDrop(before, after store.Quality) string {
	for _, figure := range []struct {
		name, sum, minus, squares string
		least                     float64
	}{
		{"log-likelihood", eval.SumLogLikelihood, "", eval.SumSquares, 0.1},
		{"lead over the baseline", eval.SumLogLikelihood, eval.OfBaseline + eval.SumLogLikelihood, eval.SumGainSquares, 0.05},
		{"accuracy", eval.SumHits, "", eval.SumHits, 0.03},
	} {
		moments := func(sums store.Quality) (mean, varianceOfMean float64) {
			n := sums[eval.SumEvents]
			mean = (sums[figure.sum] - sums[figure.minus]) / n
			return mean, max(0, sums[figure.squares]/n-mean*mean) / n
		}
		was, wasVariance := moments(before)
		is, isVariance := moments(after)
		if was-is > max(figure.least, dropErrors*math.Sqrt(wasVariance+isVariance)) {
			return fmt.Sprintf("the live %s fell from %.3f to %.3f", figure.name, was, is)
		}
	}
	return ""
}
