package registry

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
	"github.com/nextwhen/nextwhen/internal/display"
)

// avroConverter walks payloads itself: decoding into maps, of which few members are read, takes five times as long.
func avroConverter(source string, imports []schemaImport, needs Needs) (converter, error) {
	root, err := parseAvro(source, imports)
	if err != nil {
		return nil, err
	}
	var needed []bool
	var buffer []byte
	return func(payload []byte, members *row.Row) (row.Cell, error) {
		// Nulls take no bytes, so a few bytes could otherwise ask for any amount of work.
		r := avroReader{rest: payload, steps: 1<<16 + 16*len(payload)}
		value := InRow
		if members == nil || root.names == nil {
			value = r.cell(root)
		} else {
			if needed == nil {
				needed = needs(root.names)
			}
			r.json = buffer[:0]
			for i, part := range root.parts {
				r.skipping = !needed[i]
				members.Add(root.names[i], r.cell(part))
			}
			buffer = r.json
		}
		if r.err == nil && len(r.rest) > 0 {
			r.err = fmt.Errorf("%s %s left over after the Avro value", display.Counted(len(r.rest), "byte"), display.Agreeing(len(r.rest), "is", "are"))
		}
		return value, r.err
	}, nil
}

// avroReader reads one payload. After a fault it gives zeros.
type avroReader struct {
	rest []byte
	err  error
	// json has the nested values so far, which cells share.
	json []byte
	// skipping passes over values without writing them.
	skipping     bool
	depth, steps int
}

var errAvroBroken = errors.New("the bytes do not fit the Avro schema")

func (r *avroReader) fail(err error) { r.rest, r.err = nil, cmp.Or(r.err, err) }

func (r *avroReader) long() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.fail(errAvroBroken)
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *avroReader) take(size int64) (b []byte) {
	if size < 0 || size > int64(len(r.rest)) {
		r.fail(errAvroBroken)
		return make([]byte, 8)
	}
	b, r.rest = r.rest[:size], r.rest[size:]
	return b
}

// index reads a position among so many choices.
func (r *avroReader) index(choices int) (int, bool) {
	n := r.long()
	if n < 0 || n >= int64(choices) {
		r.fail(errAvroBroken)
	}
	return int(n), r.err == nil
}

func (r *avroReader) cell(t *avroType) row.Cell {
	start := len(r.json)
	c := r.value(t)
	if c.Kind == row.Object || c.Kind == row.List {
		c.Text = AsText(r.json[start:])
	}
	if r.skipping {
		return row.Cell{}
	}
	return c
}

// value returns a single value. A nested one is appended to json instead, and only its kind is returned.
func (r *avroReader) value(t *avroType) row.Cell {
	if r.steps--; r.steps < 0 || len(r.json) > row.MaxBytes {
		r.fail(row.ErrTooLarge)
	}
	if r.err != nil {
		return row.Cell{}
	}
	switch t.Type {
	case "null":
	case "string":
		return row.TextCell(AsText(r.take(r.long())))
	case "union":
		if branch, ok := r.index(len(t.parts)); ok {
			return r.value(t.parts[branch])
		}
	case "enum":
		if symbol, ok := r.index(len(t.Symbols)); ok {
			return row.TextCell(t.Symbols[symbol])
		}
	case "boolean":
		return row.Cell{Text: strconv.FormatBool(r.take(1)[0] != 0), Kind: row.Boolean}
	case "int", "long":
		if n := r.long(); !r.skipping {
			return avroWhole(n, t.logical)
		}
	case "float":
		if bits := binary.LittleEndian.Uint32(r.take(4)); !r.skipping {
			return row.FloatCell(float64(math.Float32frombits(bits)), 32)
		}
	case "double":
		if bits := binary.LittleEndian.Uint64(r.take(8)); !r.skipping {
			return row.FloatCell(math.Float64frombits(bits), 64)
		}
	case "bytes":
		return r.bytes(t, r.long())
	case "fixed":
		return r.bytes(t, int64(t.Size))
	case "record", "error", "array", "map":
		return r.nested(t)
	default:
		r.fail(fmt.Errorf("the Avro type %s is unknown", row.Quote(t.Type)))
	}
	return row.Cell{}
}

var avroTimes = map[string]struct {
	unit   time.Duration
	layout string
}{
	"date":             {24 * time.Hour, time.DateOnly},
	"time-millis":      {time.Millisecond, row.ClockLayout},
	"time-micros":      {time.Microsecond, row.ClockLayout},
	"timestamp-millis": {time.Millisecond, time.RFC3339Nano}, "local-timestamp-millis": {time.Millisecond, row.ZonelessLayout},
	"timestamp-micros": {time.Microsecond, time.RFC3339Nano}, "local-timestamp-micros": {time.Microsecond, row.ZonelessLayout},
	"timestamp-nanos": {time.Nanosecond, time.RFC3339Nano}, "local-timestamp-nanos": {time.Nanosecond, row.ZonelessLayout},
}

func avroWhole(n int64, logical string) row.Cell {
	if logical != "" {
		if form, ok := avroTimes[logical]; ok {
			return row.TimeCell(n, form.unit, form.layout)
		}
	}
	return row.IntCell(n)
}

func (r *avroReader) bytes(t *avroType, size int64) row.Cell {
	switch b := r.take(size); {
	case r.skipping:
		return row.Cell{}
	case t.logical == "decimal":
		return row.DecimalCell(b, t.Scale)
	case t.logical == "uuid":
		return row.UUIDCell(b)
	default:
		return row.TextCell(base64.StdEncoding.EncodeToString(b))
	}
}

func (r *avroReader) nested(t *avroType) row.Cell {
	// Debezium's record for a numeric column with no fixed scale.
	if t.Name == "VariableScaleDecimal" && slices.Equal(t.names, []string{"scale", "value"}) && t.parts[0].Type == "int" && t.parts[1].Type == "bytes" {
		scale := r.long()
		return row.DecimalCell(r.take(r.long()), int(scale))
	}
	if r.depth++; r.depth > row.MaxDepth {
		r.fail(row.ErrTooDeep)
	}
	kind, start := row.Object, len(r.json)
	if t.Type == "array" {
		kind = row.List
	}
	if t.Type == "array" || t.Type == "map" {
		r.blocks(t)
	} else {
		for i, part := range t.parts {
			r.member(t.names[i], true, part)
		}
	}
	if r.depth--; !r.skipping {
		r.json = closeJSON(r.json, start, kind)
	}
	return row.Cell{Kind: kind}
}

func (r *avroReader) blocks(t *avroType) {
	for count := r.long(); count != 0; count = r.long() {
		if count < 0 { // the block's size in bytes follows
			count = -count
			r.long()
		}
		for ; count > 0 && r.err == nil; count-- {
			if t.Type == "map" {
				r.member(AsText(r.take(r.long())), true, t.parts[0])
			} else {
				r.member("", false, t.parts[0])
			}
		}
	}
}

func (r *avroReader) member(name string, named bool, t *avroType) {
	if r.skipping {
		r.value(t)
		return
	}
	r.json = openMember(r.json, name, named)
	c := r.value(t)
	r.json = c.AppendJSON(r.json)
}

// openMember begins a member of an object or an element of a list, with a comma even if it is the first.
func openMember(dst []byte, name string, named bool) []byte {
	if dst = append(dst, ','); named {
		dst = append(row.TextCell(name).AppendJSON(dst), ':')
	}
	return dst
}

// closeJSON puts brackets around the members from start on, the first in place of their first comma.
func closeJSON(dst []byte, start int, kind row.Kind) []byte {
	brackets := "{}"
	if kind == row.List {
		brackets = "[]"
	}
	if len(dst) == start {
		return append(dst, brackets...)
	}
	dst[start] = brackets[0]
	return append(dst, brackets[1])
}
