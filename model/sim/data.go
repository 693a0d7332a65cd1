package sim

import (
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// Data cuts a simulation that ends into samples, within the default limits.
// Silences are censored at its end, unless Events cuts users short.
func Data(p Process, o Options) *model.Data {
	observation := model.Observation{Limits: event.DefaultLimits(), Tick: max(1, o.Tick).Seconds()}
	if o.Events == 0 {
		until := o.Start + event.Time(o.Duration)
		observation.Until = &until
	}
	return model.NewData(Log(p, o), observation)
}

// Job returns the Split of a simulation's Data.
func Job(p Process, o Options) model.Job { return Split(Data(p, o), o.Seed) }

// Split returns a job for one worker, with every fifth user held out.
func Split(data *model.Data, seed uint64) model.Job {
	var lower, upper []model.Sample
	for _, s := range data.Samples {
		if s.User%5 == 4 {
			upper = append(upper, s)
		} else {
			lower = append(lower, s)
		}
	}
	return model.Job{Lower: data.With(lower), Upper: data.With(upper), Seed: seed, Workers: 1}
}
