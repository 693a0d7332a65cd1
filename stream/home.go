package stream

import (
	"errors"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/store"
)

const (
	// MaxHistory is the most events that a history may be set to keep.
	MaxHistory = 4096
	// maxTypeBytes bounds the names in a type table, as model.MaxTypes does their number.
	maxTypeBytes = 8 << 20
	// warmAhead is the number of users whose memory is read together.
	warmAhead = 16
)

// batch is what some chunks lead to: first its messages go out, and then its change is applied.
// One that is not sealed hands its change on to the next, which adds to it.
type batch struct {
	number      int64
	sealed      bool
	predictions []kafka.Message
	rejects     []kafka.Message
	alerts      []kafka.Message
	forwards    mailbag
	change      store.Batch
	// text holds the predictions' bytes, changed the users to store, and values their bytes once it is sealed.
	text, values []byte
	changed      []*cached
	// The rest is for its report.
	counts  store.Counts
	fetched time.Time
	forgot  bool
}

// home is the state of one home partition, and the rules that change it. It does no I/O.
type home struct {
	homes    kafka.Partitioner
	debounce ingest.Debounce
	step     *Step
	// monitor, if not nil, is shown each live event with the history before it.
	monitor *eval.Monitor
	rule    store.LogRule
	state   store.PartitionState
	// counts are those of the batch that is being built.
	counts    store.Counts
	alerter   alerter
	marks     map[string]store.Mark
	types     *event.Types
	typeBytes int
	cache     cache
	forgotten forgotten
	logs      map[string]progress

	// sealed is the number of the last sealed batch.
	sealed int64

	user    store.User // the one that is being changed
	scratch []byte
}

// take runs a chunk. users holds the cached subject of each item that stays here.
func (h *home) take(c *chunk, users []*cached, b *batch, now time.Time) error {
	if c.due != nil {
		return h.takeDue(c, users, b)
	}
	if b.fetched.IsZero() {
		b.fetched = c.fetched
	}
	var waited byte
	if h.alerter.on && now.Sub(c.since) > h.alerter.MaxLag {
		waited = stale
	}
	for i := range c.items {
		if i%warmAhead == 0 {
			h.cache.warm(users[i:min(i+warmAhead, len(c.items))])
		}
		it := &c.items[i]
		switch it.flags |= waited; {
		case it.to != here:
			h.forward(it, it.to, position{c.log, it.at}, b)
		case h.resent(it.hop, b):
		case it.forget != nil:
			h.forget(it, users[i], b, now)
		case h.forgotten.covering(it) == nil:
			if err := h.visit(c.log, it, users[i], b); err != nil {
				return err
			}
		case it.unresolved() && it.Links(): // the device is forgotten, but it may be another person's event
			h.relay(c.log, it, it.User, b)
		case it.dropped != nil: // a login from before the request, which has only now been applied
			h.forgetAlias(it, *h.forgotten.covering(it), it.Anonymous, b)
		default:
			h.skip(it, "forgotten")
		}
	}
	if c.scouted {
		h.resent(position{forgetSender, store.Mark{Epoch: c.cursor.Epoch, Offset: c.cursor.Next - 1}}, b)
		return nil
	}
	if c.first != nil && (h.state.First == nil || h.state.Cursors[c.log].Sum == 0 && *c.first < *h.state.First) {
		h.state.First = c.first
	}
	if c.written != nil && (h.state.Written == nil || c.sure && !c.written.Wall.Before(h.state.Written.Wall)) {
		h.state.Written = c.written
	}
	h.state.Cursors[c.log], h.logs[c.log] = c.cursor, c.progress
	h.counts.Add(c.counts)
	b.rejects = append(b.rejects, c.rejects...)
	return nil
}

// resent reports whether an item of the internal log was taken before, and marks it as taken.
func (h *home) resent(hop position, b *batch) bool {
	if hop.log == "" {
		return false
	}
	if mark, ok := h.marks[hop.log]; ok && !mark.Before(hop.Mark) {
		return true
	}
	if b.change.Marks == nil {
		b.change.Marks = map[string]store.Mark{}
	}
	h.marks[hop.log], b.change.Marks[hop.log] = hop.Mark, hop.Mark
	return false
}

func (h *home) forward(it *item, to int, hop position, b *batch) {
	if it.hop.log == "" {
		h.counts.Forwarded++
	}
	if !it.muted {
		b.forwards.add(to, hop, it)
	}
}

func (h *home) skip(it *item, reason ingest.Skip) {
	if it.flags&moved == 0 && !it.LinkOnly() {
		h.counts.Skip(string(reason), 1)
	}
}

// visit changes the stored state of an item's subject.
func (h *home) visit(log string, it *item, subject *cached, b *batch) error {
	u := &h.user
	if err := h.unpack(subject); err != nil {
		return err
	}
	outcome := event.Late // which stands for any other change
	switch {
	case it.unresolved() && it.Links():
		if u.LinkedTo == "" {
			h.link(log, it, b)
		}
		h.relay(log, it, it.User, b)
	case it.unresolved() && u.LinkedTo != "":
		h.relay(log, it, u.LinkedTo, b)
	case it.dropped != nil:
		h.adopt(it)
	case it.LinkOnly():
		return nil
	default:
		outcome = h.insert(it, b)
	}
	switch outcome {
	case event.Repeat:
		return nil
	case event.Appended:
		h.scratch = u.PackAppended(h.scratch[:0], subject.packed)
	default:
		h.scratch = u.Pack(h.scratch[:0])
	}
	h.save(subject, h.scratch, b)
	return nil
}

// unpack makes a user the present one. A damaged one starts afresh.
func (h *home) unpack(user *cached) error {
	err := h.user.Unpack(user.packed, h.types.Len())
	if errors.Is(err, store.ErrDamaged) {
		h.counts.Damaged++
		return nil
	}
	return err
}

// insert adds an event to the user's history and predicts. One that is left out gives Repeat.
func (h *home) insert(it *item, b *batch) event.Outcome {
	history, counts := &h.user.History, &h.counts
	entry := event.Entry{Time: it.Time, Type: h.intern(it.Type, b), ID: it.ID}
	if it.flags&moved == 0 && h.debounce.Folds(history, entry, it.Type) {
		h.skip(it, ingest.Debounced)
		return event.Repeat
	}
	live := it.flags&(backfilled|moved) == 0
	if live && !it.muted && h.monitor != nil {
		h.monitor.Observe(history, entry)
	}
	logged := b.change.Log.Add(h.rule, it.User, history, entry, h.types)
	outcome := h.step.Insert(history, entry)
	if outcome == event.Repeat {
		b.change.Log.Undo(logged)
		h.skip(it, "repeat")
		return outcome
	}
	h.user.Undated = it.Undated
	b.change.Log.Vote(it.Undated)
	late := outcome == event.Late
	switch {
	case live && late:
		counts.Predicted, counts.Late = counts.Predicted+1, counts.Late+1
	case live:
		counts.Predicted++
	case it.flags&moved == 0:
		counts.Backfilled++
	}
	h.predict(it, live, late, b)
	return outcome
}

// predict gives an event that was just inserted its prediction and its alerts. A rebuild
// and a moved history send nothing out, but alerts need to know their predictions.
func (h *home) predict(it *item, live, late bool, b *batch) {
	sent := live && !it.muted
	if !sent && (!h.alerter.on || it.flags&backfilled != 0) {
		if !late {
			h.endSilence(it.User, b)
		}
		return
	}
	output := h.step.Output(&h.user.History, it.Event.Event, 0)
	h.scratch = it.origin.appendID(h.scratch[:0])
	output.ID, output.Late = h.scratch, late
	if !late {
		h.startSilence(it.User, &output, b)
	}
	if live {
		h.crossings(it, &output, b)
	}
	if !sent {
		return
	}
	start := len(b.text)
	b.text = output.AppendJSON(append(b.text, it.User...))
	value := start + len(it.User)
	b.predictions = append(b.predictions, kafka.Message{Key: b.text[start:value], Value: b.text[value:]})
}

// intern returns a type's position. Once the table is full, new types share one.
func (h *home) intern(name string, b *batch) event.Type {
	if known, ok := h.types.Lookup(name); ok {
		return known
	}
	if name != model.OtherName && (h.types.Len() >= model.MaxTypes || h.typeBytes+len(name) > maxTypeBytes) {
		h.counts.Pooled++
		h.state.Unnamed = name
		return h.intern(model.OtherName, b)
	}
	h.typeBytes += len(name)
	b.change.Types = append(b.change.Types, name)
	return h.types.Intern(name)
}

// save copies a user's new value, over the old if there is room.
func (h *home) save(user *cached, packed []byte, b *batch) {
	if len(packed) == 0 || len(packed) > cap(user.packed) {
		h.cache.set(user, slices.Clone(packed))
	} else {
		user.packed = append(user.packed[:0], packed...)
	}
	if user.batch <= h.sealed {
		b.changed = append(b.changed, user)
	}
	user.batch = b.number
}
