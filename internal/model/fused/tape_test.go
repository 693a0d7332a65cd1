package fused_test

import (
	"runtime"
	"testing"
	"weak"

	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

type identity struct{}

func (identity) Shape() fused.Shape {
	return fused.Shape{Name: "identity", Weights: kernel.Lanes, Out: kernel.Lanes}
}
func (identity) Forward(x *fused.Values)      { copy(x.Out, x.Weights) }
func (identity) Backward(_, dx *fused.Values) { copy(dx.Weights, dx.Out) }

// A learner makes new tapes for every run.
func TestATapeIsFreedOnceItIsDropped(t *testing.T) {
	tape, err := fused.NewTape([]fused.Stage{identity{}}, 0)
	if err != nil {
		t.Fatal(err)
	}
	dropped := weak.Make(tape)
	for range 5 { // pools hold on for two collections
		runtime.GC()
	}
	if dropped.Value() != nil {
		t.Error("the tape is still in memory")
	}
}
