package cli

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/model/sim"
)

// A simulation holds every user and type in memory.
const (
	maxSimulatedUsers = 10_000_000
	maxSimulatedTypes = 1_000_000
)

const defaultSimulatedEvents = 60

var processNames = []string{"shop", "customers", "tickets", "planted", "paper", "independent"}

func (a *app) simulationCommands() []*cobra.Command {
	return []*cobra.Command{a.simulateCommand(), a.embeddingsCommand()}
}

// simulation is the command line of simulate.
type simulation struct {
	options                                  sim.Options
	types                                    int
	graphSeed                                uint64
	model, start, format                     string
	output, graph, changedGraph, intensities string
}

func (a *app) simulateCommand() *cobra.Command {
	s := &simulation{options: sim.Options{Tick: time.Millisecond}}
	cmd := &cobra.Command{
		Use:   "simulate [" + strings.Join(processNames, "|") + "]",
		Short: "Draw events from a known process or a model",
		Long: `Draws events, in time order, that the other commands read without flags.

  shop          eight types of a small shop, with an amount and a stock; the default
  customers     two years of purchases, with an amount and a channel
  tickets       two years of a help desk, with a priority and a team
  planted       a random graph on --types types, with some inhibiting edges
  paper         the two-type process of the latent-graph paper
  independent   --types equally likely types with no edges, at a total rate of 1 a second

With --model, the events are those that a model expects. The same flags give the same events.`,
		Example: `  nextwhen simulate planted --types 20 -o events.csv --graph graph.csv
  nextwhen simulate shop --duration 1h --change-at 30m --leavers 0.4 -o shop.jsonl
  nextwhen simulate --model shop.model --users 100 --intensities rates.csv`,
		ValidArgs: processNames,
		Args:      cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := s.check(args); err != nil {
				return err
			}
			process, err := a.chooseProcess(s, cmd.Flags(), args)
			if err != nil {
				return err
			}
			return a.simulate(cmd.Context(), s, process)
		},
	}
	s.addFlags(cmd)
	return cmd
}

func (s *simulation) addFlags(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &s.options
	flags.StringVar(&s.model, "model", "", "Draw from this model `file`.")
	flags.IntVar(&s.types, "types", 12, "The number of types, for planted and independent.")
	flags.IntVar(&o.Users, "users", 1000, "The number of users; 5000 by default for customers and tickets.")
	flags.IntVar(&o.Events, "events", 0, "The most events of one user (default 60, unless there is a duration).")
	durationFlag(cmd, &o.Duration, "duration", "Stop after this `duration` (default 154s for paper).")
	durationFlag(cmd, &o.Arrivals, "arrivals", "Let users arrive over this `duration`, and not all at the start.")
	flags.Float64Var(&o.Leavers, "leavers", 0, "The share of users who leave for good, after 10 events on average.")
	durationFlag(cmd, &o.ChangeAt, "change-at", "Change the graph of shop or planted after this `duration`.")
	flags.StringVar(&s.start, "start", "", "The `date` of the start. Without one, times are seconds from 0, unless the model has a calendar.")
	durationFlag(cmd, &o.Tick, "tick", "Round times down to this `duration` (default 1ms, or the model's).")
	flags.Uint64Var(&o.Seed, "seed", 1, "The seed of the events.")
	flags.Uint64Var(&s.graphSeed, "graph-seed", 1, "The seed of the planted graph.")
	flags.StringVarP(&s.output, "output", "o", "-", "The `file` of events.")
	flags.StringVar(&s.format, "format", "", "csv or jsonl (default by the file's name, else csv).")
	flags.StringVar(&s.graph, "graph", "", "Write the true edges to this `file`, as cause,effect.")
	flags.StringVar(&s.changedGraph, "changed-graph", "", "Write the true edges after the change to this `file`.")
	flags.StringVar(&s.intensities, "intensities", "", "Write each type's true intensity just before each event to this CSV `file`.")
}

// check refuses what cannot be simulated, and settles the format and the start.
func (s *simulation) check(args []string) error {
	if s.format == "" {
		s.format = "csv"
		if slices.Contains([]string{".jsonl", ".ndjson", ".json"}, filepath.Ext(s.output)) {
			s.format = "jsonl"
		}
	}
	files := slices.DeleteFunc([]string{s.output, s.graph, s.changedGraph, s.intensities}, func(path string) bool { return path == "" })
	slices.Sort(files)
	for _, file := range files {
		if err := checkPaths(file, []string{s.model}); err != nil {
			return err
		}
	}
	switch o := &s.options; {
	case s.model != "" && len(args) > 0:
		return usagef("name a process or give --model, but not both")
	case o.Users < 1 || o.Users > maxSimulatedUsers:
		return usagef("--users must be from 1 to %d", maxSimulatedUsers)
	case s.types < 1 || s.types > maxSimulatedTypes:
		return usagef("--types must be from 1 to %d", maxSimulatedTypes)
	case o.Events < 0:
		return usagef("--events cannot be negative")
	case !(o.Leavers >= 0 && o.Leavers <= 1):
		return usagef("--leavers is a share, from 0 to 1")
	case s.format != "csv" && s.format != "jsonl":
		return usagef("--format is %q: choose csv or jsonl", s.format)
	case s.changedGraph != "" && o.ChangeAt == 0:
		return usagef("--changed-graph needs --change-at")
	case len(files) != len(slices.Compact(files)):
		return usagef("two outputs would go to the same file")
	case s.start == "":
		return nil
	}
	start, undated, err := ingest.ParseTime(s.start, ingest.Options{})
	if err != nil || undated || start <= 0 {
		return usagef("--start is %q: give a date after 1970, such as 2027-01-04T09:00:00Z", s.start)
	}
	s.options.Start = start
	return nil
}

// chooseProcess returns the process that was asked for, and gives the options its defaults.
func (a *app) chooseProcess(s *simulation, flags *pflag.FlagSet, args []string) (process sim.Process, err error) {
	o, name := &s.options, append(args, processNames[0])[0]
	var changed sim.Process
	switch {
	case s.model != "":
		if process, err = a.modelProcess(s, flags); err != nil {
			return nil, err
		}
	case name == "shop":
		process, changed = sim.Stocked(sim.Shop()), sim.Stocked(sim.ChangedShop())
	case name == "customers":
		process = s.overYears(sim.Customers(), flags)
	case name == "tickets":
		process = s.overYears(sim.Tickets(), flags)
	case name == "planted":
		if process = sim.Planted(s.types, s.graphSeed); o.ChangeAt > 0 {
			changed = sim.Planted(s.types, s.graphSeed+1)
		}
	case name == "independent":
		process = sim.Independent(s.types)
	case name == "paper":
		if process = sim.Paper(); o.Events == 0 && o.Duration == 0 {
			o.Duration = sim.PaperDuration
		}
	default:
		return nil, usagef("unknown process %q: choose from %s, or give --model FILE", name, strings.Join(processNames, ", "))
	}
	if flags.Changed("types") && name != "planted" && name != "independent" {
		return nil, usagef("--types is for planted and independent")
	}
	if o.ChangeAt > 0 {
		if o.Change = changed; changed == nil {
			return nil, usagef("--change-at is for shop and planted")
		}
	}
	if o.Events == 0 && o.Duration == 0 {
		o.Events = defaultSimulatedEvents
	}
	return process, nil
}

// overYears gives the options the defaults of a process whose users keep arriving over two years.
func (s *simulation) overYears(process *sim.Life, flags *pflag.FlagSet) sim.Process {
	o := &s.options
	o.Duration = cmp.Or(o.Duration, 730*24*time.Hour)
	o.Start = cmp.Or(o.Start, event.FromTime(time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)))
	if !flags.Changed("arrivals") {
		o.Arrivals = o.Duration
	}
	if !flags.Changed("users") {
		o.Users = 5000
	}
	if !flags.Changed("tick") {
		o.Tick = time.Second
	}
	return process
}

func (a *app) modelProcess(s *simulation, flags *pflag.FlagSet) (sim.Process, error) {
	snapshot, err := a.openModel(s.model)
	if err != nil {
		return nil, err
	}
	if !flags.Changed("tick") {
		s.options.Tick = 0 // the model's gaps are whole ticks already
	}
	if !snapshot.Model.Domain().Undated && s.options.Start == 0 {
		s.options.Start = event.FromTime(time.Date(2027, time.January, 4, 9, 0, 0, 0, time.UTC)) // a Monday morning
	}
	return sim.FromModel(snapshot.Model, snapshot.Limits), nil
}

func (a *app) simulate(ctx context.Context, s *simulation, process sim.Process) error {
	if err := a.writeTrueGraph(s.graph, process); err != nil {
		return err
	}
	if err := a.writeTrueGraph(s.changedGraph, s.options.Change); err != nil {
		return err
	}
	return a.writeFile(s.output, func(events io.Writer) error {
		if s.intensities == "" {
			return a.writeSimulation(ctx, s, process, eventWriter(events, s.format, process))
		}
		return a.writeFile(s.intensities, func(rates io.Writer) error {
			return a.writeSimulation(ctx, s, process, eventWriter(events, s.format, process), intensityWriter(rates, process))
		})
	})
}
