package attention

import (
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/internal/clock"
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

// predictor runs the training stages on one history, and is its own forecast.
// Rates are constant in each bin, so every answer is a closed form.
type predictor struct {
	clock.Steps
	rows    *model.RowMap
	batch   *batch
	chain   *fused.Chain
	horizon float64
	// rates holds each row's rate in each bin.
	rates              kernel.Matrix
	totals, time, next []float32
}

// NewPredictor implements model.Model.
func (m *Model) NewPredictor(types *event.Types) model.Predictor {
	b := newBatch(&m.p, m.network, 1)
	chain := fused.NewChain(m.network.stages(b))
	chain.Bind(m.p.Weights, m.p.Mask.Served())
	return &predictor{
		Steps: clock.NewSteps(m.p.Clock), rows: m.p.Domain.Vocabulary.Map(types), batch: b, chain: chain,
		horizon: m.p.Domain.Horizon, totals: kernel.Alloc(bins), time: kernel.Alloc(bins), next: make([]float32, m.network.rows),
	}
}

func (f *predictor) Forecast(h *event.History) model.Forecast {
	f.batch.reset(0)
	f.batch.add(h, f.rows.Rows())
	f.rates = kernel.Matrix{Data: f.chain.Forward(), Stride: bins}
	kernel.SumRows(f.totals, nil, f.rates, len(f.next))
	for bin := range f.Rates {
		f.Rates[bin] = float64(f.totals[bin])
	}
	f.Restart(h.Last().Time)
	return f
}

func (f *predictor) Intensity(row int, gap float64) float64 {
	bin, _, slope := f.Locate(gap)
	return float64(f.rates.Row(row, bins)[bin]) * slope
}

// Next weighs each row's rates by the time that the user is expected to spend
// waiting in each bin, up to the horizon: the data says nothing of later events.
func (f *predictor) Next(silence float64) []float32 {
	f.Waiting(f.time, silence, f.horizon)
	kernel.Dots(f.next, f.rates, kernel.Repeat(f.time), bins)
	return f.next
}
