package neural

import (
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/clock"
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
)

// predictor runs the training stages on one history, and is its own forecast.
type predictor struct {
	clock.Steps
	frame  *Frame
	hidden bilevel.Hidden
	rows   *model.RowMap
	batch  Batch
	chain  *fused.Chain
	// rates holds each row's rate in each bin.
	rates                 kernel.Matrix
	totals, waiting, next []float32
}

// NewPredictor implements model.Model.
func (m *Model) NewPredictor(types *event.Types) model.Predictor {
	p, batch := &m.parameters, m.network.NewBatch(1, false)
	chain := fused.NewChain(batch.Stages())
	chain.Bind(p.Weights, p.Mask.Served())
	return &predictor{
		Steps: clock.NewSteps(p.Clock), frame: &p.Frame, hidden: bilevel.Unused(p.Inputs), rows: p.Domain.Vocabulary.Map(types), batch: batch, chain: chain,
		totals: kernel.Alloc(Bins), waiting: kernel.Alloc(Bins), next: make([]float32, p.Domain.Vocabulary.Rows()),
	}
}

func (f *predictor) Forecast(h *event.History) model.Forecast {
	f.batch.Reset(0, f.hidden)
	f.batch.Add(h.Newest(f.frame.History), f.rows.Rows())
	f.rates = kernel.Matrix{Data: f.chain.Forward(), Stride: Bins}
	kernel.SumRows(f.totals, nil, f.rates, len(f.next))
	for bin := range f.Rates {
		f.Rates[bin] = float64(f.totals[bin])
	}
	f.Restart(h.Last().Time)
	return f
}

func (f *predictor) Intensity(row int, gap float64) float64 {
	bin, _, slope := f.Locate(gap)
	return float64(f.rates.Row(row, Bins)[bin]) * slope
}

// Next weighs each row's rates by the time that the user is expected to spend
// waiting in each bin, up to the horizon: the data says nothing of later events.
func (f *predictor) Next(silence float64) []float32 {
	f.Waiting(f.waiting, silence, f.frame.Domain.Horizon)
	kernel.Dots(f.next, f.rates, kernel.Repeat(f.waiting), Bins)
	return f.next
}

func (f *predictor) Shares(gap float64) []float32 {
	bin, _, _ := f.Locate(gap)
	for row := range f.next {
		f.next[row] = f.rates.Row(row, Bins)[bin] / f.totals[bin]
	}
	return f.next
}
