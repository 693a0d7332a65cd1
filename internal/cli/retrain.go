package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
)

func (a *app) learnerCommands() []*cobra.Command {
	return []*cobra.Command{a.retrainCommand(), a.leaveOutCommand(), a.thetaCommand(), a.modelsCommand(), a.backfillCommand(), a.userCommand()}
}

func offerRedis(cmd *cobra.Command) { config.AddFlags(cmd.Flags(), "redis", "namespace") }

// onStore makes cmd a command that works on Redis alone.
func (a *app) onStore(cmd *cobra.Command, run func(ctx context.Context, s *store.Store, args []string) error) *cobra.Command {
	offerRedis(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.withStore(cmd.Context(), func(s *store.Store) error { return run(cmd.Context(), s, args) })
	}
	return cmd
}

func (a *app) withStore(ctx context.Context, run func(*store.Store) error) error {
	s, err := a.openStore(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	switch err = run(s); {
	case errors.Is(err, online.ErrNoLearner):
		return fmt.Errorf("%w on %s in the namespace %q: start 'nextwhen serve', with the role all or learn", err, s.Address(), a.config.Namespace)
	case errors.Is(err, online.ErrNoModel):
		return fmt.Errorf("%w: send some events, then run 'nextwhen retrain --wait'", err)
	case errors.Is(err, store.ErrNoVersion):
		return fmt.Errorf("%w (see 'nextwhen models list')", err)
	}
	return err
}

func (a *app) retrainCommand() *cobra.Command {
	var request online.Request
	var wait bool
	cmd := &cobra.Command{
		Use:   "retrain",
		Short: "Ask the learner for a run now",
		Long: `Asks the learner, on whichever machine it runs, to train on the events logged so far.
The candidate goes live only if it is not measurably worse than the live model or the
Markov baseline. Requests that wait at the same time are answered by one run.

With --wait the exit status is 0 for every verdict, a refusal too, unless the run fails.`,
		Example: `  nextwhen retrain --wait
  nextwhen retrain --from-scratch --dry-run`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "Show the run's progress, and then its verdict.")
	cmd.Flags().BoolVar(&request.FromScratch, "from-scratch", false, "Start from new weights instead of the live model's.")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "Train and judge a candidate, but publish nothing. Implies --wait.")
	cmd.Flags().BoolVar(&request.Accept, "accept", false, "Learn from the events that are held back as garbled: the change is real.")
	a.offerJSON(cmd)
	return a.onStore(cmd, func(ctx context.Context, s *store.Store, _ []string) error {
		id, err := online.Ask(ctx, s, request)
		if err != nil {
			return err
		}
		if wait || request.DryRun {
			return a.awaitRun(ctx, s, id)
		}
		return a.report(map[string]string{"request": id}, func() error {
			_, err := fmt.Fprintln(a.stdout, "Asked the learner for a run. 'nextwhen status' will show its verdict.")
			return err
		})
	})
}

func (a *app) awaitRun(ctx context.Context, s *store.Store, id string) error {
	progress := a.progress("Retraining")
	run, err := online.Await(ctx, s, id, progress.set)
	if progress.done(); err != nil {
		return err
	}
	if err := a.report(run, func() error { return display.Table(a.stdout, runRows(&run)) }); err != nil {
		return err
	}
	if run.Verdict == online.Failed {
		return fmt.Errorf("run %d failed: %s", run.Number, run.Reason)
	}
	return nil
}
