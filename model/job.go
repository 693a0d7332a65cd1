package model

import (
	"errors"
	"fmt"

	"github.com/nextwhen/nextwhen/event"
)

// MaxTypes is the most types that any model gives a row. The rest count as Other.
const MaxTypes = 65535

// MinEvents is the least number of next events that any family learns from.
const MinEvents = 50

// The ways in which fitting fails on its data.
var (
	ErrTooLittleData = errors.New("too little data to learn from")
	ErrDiverged      = errors.New("training diverged")
)

// Job is what every family's Fit is given.
type Job struct {
	// Lower is the data that weights are fitted on. Upper is held out from that,
	// for the graph and every other choice. They share one type table.
	Lower, Upper *Data
	// Whole lists all the slices of the data, for the outcome head, which holds out users of its own. Nil means Lower.
	Whole []*Data
	// Headless asks for no outcome head, since another job of the same run fits it.
	Headless bool
	// Change, if not nil, is a time at which the process seems to have changed.
	Change *event.Time
	// Warm, if not nil, is a model to start from. A family that cannot use it ignores it.
	Warm Model
	// Seed fixes the result: the same job gives the same model, whatever Workers is.
	Seed uint64
	// Workers is the number of goroutines to compute on, at least 1.
	Workers int
	// Progress, if not nil, is told the share of the work that is done, from 0 to 1.
	Progress func(done float64)
}

// Check returns an error that wraps ErrTooLittleData if the job cannot be learned from.
func (j *Job) Check() error {
	if events := j.Lower.Events(); events < MinEvents {
		return fmt.Errorf("%w: at least %d events must follow an earlier one of the same user, and the count is %d", ErrTooLittleData, MinEvents, events)
	}
	if j.Upper.Events() == 0 {
		return fmt.Errorf("%w: no held-out event follows an earlier one of the same user", ErrTooLittleData)
	}
	for i := range j.Lower.Samples {
		if s := &j.Lower.Samples[i]; !s.Censored && s.Recorded > 0 {
			return nil
		}
	}
	return fmt.Errorf("%w: no time passes between any user's events", ErrTooLittleData)
}

// Report passes progress on, if anyone listens.
func (j *Job) Report(done float64) {
	if j.Progress != nil {
		j.Progress(done)
	}
}

// Part returns the job for a part of the work, whose progress runs between two shares of the whole.
func (j *Job) Part(from, until float64) Job {
	part, whole := *j, *j
	part.Progress = func(done float64) { whole.Report(from + done*(until-from)) }
	return part
}
