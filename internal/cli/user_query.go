package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/offline"
	"github.com/nextwhen/nextwhen/internal/query"
	"github.com/nextwhen/nextwhen/internal/roster"
)

// userQuery completes a command that asks about one user, in the live deployment or in files.
func (a *app) userQuery(cmd *cobra.Command, answer func(context.Context, *query.Subject) error) *cobra.Command {
	var modelPath, at string
	cmd.Long += `

It asks the live deployment, as of now. With --model and files of events, it needs no
servers, and answers as of the files' last event. --at gives another moment.`
	cmd.Args = needs("ID")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var subject *query.Subject
		switch id, files := args[0], args[1:]; {
		case (modelPath == "") != (len(files) == 0):
			return usagef("give one ID, and either both --model and files of events, or neither")
		case modelPath == "":
			subject, err = a.liveSubject(cmd.Context(), id)
		default:
			subject, err = a.fileSubject(cmd.Context(), id, modelPath, files, at)
		}
		if err == nil && (at != atEnd || modelPath == "") {
			err = subject.MoveTo(at, a.config.Input.Options)
		}
		if err == nil {
			err = answer(cmd.Context(), subject)
		}
		return asUsage(err)
	}
	cmd.Flags().StringVar(&modelPath, "model", "", "A model `file`, to answer from files of events.")
	cmd.Flags().StringVar(&at, "at", "", "The `time` to answer as of: a date, now, or last for the user's last event.")
	offerServers(cmd)
	offerInput(cmd)
	a.offerJSON(cmd)
	return cmd
}

func (a *app) liveSubject(ctx context.Context, id string) (*query.Subject, error) {
	s, err := a.openStore(ctx)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	subject, err := query.NewLive(s).Subject(ctx, id)
	if err != nil {
		return nil, err
	}
	served, err := roster.Adopt(ctx, s, a.config.Query)
	if err == nil && subject.Snapshot != nil && subject.Snapshot.CheckQuery(served) == nil {
		a.config.Query = served
	}
	return subject, err
}

func (a *app) fileSubject(ctx context.Context, id, modelPath string, files []string, at string) (*query.Subject, error) {
	if err := checkPaths("", append([]string{modelPath}, files...)); err != nil {
		return nil, err
	}
	snapshot, err := a.openModel(modelPath)
	if err != nil {
		return nil, err
	}
	s := &query.Subject{Undated: snapshot.Model.Domain().Undated, Snapshot: snapshot, Version: offline.FileVersion}
	var until *event.Time
	if at != "last" {
		if until, err = a.parseMoment(at, snapshot.Model); err != nil {
			return nil, err
		}
	}
	users := offline.NewUsers(snapshot.Limits, a.config.Input.Options.Debounce)
	if err := a.readHistories(ctx, files, "Reading", users, snapshot, cutoff{until, at == atEnd}, func(*offline.User) error { return nil }); err != nil {
		return nil, err
	}
	user := users.Find(id)
	if user == nil && until != nil {
		return nil, fmt.Errorf("%w by %s: %q", query.ErrUnknownUser, at, id)
	} else if user == nil {
		return nil, fmt.Errorf("%w: %q", query.ErrUnknownUser, id)
	}
	s.ID, s.History, s.Types, s.At = user.ID, user.History, users.Types, max(users.Newest, user.Last().Time)
	return s, nil
}

func (a *app) userShowCommand() *cobra.Command {
	cmd := a.userQuery(&cobra.Command{
		Use:   "show ID [FILE...]",
		Short: "Show a user's history, and what comes next",
		Long:  "Show a user's stored events, the sums over their whole life, the attributes in force,\nand the prediction given that they have been silent since.",
		Example: `  nextwhen user show u17 --watch purchase:24h
  nextwhen user show u17 events.csv --model shop.model --at last`,
	}, func(_ context.Context, s *query.Subject) error {
		if s.Snapshot != nil {
			if err := s.Snapshot.CheckQuery(a.config.Query); err != nil {
				return err
			}
		}
		viewer := query.Viewer{Query: a.config.Query}
		shown := viewer.Show(s, false)
		return a.report(shown, func() error { return shown.WriteText(a.stdout) })
	})
	config.AddFlags(cmd.Flags(), "output.top", "output.within", "output.watch", "output.deadline", "output.end")
	return cmd
}

func (a *app) userExplainCommand() *cobra.Command {
	var name string
	cmd := a.userQuery(&cobra.Command{
		Use:   "explain ID [FILE...]",
		Short: "Say which past events raised or lowered a prediction",
		Long:  "Leave out each of a user's events in turn, and measure how the prediction of one type changes.",
		Example: `  nextwhen user explain u17 --type purchase
  nextwhen user explain u17 events.csv --model shop.model --at last`,
	}, func(ctx context.Context, s *query.Subject) error {
		explanation, err := s.Explain(ctx, name)
		if err != nil {
			return err
		}
		return a.report(explanation, func() error { return explanation.WriteText(a.stdout) })
	})
	cmd.Flags().StringVar(&name, "type", "", "The `type` to explain. Unset: the likeliest next one.")
	return cmd
}

func (a *app) userForecastCommand() *cobra.Command {
	var question query.ForecastQuestion
	cmd := a.userQuery(&cobra.Command{
		Use:   "forecast ID [FILE...]",
		Short: "Give the chance and the expected count of each type in the time ahead",
		Long:  "Draw possible futures from the model, and count what happens in them. The same seed gives the same answer.\nA type that the model was trained to --watch gets the answer of that watch instead, unless --rollouts is given.",
		Example: `  nextwhen user forecast u17 --type purchase --within 24h
  nextwhen user forecast u17 events.csv --model shop.model --rollouts 10000`,
	}, func(ctx context.Context, s *query.Subject) error {
		if !a.config.Query.Longer {
			question.Within = a.config.Query.Within
		}
		forecast, err := s.Forecast(ctx, question)
		if err != nil {
			return err
		}
		return a.report(forecast, func() error { return forecast.WriteText(a.stdout) })
	})
	cmd.Flags().StringArrayVar(&question.Types, "type", nil, "A `type` to answer for. Unset: every type.")
	cmd.Flags().IntVar(&question.Rollouts, "rollouts", 0, "Count every type in this `number` of futures for each horizon. Unset: as many as keep the answer quick.")
	cmd.Flags().Uint64Var(&question.Seed, "seed", 1, "The `number` that picks the futures.")
	config.AddFlags(cmd.Flags(), "output.within")
	return cmd
}
