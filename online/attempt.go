package online

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/model/markov"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

const (
	// seenShare is the share of the gate's events, found in an imported model's training data, that chance does not explain.
	seenShare = 0.02
	// forgettingCost, in nats per event, is worth paying for a model of the present alone. One of
	// the whole window can score as well by telling the two periods apart, but keeps dead edges open.
	forgettingCost = 0.02
)

// Incumbent is the live model, which a candidate starts from and must match.
type Incumbent struct {
	Version  int
	Snapshot *families.Snapshot
	// Imported is when it was imported, if it was: it may have learned from any event before then.
	Imported time.Time
	// Accepted is that of its run's Window.
	Accepted *time.Time
}

// Attempt is the part of a run that does no I/O: from a log to a judged candidate.
type Attempt struct {
	Config Config
	Log    *event.Log
	// Lagging, if not nil, is the time past which the log may lack events.
	Lagging *event.Time
	// Slicing is that of the last candidate that was kept.
	Slicing Slicing
	// Live is nil until a model serves.
	Live        *Incumbent
	FromScratch bool
	// Accept learns from a garbled period that goes on, instead of holding it back.
	Accept bool
	// Progress, if not nil, is told the share of the work that is done.
	Progress func(done float64)
}

// Outcome is what came of an Attempt.
type Outcome struct {
	Findings
	// Candidate and its File are set if the verdict is Passed. Its descendants must be given Slicing.
	Candidate *families.Snapshot
	File      []byte
	Slicing   Slicing
}

// Run fits and judges a candidate. Every way to fail is a verdict.
func (a Attempt) Run(ctx context.Context) (out Outcome) {
	if err := guarded(func() error { return a.run(ctx, &out) }); errors.Is(err, model.ErrTooLittleData) {
		out.Verdict, out.Reason = TooLittleData, err.Error()
	} else if err != nil {
		out.Verdict, out.Reason = Failed, err.Error()
	}
	return out
}

func (a Attempt) run(ctx context.Context, out *Outcome) error {
	if a.Live != nil && a.Live.Snapshot.Model.Domain().Undated != a.Log.Undated {
		a.Live = nil // a model of another kind of time is neither a start nor a rival
	}
	parts, whole := a.slice(out)
	gate := trial{data: parts.gate, workers: a.Config.Workers, cell: func(s *model.Sample) uint64 {
		return out.Slicing.cell(a.Log.Sequences[s.User].User, s.Start())
	}}
	if !parts.fittable() || !gate.enough() {
		out.Verdict, out.Reason = TooLittleData, fmt.Sprintf("%s %s an earlier one of the same user; the gate holds out %d of them, and needs %d from %d users or periods",
			display.Counted(out.Window.Events, "event"), display.Agreeing(out.Window.Events, "follows", "follow"), parts.gate.Events(), minGateEvents, minGateCells)
		return nil
	}
	jobs := []model.Job{{Lower: parts.lower, Upper: parts.upper, Whole: whole, Seed: a.Config.Seed, Workers: max(1, a.Config.Workers)}}
	recent := trial{data: parts.upper, cell: gate.cell, workers: gate.workers}
	change, changed := lastChange(ctx, parts)
	if changed {
		after := func(s *model.Sample) bool { return s.Start() >= change }
		if changed = gate.keeping(after).enough() && recent.keeping(after).enough(); changed {
			gate, recent, jobs = gate.keeping(after), recent.keeping(after), append(jobs, jobs[0])
			jobs[1].Lower, jobs[1].Upper = since(parts.lower, change), since(parts.upper, change)
			jobs[0].Change, jobs[1].Headless = &change, true
		}
	}
	unseen, warm := gate, a.Live != nil && !a.FromScratch
	if a.Live != nil && !a.Live.Imported.IsZero() && a.Live.Snapshot.Origin.Overlap(gate.data) > seenShare {
		warm, unseen = false, gate.keeping(func(s *model.Sample) bool { return s.Start() > event.FromTime(a.Live.Imported) })
		if !unseen.enough() {
			out.Verdict, out.Reason = TooLittleData, fmt.Sprintf("imported version %d learned from the events held out for the gate, and too few have come since", a.Live.Version)
			return nil
		}
	}
	if warm {
		out.WarmFrom = a.Live.Version
	}
	candidates, err := a.fit(ctx, jobs, warm)
	if err != nil {
		return err
	}
	chosen := 0
	if changed {
		if c := recent.compare(candidates[1].Model, candidates[0].Model, a.Config.Limits.Events); c != nil && c.Gain > -forgettingCost {
			chosen, out.Window.Change, candidates[1].Outcomes = 1, new(change.UTC()), candidates[0].Outcomes
		}
	}
	return a.admit(ctx, candidates[chosen], jobs[chosen], gate, unseen, out)
}

// slice cuts the log into weighted samples, and deals them. What the log keeps only for watches is in whole alone.
func (a Attempt) slice(out *Outcome) (parts sliced, whole []*model.Data) {
	// In the order of files, so that the same events give the same outcome head.
	slices.SortFunc(a.Log.Sequences, func(x, y event.Sequence) int { return strings.Compare(x.User, y.User) })
	times := timelineOf(a.Log)
	newest, last := times.window(a.Log, a.Lagging)
	tick := a.Config.Tick
	if tick == 0 {
		tick = model.DetectTick(a.Log)
	}
	data := model.NewData(a.Log, model.Observation{Limits: a.Config.Limits, Tick: tick, Until: &last})
	out.Window = a.screen(data, times, newest, last)
	from, older := event.Time(math.MinInt64), data.With(nil)
	if s := a.Config.Settings; s.spanning(a.Config.Options.Watches).Window > s.Window {
		from = s.start(times, last)
		data.Samples = slices.DeleteFunc(data.Samples, func(sample model.Sample) bool {
			if sample.Start() < from {
				older.Samples = append(older.Samples, sample)
			}
			return sample.Start() < from
		})
	}
	favourRecent(data, times.through(last).within(Span{from, Open}))
	out.Slicing = a.Slicing.extend(data)
	parts = out.Slicing.deal(a.Log, data)
	return parts, append(parts.whole(), older)
}

func (a Attempt) fit(ctx context.Context, jobs []model.Job, warm bool) ([]*families.Snapshot, error) {
	fit := a.Config.Fit
	if fit == nil {
		fit = families.Fit
	}
	candidates := make([]*families.Snapshot, len(jobs))
	for i, job := range jobs {
		if warm {
			job.Warm = a.Live.Snapshot.Model
		}
		if a.Progress != nil {
			job.Progress = func(done float64) { a.Progress((float64(i) + done) / float64(len(jobs))) }
		}
		var err error
		if candidates[i], err = fit(ctx, job, a.Config.Options); err != nil {
			return nil, err
		}
	}
	return candidates, nil
}

// admit puts a candidate through the gate as processors would meet it: read back from its file.
func (a Attempt) admit(ctx context.Context, candidate *families.Snapshot, job model.Job, gate, unseen trial, out *Outcome) error {
	out.Family = candidate.Model.Family()
	baseline, err := markov.Fit(ctx, job)
	if err != nil {
		return err
	}
	file, err := candidate.Encode()
	if err == nil {
		candidate, err = families.Decode(file)
	}
	if err != nil {
		out.Verdict, out.Reason = Refused, "the candidate cannot be stored and read back: "+err.Error()
		return nil
	}
	if out.Gate, out.Verdict, out.Reason = gate.judge(candidate.Model, baseline, a.Live, unseen); out.Verdict != Passed {
		return nil
	}
	if refusal := gate.judgeWatches(out.Gate, candidate, a.Live); refusal != "" {
		out.Verdict, out.Reason = Refused, refusal
		return nil
	}
	out.Candidate, out.File = candidate, file
	return nil
}
