package fused

import (
	"hash"
	"hash/crc32"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// op is a Gorgonia op from vectors to a vector that it owns.
type op struct {
	// name must be unique in a graph, or Gorgonia merges the ops.
	name   string
	inputs [][]float32
	out    *tensor.Dense
	do     func(inputs [][]float32)
	// differentiate is nil for the ops of a backward pass.
	differentiate func(inputs gorgonia.Nodes, out, grad *gorgonia.Node) (gorgonia.Nodes, error)
}

func vector(data []float32) *tensor.Dense {
	return tensor.New(tensor.WithShape(len(data)), tensor.WithBacking(data))
}

func (o *op) apply(inputs ...*gorgonia.Node) (*gorgonia.Node, error) {
	o.inputs = make([][]float32, len(inputs))
	return gorgonia.ApplyOp(o, inputs...)
}

func (o *op) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	for i, value := range values {
		o.inputs[i] = value.(*tensor.Dense).Float32s()
	}
	o.do(o.inputs)
	return o.out, nil
}

func (o *op) Type() hm.Type {
	floats := hm.Type(gorgonia.TensorType{Dims: 1, Of: tensor.Float32})
	return hm.NewFnType(slices.Repeat([]hm.Type{floats}, len(o.inputs)+1)...)
}

func (o *op) SymDiff(inputs gorgonia.Nodes, out, grad *gorgonia.Node) (gorgonia.Nodes, error) {
	return o.differentiate(inputs, out, grad)
}

func (o *op) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return o.out.Shape().Clone(), nil
}

func (o *op) DiffWRT(inputs int) []bool { return slices.Repeat([]bool{o.differentiate != nil}, inputs) }
func (o *op) Arity() int                { return len(o.inputs) }
func (o *op) ReturnsPtr() bool          { return false }
func (o *op) CallsExtern() bool         { return false }
func (o *op) OverwritesInput() int      { return -1 }
func (o *op) WriteHash(h hash.Hash)     { h.Write([]byte(o.name)) }
func (o *op) Hashcode() uint32          { return crc32.ChecksumIEEE([]byte(o.name)) }
func (o *op) String() string            { return o.name }
