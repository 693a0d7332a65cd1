package wire_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/nextwhen/nextwhen/internal/wire"
)

func TestVarintsAreThoseOfTheStandardLibrary(t *testing.T) {
	for shift := range 64 {
		for _, x := range []uint64{1 << shift, 1<<shift - 1, 0xa5c3_96e1_7b2d_48f7 >> shift} {
			packed := wire.AppendUvarint([]byte{7}, x)
			if !bytes.Equal(packed, binary.AppendUvarint([]byte{7}, x)) {
				t.Errorf("%d was written as %x", x, packed)
			}
			for _, after := range []string{"", "\xff\xff\xff\xff\xff\xff\xff\xff"} {
				if r := wire.NewReader(append(packed[1:], after...)); r.Uvarint() != x || r.Failed() || r.More() != (after != "") {
					t.Errorf("%d was not read back", x)
				}
			}
		}
	}
}

func TestAPairIsTwoVarints(t *testing.T) {
	for shift := range 65 {
		first := uint64(0xa5c3_96e1_7b2d_48f7) >> shift
		for _, second := range []uint64{0, 127, 128, 1 << 20} {
			for _, after := range []string{"\x00\x00\x00\x00\x00\x00\x00", "\xff\xff\xff\xff\xff\xff\xff"} {
				both := binary.AppendUvarint(binary.AppendUvarint(nil, first), second)
				a, b, size := wire.Pair(binary.LittleEndian.Uint64(append(both, after...)))
				if fits := second < 128 && len(both) <= 8; fits && (wire.Squeeze(a) != first || b != second || size != len(both)) || !fits && size != 0 {
					t.Errorf("%d and %d were read as %d and %d, in %d bytes", first, second, wire.Squeeze(a), b, size)
				}
			}
		}
	}
}
