package model

import (
	"hash/fnv"
	"iter"
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/event"
)

// Sample is one interval: what serving saw at its start, and how it ended.
type Sample struct {
	History event.History
	// Gap is the interval's length in seconds. A recorded gap τ means [τ, τ+tick),
	// so it is spread over one tick: otherwise ties would inflate the likelihood.
	Gap float64
	// Recorded is the gap as the times give it.
	Recorded float64
	// Next is the type of the event that ended the interval, unless it is Censored.
	Next event.Type
	// User is the position of the sample's sequence in its log.
	User uint32
	// Weight is the sample's importance in fitting, 1 by default.
	Weight float32
	// Censored marks a silence that still lasted when observation ended.
	Censored bool
}

// Start returns the time at which the interval starts.
func (s *Sample) Start() event.Time { return s.History.Last().Time }

// Data is a set of samples, grouped by user and in time order within each.
type Data struct {
	Types   *event.Types
	Samples []Sample
	// Tick is the resolution of recorded times, in seconds.
	Tick    float64
	Undated bool
	// Limits are those of the samples' histories.
	Limits event.Limits
}

// Observation says how a log was recorded.
type Observation struct {
	Limits event.Limits
	// Tick is the resolution of recorded times, in seconds. Less than a nanosecond counts as one.
	Tick float64
	// Until, if not nil, is when observation ended: later events are unseen, and
	// each user's silence up to it is a censored sample.
	Until *event.Time
}

// NewData cuts a log into samples, which share its memory. The spreading of a
// gap depends only on its user and position, so every model meets the same samples.
func NewData(log *event.Log, o Observation) *Data {
	o.Tick = max(o.Tick, finestTick)
	data := &Data{Types: log.Types, Tick: o.Tick, Undated: log.Undated, Limits: o.Limits}
	data.Samples = make([]Sample, 0, log.Events())
	for user := range log.Sequences {
		sequence := &log.Sequences[user]
		name := fnv.New64a()
		name.Write([]byte(sequence.User))
		spread := rand.New(rand.NewPCG(name.Sum64(), 0))
		for i, history := range sequence.Windows(o.Limits) {
			sample := Sample{History: history, User: uint32(user), Weight: 1}
			start, rest := history.Last().Time, sequence.Entries[i+1:]
			switch {
			case len(rest) > 0 && (o.Until == nil || rest[0].Time <= *o.Until):
				sample.Next, sample.Recorded = rest[0].Type, rest[0].Time.Since(start)
				sample.Gap = sample.Recorded + o.Tick*spread.Float64()
			case o.Until != nil && *o.Until > start:
				sample.Censored, sample.Recorded = true, o.Until.Since(start)
				sample.Gap = sample.Recorded
			default:
				continue
			}
			data.Samples = append(data.Samples, sample)
		}
	}
	return data
}

// With returns data like d that holds other samples.
func (d *Data) With(samples []Sample) *Data {
	other := *d
	other.Samples = samples
	return &other
}

// Events returns the number of samples that end in an event.
func (d *Data) Events() int {
	events := 0
	for i := range d.Samples {
		if !d.Samples[i].Censored {
			events++
		}
	}
	return events
}

// Moments yields about count moments, evenly spread over the time that users spend
// waiting, as worklists meet them. Each is a sample's position and a silence into it.
func (d *Data) Moments(count int) iter.Seq2[int, float64] {
	step := 0.0
	for i := range d.Samples {
		step += d.Samples[i].Recorded / float64(count)
	}
	return func(yield func(int, float64) bool) {
		for i, silence := 0, step/2; i < len(d.Samples) && step > 0; i, silence = i+1, silence-d.Samples[i].Recorded {
			for ; silence < d.Samples[i].Recorded; silence += step {
				if !yield(i, silence) {
					return
				}
			}
		}
	}
}

// TypeCounts returns how often each type starts or ends an interval.
func (d *Data) TypeCounts() []int {
	counts := make([]int, d.Types.Len())
	for i := range d.Samples {
		s := &d.Samples[i]
		counts[s.History.Last().Type]++
		if !s.Censored {
			counts[s.Next]++
		}
	}
	return counts
}

// Domain returns the domain of a model of d with rows for at most maxTypes types.
func (d *Data) Domain(maxTypes int) Domain {
	domain := Domain{Vocabulary: FitVocabulary(d, maxTypes), Tick: d.Tick, Undated: d.Undated}
	for i := range d.Samples {
		domain.Horizon = max(domain.Horizon, d.Samples[i].Recorded+d.Tick)
	}
	return domain
}

// Shares returns each row's share of next events, smoothed so that none is 0.
func (d *Data) Shares(v *Vocabulary) Floats {
	const prior = 0.5
	rows, counts := v.Map(d.Types).Rows(), make([]float64, v.Rows())
	total := prior * float64(len(counts))
	for i := range d.Samples {
		if s := &d.Samples[i]; !s.Censored {
			counts[rows[s.Next]] += float64(s.Weight)
			total += float64(s.Weight)
		}
	}
	shares := make(Floats, len(counts))
	for row, count := range counts {
		shares[row] = float32((count + prior) / total)
	}
	return shares
}
