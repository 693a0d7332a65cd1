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
