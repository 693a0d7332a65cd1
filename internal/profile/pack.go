package profile

import (
	"encoding/binary"
	"errors"

	"github.com/nextwhen/nextwhen/internal/codec"
	"github.com/nextwhen/nextwhen/internal/wire"
)

// A packed profile is, in varints unless a size is given:
//
//	version (1 byte), flags (1 byte)
//	if linked: LinkedTo, the number of aliases, each alias (strings start with their length)
//	the history, as package codec writes it, with its partition's table of types
//	if it has alerts: their state, to the end
const (
	version = 3

	flagUndated = 1 << 2
	flagLinked  = 1 << 4
	flagAlerts  = 1 << 5
)

// ErrDamaged is a stored profile that cannot be read.
var ErrDamaged = errors.New("the stored history is damaged")

// Packer packs and unpacks profiles, one at a time.
type Packer struct {
	table  *codec.Table
	writer codec.Writer
	reader codec.Reader
}

// NewPacker returns a packer for profiles whose types are those of a table.
func NewPacker(table *codec.Table) *Packer {
	return &Packer{table: table, writer: codec.Writer{Table: table}, reader: codec.Reader{Types: table.Types, Table: table}}
}

// Pack appends the stored form of p.
func (k *Packer) Pack(dst []byte, p *Profile) []byte {
	k.writer.Reset()
	return append(k.writer.AppendHistory(appendHeader(dst, p), &p.History, k.table.Types), p.Alerts...)
}

// PackAppended is a quicker Pack for the profile that was unpacked last, if the step has since Appended one event to it.
// The bytes that it was unpacked from must be unchanged, and apart from dst.
func (k *Packer) PackAppended(dst []byte, p *Profile) []byte {
	k.writer.Reset()
	return append(k.writer.AppendExtended(appendHeader(dst, p), &p.History, k.table.Types, &k.reader), p.Alerts...)
}

func appendHeader(dst []byte, p *Profile) []byte {
	flags := len(dst) + 1
	if dst = append(dst, version, 0); p.Undated {
		dst[flags] |= flagUndated
	}
	if len(p.Alerts) > 0 {
		dst[flags] |= flagAlerts
	}
	if p.LinkedTo != "" || len(p.Aliases) > 0 {
		dst[flags] |= flagLinked
		dst = binary.AppendUvarint(wire.AppendString(dst, p.LinkedTo), uint64(len(p.Aliases)))
		for _, alias := range p.Aliases {
			dst = wire.AppendString(dst, alias)
		}
	}
	return dst
}

// Unpack overwrites p, and reuses its memory. No data is a user never seen, as is p after an error.
// The next call overwrites p's attributes.
func (k *Packer) Unpack(p *Profile, data []byte) error {
	r := &k.reader
	r.Open(data)
	r.Recycle()
	if p.Reset(); len(data) == 0 {
		return nil
	}
	stored, flags := r.Byte(), r.Byte()
	if p.Undated = flags&flagUndated != 0; flags&flagLinked != 0 {
		p.LinkedTo = r.String()
		for range r.Count() {
			p.Aliases = append(p.Aliases, r.String())
		}
	}
	hasAlerts := flags&flagAlerts != 0
	switch stored {
	case version:
		r.History(&p.History)
	case 1, 2:
		hasAlerts = stored == 2
		readFormat1(&r.Reader, &p.History, flags, k.table)
	default: // a later release would also have raised the version of its partition's state
		r.Fail()
	}
	if p.Alerts = append(p.Alerts, r.Rest()...); r.Failed() || r.More() != hasAlerts {
		p.Reset()
		return ErrDamaged
	}
	return nil
}
