// Package backtest replays events in time order, trains at some cuts, and asks its questions before
// it reads on. So no answer can rest on what came later.
package backtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

// The limits of a backtest.
const (
	MaxCuts    = 100
	MaxMoments = 10_000
)

// Users holds everyone's whole history.
type Users = profile.Users[struct{}]

// Options say when to train and to ask.
type Options struct {
	// Cuts are the times to train at, in rising order.
	Cuts []event.Time
	// Every, unless it is 0, asks again after each such time, until the next cut or the end.
	Every    time.Duration
	Limits   event.Limits
	Debounce ingest.Debounce
	// Train fits a model to the events up to a cut.
	Train func(ctx context.Context, past *event.Log, cut event.Time) (*families.Snapshot, error)
}

// Moment is a time at which questions are asked. It is valid only during Ask.
type Moment struct {
	At event.Time
	// Cut is the position of the cut whose model answers.
	Cut      int
	Snapshot *families.Snapshot
	Users    *Users
	// Past is what the model learned from. It is set only at the cut itself.
	Past *event.Log
}

// Future is all the events, once they are read.
type Future struct {
	Users *Users
	// End is when observation ended.
	End event.Time
}

// Check is one kind of question.
type Check interface {
	// Ask takes the answers at each moment, in time order.
	Ask(ctx context.Context, m *Moment) error
	// Score compares them with what came, and adds its figures and its sections to a result.
	Score(f *Future, r *Result) error
}

// follower is a Check that also takes each event, once the moments before it have been asked at.
type follower interface{ follow(e ingest.Event) }

// Run is a backtest under way.
type Run struct {
	options Options
	checks  []Check
	users   *Users
	result  Result
	undated bool
	// moment is the last that was asked, and newest the time of the last event.
	moment  Moment
	moments int
	newest  event.Time
}

// New returns a run that is yet to be given its events.
func New(o Options, checks ...Check) *Run {
	step := profile.Step{Limits: o.Limits, Debounce: o.Debounce, Whole: true, Types: event.NewTypes()}
	return &Run{options: o, checks: checks, users: profile.NewUsers[struct{}](step)}
}

// Add takes the next event in time order.
func (r *Run) Add(ctx context.Context, e ingest.Event) error {
	if !e.LinkOnly() {
		r.undated, r.newest = e.Undated, e.Time
	}
	if err := r.askBefore(ctx, e.Time); err != nil {
		return err
	}
	r.users.Add(e, struct{}{})
	for _, check := range r.checks {
		if f, ok := check.(follower); ok {
			f.follow(e)
		}
	}
	return nil
}

// askBefore asks at every moment that is before a time.
func (r *Run) askBefore(ctx context.Context, t event.Time) error {
	for {
		cut, again := len(r.result.Cuts), model.After(r.moment.At, r.options.Every.Seconds())
		repeats := cut > 0 && r.options.Every > 0 && again < t
		switch {
		case cut < len(r.options.Cuts) && r.options.Cuts[cut] < t && (!repeats || r.options.Cuts[cut] <= again):
			if err := r.train(ctx, cut); err != nil {
				return fmt.Errorf("at the cut %s: %w", r.stamp(r.options.Cuts[cut]), err)
			}
		case repeats:
			r.moment.At, r.moment.Past = again, nil
		default:
			return nil
		}
		if r.moments++; r.moments > MaxMoments {
			return fmt.Errorf("a backtest asks at most %d times: ask less often", MaxMoments)
		}
		for _, check := range r.checks {
			if err := check.Ask(ctx, &r.moment); err != nil {
				return fmt.Errorf("at %s: %w", r.stamp(r.moment.At), err)
			}
		}
	}
}

// logOf returns everyone's events so far, sharing their memory.
func logOf(users *Users, undated bool) *event.Log {
	log := &event.Log{Types: users.Types(), Undated: undated}
	for user := range users.All() {
		log.Sequences = append(log.Sequences, event.Sequence{User: user.ID, History: event.History{Entries: slices.Clip(user.Entries)}})
	}
	return log
}

func (r *Run) train(ctx context.Context, cut int) error {
	at, past := r.options.Cuts[cut], logOf(r.users, r.undated)
	if len(past.Sequences) == 0 {
		return errors.New("no event comes before it")
	}
	snapshot, err := r.options.Train(ctx, past, at)
	if err != nil {
		return err
	}
	r.moment = Moment{At: at, Cut: cut, Snapshot: snapshot, Users: r.users, Past: past}
	r.result.Cuts = append(r.result.Cuts, Cut{Time: r.stamp(at), Users: len(past.Sequences), Events: past.Events()})
	return nil
}

func (r *Run) stamp(t event.Time) string { return string(ingest.AppendTime(nil, t, r.undated)) }

// Finish scores the answers. Observation ended at a time or, if that is nil, with the last event.
func (r *Run) Finish(ctx context.Context, until *event.Time) (*Result, error) {
	future := &Future{Users: r.users, End: r.newest}
	if until != nil {
		future.End = *until
	}
	if last := r.options.Cuts[len(r.options.Cuts)-1]; last >= future.End {
		return nil, fmt.Errorf("nothing comes after the cut %s: the events end at %s", r.stamp(last), r.stamp(future.End))
	}
	if err := r.askBefore(ctx, future.End); err != nil {
		return nil, err
	}
	r.result.End = r.stamp(future.End)
	for _, check := range r.checks {
		if err := check.Score(future, &r.result); err != nil {
			return nil, err
		}
	}
	return &r.result, nil
}
