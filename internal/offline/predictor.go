package offline

import (
	"io"
	"sync"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/internal/worklist"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

// batchSize keeps a batch's histories and records within a core's cache.
const batchSize = 512

// Options say what a Predictor writes.
type Options struct {
	Snapshot *families.Snapshot
	Query    model.Query
	Version  int
	Format   worklist.Format
	Workers  int
}

// Predictor writes predictions in the order they were asked for. It computes
// them in lanes that take turns: while one is filled, the others work.
type Predictor struct {
	out   worklist.Writer
	types *event.Types
	lanes []*lane
	turn  int
}

// lane predicts one batch at a time. It has copies of the histories and the type
// table, because the originals go on changing.
type lane struct {
	types     *event.Types
	predictor *output.Predictor
	undated   bool
	batch     []question
	entries   []event.Entry
	records   worklist.Batch
	working   sync.WaitGroup
}

type question struct {
	User
	silence float64
}

// NewPredictor returns a predictor for histories whose types are positions in the given table.
func NewPredictor(out io.Writer, types *event.Types, o Options) *Predictor {
	s := o.Snapshot
	p := &Predictor{out: o.Format.NewWriter(out, s, o.Query), types: types}
	for range o.Workers + 1 {
		l := &lane{types: event.NewTypes(), records: p.out.NewBatch(), undated: s.Model.Domain().Undated}
		l.predictor = output.NewPredictor(l.types, o.Query)
		l.predictor.Use(o.Version, s)
		p.lanes = append(p.lanes, l)
	}
	return p
}

// FileVersion is the model number in records. A file has no version of its own,
// and 0 would mean the running baseline.
const FileVersion = 1

// Predict asks about a user's history as it now stands, after silence seconds without an event.
func (p *Predictor) Predict(user *User, silence float64) error {
	l, q := p.lanes[p.turn], question{User: *user, silence: silence}
	start := len(l.entries)
	l.entries = append(l.entries, user.Entries...)
	q.Entries = l.entries[start:]
	q.Summarise() // which copies the summary
	if l.batch = append(l.batch, q); len(l.batch) < batchSize {
		return nil
	}
	return p.advance()
}

// Close writes all that was asked for, and ends the file.
func (p *Predictor) Close() error {
	for range p.lanes {
		if err := p.advance(); err != nil {
			return err
		}
	}
	return p.out.Close()
}

// advance sets the filled lane to work, and empties the next, which has worked longest.
func (p *Predictor) advance() error {
	filled := p.lanes[p.turn]
	for _, name := range p.types.Names()[filled.types.Len():] {
		filled.types.Intern(name)
	}
	filled.working.Go(filled.answer)

	p.turn = (p.turn + 1) % len(p.lanes)
	next := p.lanes[p.turn]
	next.working.Wait()
	next.batch, next.entries = next.batch[:0], next.entries[:0]
	return next.records.Flush()
}

func (l *lane) answer() {
	var record output.Record
	for i := range l.batch {
		q := &l.batch[i]
		last := q.Last()
		record = l.predictor.Record(&q.History, l.types.Event(q.ID, last, l.undated), q.silence)
		record.ID = []byte(q.Source.String())
		l.records.Add(&record)
	}
}
