// Package wire reads the packed binary formats. A short or malformed input
// gives zeros and sets one flag, so that a decoder checks once, at its end.
package wire

import (
	"encoding/binary"
	"math/bits"
)

// continuations are the top bits of eight bytes, which in a varint say that another follows.
const continuations = 0x8080808080808080

// AppendUvarint is binary.AppendUvarint without its branch for each byte, which
// the gaps of a history make unpredictable. It may overwrite dst's spare capacity.
func AppendUvarint(dst []byte, x uint64) []byte {
	if x >= 1<<56 {
		return binary.AppendUvarint(dst, x)
	}
	size := (bits.Len64(x|1) + 6) / 7
	x = x&0x000000000fffffff | x&0x00fffffff0000000<<4
	x = x&0x00003fff00003fff | x&0x0fffc0000fffc000<<2
	x = x&0x007f007f007f007f | x&0x3f803f803f803f80<<1
	return binary.LittleEndian.AppendUint64(dst, x|continuations>>(72-8*size))[:len(dst)+size]
}

// AppendString appends a string after its length.
func AppendString(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

// Reader consumes a byte slice.
type Reader struct {
	data   []byte
	at     int
	failed bool
}

// NewReader returns a reader at the start of data.
func NewReader(data []byte) Reader { return Reader{data: data} }

// Failed reports whether any read went past the end or met a malformed number.
func (r *Reader) Failed() bool { return r.failed }

// More reports whether bytes remain.
func (r *Reader) More() bool { return r.at < len(r.data) }

// Rest returns the bytes that remain, without reading them.
func (r *Reader) Rest() []byte { return r.data[r.at:] }

// Since returns the bytes that were read since Rest returned earlier.
func (r *Reader) Since(earlier []byte) []byte { return earlier[:len(earlier)-len(r.Rest())] }

// Fail marks the input as malformed, for a value that its reader cannot accept.
func (r *Reader) Fail() { r.at, r.failed = len(r.data), true }

var zeros [8]byte

// fixed returns the next n bytes, of at most 8.
func (r *Reader) fixed(n int) []byte {
	if len(r.data)-r.at < n {
		r.Fail()
		return zeros[:n]
	}
	r.at += n
	return r.data[r.at-n : r.at]
}

// Byte reads one byte.
func (r *Reader) Byte() byte { return r.fixed(1)[0] }

// Uint32 reads four bytes, least significant first.
func (r *Reader) Uint32() uint32 { return binary.LittleEndian.Uint32(r.fixed(4)) }

// Uint64 reads eight bytes, least significant first.
func (r *Reader) Uint64() uint64 { return binary.LittleEndian.Uint64(r.fixed(8)) }

// Uvarint reads what AppendUvarint wrote.
func (r *Reader) Uvarint() uint64 {
	if rest := r.data[r.at:]; len(rest) >= 8 {
		x := binary.LittleEndian.Uint64(rest)
		if x&0x80 == 0 {
			r.at++
			return x & 0x7f
		}
		if ends := ^x & continuations; ends != 0 {
			r.at += bits.TrailingZeros64(ends)/8 + 1
			return squeeze(x & (ends ^ (ends - 1)))
		}
	}
	value, n := binary.Uvarint(r.data[r.at:])
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.at += n
	return value
}

// Varint reads what binary.AppendVarint wrote.
func (r *Reader) Varint() int64 {
	zigzag := r.Uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// squeeze joins the low seven bits of each byte.
func squeeze(x uint64) uint64 {
	x = x&0x007f007f007f007f | x&0x7f007f007f007f00>>1
	x = x&0x00003fff00003fff | x&0x3fff00003fff0000>>2
	return x&0x000000000fffffff | x&0x0fffffff00000000>>4
}

// Count reads a number of things that take a byte or more each, so it never exceeds what remains.
func (r *Reader) Count() int {
	n := r.Uvarint()
	if n > uint64(len(r.data)-r.at) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Bytes reads what AppendString wrote, without copying it.
func (r *Reader) Bytes() []byte {
	n := r.Count()
	r.at += n
	return r.data[r.at-n : r.at]
}

// String reads what AppendString wrote.
func (r *Reader) String() string { return string(r.Bytes()) }
