package ingest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// plainMark is the first member of the records that AppendRecord writes. Its value is their version.
const plainMark, plainVersion = "nextwhen", "1"

// AppendRecord appends e as a JSON record that every Decoder reads back as e,
// whatever its preset, fields and time settings.
func AppendRecord(dst []byte, e Event) []byte {
	dst = append(dst, `{"`+plainMark+`":`+plainVersion+`,"user":`...)
	dst = gjson.AppendJSONString(dst, e.User)
	if !e.LinkOnly() {
		dst = gjson.AppendJSONString(append(dst, `,"type":`...), e.Type)
	}
	dst = append(dst, `,"time":`...)
	if e.Undated {
		dst = AppendTime(dst, e.Time, true)
	} else {
		dst = append(AppendTime(append(dst, '"'), e.Time, false), '"')
	}
	if e.Stamped {
		dst = append(dst, `,"stamped":true`...)
	}
	if e.ID != 0 {
		dst = strconv.AppendUint(append(dst, `,"id_hash":`...), uint64(e.ID), 10)
	}
	if e.Anonymous != "" {
		dst = gjson.AppendJSONString(append(dst, `,"anonymous_id":`...), e.Anonymous)
	}
	dst = appendAttributes(dst, plainAttributes, e.Attributes.All())
	return append(appendAttributes(dst, plainAmount, e.Attributes.All()), '}')
}

// The members of a record that hold its attributes and its amount, each as an object with their names.
const plainAttributes, plainAmount = "attributes", "amount"

func appendAttributes(dst []byte, member string, all []event.Attribute) []byte {
	start := len(dst)
	for _, a := range all {
		if (a.Kind() == event.Amount) != (member == plainAmount) {
			continue
		}
		if dst = append(dst, ','); len(dst) == start+1 {
			dst = append(append(append(dst, '"'), member...), `":{`...)
		}
		if dst = append(gjson.AppendJSONString(dst, a.Name()), ':'); a.Kind() == event.Category {
			dst = gjson.AppendJSONString(dst, a.Category())
		} else {
			dst = strconv.AppendFloat(dst, a.Value(), 'f', -1, 64)
		}
	}
	if len(dst) > start {
		dst = append(dst, '}')
	}
	return dst
}

// AppendTime appends a dated time in RFC 3339, or an undated one as exact decimal seconds.
func AppendTime(dst []byte, t event.Time, undated bool) []byte {
	if !undated {
		return t.UTC().AppendFormat(dst, time.RFC3339Nano)
	}
	size := uint64(t)
	if t < 0 {
		dst, size = append(dst, '-'), -size
	}
	dst = strconv.AppendUint(dst, size/1e9, 10)
	if fraction := size % 1e9; fraction != 0 {
		padded := strconv.FormatUint(1e9+fraction, 10)[1:]
		dst = append(append(dst, '.'), strings.TrimRight(padded, "0")...)
	}
	return dst
}

func isPlain(r *row.Row) bool { return len(r.Names) > 0 && r.Names[0] == plainMark }

// readPlain reads the row in hand, which AppendRecord wrote. On a topic, its sender has named the
// attributes that it carries. Of a file's, only those are kept that the options name.
func (d *Decoder) readPlain() error {
	e, err := plainEvent(&d.row)
	if err != nil {
		return err
	}
	d.last, d.timed, d.clock.LastUnit = plainBinding, true, 0
	attributes, amount := d.row.Get(plainAttributes), d.row.Get(plainAmount)
	d.row.Truncate(0)
	if amount.Kind == row.Object {
		d.row.AddMembers("", amount.Text)
	}
	amounts := len(d.row.Names)
	if attributes.Kind == row.Object {
		d.row.AddMembers("", attributes.Text)
	}
	if d.observe != nil {
		d.observe(plainBinding, &d.row)
		return nil
	}
	if d.inFile && !d.verbatim && len(d.values.named) == 0 {
		return d.accept(e, aside{}, nil, nil)
	} else if d.inFile && !d.verbatim {
		return d.accept(e, aside{}, d.bindingFor(&d.row, noPreset).values, d.row.Cells)
	}
	if e.Attributes, err = d.values.carried(&d.row, amounts); err != nil {
		return err
	}
	return d.accept(e, aside{}, nil, nil)
}

// plainEvent reads a row that AppendRecord wrote.
func plainEvent(r *row.Row) (e Event, err error) {
	if version := r.Cells[0].Text; version != plainVersion {
		return e, fmt.Errorf("the record has format %s, and this nextwhen reads format %s", row.Quote(version), plainVersion)
	}
	e.User, e.Type, e.Anonymous = r.Get("user").Text, r.Get("type").Text, r.Get("anonymous_id").Text
	if e.User == "" || e.LinkOnly() && !e.Links() {
		return e, errors.New("the record has no user or no type")
	}
	if hash := r.Get("id_hash").Text; hash != "" {
		id, err := strconv.ParseUint(hash, 10, 32)
		if err != nil {
			return e, fmt.Errorf("id_hash %s is not a 32-bit number", row.Quote(hash))
		}
		e.ID = uint32(id)
	}
	e.Stamped = r.Get("stamped").Text == "true"
	e.Time, e.Undated, err = ParseTime(r.Get("time").Text, Options{Undated: true})
	return e, err
}

// plainBinding describes the rows that AppendRecord writes, for Layout.
var plainBinding = func() *binding {
	d := Decoder{}
	return d.bind([]string{"user", "type", "time"}, nil)
}()
