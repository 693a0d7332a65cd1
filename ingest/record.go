package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/format"
	"github.com/nextwhen/nextwhen/ingest/internal/registry"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

const maxHeaders = 1000

// Names of the cells that a record's key and headers become.
const keyName, headerPrefix = "@key", "@header."

// envelope is the record in hand.
type envelope struct {
	Record
	ctx context.Context
	// key is the decoded key, once a field has needed it.
	key row.Cell
}

// Decode returns a record's events, in a slice that the next call reuses. A
// record that gives none, or only links, comes with its kind of Skip. An error
// that is not ErrUnavailable is the reason to reject the whole record.
func (d *Decoder) Decode(ctx context.Context, record Record) ([]Event, Skip, error) {
	if len(record.Value) > MaxRecordBytes {
		return nil, "", row.ErrTooLarge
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

// Release lets go of the last record, and of the memory that decoding it took. Call it after a large one.
func (d *Decoder) Release() {
	d.record, d.row, d.events, d.scratch, d.values.unread = envelope{}, row.Row{}, nil, nil, nil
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
	var value row.Cell
	var err error
	source, schema := registry.AsText(record.Value), record.header(registry.ValueHeader)
	switch {
	case !registry.IsFramed(record.Value, schema):
		value, err = row.ParseJSON(source)
	case inHeaders:
		value, err = d.registry.Read(d.record.ctx, record.Value, schema, nil)
	default:
		if value, err = d.registry.Read(d.record.ctx, record.Value, schema, &d.row); value == registry.InRow && err == nil {
			return d.readMembers()
		}
	}
	switch {
	case errors.Is(err, ErrUnavailable):
		return err
	case inHeaders && (binary || value.Kind != row.Object):
		return d.readHeaders(value, err, binary)
	case err == nil:
		return d.readValue(value)
	case (d.preset == nil || d.preset == snowplow) && format.IsSnowplowTSV(source):
		return d.readSnowplow(source)
	}
	return err
}

// readHeaders reads a record whose value, which may have failed to parse, is only data.
func (d *Decoder) readHeaders(value row.Cell, parseErr error, cloudEvent bool) error {
	if !cloudEvent {
		return d.readRow(&d.row, d.preset)
	}
	if parseErr != nil {
		value = row.Cell{}
	}
	addCloudEventHeaders(&d.row, &d.record.Record)
	d.row.Add("data", value)
	if value.Kind == row.Object {
		d.row.AddMembers("", value.Text)
	}
	return d.readRow(&d.row, cloudEvents)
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
func (d *Decoder) addKeyAndHeaders(r *row.Row, b *binding) error {
	if b.needsHeaders {
		for _, h := range slices.Backward(d.record.Headers) {
			r.Add(headerPrefix+h.Key, row.TextCell(string(h.Value)))
		}
	}
	if !b.needsKey || len(d.record.Key) == 0 {
		return nil
	}
	if d.record.key.Kind == row.Absent {
		key, err := d.readKey()
		if errors.Is(err, ErrUnavailable) {
			return err
		} else if err != nil {
			key = row.Failed(err)
		}
		d.record.key = key
	}
	r.Add(keyName, d.record.key)
	return nil
}

// readKey reads a key, which is plain text, or JSON from a converter or a schema.
func (d *Decoder) readKey() (row.Cell, error) {
	key := row.TextCell(registry.AsText(d.record.Key))
	if schema := d.record.header(registry.KeyHeader); registry.IsFramed(d.record.Key, schema) {
		decoded, err := d.registry.Read(d.record.ctx, d.record.Key, schema, nil)
		if decoded.Kind > row.Boolean { // a whole key may serve as an id
			decoded.Kind = row.Text
		}
		return decoded, err
	}
	if strings.HasPrefix(key.Text, `"`) {
		if quoted, err := row.ParseJSON(key.Text); err == nil {
			return quoted, nil
		}
	}
	return key, nil
}
