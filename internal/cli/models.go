package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/overview"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
)

func (a *app) modelsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "models",
		Short: "List, inspect, roll back, import and export model versions",
		Long: `Redis keeps the newest 20 versions, and always the live one. Processors follow a change
of the live version within a second or so.

While a version is pinned, runs go on, and the versions that they make wait for 'promote'.`,
	}
	unpin := func(ctx context.Context, s *store.Store, _ int) (online.VersionInfo, error) {
		return online.Unpin(ctx, s)
	}
	cmd.AddCommand(
		a.modelsListCommand(), a.modelsRunsCommand(), a.modelsShowCommand(),
		a.modelsMoveCommand("promote [VERSION]", "Make a version live: by default the newest. A pin moves to it", online.Promote),
		a.modelsMoveCommand("rollback [VERSION]", "Make a version live and pin it: by default the one that served before", online.Rollback),
		a.modelsMoveCommand("pin [VERSION]", "Keep a version live whatever later runs find: by default the live one", online.Pin),
		a.modelsMoveCommand("unpin", "Let the next run that passes the gate replace the live version", unpin),
		a.modelsImportCommand(), a.modelsExportCommand(),
	)
	return cmd
}

// onVersion makes cmd a command on one version, which is 0 unless an argument names it.
func (a *app) onVersion(cmd *cobra.Command, run func(ctx context.Context, s *store.Store, version int) error) *cobra.Command {
	version := 0
	cmd.Args = func(cmd *cobra.Command, args []string) (err error) {
		if len(args) != 1 || !strings.Contains(cmd.Use, "VERSION") {
			return cobra.MaximumNArgs(strings.Count(cmd.Use, "VERSION"))(cmd, args)
		}
		if version, err = strconv.Atoi(args[0]); err != nil || version < 1 {
			return fmt.Errorf("%q is not a version: they are numbered from 1", args[0])
		}
		return nil
	}
	return a.onStore(cmd, func(ctx context.Context, s *store.Store, _ []string) error { return run(ctx, s, version) })
}

func (a *app) modelsListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the kept versions, newest first", Args: cobra.NoArgs}
	a.offerJSON(cmd)
	return a.onStore(cmd, func(ctx context.Context, s *store.Store, _ []string) error {
		versions, err := overview.Models(ctx, s)
		if err != nil {
			return err
		}
		rows := [][]string{{"version", "state", "created (UTC)", "from", "family", "types", "edges", "events", "over live", "over Markov"}}
		for _, v := range versions {
			source, gate := "import", (*online.Gate)(nil)
			if v.Run != nil {
				source, gate = fmt.Sprint("run ", v.Run.Number), v.Run.Gate
			}
			rows = append(rows, append([]string{
				strconv.Itoa(v.Version), versionState(v.VersionInfo), clockTime(v.Created), source, v.Family,
				display.Count(v.Types), display.Count(v.Edges), display.Count(v.Events),
			}, gainCells(gate)...))
		}
		return a.report(versions, func() error { return display.Table(a.stdout, rows) })
	})
}

func (a *app) modelsRunsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "runs", Short: "List the learner's last 200 runs and their verdicts, newest first", Args: cobra.NoArgs}
	a.offerJSON(cmd)
	return a.onStore(cmd, func(ctx context.Context, s *store.Store, _ []string) error {
		runs, err := online.Runs(ctx, s, math.MaxInt32)
		if err != nil {
			return err
		}
		rows := [][]string{{"run", "started (UTC)", "trigger", "events", "over live", "over Markov", "verdict"}}
		for _, r := range runs {
			verdict := describeVerdict(&r)
			if r.Verdict != online.Published {
				verdict += ": " + r.Reason
			}
			row := []string{strconv.Itoa(r.Number), clockTime(r.Started), words(r.Trigger), display.Count(r.Window.Events)}
			rows = append(rows, append(append(row, gainCells(r.Gate)...), verdict))
		}
		return a.report(runs, func() error { return display.Table(a.stdout, rows) })
	})
}

func versionState(v online.VersionInfo) string {
	switch {
	case v.Pinned:
		return "live, pinned"
	case v.Live:
		return "live"
	case v.Served:
		return "served"
	}
	return "waiting"
}

// gainCells gives a candidate's gain over the live model and over the baseline.
func gainCells(gate *online.Gate) []string {
	gate, cells := cmp.Or(gate, &online.Gate{}), []string{"-", "-"}
	for i, c := range []*online.Comparison{gate.Live, gate.Baseline} {
		if c != nil {
			cells[i] = c.String()
		}
	}
	return cells
}

func (a *app) modelsShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show [VERSION]", Short: "Show how a version was made and how it has done: by default the live one"}
	a.offerJSON(cmd)
	return a.onVersion(cmd, func(ctx context.Context, s *store.Store, version int) error {
		shown, err := overview.ReadModel(ctx, s, version)
		if err != nil {
			return err
		}
		origin := [][]string{{"Imported", clockTime(shown.Created) + " UTC"}}
		if shown.Run != nil {
			origin = runRows(shown.Run)
		}
		state := [][]string{{"Model", describeVersion(&shown.VersionInfo)}, {"State", versionState(shown.VersionInfo)}}
		rows := slices.Concat(state, origin, qualityRows(shown.Quality), remarkRows(&shown.VersionInfo))
		return a.report(shown, func() error { return display.Table(a.stdout, rows) })
	})
}

func (a *app) modelsMoveCommand(use, short string, move func(context.Context, *store.Store, int) (online.VersionInfo, error)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short}
	a.offerJSON(cmd)
	return a.onVersion(cmd, func(ctx context.Context, s *store.Store, version int) error {
		info, err := move(ctx, s, version)
		if err != nil {
			return err
		}
		return a.reportState(info)
	})
}

func (a *app) reportState(v online.VersionInfo) error {
	state := fmt.Sprintf("is stored. 'nextwhen models promote %d' makes it live", v.Version)
	if v.Pinned {
		state = "is live, and pinned until 'nextwhen models unpin'"
	} else if v.Live {
		state = "is live, until a run replaces it"
	}
	return a.report(v, func() error {
		_, err := fmt.Fprintf(a.stdout, "Version %d %s.\n", v.Version, state)
		return err
	})
}

func (a *app) modelsImportCommand() *cobra.Command {
	var pin, hold bool
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Store a model file as a new version, and make it live",
		Long: `Stores a model file, from 'train' or 'models export', as a new version. It does not face
the gate. It goes live at once, unless a version is pinned.`,
		Example: "  nextwhen models import shop.model --pin",
		Args:    cobra.ExactArgs(1),
	}
	cmd.Flags().BoolVar(&pin, "pin", false, "Make it live even if another version is pinned, and pin it.")
	cmd.Flags().BoolVar(&hold, "no-promote", false, "Only store it.")
	cmd.MarkFlagsMutuallyExclusive("pin", "no-promote")
	a.offerJSON(cmd)
	return a.onStore(cmd, func(ctx context.Context, s *store.Store, args []string) error {
		snapshot, err := a.openModel(args[0])
		if err != nil {
			return err
		}
		mode := online.ImportLive
		if pin {
			mode = online.ImportPinned
		} else if hold {
			mode = online.ImportWaiting
		}
		info, err := online.Import(ctx, s, snapshot, mode)
		if err != nil {
			return err
		}
		return a.reportState(info)
	})
}

func (a *app) modelsExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export [VERSION]",
		Short:   "Write a version's model file: by default the live one's",
		Example: "  nextwhen models export -o live.model",
	}
	output := cmd.Flags().StringP("output", "o", "-", "The `file` to write.")
	return a.onVersion(cmd, func(ctx context.Context, s *store.Store, version int) error {
		if *output == "-" && isTerminal(a.stdout) {
			return usagef("name a file with -o, or redirect the output")
		}
		snapshot, _, err := online.Load(ctx, s, version)
		if err != nil {
			return err
		}
		return a.writeModel(*output, snapshot)
	})
}
