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
	// CSV selects a worklist in place of JSON Lines.
	CSV     bool
	Workers int
}

// Predictor writes predictions in the order they were asked for. It computes
// them in lanes that take turns: while one is filled, the others work.
type Predictor struct {
	out   io.Writer
	types *event.Types
	lanes []*lane
	turn  int
}

// lane predicts one batch at a time. It has copies of the histories and the type
// table, because the originals go on changing.
type lane struct {
	types     *event.Types
	predictor *output.Predictor
	encode    encoder
	undated   bool
	batch     []question
	entries   []event.Entry
	records   []byte
	working   sync.WaitGroup
}

type question struct {
	User
	silence float64
}

type encoder func(dst []byte, o *output.Record) []byte

func appendJSONLine(dst []byte, o *output.Record) []byte { return append(o.AppendJSON(dst), '\n') }

// NewPredictor returns a predictor for histories whose types are positions in the given table.
func NewPredictor(out io.Writer, types *event.Types, o Options) *Predictor {
	p, s := &Predictor{out: out, types: types}, o.Snapshot
	for turn := range o.Workers + 1 {
		l := &lane{types: event.NewTypes(), encode: appendJSONLine, undated: s.Model.Domain().Undated}
		l.predictor = output.NewPredictor(l.types, o.Query)
		l.predictor.Use(FileVersion, s)
		if o.CSV {
			list := worklist.NewCSV(worklist.Columns(s, o.Query))
			l.encode = list.AppendRow
			if turn == 0 {
				l.records = list.AppendHeader(nil)
			}
		}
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

// Flush writes all that was asked for.
func (p *Predictor) Flush() error {
	for range p.lanes {
		if err := p.advance(); err != nil {
			return err
		}
	}
	return nil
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
	_, err := p.out.Write(next.records)
	next.batch, next.entries, next.records = next.batch[:0], next.entries[:0], next.records[:0]
	return err
}

func (l *lane) answer() {
	var record output.Record
	for i := range l.batch {
		q := &l.batch[i]
		last := q.Last()
		record = l.predictor.Record(&q.History, l.types.Event(q.ID, last, l.undated), q.silence)
		record.ID = []byte(q.Source.String())
		l.records = l.encode(l.records, &record)
	}
}
