package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxHeaders = 1000

// envelope is the record in hand.
type envelope struct {
	Record
	ctx context.Context
	// key is the decoded key, once a field has needed it.
	key cell
}

// Decode returns a record's events, in a slice that the next call reuses. A
// record that gives none, or only links, comes with its kind of Skip. An error
// that is not ErrUnavailable is the reason to reject the whole record.
func (d *Decoder) Decode(ctx context.Context, record Record) ([]Event, Skip, error) {
	if len(record.Value) > MaxRecordBytes {
		return nil, "", errTooLarge
	}
	if len(record.Headers) > maxHeaders {
		return nil, "", fmt.Errorf("the record is over the limit of %d headers", maxHeaders)
	}
	d.begin()
	d.record = envelope{Record: record, ctx: ctx}
	if err := d.readRecord(); err != nil {
		return nil, "", err
	}
	for i := range d.events {
		detach(&d.events[i])
	}
	return d.events, d.skip, nil
}

// detach gives an event's names memory of their own, in one piece, since the caller reuses the record's.
func detach(e *Event) {
	user, kind := len(e.User), len(e.Type)
	var names strings.Builder
	names.Grow(user + kind + len(e.Anonymous))
	names.WriteString(e.User)
	names.WriteString(e.Type)
	names.WriteString(e.Anonymous)
	all := names.String()
	e.User, e.Type, e.Anonymous = all[:user], all[user:user+kind], all[user+kind:]
}

func (d *Decoder) readRecord() error {
	record := &d.record.Record
	binary := (d.preset == nil || d.preset == cloudEvents) && isBinaryCloudEvent(record)
	// With the type in a header, the value may be anything, or nothing.
	inHeaders := binary || len(record.Headers) > 0 && strings.HasPrefix(d.options.Fields.Type, headerPrefix)
	if len(record.Value) == 0 && !inHeaders {
		d.leaveOut(Tombstone)
		return nil
	}
	source, err := d.registry.unframe(d.record.ctx, record.Value, record.header(valueSchemaHeader))
	var value cell
	if err == nil {
		value, err = parseJSON(source)
	}
	switch {
	case errors.Is(err, ErrUnavailable):
		return err
	case inHeaders && (binary || value.kind != object):
		return d.readHeaders(value, err, binary)
	case err == nil:
		return d.readValue(value)
	case (d.preset == nil || d.preset == snowplow) && isSnowplowTSV(source):
		return d.readSnowplow(source)
	}
	return err
}

// readHeaders reads a record whose value, which may have failed to parse, is only data.
func (d *Decoder) readHeaders(value cell, parseErr error, cloudEvent bool) error {
	if !cloudEvent {
		return d.readRow(&d.row, d.preset)
	}
	if parseErr != nil {
		value = cell{}
	}
	addCloudEventHeaders(&d.row, &d.record.Record)
	d.row.add("data", value)
	if value.kind == object {
		d.row.addMembers("", value.text)
	}
	return d.readRow(&d.row, cloudEvents)
}

func (d *Decoder) readSnowplow(source string) error {
	for line := range strings.Lines(source) {
		d.row.truncate(0)
		if err := addSnowplowColumns(&d.row, line); err != nil {
			return err
		}
		if err := d.readRow(&d.row, snowplow); err != nil {
			return err
		}
	}
	return nil
}

// header returns the value of the last header with this key, or nil.
func (r *Record) header(key string) []byte {
	for _, h := range slices.Backward(r.Headers) {
		if h.Key == key {
			return h.Value
		}
	}
	return nil
}

// addKeyAndHeaders adds those of the record in hand to a row, if its fields need them.
func (d *Decoder) addKeyAndHeaders(r *row, b *binding) error {
	if b.needsHeaders {
		for _, h := range slices.Backward(d.record.Headers) {
			r.add(headerPrefix+h.Key, cell{string(h.Value), text})
		}
	}
	if !b.needsKey || len(d.record.Key) == 0 {
		return nil
	}
	if d.record.key.kind == absent {
		source, err := d.registry.unframe(d.record.ctx, d.record.Key, d.record.header(keySchemaHeader))
		if errors.Is(err, ErrUnavailable) {
			return err
		}
		d.record.key = keyCell(source, err)
	}
	r.add(keyName, d.record.key)
	return nil
}

// keyCell reads a key, which is plain text, or JSON from a converter or a schema.
func keyCell(source string, err error) cell {
	if err != nil {
		return cell{err.Error(), unreadable}
	}
	if strings.HasPrefix(source, `"`) {
		if quoted, err := parseJSON(source); err == nil {
			return quoted
		}
	}
	return cell{source, text}
}
