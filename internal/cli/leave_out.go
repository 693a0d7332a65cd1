package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
)

func (a *app) leaveOutCommand() *cobra.Command {
	var undo bool
	cmd := &cobra.Command{
		Use:   "leave-out [FROM..UNTIL]",
		Short: "Keep the learner from learning a span of time",
		Long: `Leaves a span of event time out of every later run, and asks for a run from scratch. Nobody
counts as silent in it. Histories and predictions are not changed.

UNTIL is not included. It may be 'now', or missing for a span that has no end yet. With no
span, the command lists those that it has stored.`,
		Example: `  nextwhen leave-out 2027-01-02T10:00:00Z..2027-01-02T10:15:00Z
  nextwhen leave-out 2027-01-02T10:00:00Z..now
  nextwhen leave-out --undo 2027-01-02T10:00:00Z..2027-01-02T10:15:00Z`,
		Args: cobra.MaximumNArgs(1),
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "Learn from the span again.")
	config.AddFlags(cmd.Flags(), "input.time_zone", "input.time_unit", "input.undated")
	a.offerJSON(cmd)
	return a.onStore(cmd, func(ctx context.Context, s *store.Store, args []string) error {
		if len(args) > 0 {
			if err := a.changeSpan(ctx, s, args[0], undo); err != nil {
				return err
			}
		} else if undo {
			return usagef("--undo needs a span, as 'nextwhen leave-out' lists it")
		}
		return a.listSpans(ctx, s)
	})
}

func (a *app) changeSpan(ctx context.Context, s *store.Store, text string, undo bool) error {
	if from, endsNow := strings.CutSuffix(text, "..now"); endsNow {
		text = from + ".." + time.Now().UTC().Add(time.Second).Format(time.RFC3339)
	}
	span, undated, err := config.ParseSpan(text, a.config.Input.Options)
	if err != nil {
		return usageError{err}
	}
	if undo {
		err = online.RemoveSpan(ctx, s, span)
	} else if err = online.CheckTimes(ctx, s, "the span has", undated); err == nil {
		err = online.AddSpan(ctx, s, span)
	}
	if err != nil {
		return err
	}
	// The live weights may have learned the span.
	switch _, err = online.Ask(ctx, s, online.Request{FromScratch: !undo}); {
	case errors.Is(err, online.ErrNoLearner):
		a.notef("No learner is alive, so this takes effect with the next run.")
		return nil
	case err == nil:
		a.notef("Asked the learner for a run. 'nextwhen status' will show its verdict.")
	}
	return err
}

func (a *app) listSpans(ctx context.Context, s *store.Store) error {
	spans, errSpans := online.Spans(ctx, s)
	undated, errTimes := s.TimesDiffer(ctx, false)
	if err := errors.Join(errSpans, errTimes); err != nil {
		return err
	}
	texts := make([]string, len(spans))
	for i, span := range spans {
		text := append(ingest.AppendTime(nil, span.From, undated), ".."...)
		if span.Until != online.Open {
			text = ingest.AppendTime(text, span.Until, undated)
		}
		texts[i] = string(text)
	}
	return a.report(map[string][]string{"left_out": texts}, func() (err error) {
		if len(texts) == 0 {
			a.notef("No span is left out.")
		} else {
			_, err = fmt.Fprintln(a.stdout, strings.Join(texts, "\n"))
		}
		return err
	})
}
