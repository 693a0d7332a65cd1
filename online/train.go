// Package online turns events into models: one training run for any family,
// with its slices and its gate, and the learner that repeats it on a live stream.
package online

import (
	"context"
	"fmt"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

// TrainOptions say how to learn from a log.
type TrainOptions struct {
	// Observation says how the log was recorded. A Tick of 0 is detected.
	Observation model.Observation
	// Dev, if not nil, is the upper slice, and the whole log is the lower. It
	// must share the log's type table.
	Dev *event.Log
	// Screen, if not nil, replaces DefaultScreen. Incidents are only looked for if Observation has an end.
	Screen  *Screen
	Options families.Options
	// Seed, Workers and Progress are those of a model.Job.
	Seed     uint64
	Workers  int
	Progress func(done float64)
}

// Trained is the result of Train.
type Trained struct {
	Snapshot *families.Snapshot
	// Upper chose the graph and other settings, but no weights.
	Upper *model.Data
	// Gate had no part in fitting the model of the next event. It is empty if Dev was given, and may hold no event if the log is tiny.
	Gate *model.Data
	// Omitted lists the spans that were left out, oldest first.
	Omitted []Omission
}

// Train slices a log as the learner does, and fits a model to it.
func Train(ctx context.Context, log *event.Log, o TrainOptions) (*Trained, error) {
	if o.Observation.Tick == 0 {
		o.Observation.Tick = model.DetectTick(log)
	}
	data, samplesOf, omitted := o.screen(log)
	var parts sliced
	if o.Dev != nil {
		parts = sliced{lower: data, upper: samplesOf(o.Dev), gate: data.With(nil)}
	} else if parts = (Slicing{}).extend(data).deal(log, data); !parts.fittable() {
		data = samplesOf(log)
		if parts = dealTiny(data); !parts.fittable() {
			return nil, fmt.Errorf("%w: %s %s an earlier one of the same user, and more than %d must", model.ErrTooLittleData, display.Counted(data.Events(), "event"), display.Agreeing(data.Events(), "follows", "follow"), model.MinEvents)
		}
	}
	job := model.Job{Lower: parts.lower, Upper: parts.upper, Seed: o.Seed, Workers: max(1, o.Workers), Progress: o.Progress}
	if o.Dev == nil {
		job.Whole = parts.whole()
	}
	snapshot, err := families.Fit(ctx, job, o.Options)
	if err != nil {
		return nil, err
	}
	return &Trained{Snapshot: snapshot, Upper: parts.upper, Gate: parts.gate, Omitted: omitted}, nil
}

func (s sliced) fittable() bool { return s.lower.Events() >= model.MinEvents && s.upper.Events() > 0 }

// dealTiny is for data that chance left unfit to learn from. It keeps no gate,
// and holds out every fifth event for as long as the rest are enough.
func dealTiny(data *model.Data) sliced {
	parts := sliced{lower: data.With(nil), upper: data.With(nil), gate: data.With(nil)}
	spare, seen := data.Events()-model.MinEvents, 0
	for _, sample := range data.Samples {
		part := parts.lower
		if !sample.Censored {
			if seen++; seen%5 == 0 && spare > 0 {
				part, spare = parts.upper, spare-1
			}
		}
		part.Samples = append(part.Samples, sample)
	}
	return parts
}
