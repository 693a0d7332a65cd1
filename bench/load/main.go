// Command load is the traffic of bench/run. It finds its servers and topics in the
// same NEXTWHEN_ variables as nextwhen, and prints what it measures as JSON.
//
//	load seed     create the topics, and give every user a full history
//	load backlog  fill the input topic
//	load await    wait until there is a prediction for each event, or for --duration
//	load latency  send at a steady rate, and time each event to its prediction
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/model/sim"
)

type load struct {
	config *config.Config
	client *kafka.Client
	random *rand.Rand
	types  []string

	users, events, rate, swaps          int
	gap, duration                       time.Duration
	ids, attributes, unkeyed, learnable bool
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	l := &load{random: rand.New(rand.NewPCG(1, 1))}
	types := pflag.Int("types", 22, "The number of types.")
	pflag.IntVar(&l.users, "users", 100_000, "The number of users.")
	pflag.IntVar(&l.events, "events", 0, "The events to write or to wait for.")
	pflag.DurationVar(&l.gap, "gap", time.Millisecond, "The event time between a backlog's events.")
	pflag.BoolVar(&l.ids, "ids", false, "Give each event an id.")
	pflag.BoolVar(&l.attributes, "attributes", false, "Give each event two numbers and two categories.")
	pflag.BoolVar(&l.unkeyed, "unkeyed", false, "Spread events over partitions, whatever their user.")
	pflag.BoolVar(&l.learnable, "learnable", false, "Let the training log take in the seeded histories.")
	pflag.IntVar(&l.rate, "rate", 10_000, "The events to send in a second.")
	pflag.DurationVar(&l.duration, "duration", time.Hour, "The time to measure for.")
	pflag.IntVar(&l.swaps, "swaps", 0, "Measure until the model has changed this many times.")
	echo := pflag.Bool("echo", false, "Read back the events themselves, to time Kafka alone.")
	pflag.Parse()
	l.types = sim.Independent(*types).Types().Names()

	if l.config, err = config.Load("", pflag.NewFlagSet("none", pflag.ContinueOnError)); err != nil {
		return err
	}
	if layout := &l.config.Kafka.Layout; *echo {
		layout.Predictions = layout.Events[0]
	}
	if err := persist(ctx, func() (err error) {
		l.client, err = service.OpenKafka(ctx, l.config)
		return err
	}); err != nil {
		return err
	}
	switch pflag.Arg(0) {
	case "seed":
		return l.seed(ctx)
	case "backlog":
		return l.backlog(ctx)
	case "await":
		return l.await(ctx)
	case "latency":
		return l.latency(ctx)
	}
	return fmt.Errorf("no command %q: choose seed, backlog, await or latency", pflag.Arg(0))
}

func report(figures map[string]float64) error { return json.NewEncoder(os.Stdout).Encode(figures) }
