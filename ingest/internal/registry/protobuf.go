package registry

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// protobufConverter walks payloads itself: a dynamic message and its JSON take ten times as long.
func protobufConverter(source string, imports []schemaImport, needs Needs) (converter, error) {
	file, err := compileProtobuf(source, imports)
	if err != nil {
		return nil, err
	}
	var (
		r     protoReader
		known = protoMessages{}
		// m is the message that the last payload's indexes named.
		m           *protoMessage
		lastIndexes string
	)
	return func(payload []byte, members *row.Row) (row.Cell, error) {
		if m == nil || !strings.HasPrefix(AsText(payload), lastIndexes) {
			indexes, rest, err := new(sr.ConfluentHeader).DecodeIndex(payload, row.MaxDepth)
			if err != nil || len(indexes) == 0 {
				return row.Cell{}, errors.New("the Protobuf message indexes are broken")
			}
			descriptor, err := indexedMessage(file, indexes)
			if err != nil {
				return row.Cell{}, err
			}
			m, lastIndexes = known.of(descriptor), string(payload[:len(payload)-len(rest)])
		}
		if payload = payload[len(lastIndexes):]; members == nil {
			var own protoReader // a key must leave the cells of its value as they are
			whole := own.whole(0, own.message(m, payload))
			return whole, own.err
		}
		r = protoReader{json: r.json[:0], values: r.values[:0]}
		if m.needed == nil {
			m.needed = needs(m.names)
		}
		values := r.split(payload)
		for i := range m.fields {
			var c row.Cell
			if start := len(r.json); m.needed[i] {
				c = r.whole(start, r.field(&m.fields[i], values))
			}
			members.Add(m.names[i], c)
		}
		return InRow, r.err
	}, nil
}

// protoReader reads one payload. Its methods return a single value, or append
// a nested one to json and return only its kind.
type protoReader struct {
	err error
	// json has the nested values so far, which cells share.
	json []byte
	// values has those of each message that is being read.
	values []wireValue
	depth  int
}

// wireValue is one value of a field, as it was sent.
type wireValue struct {
	number protowire.Number
	kind   protowire.Type
	bits   uint64
	bytes  []byte
}

// whole gives a nested value the JSON that was appended for it.
func (r *protoReader) whole(start int, c row.Cell) row.Cell {
	if c.Kind == row.Object || c.Kind == row.List {
		c.Text = AsText(r.json[start:])
	}
	return c
}

// split returns a message's values, in order of their fields' numbers.
func (r *protoReader) split(message []byte) []wireValue {
	start := len(r.values)
	for len(message) > 0 && r.err == nil {
		number, kind, size := protowire.ConsumeTag(message)
		v := wireValue{number: number, kind: kind}
		message = r.consume(&v, r.after(message, size))
		r.values = append(r.values, v)
	}
	values := r.values[start:]
	slices.SortStableFunc(values, func(a, b wireValue) int { return cmp.Compare(a.number, b.number) })
	return values
}

func (r *protoReader) consume(v *wireValue, b []byte) (rest []byte) {
	size := -1
	switch v.kind {
	case protowire.VarintType:
		v.bits, size = protowire.ConsumeVarint(b)
	case protowire.Fixed32Type:
		var bits uint32
		bits, size = protowire.ConsumeFixed32(b)
		v.bits = uint64(bits)
	case protowire.Fixed64Type:
		v.bits, size = protowire.ConsumeFixed64(b)
	case protowire.BytesType:
		v.bytes, size = protowire.ConsumeBytes(b)
	case protowire.StartGroupType:
		v.bytes, size = protowire.ConsumeGroup(v.number, b)
	}
	return r.after(b, size)
}

func (r *protoReader) after(b []byte, size int) []byte {
	if size < 0 {
		r.err = cmp.Or(r.err, errors.New("the bytes are not a whole Protobuf message"))
		return nil
	}
	return b[size:]
}

// of returns the values of one field.
func of(number protowire.Number, values []wireValue) []wireValue {
	start, _ := slices.BinarySearchFunc(values, number, func(v wireValue, n protowire.Number) int { return cmp.Compare(v.number, n) })
	end := start
	for end < len(values) && values[end].number == number {
		end++
	}
	return values[start:end]
}

// last returns the value of a field that is not repeated, or zeros.
func last(number protowire.Number, values []wireValue) wireValue {
	if own := of(number, values); len(own) > 0 {
		return own[len(own)-1]
	}
	return wireValue{}
}

// field writes defaults, because they are values: user 0, and an enum's first type.
func (r *protoReader) field(f *protoField, values []wireValue) row.Cell {
	own := of(f.number, values)
	switch {
	case f.repeated:
		return r.repeated(f, own)
	case len(own) == 0 && f.optional:
		return row.Cell{}
	case len(own) > 1 && f.message != nil: // the parts of a message merge
		var merged []byte
		for _, part := range own {
			merged = append(merged, part.bytes...)
		}
		return r.message(f.message, merged)
	case len(own) == 0:
		return r.value(f, wireValue{kind: wireKinds[f.kind]})
	}
	return r.value(f, own[len(own)-1])
}

func (r *protoReader) repeated(f *protoField, values []wireValue) row.Cell {
	kind, start := row.List, len(r.json)
	for _, v := range values {
		switch {
		case f.isMap:
			entry := r.split(v.bytes)
			r.json = openMember(r.json, r.field(&f.message.fields[0], entry).Text, true)
			r.add(r.field(&f.message.fields[1], entry))
		case v.kind == protowire.BytesType && wireKinds[f.kind] != protowire.BytesType:
			for packed, element := v.bytes, (wireValue{kind: wireKinds[f.kind]}); len(packed) > 0; {
				packed, r.json = r.consume(&element, packed), openMember(r.json, "", false)
				r.add(r.value(f, element))
			}
		default:
			r.json = openMember(r.json, "", false)
			r.add(r.value(f, v))
		}
	}
	if f.isMap {
		kind = row.Object
	}
	r.json = closeJSON(r.json, start, kind)
	return row.Cell{Kind: kind}
}

func (r *protoReader) add(c row.Cell) {
	if r.json = c.AppendJSON(r.json); len(r.json) > row.MaxBytes {
		r.err = cmp.Or(r.err, row.ErrTooLarge)
	}
}

// wireKinds says how each kind of field is sent. Those left out are varints.
var wireKinds = [protoreflect.Sint64Kind + 1]protowire.Type{
	protoreflect.DoubleKind: protowire.Fixed64Type, protoreflect.Fixed64Kind: protowire.Fixed64Type, protoreflect.Sfixed64Kind: protowire.Fixed64Type,
	protoreflect.FloatKind: protowire.Fixed32Type, protoreflect.Fixed32Kind: protowire.Fixed32Type, protoreflect.Sfixed32Kind: protowire.Fixed32Type,
	protoreflect.StringKind: protowire.BytesType, protoreflect.BytesKind: protowire.BytesType, protoreflect.MessageKind: protowire.BytesType,
	protoreflect.GroupKind: protowire.StartGroupType,
}

func (r *protoReader) value(f *protoField, v wireValue) row.Cell {
	if v.kind != wireKinds[f.kind] || r.err != nil {
		return row.Cell{}
	}
	switch f.kind {
	case protoreflect.StringKind:
		return row.TextCell(AsText(v.bytes))
	case protoreflect.BytesKind:
		return row.TextCell(base64.StdEncoding.EncodeToString(v.bytes))
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return r.message(f.message, v.bytes)
	case protoreflect.BoolKind:
		return row.Cell{Text: strconv.FormatBool(v.bits != 0), Kind: row.Boolean}
	case protoreflect.DoubleKind:
		return row.FloatCell(math.Float64frombits(v.bits), 64)
	case protoreflect.FloatKind:
		return row.FloatCell(float64(math.Float32frombits(uint32(v.bits))), 32)
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind, protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return row.Cell{Text: strconv.FormatUint(v.bits, 10), Kind: row.Number}
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		return row.IntCell(protowire.DecodeZigZag(v.bits))
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		return row.IntCell(int64(v.bits))
	case protoreflect.EnumKind:
		if known := f.enum.ByNumber(protoreflect.EnumNumber(v.bits)); known != nil {
			return row.TextCell(string(known.Name()))
		}
	}
	return row.IntCell(int64(int32(v.bits)))
}

func (r *protoReader) message(m *protoMessage, content []byte) row.Cell {
	if r.depth >= row.MaxDepth {
		r.err = cmp.Or(r.err, row.ErrTooDeep)
		return row.Cell{}
	}
	outer := len(r.values)
	r.depth++
	values := r.split(content)
	c, known := r.wellKnown(m, values, content)
	if start := len(r.json); !known {
		for i := range m.fields {
			if f := &m.fields[i]; !f.optional || len(of(f.number, values)) > 0 {
				r.json = openMember(r.json, m.names[i], true)
				r.add(r.field(f, values))
			}
		}
		r.json, c = closeJSON(r.json, start, row.Object), row.Cell{Kind: row.Object}
	}
	r.depth, r.values = r.depth-1, r.values[:outer]
	return c
}

// wellKnown reads the messages that stand for something simpler.
func (r *protoReader) wellKnown(m *protoMessage, values []wireValue, content []byte) (c row.Cell, known bool) {
	whole := func(number protowire.Number) int64 { return int64(last(number, values).bits) }
	switch m.fullName {
	case "google.protobuf.Timestamp":
		return row.TextCell(time.Unix(whole(1), whole(2)).UTC().Format(time.RFC3339Nano)), true
	case "google.type.Date":
		return row.TextCell(fmt.Sprintf("%04d-%02d-%02d", whole(1), whole(2), whole(3))), true
	case "google.type.TimeOfDay":
		return row.TextCell(fmt.Sprintf("%02d:%02d:%02d.%09d", whole(1), whole(2), whole(3), whole(4))), true
	case "google.type.Money":
		return row.FloatCell(float64(whole(2))+float64(whole(3))/1e9, 64), true
	case "confluent.type.Decimal":
		return row.DecimalCell(last(1, values).bytes, int(whole(3))), true
	case "google.protobuf.Any", "google.protobuf.Empty": // no schema describes what an Any holds
		return row.Cell{}, true
	case "google.protobuf.Struct", "google.protobuf.Value", "google.protobuf.ListValue", "google.protobuf.Duration", "google.protobuf.FieldMask":
		return r.byLibrary(m, content), true
	}
	if len(m.fields) == 1 && m.names[0] == "value" && strings.HasPrefix(string(m.fullName), "google.") { // a wrapper
		return r.field(&m.fields[0], values), true
	}
	return c, false
}

func (r *protoReader) byLibrary(m *protoMessage, content []byte) row.Cell {
	message := dynamicpb.NewMessage(m.descriptor)
	if err := (proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: row.MaxDepth}).Unmarshal(content, message); err != nil {
		return row.Failed(err)
	}
	json, err := protojson.Marshal(message)
	if err != nil {
		return row.Failed(err)
	}
	c, err := row.ParseJSON(string(json))
	if err != nil {
		return row.Failed(err)
	}
	if c.Kind == row.Object || c.Kind == row.List {
		r.json, c.Text = append(r.json, c.Text...), ""
	}
	return c
}
