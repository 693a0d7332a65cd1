package main

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/stream"
)

const (
	// Events fall due in bursts this far apart, as they leave a producer that lingers.
	burst = 2 * time.Millisecond
	// Events that are due in the first moments are not timed.
	warmUp = 2 * time.Second
	// The timing goes on for this long after the last swap that was asked for.
	afterSwap = time.Second
	longest   = 15 * time.Minute
)

var errEnough = errors.New("measured for long enough")

// latency is open-loop: an event carries the time at which it was due, and its delay counts
// from then, however late a stall made its sending. Every event that was due is waited for.
func (l *load) latency(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, longest, errors.New("the model did not change, or predictions are missing"))
	defer cancel()
	// The generator shares the machine with what it measures.
	runtime.GOMAXPROCS(1)
	service.RelaxTimers()
	// The reader gets a moment to find the end of its topic.
	began := time.Now().Add(time.Second / 2).Truncate(burst)
	timer := &timer{from: began.Add(warmUp), until: began.Add(warmUp + l.duration), swapsWanted: l.swaps}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return l.pace(ctx, began) })
	group.Go(func() error {
		return stream.Tail(ctx, l.client, l.config.Kafka.Layout.Predictions, false, func(records []kafka.Record) error {
			return timer.add(records, l.perBurst())
		})
	})
	if err := group.Wait(); !errors.Is(err, errEnough) {
		return errors.Join(err, context.Cause(ctx))
	}
	delays := timer.delays
	slices.Sort(delays)
	return report(map[string]float64{
		"p50": delays[len(delays)/2], "p99": delays[len(delays)*99/100], "max": delays[len(delays)-1], "swaps": float64(timer.swaps),
	})
}

func (l *load) perBurst() int { return max(1, l.rate/int(time.Second/burst)) }

// pace sends every burst that is due, until ctx ends.
func (l *load) pace(ctx context.Context, due time.Time) error {
	for ctx.Err() == nil {
		time.Sleep(time.Until(due))
		var messages []kafka.Message
		for now := time.Now(); !due.After(now); due = due.Add(burst) {
			for range l.perBurst() {
				messages = append(messages, l.message(due))
			}
		}
		if err := l.send(ctx, messages); err != nil {
			return err
		}
	}
	return nil
}

// timer collects the delays, in milliseconds, of the events that are due in [from, until).
type timer struct {
	from, until        time.Time
	delays             []float64
	model              int64
	swaps, swapsWanted int
}

// add returns errEnough once it has seen all of those events.
func (t *timer) add(records []kafka.Record, perBurst int) error {
	now := time.Now()
	for _, record := range records {
		due, err := time.Parse(time.RFC3339, gjson.GetBytes(record.Value, "time").Str)
		if err != nil {
			return err
		}
		if model := gjson.GetBytes(record.Value, "model").Int(); model > t.model {
			if t.model = model; len(t.delays) > 0 && due.Before(t.until) {
				t.swaps++
			}
		}
		if end := now.Add(afterSwap).Truncate(burst); t.swaps < t.swapsWanted && end.After(t.until) {
			t.until = end
		}
		if !due.Before(t.from) && due.Before(t.until) {
			t.delays = append(t.delays, 1000*now.Sub(due).Seconds())
		}
	}
	if len(t.delays) >= perBurst*int(t.until.Sub(t.from)/burst) {
		return errEnough
	}
	return nil
}
