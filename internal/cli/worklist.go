package cli

import (
	"context"
	"errors"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/query"
	"github.com/nextwhen/nextwhen/internal/roster"
	"github.com/nextwhen/nextwhen/internal/worklist"
)

// listFlags are those that predict and worklist share.
type listFlags struct {
	worklist.Choice
	Format worklist.Format

	format, silentFor, seenWithin string
	where                         []string
}

func (f *listFlags) offer(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.format, "format", "json", "The `form` of records: json, csv or parquet.")
	flags.StringVar(&f.By, "by", "", "Put first the users with the highest `figure`: the first watch's chance, count or amount, or the first deadline's miss.")
	flags.IntVar(&f.Limit, "limit", 0, "Write at most this `number` of users.")
	flags.BoolVar(&f.All, "all", false, "Keep the cases that have ended.")
	flags.StringArrayVar(&f.where, "where", nil, "Keep the users whose attribute meets a `condition`, such as plan=pro or 'seats>=10'. Repeat it for more.")
	flags.StringVar(&f.silentFor, "silent-for", "", "Keep the users with no event for at least this `duration`.")
	flags.StringVar(&f.seenWithin, "seen-within", "", "Keep the users with an event within this `duration`.")
}

func (a *app) parseListFlags(f *listFlags) (err error) {
	if f.Format, err = worklist.ParseFormat(f.format); err != nil {
		return usagef("--format: %w", err)
	}
	switch {
	case f.Format != worklist.JSON && a.json:
		return usagef("--json and --format %s exclude each other", f.Format)
	case f.Format == worklist.Parquet && isTerminal(a.stdout):
		return usagef("Parquet is not text: send it to a file with > FILE")
	}
	if f.Where, err = worklist.ParseConditions(f.where); err != nil {
		return usagef("--where: %w", err)
	}
	if f.silentFor != "" {
		if f.SilentFor, err = config.ParseDuration(f.silentFor); err != nil {
			return usagef("--silent-for: %w", err)
		}
	}
	if f.seenWithin != "" {
		if f.SeenWithin, err = config.ParseDuration(f.seenWithin); err != nil {
			return usagef("--seen-within: %w", err)
		}
	}
	return nil
}

func (a *app) worklistCommand() *cobra.Command {
	var flags listFlags
	var at string
	cmd := &cobra.Command{
		Use:   "worklist",
		Short: "Rank everyone in the live deployment",
		Long: `Write one record for each stored user as of now, by the live model: the highest chance of the
first watch first. Records are those of predict --at. Cases that have ended are left out.

Without --watch and --deadline, or without --end, it takes those of the running deployment.`,
		Example: `  nextwhen worklist --watch purchase:7d --limit 100 --format csv
  nextwhen worklist --watch purchase:90d --by amount --where plan=pro --silent-for 30d --format parquet > list.parquet
  nextwhen worklist --deadline Closed:30d --end Closed`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.parseListFlags(&flags); err != nil {
				return err
			}
			return asUsage(a.worklist(cmd.Context(), flags, at))
		},
	}
	flags.offer(cmd)
	cmd.Flags().StringVar(&at, "at", "", "Answer as of this `time`, and leave out later events. Unset: now.")
	config.AddFlags(cmd.Flags(), "output.top", "output.within", "output.watch", "output.deadline", "output.end", "redis", "namespace")
	a.offerJSON(cmd)
	return cmd
}

// asUsage makes a question that has no answer the user's mistake.
func asUsage(err error) error {
	if errors.Is(err, query.ErrBadQuestion) {
		return usageError{err}
	}
	return err
}

func (a *app) worklist(ctx context.Context, flags listFlags, at string) error {
	st, err := a.openStore(ctx)
	if err != nil {
		return err
	}
	defer st.Close()
	question := roster.Question{Choice: flags.Choice, At: at, Input: a.config.Input.Options}
	if question.Query, err = roster.Adopt(ctx, st, a.config.Query); err != nil {
		return err
	}
	bar := a.progress("Ranking")
	question.Progress = bar.set
	list, err := roster.Rank(ctx, st, query.NewLive(st), question)
	if bar.done(); err != nil {
		return err
	}
	if err := list.Write(ctx, a.stdout, flags.Format, runtime.GOMAXPROCS(0)); err != nil {
		return err
	}
	a.notef("Listed %s of %s, by model %d.", display.Count(list.Len()), display.Counted(list.Stored, "stored user"), list.Version)
	if len(question.Query.Watch)+len(question.Query.Deadlines) == 0 {
		a.notef("They are in order of id: add --watch or --deadline to rank them.")
	}
	if list.Later > 0 {
		a.notef("Left out, since all their stored events are later than --at: %s.", display.Count(list.Later))
	}
	if list.Damaged > 0 {
		a.notef("Left out, since their profiles are damaged: %s.", display.Count(list.Damaged))
	}
	return nil
}
