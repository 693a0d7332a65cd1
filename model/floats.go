package model

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// Floats is a vector of weights. In JSON it is little-endian float32 in base64,
// which is exact and a third of the size of decimals.
type Floats []float32

// Finite reports whether no value is NaN or infinite.
func (f Floats) Finite() bool {
	for _, x := range f {
		if math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) {
			return false
		}
	}
	return true
}

// Positive reports whether every value is above 0.
func (f Floats) Positive() bool {
	return !slices.ContainsFunc(f, func(x float32) bool { return !(x > 0) })
}

// MarshalText implements encoding.TextMarshaler.
func (f Floats) MarshalText() ([]byte, error) {
	raw, err := binary.Append(nil, binary.LittleEndian, []float32(f))
	return base64.StdEncoding.AppendEncode(nil, raw), err
}

// UnmarshalText implements encoding.TextUnmarshaler. It refuses weights that are not finite.
func (f *Floats) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	*f = make(Floats, len(raw)/4)
	if _, err := binary.Decode(raw, binary.LittleEndian, []float32(*f)); err != nil {
		return err
	}
	if len(raw)%4 != 0 || !f.Finite() {
		return errors.New("the weights are not finite numbers")
	}
	return nil
}
