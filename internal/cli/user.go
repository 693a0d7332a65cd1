package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

func (a *app) userCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "user", Short: "Find users, ask about one, or erase them"}
	cmd.AddCommand(a.userListCommand(), a.userShowCommand(), a.userExplainCommand(), a.userForecastCommand(), a.userForgetCommand())
	return cmd
}

func (a *app) userForgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget ID...",
		Short: "Erase users from histories, caches and the training log",
		Long: `Erases each user, and the anonymous ids linked to it, from Redis and from every processor's
cache. A rebuild from Kafka leaves out their earlier events too. A later event starts a new history.

Kafka's own records stay until their topics' retention removes them. Models hold no ids or events.`,
		Example: "  nextwhen user forget u17",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, users []string) error {
			ctx := cmd.Context()
			return a.withOperator(ctx, func(operator *stream.Operator, s *store.Store) error {
				var forgotten []string
				for _, user := range users {
					ids, err := operator.Forget(ctx, user)
					if err != nil {
						return fmt.Errorf("forget %q: %w", user, err)
					}
					forgotten = append(forgotten, ids...)
				}
				if err := online.Erase(ctx, s); err != nil {
					return fmt.Errorf("the histories are gone, but the training log is not yet erased: %w", err)
				}
				return a.report(map[string][]string{"forgotten": forgotten}, func() (err error) {
					for i := 0; i < len(forgotten) && err == nil; i++ {
						_, err = fmt.Fprintf(a.stdout, "Forgot %q.\n", forgotten[i])
					}
					return err
				})
			})
		},
	}
	offerServers(cmd)
	a.offerJSON(cmd)
	return cmd
}
