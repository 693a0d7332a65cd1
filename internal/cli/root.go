// Package cli is the command line: each command lives in a file of its name.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/display"
)

// app is what every command works with. Results go to stdout; progress and logs to stderr.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// config and log are set before any command runs.
	config *config.Config
	log    *slog.Logger
	// json is the --json flag, of the commands that offer it.
	json bool
	// started is set once the command line has been accepted.
	started bool
}

// Help lists commands in the order that a newcomer needs them.
func init() { cobra.EnableCommandSorting = false }

// Main runs the process's command line, and exits.
func Main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop; a second one then ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// Run runs a command line, and returns its exit status: 0 done, 1 failed, 2 wrong usage.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	if isTerminal(stdout) {
		a.stdout = &screen{out: stdout}
	}
	root := a.root()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for the process's own
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	fmt.Fprintln(stderr, "nextwhen:", display.Lines(strings.TrimSpace(err.Error())))
	if _, wrong := errors.AsType[usageError](err); wrong || !a.started {
		fmt.Fprintf(stderr, "See '%s --help'.\n", cmd.CommandPath())
		return 2
	}
	return 1
}

// Commands returns the tree of commands, for generating their reference.
func Commands() *cobra.Command { return new(app).root() }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "nextwhen",
		Short: "Predict each user's next event, and when it comes",
		Long: `nextwhen reads events from Kafka, keeps each user's history in Redis, and writes a
prediction of the next event and its time for each. It retrains itself as it runs.

Start with 'nextwhen demo', which needs no servers and no data.`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	file := root.PersistentFlags().String("config", "", "The YAML file of settings (default "+config.DefaultFile+", if it exists).")
	config.AddFlags(root.PersistentFlags(), "log")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return a.start(cmd, *file) }
	root.SetFlagErrorFunc(suggestFlag)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped 110 "))

	add := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			demandSubcommand(cmd)
			root.AddCommand(cmd)
		}
	}
	add("On the stream", slices.Concat([]*cobra.Command{a.demoCommand()}, a.serviceCommands(), []*cobra.Command{a.worklistCommand(), a.forecastCommand()}, a.inputCommands())...)
	add("Learning on the stream", a.learnerCommands()...)
	add("On files", append([]*cobra.Command{a.trainCommand(), a.evaluateCommand(), a.backtestCommand(), a.predictCommand(), a.incidentsCommand()}, a.simulationCommands()...)...)
	root.AddCommand(a.versionCommand())
	offerCompletions(root)
	return root
}

// start checks the rest of the command line, and loads the settings.
func (a *app) start(cmd *cobra.Command, file string) (err error) {
	// Help must be at hand most of all when the settings are wrong.
	if slices.Contains([]string{"help", "completion", cobra.ShellCompRequestCmd}, strings.Fields(cmd.CommandPath())[1]) {
		return nil
	}
	if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
		return err
	}
	if a.config, err = config.Load(file, cmd.Flags()); err != nil {
		return err
	}
	a.log, a.started = a.newLog(a.config.Log.Level), true
	return nil
}

func (a *app) newLog(level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if a.config.Log.Format == "json" {
		return slog.New(slog.NewJSONHandler(a.stderr, options))
	}
	return slog.New(slog.NewTextHandler(a.stderr, options))
}

// demandSubcommand makes a mistyped subcommand wrong usage: cobra would print help and succeed.
func demandSubcommand(cmd *cobra.Command) {
	if cmd.HasSubCommands() && !cmd.Runnable() {
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
}

func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var known []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { known = append(known, "--"+flag.Name) })
	return fmt.Errorf("%w%s", err, config.Suggest("--"+unknown.GetSpecifiedName(), known))
}

// usageError is a mistake in the command line, which ends in exit status 2.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
