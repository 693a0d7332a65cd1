// Package nextwhen trains and runs nextwhen's models inside a Go program, with no
// Kafka or Redis. Its defaults, model files and predictions are those of the command.
//
// It is a front door to the packages ingest, online and model, which offer more.
package nextwhen

import (
	"cmp"
	"context"
	"runtime"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/online"
)

// ReadFiles reads events from files of any format that the command reads, finding
// fields by their usual names. [ingest.Files] has the options for other names.
func ReadFiles(ctx context.Context, paths ...string) (*event.Log, error) {
	log, _, err := (&ingest.Files{Paths: paths}).Log(ctx, event.NewTypes())
	return log, err
}

// Options say how to train. The zero value is the command's defaults.
type Options struct {
	// Model chooses the family and shapes it.
	Model families.Options
	// Seed fixes the model; 0 means 1.
	Seed uint64
	// Tick is the resolution of recorded times; 0 detects it.
	Tick time.Duration
	// Complete says that each user's events are all that there will ever be. Otherwise,
	// in a dated log, the silence from a user's last event to the log's end is learned too,
	// and outages and garbled periods are left out.
	Complete bool
}

// Model is a trained model. It never changes, and is safe for concurrent use.
// Its Encode method returns the model file.
type Model struct{ *families.Snapshot }

// Train fits a model on all cores. With too few events, its error wraps [model.ErrTooLittleData].
func Train(ctx context.Context, log *event.Log, o Options) (*Model, error) {
	observation := model.Observation{Limits: event.DefaultLimits(), Tick: o.Tick.Seconds()}
	if !o.Complete {
		observation.Until = online.ObservedUntil(log)
	}
	trained, err := online.Train(ctx, log, online.TrainOptions{
		Observation: observation, Options: o.Model, Seed: cmp.Or(o.Seed, 1), Workers: runtime.GOMAXPROCS(0),
	})
	if err != nil {
		return nil, err
	}
	return &Model{trained.Snapshot}, nil
}

// Decode reads a model file, from Encode, 'nextwhen train' or 'nextwhen models export'.
func Decode(file []byte) (*Model, error) {
	snapshot, err := families.Decode(file)
	if err != nil {
		return nil, err
	}
	return &Model{snapshot}, nil
}

// Edge is a [model.Edge] between named types, and their trigger if they have one.
type Edge struct {
	Cause, Effect string
	Theta         float64
	Active        bool
	Lift, Gain    float64
	Measured      bool
	// Trigger reports that the cause sets off the effect. One cause then brings
	// Offspring effects directly, after a median of Delay seconds.
	Trigger          bool
	Offspring, Delay float64
}

// Edges returns the graph θ and the triggers, or nil if the model's family has no graph. θ is predictive
// dependence within one user's history, and a trigger is evidence from timing: neither proves cause.
func (m *Model) Edges() (edges []Edge) {
	if g := graph.OfSnapshot(m.Snapshot); g != nil {
		for _, e := range g.Edges {
			edges = append(edges, Edge(e))
		}
	}
	return edges
}
