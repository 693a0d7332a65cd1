package cli

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/offline"
	"github.com/nextwhen/nextwhen/internal/query"
	"github.com/nextwhen/nextwhen/internal/worklist"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

// atEnd is the --at that means the files' last event.
const atEnd = "end"

type predictFlags struct {
	last bool
	at   string
	listFlags
}

func (a *app) predictCommand() *cobra.Command {
	var flags predictFlags
	cmd := &cobra.Command{
		Use:   "predict MODEL FILE...",
		Short: "Write the stream's records for files of events",
		Long: `Write what the stream would: one JSON line per event, in time order.

--last gives one per user instead, in order of id, as of that user's last event.
--at gives one per user as of a moment: later events are left out, and waits and
chances count from then, given the silence so far. "end" is the files' last event.
Both leave out the cases that --end has ended, and can be filtered, and ranked with --by.`,
		Example: `  nextwhen predict shop.model events.csv > predictions.jsonl
  nextwhen predict desk.model tickets.csv --at now --end Closed --deadline Closed:30d --by miss --format csv > worklist.csv
  nextwhen predict shop.model orders.csv --at end --watch purchase:90d --by amount --limit 100 --format csv`,
		Args: needs("MODEL", "FILE..."),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.parseListFlags(&flags.listFlags); err != nil {
				return err
			}
			if !flags.last && flags.at == "" && slices.ContainsFunc([]string{"by", "limit", "where", "silent-for", "seen-within"}, cmd.Flags().Changed) {
				return usagef("--by, --limit and the filters are for one record per user: add --at or --last")
			}
			if err := checkPaths("", args); err != nil {
				return err
			}
			return a.predict(cmd.Context(), args[0], args[1:], flags)
		},
	}
	cmd.Flags().BoolVar(&flags.last, "last", false, "Write one record per user, for the last event.")
	cmd.Flags().StringVar(&flags.at, "at", "", "Write one record per user, as of this `time`, now or end.")
	flags.offer(cmd)
	config.AddFlags(cmd.Flags(), "output")
	offerInput(cmd)
	a.offerJSON(cmd)
	return cmd
}

func (a *app) predict(ctx context.Context, modelPath string, files []string, flags predictFlags) error {
	snapshot, err := a.openWatching(modelPath)
	if err != nil {
		return err
	}
	if err := snapshot.CheckTriggers(); err != nil && a.config.Query.Causes {
		return err
	}
	if err := flags.Check(snapshot, a.config.Query); err != nil {
		return usageError{err}
	}
	at, err := a.parseMoment(flags.at, snapshot.Model)
	if err != nil {
		return err
	}
	perUser := flags.last || flags.at != ""
	users := offline.NewUsers(snapshot.Limits, a.config.Input.Options.Debounce)
	predictor := offline.NewPredictor(a.stdout, users.Types, offline.Options{
		Snapshot: snapshot, Query: a.config.Query, Version: offline.FileVersion, Format: flags.Format, Workers: runtime.GOMAXPROCS(0),
	})
	err = a.readHistories(ctx, files, "Predicting", users, snapshot, cutoff{at, flags.at == atEnd}, func(user *offline.User) error {
		if perUser {
			return nil
		}
		return predictor.Predict(user, 0)
	})
	if flags.at == atEnd {
		at = &users.Newest
	}
	if err == nil && perUser {
		err = predictEach(ctx, predictor, users, at, flags.Limit, flags.NewScorer(snapshot, a.config.Query, users.Types))
	}
	if err != nil {
		return err
	}
	return predictor.Close()
}

// cutoff leaves out the events after a moment, if that is not nil, or the strays after the files' end.
type cutoff struct {
	moment *event.Time
	atEnd  bool
}

// readHistories adds the events of files to users, and visits each user as they change. It leaves users.Newest at the files' end.
func (a *app) readHistories(ctx context.Context, paths []string, label string, users *offline.Users, s *families.Snapshot, until cutoff, visit func(*offline.User) error) error {
	later := 0
	add := func(e ingest.Event, source ingest.Position) error {
		if until.moment != nil && e.Time > *until.moment && e.Undated == s.Model.Domain().Undated {
			later++
			return nil
		}
		user := users.Add(e, source)
		if user == nil {
			return nil
		}
		if err := checkCalendar(s.Model, e.Undated); err != nil {
			return err
		}
		return visit(user)
	}
	summary, err := a.read(paths, label, func(files *ingest.Files) (ingest.Summary, error) {
		files.UntilEnd = until.atEnd
		return files.InTimeOrder(ctx, add)
	})
	if err != nil {
		return err
	}
	if a.noteSkipped(ingest.Debounced, users.Debounced); later > 0 {
		a.notef("Left out as later than --at: %s.", display.Count(later))
	}
	a.noteAll(users.Doubts())
	users.Newest = min(users.Newest, summary.End)
	return nil
}

// predictEach predicts for the users that a scorer lists, in its order: as of a moment or, if that is nil, of their last event.
func predictEach(ctx context.Context, predictor *offline.Predictor, users *offline.Users, at *event.Time, limit int, scorer *worklist.Scorer) error {
	if users.Types.Len() == 0 {
		return errors.New("every event is later than --at")
	}
	silence := func(user *offline.User) float64 {
		if at == nil {
			return 0
		}
		return at.Since(user.Last().Time)
	}
	ranking := worklist.Ranking[*offline.User]{Limit: limit}
	for user := range users.All() {
		if score, listed := scorer.Score(&user.History, silence(user)); listed {
			ranking.Add(worklist.Ranked[*offline.User]{ID: user.ID, Score: score, Item: user})
		}
	}
	if err := scorer.Check(); err != nil {
		return usageError{err}
	}
	for _, ranked := range ranking.Sorted() {
		if err := cmp.Or(ctx.Err(), predictor.Predict(ranked.Item, silence(ranked.Item))); err != nil {
			return err
		}
	}
	return nil
}

// parseMoment reads --at as the events' own times are read. It returns nil for no text, and for the end.
func (a *app) parseMoment(text string, m model.Model) (*event.Time, error) {
	if text == "" || text == atEnd {
		return nil, nil
	}
	at, err := query.ParseMoment(text, m.Domain().Undated, a.config.Input.Options)
	if err != nil {
		return nil, usagef("--at %s: %w", text, err)
	}
	return &at, nil
}
