package eval

import (
	"sync"
	"sync/atomic"

	"github.com/nextwhen/nextwhen/internal/model/parallel"
	"github.com/nextwhen/nextwhen/model"
)

// Pace says how many goroutines score, and lets a caller follow and stop them.
type Pace struct {
	Workers int
	// Proceed, if not nil, is asked before each further few forecasts, from any of the
	// goroutines. Once it refuses, the work ends early and its result means nothing.
	Proceed func(forecasts int) bool
}

// Each calls visit, concurrently, with the model's forecast for each sample.
func Each(m model.Model, data *model.Data, workers int, visit func(sample int, f model.Forecast)) {
	Pace{Workers: workers}.each(m, data, visit)
}

func (p Pace) each(m model.Model, data *model.Data, visit func(sample int, f model.Forecast)) (finished bool) {
	newPredictor := func() model.Predictor { return m.NewPredictor(data.Types) }
	return eachWith(newPredictor, len(data.Samples), p, func(predictor model.Predictor, i int) {
		visit(i, predictor.Forecast(&data.Samples[i].History))
	})
}

// eachWith visits so many samples concurrently, with a tool for each worker.
func eachWith[Tool any](newTool func() Tool, samples int, pace Pace, visit func(tool Tool, sample int)) (finished bool) {
	const chunk = 512
	tools := make([]func() Tool, max(1, pace.Workers))
	for i := range tools {
		tools[i] = sync.OnceValue(newTool)
	}
	var stopped atomic.Bool
	parallel.For(pace.Workers, (samples+chunk-1)/chunk, func(worker, task int) {
		first, end := task*chunk, min((task+1)*chunk, samples)
		if stopped.Load() || pace.Proceed != nil && !pace.Proceed(end-first) {
			stopped.Store(true)
			return
		}
		for tool, i := tools[worker](), first; i < end; i++ {
			visit(tool, i)
		}
	})
	return !stopped.Load()
}
