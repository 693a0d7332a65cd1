package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

// offerServers gives a command the flags that say where Kafka and Redis are.
func offerServers(cmd *cobra.Command) { config.AddFlags(cmd.Flags(), "kafka", "redis", "namespace") }

// openStore connects to Redis. The caller must Close the result.
func (a *app) openStore(ctx context.Context) (*store.Store, error) {
	return service.OpenStore(ctx, a.config)
}

// withOperator calls work with an operator on the deployment's histories.
func (a *app) withOperator(ctx context.Context, work func(*stream.Operator, *store.Store) error) error {
	st, err := a.openStore(ctx)
	if err != nil {
		return err
	}
	defer st.Close()
	client, err := service.OpenKafka(ctx, a.config)
	if err != nil {
		return err
	}
	defer client.Close()
	operator, err := stream.NewOperator(ctx, client, st, a.config.Kafka.Layout)
	if err != nil {
		return err
	}
	return work(operator, st)
}
