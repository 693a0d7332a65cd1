package roster

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/offline"
	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/internal/query"
	"github.com/nextwhen/nextwhen/internal/worklist"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
)

// MaxRows is the most users on one worklist. Ranking holds an id and a score for each.
const MaxRows = 10_000_000

// Question asks for a worklist.
type Question struct {
	// Choice ranks by the first watch's chance, or else the first deadline's miss, unless it says otherwise.
	worklist.Choice
	Query model.Query
	// At is empty for now. Otherwise it is a time as Input reads them, and later events are left out.
	At    string
	Input ingest.Options
	// Progress, if not nil, is told the share of the users that are ranked.
	Progress func(done float64)
}

// Worklist is the ranked users of a deployment.
type Worklist struct {
	// Version is that of the model that answers.
	Version int
	// Stored counts the users that were looked at. Of those, Later have only events after the moment asked about, and Damaged cannot be read.
	Stored, Later, Damaged int

	question Question
	scan     *scan
	snapshot *families.Snapshot
	at       event.Time
	ranked   []worklist.Ranked[place]
}

// place is where a ranked user is stored, and the time of the last event that they were ranked on.
type place struct {
	partition int
	last      event.Time
}

// Rank scores every stored user with the live model.
func Rank(ctx context.Context, st *store.Store, live *query.Live, q Question) (w *Worklist, err error) {
	w = &Worklist{question: q}
	if w.snapshot, w.Version, err = live.Model(ctx); err != nil {
		return nil, err
	} else if w.snapshot == nil {
		return nil, fmt.Errorf("a worklist needs a model: %w", online.ErrNoModel)
	}
	if w.scan, err = newScan(ctx, st, q.Progress); err != nil {
		return nil, err
	}
	if err := w.complete(); err != nil {
		return nil, err
	}
	return w, w.rank(ctx)
}

// complete checks the question, and fills in its order and its moment.
func (w *Worklist) complete() (err error) {
	q, undated := &w.question, w.snapshot.Model.Domain().Undated
	switch {
	case q.By != "":
	case len(q.Query.Watch) > 0:
		q.By = worklist.ByChance
	case len(q.Query.Deadlines) > 0:
		q.By = worklist.ByMiss
	}
	q.Query.Causes = q.Query.Causes && w.snapshot.CheckTriggers() == nil
	if err := w.snapshot.CheckQuery(q.Query); err != nil {
		return query.BadQuestion(err)
	}
	if err := q.Check(w.snapshot, q.Query); err != nil {
		return query.BadQuestion(err)
	}
	switch {
	case q.At != "":
		w.at, err = query.ParseMoment(q.At, undated, q.Input)
	case undated:
		w.at = online.UndatedNow(w.scan.states)
	default:
		w.at = event.FromTime(time.Now())
	}
	return err
}

// cutAfter drops a history's events after a time. If that would leave none, it drops none, and returns false.
func cutAfter(h *event.History, until event.Time) bool {
	later := slices.IndexFunc(h.Entries, func(e event.Entry) bool { return e.Time > until })
	if later > 0 {
		h.Entries = h.Entries[:later]
	}
	return later != 0
}

func (w *Worklist) silence(h *event.History) float64 { return max(0, w.at.Since(h.Last().Time)) }

func (w *Worklist) rank(ctx context.Context) error {
	q, types := &w.question, w.scan.reader.Types
	scorer, ranking := q.NewScorer(w.snapshot, q.Query, types), worklist.Ranking[place]{Limit: q.Limit}
	err := w.scan.all(ctx, "", func(string) bool { return true }, func(key store.UserKey, p *profile.Profile) error {
		if types != w.scan.reader.Types {
			types = w.scan.reader.Types
			scorer.Retype(types)
		}
		w.Stored++
		if q.At != "" && !cutAfter(&p.History, w.at) {
			w.Later++
		} else if score, listed := scorer.Score(&p.History, w.silence(&p.History)); listed {
			ranking.Add(worklist.Ranked[place]{ID: key.ID, Score: score, Item: place{key.Partition, p.Last().Time}})
		}
		if ranking.Len() > MaxRows && (q.Limit == 0 || q.Limit > MaxRows) {
			return query.BadQuestion(fmt.Errorf("a worklist holds at most %d users: give a limit or a condition", MaxRows))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := scorer.Check(); err != nil && w.Stored > w.Later {
		return query.BadQuestion(err)
	}
	w.ranked, w.Damaged = ranking.Sorted(), w.scan.reader.Damaged
	return nil
}

// Len returns the number of users that were ranked.
func (w *Worklist) Len() int { return len(w.ranked) }

// Write reads the ranked users again and writes their records, so one who has been forgotten meanwhile is left out.
func (w *Worklist) Write(ctx context.Context, out io.Writer, format worklist.Format, workers int) error {
	const page = 256
	if w.scan.flowing {
		workers = 1
	}
	predictor := offline.NewPredictor(out, w.scan.reader.Types, offline.Options{
		Snapshot: w.snapshot, Version: w.Version, Query: w.question.Query, Format: format, Workers: workers,
	})
	keys, rankedOn := make([]store.UserKey, 0, page), map[string]event.Time{}
	for users := range slices.Chunk(w.ranked, page) {
		keys = keys[:0]
		clear(rankedOn)
		for _, user := range users {
			keys, rankedOn[user.ID] = append(keys, store.UserKey{Partition: user.Item.partition, ID: user.ID}), user.Item.last
		}
		if err := w.scan.page(ctx, keys, func(key store.UserKey, p *profile.Profile) error {
			cutAfter(&p.History, rankedOn[key.ID]) // so that the figures are those that gave the order
			for i, e := range p.Entries {
				if e.Attributes != nil { // the next profile overwrites them
					p.Entries[i].Attributes = new(slices.Clone(*e.Attributes))
				}
			}
			return predictor.Predict(&offline.User{ID: key.ID, Profile: *p, Source: ingest.Position{File: "redis", Line: key.Partition}}, w.silence(&p.History))
		}); err != nil {
			return err
		}
	}
	return predictor.Close()
}

// Adopt gives a query the watches, deadlines and ends that the deployment's processors have, where it names none of its own.
func Adopt(ctx context.Context, st *store.Store, q model.Query) (model.Query, error) {
	states, err := st.Partitions(ctx)
	if err != nil || len(states) == 0 {
		return q, err
	}
	served := slices.MaxFunc(states, func(x, y store.PartitionState) int { return x.Updated.Compare(y.Updated) }).Asks
	if len(q.End) == 0 {
		q.End = served.End
	}
	if len(q.Watch)+len(q.Deadlines) == 0 {
		for _, w := range served.Watch {
			q.Watch = append(q.Watch, model.Watch{Type: w.Type, Seconds: w.Seconds})
		}
		for _, d := range served.Deadlines {
			q.Deadlines = append(q.Deadlines, model.Deadline{Type: d.Type, Seconds: d.Seconds})
		}
	}
	return q, nil
}
