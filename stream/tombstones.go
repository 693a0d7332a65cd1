package stream

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"time"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

// A home keeps every request to forget for good, as a tombstone under a digest of the user, so that neither
// a rebuild nor a backfill brings the user back. Redis may be lost and Kafka deletes old records, so the
// home writes its tombstones to the internal topic again before the last copy there is gone.

const (
	// renewEvery is the longest time between two copies.
	renewEvery = 24 * time.Hour
	// endsFor is the least time for which a tombstone keeps its request's offsets.
	endsFor = 30 * 24 * time.Hour
)

// tombstones are the requests that a home has applied, by digest, so that no id stays behind.
type tombstones struct {
	stored map[string]string
	// decoded spares a user who came back the decoding of the request for each event.
	decoded map[string]*forgetRequest
	checked time.Time
}

func digest(user string) string {
	sum := sha256.Sum256([]byte(user))
	return string(sum[:16])
}

func (t *tombstones) set(name string, request forgetRequest, change *store.Batch) {
	request.User, request.With, request.Digest = "", nil, nil
	if change.Forgotten == nil {
		change.Forgotten = map[string]string{}
	}
	t.stored[name] = string(request.encode())
	change.Forgotten[name] = t.stored[name]
	delete(t.decoded, name)
}

// covering returns the request that covers an item, or nil.
func (t *tombstones) covering(it *item) *forgetRequest {
	if len(t.stored) == 0 {
		return nil
	}
	name := digest(it.Addressee())
	stored, ok := t.stored[name]
	if !ok {
		return nil
	}
	if t.decoded[name] == nil {
		const mostDecoded = 1024
		if t.decoded == nil || len(t.decoded) >= mostDecoded {
			t.decoded = map[string]*forgetRequest{}
		}
		t.decoded[name] = decodeTombstone(stored)
	}
	if request := t.decoded[name]; request.covers(it) {
		return request
	}
	return nil
}

func decodeTombstone(stored string) *forgetRequest {
	request := &forgetRequest{}
	_ = json.Unmarshal([]byte(stored), request) // a damaged one covers nothing
	return request
}

// restoreTombstone takes a copy from the internal topic, unless the home has it.
func (h *home) restoreTombstone(copied *forgetRequest) {
	if name := string(copied.Digest); decodeTombstone(h.tombstones.stored[name]).Made.Before(copied.Made) {
		h.tombstones.set(name, *copied, &h.batch.change)
		h.state.Tombstones = nil
	}
}

func (record internalRecord) appendTombstones(dst []item, at store.Position) ([]item, error) {
	var copies []*forgetRequest
	if json.Unmarshal(record.content, &copies) != nil {
		return dst, errForeign
	}
	for _, copied := range copies {
		if copied != nil && len(copied.Digest) > 0 {
			dst = append(dst, item{forget: copied, hop: logPosition{forgetSender, at}, to: here})
			at.Index++
		}
	}
	return dst, nil
}

// renewTombstones adds a copy of them all to the next batch, if the last is old or gone.
func (t *stepper) renewTombstones(ctx context.Context) {
	h, p, now := t.home, t.session.processor, time.Now()
	every := renewEvery
	if kept := p.retention.Load().Time; kept > 0 {
		every = min(every, kept/3)
	}
	if len(h.tombstones.stored) == 0 || now.Sub(h.tombstones.checked) < min(every, 10*time.Second) {
		return
	}
	internal := p.layout.internalLog(h.partition)
	spans, err := p.kafka.Spans(ctx, internal)
	if err != nil {
		return
	}
	if last := h.state.Tombstones; last == nil || now.Sub(last.Written) >= every || spans[internal].Start > last.Offset || spans[internal].End < last.Offset {
		inputs, _ := p.layout.spans(ctx, p.kafka, p.layout.Events...) // without them, no offsets are dropped
		h.copyTombstones(t.next, inputs, now)
		h.state.Tombstones = &store.Copy{Offset: spans[internal].End, Written: now.UTC()}
	}
	h.tombstones.checked = now
}

// copyTombstones also drops the offsets that no input reaches back to any longer.
func (h *home) copyTombstones(b *batch, inputs map[kafka.Log]kafka.Span, now time.Time) {
	var value []byte
	flush := func() {
		b.forwards.messages, value = append(b.forwards.messages, kafka.Message{Partition: h.partition, Value: append(value, ']')}), nil
	}
	for name, stored := range h.tombstones.stored {
		request := decodeTombstone(stored)
		spent := request.Ends != nil && inputs != nil && now.Sub(request.Made) > endsFor
		for log, span := range inputs {
			spent = spent && span.Start >= request.Ends[log.String()].Offset
		}
		if spent {
			request.Ends = nil
			h.tombstones.set(name, *request, &b.change)
		}
		if request.Digest = []byte(name); value == nil {
			value = append(internalHeader(tombstonesKind, h.group), '[')
		} else {
			value = append(value, ',')
		}
		if value = append(value, request.encode()...); len(value) > envelopeBytes {
			flush()
		}
	}
	if value != nil {
		flush()
	}
}
