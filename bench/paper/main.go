// Command paper repeats the studies of Zhang, Lipani and Yilmaz, "Learning Neural
// Point Processes with Latent Graphs" (WWW 2021), on their two-type process and
// on Stack Overflow badges. It prints Markdown tables, and writes its plots as SVG.
//
//	go run ./bench/paper [-out DIR] [-users N] [-seed N] [STACKOVERFLOW_DIR]
//
// STACKOVERFLOW_DIR holds train.csv.gz and test.csv.gz, with the columns user,
// type and time. Without it, only the two-type process is studied.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/sim"
)

// settings are the command line.
type settings struct {
	out   string
	users int
	seed  uint64
}

func main() {
	var s settings
	flag.StringVar(&s.out, "out", "paper-plots", "the folder for the plots")
	flag.IntVar(&s.users, "users", 3200, "the most training sequences of either data set")
	flag.Uint64Var(&s.seed, "seed", 1, "the seed of simulation and training")
	flag.Parse()
	if err := s.run(context.Background(), flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "paper:", err)
		os.Exit(1)
	}
}

func (s *settings) run(ctx context.Context, folders []string) error {
	if len(folders) > 1 || s.users < 5 {
		return errors.New("give at most one folder, after the flags, and at least 5 users")
	}
	studies := []*study{s.twoTypes()}
	for _, folder := range folders {
		badges, err := s.stackOverflow(ctx, folder)
		if err != nil {
			return err
		}
		studies = append(studies, badges)
	}
	if err := os.MkdirAll(s.out, 0o777); err != nil {
		return err
	}
	for _, st := range studies {
		if err := st.run(ctx, s.out); err != nil {
			return fmt.Errorf("%s: %w", st.name, err)
		}
	}
	return nil
}

func (s *settings) twoTypes() *study {
	const testUsers, tick = 400, 1e-9
	process := sim.Paper()
	train := sim.Log(process, sim.Options{Users: s.users, Duration: sim.PaperDuration, Seed: s.seed})
	test := sim.Log(process, sim.Options{Users: min(s.users, testUsers), Duration: sim.PaperDuration, Seed: ^s.seed})
	st := s.newStudy("two-types", train, test, tick)
	st.truth = newTruth(process, test, st.test)
	return st
}

func (s *settings) stackOverflow(ctx context.Context, folder string) (*study, error) {
	const tick = 122e-6 // its times are millions of seconds, rounded to float32
	types, logs := event.NewTypes(), map[string]*event.Log{}
	for _, name := range []string{"train", "test"} {
		files := ingest.Files{Paths: []string{filepath.Join(folder, name+".csv.gz")}}
		log, _, err := files.Log(ctx, types)
		if err != nil {
			return nil, err
		}
		log.Sequences = log.Sequences[:min(s.users, len(log.Sequences))]
		logs[name] = log
	}
	return s.newStudy("stackoverflow", logs["train"], logs["test"], tick), nil
}

// newStudy splits the training users 80/20 between the two levels, as the paper does.
func (s *settings) newStudy(name string, train, test *event.Log, tick float64) *study {
	observation := model.Observation{Limits: event.DefaultLimits(), Tick: tick}
	return &study{name: name, job: sim.Split(model.NewData(train, observation), s.seed), test: model.NewData(test, observation)}
}
