package cli

import (
	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/roster"
)

func (a *app) userListCommand() *cobra.Command {
	var search roster.Search
	cmd := &cobra.Command{
		Use:   "list [PREFIX]",
		Short: "Find stored users",
		Long:  "List the users in Redis whose ids start with a prefix, with their last event. They come in order of id.",
		Example: `  nextwhen user list u1
  nextwhen user list --recent --limit 10`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			st, err := a.openStore(cmd.Context())
			if err != nil {
				return err
			}
			defer st.Close()
			bar := a.progress("Searching")
			if search.Progress = bar.set; len(args) > 0 {
				search.Prefix = args[0]
			}
			page, err := roster.Find(cmd.Context(), st, search)
			if bar.done(); err != nil {
				return asUsage(err)
			}
			return a.report(page, func() error { return a.writeUsers(page) })
		},
	}
	cmd.Flags().BoolVar(&search.Recent, "recent", false, "Put first the users whose last event is newest.")
	cmd.Flags().IntVar(&search.Limit, "limit", roster.DefaultPage, "List at most this `number` of users.")
	cmd.Flags().StringVar(&search.Cursor, "cursor", "", "Go on from the `text` that the page before ended with.")
	config.AddFlags(cmd.Flags(), "redis", "namespace")
	a.offerJSON(cmd)
	return cmd
}

func (a *app) writeUsers(page *roster.Page) error {
	if len(page.Users) == 0 {
		a.notef("No such user is stored.")
		return nil
	}
	rows := [][]string{{"User", "Last event", "Time", "Events"}}
	for _, user := range page.Users {
		rows = append(rows, []string{user.User, user.Type, user.Time.String(), display.Count(user.Lifetime)})
	}
	err := display.Table(a.stdout, rows)
	if page.Next != "" {
		a.notef("There are more: add --cursor %s", page.Next)
	}
	return err
}
