package alert

import (
	"bytes"
	"testing"
)

// The fixtures were written by hand from the description of the state.
const (
	// firstState has a watch and a silence, as releases without incidents wrote it.
	firstState = "\x01" + "\x07\x00\x00\x00" + "\x09\x00\x00\x00\x00\x00\x00\x00" + "\x01" + "\x05e/0/1" + "\x14\x00\x00\x00\x00\x00\x00\x00" + "\x03"
	// stateWithParts adds no deadlines, and every part.
	stateWithParts = firstState + "\x00\x00\x00" + "\x0f" +
		"\x04" + "\x0a\x00\x00\x00\x00\x00\x00\x00" + "\x15\x00\x00\x00\x00\x00\x00\x00" + "\x01i" + "\x0a\x00\x00\x00\x00\x00\x00\x00" +
		"\x01\x02\x03\x04" + "\x00\x00\x00\x00\x00\x00\x00\x00" + "\x08\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00"
)

func TestStatesOfEveryVersionOpen(t *testing.T) {
	var s state
	for _, stored := range []string{firstState, stateWithParts} {
		s.unpack([]byte(stored))
		if len(s.watches) != 1 || s.watches[0] != (watchState{7, 9, true}) || string(s.prediction) != "e/0/1" || s.due != 20 || s.model != 3 || string(s.pack(nil)) != stored {
			t.Errorf("%q gave %+v", stored, s)
		}
	}
	if s.phase != alerted || s.since != 10 || s.notBefore != 21 || string(s.incident) != "i" || s.incidentAt != 10 || s.surprises[3] != 4 || s.oddAt[1] != 8 {
		t.Errorf("the parts are %+v", s)
	}
}

func TestACalibrationOpens(t *testing.T) {
	const stored = "\x01" + "\x00\x02\x03\x04" + "\x02" + "\x03\x00\x00\x09"
	p := newPeaks(60, []byte(stored))
	if p[0][0] != (block{1, [scores]level{shortFlood: 2, longFlood: 3, surprise: 4}}) || p[0][1].peaks[novelty] != 3 || !bytes.HasPrefix(p.pack(), []byte(stored)) {
		t.Errorf("the first blocks are %v", p[0][:2])
	}
}

func FuzzState(f *testing.F) {
	f.Add([]byte(stateWithParts))
	f.Fuzz(func(t *testing.T, stored []byte) {
		var s state
		s.unpack(stored)
		packed := s.pack(nil)
		if s.unpack(packed); !bytes.Equal(s.pack(nil), packed) {
			t.Errorf("%q does not come back", packed)
		}
	})
}
