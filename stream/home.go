package stream

import (
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/alert"
	"github.com/nextwhen/nextwhen/internal/codec"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/store"
)

const (
	// MaxHistory is the most events that a history may be set to keep.
	MaxHistory = 4096
	// warmAhead is the number of users whose memory is read together.
	warmAhead = 16
)

// home is the state of one home partition. It takes each item to its profile once, through
// the shared step, and puts what comes of it into a batch. It does no I/O.
type home struct {
	partition int
	homes     kafka.Partitioner
	// group is the checksum that marks its records on the internal topic.
	group   uint32
	options *Options

	step      profile.Step
	packer    *profile.Packer
	predictor *output.Predictor
	alerter   *alert.Alerter
	alerting  bool
	feed      feedState
	// monitor, if not nil, is shown each live event.
	monitor *eval.Monitor
	rule    store.LogRule

	state      store.PartitionState
	highWater  map[string]store.Position
	types      typeTable
	cache      cache
	tombstones tombstones
	logs       map[string]progress
	// sealed is the number of the last sealed batch.
	sealed int64

	// These are of the item in hand: its batch, its profile, and the next hop for what it sends on.
	batch   *batch
	item    *item
	user    profile.Profile
	nextHop logPosition
	scratch []byte
}

func newHome(s *session, claim *store.Claim, cacheBytes int) *home {
	p := s.processor
	h := &home{
		partition: s.partition, homes: p.homes, group: nameSum(p.layout.Group), options: &p.options, alerting: alert.Asked(p.options.Query),
		state: claim.State, highWater: claim.HighWater, logs: map[string]progress{},
		cache: cache{users: map[string]*cached{}, budget: cacheBytes}, tombstones: tombstones{stored: claim.Forgotten},
	}
	h.feed = decodeFeed(claim.State.Feed)
	h.useTypes(codec.NewTable(claim.Types...))
	return h
}

// useTypes makes anew all that depends on the table of types. No model is in use afterwards.
func (h *home) useTypes(table *codec.Table) {
	o := h.options
	h.types, h.packer, h.monitor = newTypeTable(table), profile.NewPacker(table), nil
	h.step = profile.Step{Limits: o.Limits, Debounce: o.Input.Debounce, Types: table.Types, Intern: h.intern, Send: h.send}
	h.predictor, h.alerter = output.NewPredictor(table.Types, o.Query), alert.New(o.Alerts, o.Query, o.Limits, table.Types)
	h.alerter.Sink = alertSink{h}
	h.alerter.Calibrate(len(h.homes), h.state.Odd)
}

// take runs a chunk. users holds the cached addressee of each item that stays here.
func (h *home) take(c *chunk, users []*cached, b *batch, now time.Time) {
	if h.batch, b.forwards.group = b, h.group; c.due != nil {
		h.takeDue(c, users)
		return
	}
	if c.ended {
		delete(h.logs, c.log)
		return
	}
	if c.freeRoom != nil {
		b.freeRoom = append(b.freeRoom, c.freeRoom)
	}
	if b.fetched.IsZero() {
		b.fetched = c.fetched
	}
	waited, heard := h.alerting && now.Sub(c.since) > h.options.Alerts.MaxLag, int64(0)
	for i := range c.items {
		if i%warmAhead == 0 {
			h.cache.warm(users[i:min(i+warmAhead, len(c.items))])
		}
		it := &c.items[i]
		h.item, h.nextHop, it.stale = it, logPosition{c.log, it.at}, it.stale || waited
		if it.hop.log == "" && !it.LinkOnly() {
			h.state.Covered.Add(it.Time)
			heard++
		}
		h.takeItem(it, users[i])
	}
	if heard > 0 {
		h.feed.Logs.Add(c.log, alert.Tally{Heard: heard})
	}
	if c.forgetsOnly {
		h.resent(logPosition{forgetSender, store.Position{Epoch: c.cursor.Epoch, Offset: c.cursor.Next - 1}})
		return
	}
	if c.written != nil && (h.state.Written == nil || c.sure && !c.written.Wall.Before(h.state.Written.Wall)) {
		h.state.Written = c.written
	}
	h.state.Cursors[c.log], h.logs[c.log] = c.cursor, c.progress
	if b.counts.Add(c.counts); c.unread != nil {
		h.state.Unread = c.unread.Error()
	}
	b.rejects = append(b.rejects, c.rejects...)
}

func (h *home) takeItem(it *item, user *cached) {
	switch {
	case it.to != here:
		h.forward(it, it.to, h.nextHop)
	case h.resent(it.hop):
	case it.forget != nil && it.User == "":
		h.restoreTombstone(it.forget)
	case it.forget != nil:
		h.forget(it, user)
	case h.tombstones.covering(it) != nil:
		h.dropForgotten(it)
	default:
		h.apply(it, user)
	}
}

// resent reports whether an item of the internal log was taken before, and marks it as taken.
func (h *home) resent(hop logPosition) bool {
	if hop.log == "" {
		return false
	}
	if taken, ok := h.highWater[hop.log]; ok && !taken.Before(hop.Position) {
		return true
	}
	change := &h.batch.change
	if change.HighWater == nil {
		change.HighWater = map[string]store.Position{}
	}
	h.highWater[hop.log], change.HighWater[hop.log] = hop.Position, hop.Position
	return false
}

func (h *home) forward(it *item, to int, hop logPosition) {
	if it.hop.log == "" {
		h.batch.counts.Forwarded++
	}
	if !it.rebuilding {
		h.batch.forwards.add(to, hop, it)
	}
}

// send takes what the step sends on for the item in hand: perhaps a moved history, and then the item itself.
// The item always has the last hop, so that it is known again however long that history was.
func (h *home) send(m *profile.Message) {
	next, hop := *h.item, h.nextHop
	if next.Message = *m; m.Followed > 0 {
		hop.Index = h.item.at.Index + sendRoom - 1
	}
	h.nextHop.Index++
	h.scratch = append(h.scratch[:0], m.User...)
	h.forward(&next, h.homes.Of(h.scratch), hop)
}

func (h *home) skip(it *item, reason ingest.Skip) {
	if !it.Moved && !it.LinkOnly() {
		h.batch.counts.Skip(string(reason), 1)
	}
}

// apply takes an item through the step, and stores the profile that it changed.
func (h *home) apply(it *item, stored *cached) {
	h.unpack(stored)
	p, log := &h.user, &h.batch.change.Log
	// Only an item of the internal log has hops for all that a link may send on.
	if p.LinkedTo != "" && it.hop.log == "" {
		h.forward(it, h.partition, h.nextHop)
		return
	}
	var previous event.Time
	hadEvents := len(p.Entries) > 0
	if hadEvents {
		previous = p.Last().Time
	}
	outcome := h.step.Apply(p, &it.Message)
	switch outcome {
	case profile.Ignored:
		return
	case profile.Debounced:
		h.skip(it, ingest.Debounced)
		return
	case profile.Repeat:
		h.skip(it, "repeat")
	case profile.Appended, profile.Late:
		entry := p.Last()
		if outcome == profile.Late {
			entry = event.Entry{Time: it.Time, Type: h.types.Types.Intern(it.Type), ID: it.ID, Attributes: it.Attributes}
		}
		log.Add(h.rule, it.User, &p.History, previous, entry, it.Undated, h.types.Types)
		h.predict(it, outcome == profile.Late)
	case profile.HandedOver:
		if h.alerter.Clear(stored.id, p, &it.Event); hadEvents {
			log.Forget(stored.id)
		}
	case profile.Merged:
		if it.Handover.History.Dropped > 0 {
			log.Restate(h.rule, it.User, &p.History, p.Undated, h.types.Types)
		}
	case profile.PassedOn: // storing the link again renews its life
	}
	if outcome == profile.Appended {
		h.scratch = h.packer.PackAppended(h.scratch[:0], p)
	} else {
		h.scratch = h.packer.Pack(h.scratch[:0], p)
	}
	h.save(stored, h.scratch)
	stored.visitor = p.Visitor()
}

// unpack makes a profile the one in hand. A damaged one starts afresh.
func (h *home) unpack(stored *cached) {
	if h.packer.Unpack(&h.user, stored.packed) != nil {
		h.batch.counts.Damaged++
	}
}

// predict counts an event that was just inserted, and gives it its prediction and its alerts.
// A rebuild and a moved history send nothing out, but alerts need to know their predictions.
func (h *home) predict(it *item, late bool) {
	p, counts, sent := &h.user, &h.batch.counts, it.live() && !it.rebuilding
	switch {
	case it.live() && late:
		counts.Predicted, counts.Late = counts.Predicted+1, counts.Late+1
	case it.live():
		counts.Predicted++
	case !it.Moved:
		counts.Backfilled++
	}
	if !late {
		if h.predictor.Observe(&p.History); sent && h.monitor != nil {
			h.monitor.Observe(&p.History)
		}
	}
	if !sent && (!h.alerting || it.backfilled) {
		if !late {
			h.alerter.EndSilence(it.User, p, &it.Event)
		}
		return
	}
	record := h.predictor.Record(&p.History, it.Event, 0)
	h.scratch = it.origin.appendID(h.scratch[:0])
	record.ID, record.Late = h.scratch, late
	if h.alerting || len(p.Alerts) > 0 {
		h.alerter.Observe(p, &record, it.timeliness())
	}
	if sent {
		h.batch.addPrediction(&record)
	}
}

// save copies a profile's new value, over the old if there is room.
func (h *home) save(stored *cached, packed []byte) {
	if len(packed) == 0 || len(packed) > cap(stored.packed) {
		h.cache.set(stored, slices.Clone(packed))
	} else {
		stored.packed = append(stored.packed[:0], packed...)
	}
	if stored.batch <= h.sealed {
		h.batch.changed = append(h.batch.changed, stored)
	}
	stored.batch = h.batch.number
}
