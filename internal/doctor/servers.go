package doctor

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/stream"
)

// patience is how long each server gets to answer all that it is asked.
const patience = 30 * time.Second

// Servers checks Redis, the schema registry and Kafka, and samples the newest records of each input topic.
func (r *Report) Servers(ctx context.Context, c *config.Config, records int) {
	within := func(check func(context.Context)) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		check(ctx)
	}
	within(func(ctx context.Context) { r.redis(ctx, c) })
	if registry := c.Input.Options.Registry; registry.URL != "" {
		within(func(ctx context.Context) {
			if err := ingest.CheckRegistry(ctx, registry); err != nil {
				r.add("Schema registry", Failed, "%v", err)
			} else {
				r.add("Schema registry", OK, "it answers")
			}
		})
	}
	client, err := service.OpenKafka(ctx, c)
	if err != nil {
		r.unreachable("Kafka", "kafka.brokers", len(c.Kafka.Brokers) > 0, err)
		return
	}
	defer client.Close()
	r.add("Kafka", OK, "%s answers", client.Address())
	var readable []string
	within(func(ctx context.Context) { readable = r.topics(ctx, c, client) })
	if readable != nil {
		within(func(ctx context.Context) { r.deployment(ctx, c, client) })
	}
	for _, topic := range readable {
		within(func(ctx context.Context) { r.topic(ctx, &c.Input, client, topic, records) })
	}
	if client.Throttled() {
		r.add("Kafka", Warning, "a quota slows this client's reads, so the sample may be small. If serve falls behind, ask for a higher consumer_byte_rate")
	}
}

func (r *Report) unreachable(subject, key string, isSet bool, err error) {
	if isSet {
		r.add(subject, Failed, "%v", err)
	} else {
		r.add(subject, Warning, "%s is not set, and no embedded server is running: 'nextwhen serve' starts one", key)
	}
}

func (r *Report) redis(ctx context.Context, c *config.Config) {
	st, err := service.OpenStore(ctx, c)
	if err != nil {
		r.unreachable("Redis", "redis.url", c.Redis.URL != "", err)
		return
	}
	defer st.Close()
	if err := st.CheckRights(ctx); err != nil {
		r.add("Redis", Failed, "%v", err)
	} else {
		r.add("Redis", OK, "%s answers, and runs scripts", st.Address())
	}
	for _, warning := range st.Warnings(ctx) {
		r.add("Redis", Warning, "%s", warning)
	}
}

// deployment warns of parts that belong to another one, and of a short retention. Other checks report a server that fails.
func (r *Report) deployment(ctx context.Context, c *config.Config, client *kafka.Client) {
	layout := &c.Kafka.Layout
	if _, err := client.Logs(ctx, layout.Internal); err != nil {
		return
	}
	if warning := layout.Retention(ctx, client).Warning; warning != "" {
		r.add("Topics", Warning, "%s", warning)
	}
	if st, err := service.OpenStore(ctx, c); err == nil {
		defer st.Close()
		if err := layout.CheckDeployment(ctx, client, st, time.Second); errors.Is(err, stream.ErrStranger) {
			r.add("Deployment", Failed, "%v", err)
		}
	}
}

// topics checks the topics and the rights on them, and returns the input topics that can be read.
func (r *Report) topics(ctx context.Context, c *config.Config, client *kafka.Client) (readable []string) {
	layout := &c.Kafka.Layout
	topics, err := client.Describe(ctx, layout.Topics()...)
	if err != nil {
		r.add("Topics", Failed, "%v", err)
		return nil
	}
	var missing []string
	denied := !client.MayJoin(ctx, layout.Group)
	for _, name := range layout.Topics() {
		topic := topics[name]
		if denied = denied || topic.Hidden || topic.NoRead || topic.NoWrite; topic.Partitions == 0 {
			missing = append(missing, name)
		}
	}
	switch err := layout.Check(ctx, client, c.Kafka.Partitions); {
	case err == nil:
		r.add("Topics", OK, "%s exist, with the rights that are needed", strings.Join(layout.Topics(), ", "))
	case len(missing) > 0 && !denied:
		r.add("Topics", Warning, "serve creates %s, if it may. Otherwise %v", strings.Join(missing, ", "), err)
	default:
		r.add("Topics", Failed, "%v", err)
	}
	for _, name := range layout.Events {
		if topics[name].Partitions > 0 && !topics[name].NoRead {
			readable = append(readable, name)
		}
	}
	return readable
}
