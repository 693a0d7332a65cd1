package cli

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/internal/overview"
	"github.com/nextwhen/nextwhen/store"
)

type thetaFlags struct {
	file, format  string
	version, diff int
}

func (a *app) thetaCommand() *cobra.Command {
	var f thetaFlags
	cmd := &cobra.Command{
		Use:   "theta [MODEL]",
		Short: "Print which event types set off which, and which help to predict which",
		Long: `Prints the live model's graph, a kept version's, or a model file's. The table
leads with triggers between types, then inhibitions, then self-edges.

` + graph.TriggerCaveat + "\n" + graph.Caveat,
		Example: `  nextwhen theta
  nextwhen theta --format svg > graph.svg
  nextwhen theta shop.model --format csv
  nextwhen theta --diff 11`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				if f.file != "" || cmd.Flags().Changed("version") {
					return usagef("name one model: MODEL, --model or --version")
				}
				f.file = args[0]
			}
			formats := graph.Formats()
			if cmd.Flags().Changed("diff") {
				formats = graph.DiffFormats()
			}
			if a.json {
				f.format = "json"
			}
			if !slices.Contains(formats, f.format) {
				return usagef("--format is %q: choose from %s", f.format, strings.Join(formats, ", "))
			}
			if cmd.Flags().Changed("diff") && f.diff < 1 || cmd.Flags().Changed("version") && f.version < 1 {
				return usagef("versions are numbered from 1")
			}
			return a.theta(cmd.Context(), f)
		},
	}
	cmd.Flags().StringVar(&f.file, "model", "", "Read this model `file` instead of the live model, as MODEL does.")
	cmd.Flags().IntVar(&f.version, "version", 0, "Read this kept `version` instead of the live one.")
	cmd.Flags().IntVar(&f.diff, "diff", 0, "Print the triggers and edges that have come and gone since this `version`.")
	cmd.Flags().StringVar(&f.format, "format", "table", "One of "+strings.Join(graph.Formats(), ", ")+".")
	a.offerJSON(cmd)
	offerRedis(cmd)
	cmd.MarkFlagsMutuallyExclusive("model", "version")
	cmd.MarkFlagsMutuallyExclusive("json", "format")
	return cmd
}

func (a *app) theta(ctx context.Context, f thetaFlags) error {
	shown, err := a.loadGraph(ctx, f.file, f.version)
	if err != nil {
		return err
	}
	write := shown.Write
	if f.diff != 0 {
		before, err := a.loadGraph(ctx, "", f.diff)
		if err != nil {
			return err
		}
		write = graph.Diff(before, shown).Write
	}
	return buffered(a.stdout, func(w io.Writer) error { return write(w, f.format) })
}

// loadGraph reads the graph of a model file, if one is named, or else of a kept version; 0 is the live one.
func (a *app) loadGraph(ctx context.Context, file string, version int) (g *graph.Graph, err error) {
	if file != "" {
		snapshot, err := a.openModel(file)
		if err != nil {
			return nil, err
		}
		return overview.GraphOf(snapshot, file)
	}
	err = a.withStore(ctx, func(s *store.Store) (err error) {
		g, err = overview.ReadGraph(ctx, s, version)
		return err
	})
	return g, err
}
