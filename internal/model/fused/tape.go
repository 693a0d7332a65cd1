package fused

import (
	"fmt"
	"slices"
	"sync"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// Tape is a Gorgonia graph that differentiates the sum of a chain's outputs.
// It belongs to one goroutine.
type Tape struct {
	calls         []*call
	weights, mask []float32
	// These are those of the call in progress.
	loss            []float32
	dWeights, dMask []float32
}

// building guards Gorgonia's package-level pools, which graph construction uses without locks.
var building sync.Mutex

// NewTape compiles the forward and backward passes of some stages. maskSize is 0 if none is masked.
func NewTape(stages []Stage, maskSize int) (*Tape, error) {
	building.Lock()
	defer building.Unlock()
	size := 0
	for _, stage := range stages {
		size += stage.Shape().Weights
	}
	t := &Tape{weights: kernel.Alloc(size), mask: kernel.Alloc(maskSize)}
	graph := gorgonia.NewGraph()
	if err := t.build(graph, stages); err != nil {
		return nil, fmt.Errorf("build the training graph: %w", err)
	}
	sorted, err := gorgonia.Sort(graph)
	if err != nil {
		return nil, fmt.Errorf("order the training graph: %w", err)
	}
	t.sequence(graph, sorted)
	return t, nil
}

// call is one op of the graph, with the calls or inputs whose values it reads.
type call struct {
	op        gorgonia.Op
	reads     []*call
	arguments []gorgonia.Value
	value     gorgonia.Value
}

// sequence lists the ops in Gorgonia's order. Its own machines would hand each pass to another thread and back.
func (t *Tape) sequence(graph *gorgonia.ExprGraph, sorted gorgonia.Nodes) {
	calls := map[int64]*call{}
	for _, node := range slices.Backward(sorted) {
		c := &call{op: node.Op(), value: node.Value()}
		if calls[node.ID()] = c; c.op == nil {
			continue
		}
		for inputs := graph.From(node.ID()); inputs.Next(); {
			c.reads = append(c.reads, calls[inputs.Node().ID()])
		}
		c.arguments, t.calls = make([]gorgonia.Value, len(c.reads)), append(t.calls, c)
	}
}

func (t *Tape) run() (err error) {
	for _, c := range t.calls {
		for i, input := range c.reads {
			c.arguments[i] = input.value
		}
		if sum, ok := c.op.(gorgonia.UsePreallocDoer); ok && c.value != nil {
			c.value, err = sum.UsePreallocDo(c.value, c.arguments...)
		} else {
			c.value, err = c.op.Do(c.arguments...)
		}
		if err != nil {
			return fmt.Errorf("run %v: %w", c.op, err)
		}
	}
	return nil
}

// Gradient overwrites dWeights and, unless it is nil, dMask. It returns the
// last stage's output, which the next call overwrites.
func (t *Tape) Gradient(dWeights, dMask, weights, mask []float32) ([]float32, error) {
	copy(t.weights, weights)
	copy(t.mask, mask)
	t.dWeights, t.dMask = dWeights, dMask
	return t.loss, t.run()
}

func (t *Tape) build(graph *gorgonia.ExprGraph, stages []Stage) error {
	input := func(name string, data []float32) *gorgonia.Node {
		return gorgonia.NewVector(graph, tensor.Float32, gorgonia.WithName(name), gorgonia.WithValue(vector(data)))
	}
	var mask *gorgonia.Node
	var learned gorgonia.Nodes
	var results []func(gradient []float32)
	if len(t.mask) > 0 {
		mask = input("mask", t.mask)
		learned, results = append(learned, mask), append(results, func(g []float32) { copy(t.dMask, g) })
	}
	var last *gorgonia.Node
	offset := 0
	for i, stage := range stages {
		s := &boundStage{Stage: stage, tape: t, name: fmt.Sprint(i, stage.Shape().Name)}
		if size, at := stage.Shape().Weights, offset; size > 0 {
			weights := input(s.name+" weights", t.weights[at:at+size])
			learned, results = append(learned, weights), append(results, func(g []float32) { copy(t.dWeights[at:], g) })
			s.reads(weights, &s.x.Weights, &s.dx.Weights)
			offset += size
		}
		if stage.Shape().Masked {
			s.reads(mask, &s.x.Mask, &s.dx.Mask)
		}
		if last != nil {
			s.reads(last, &s.x.In, &s.dx.In)
		}
		var err error
		if last, err = s.forward(); err != nil {
			return err
		}
		t.loss = s.x.Out
	}
	ones := input("ones", slices.Repeat([]float32{1}, len(t.loss)))
	gradients, err := gorgonia.Backpropagate(gorgonia.Nodes{last}, gorgonia.Nodes{ones}, learned)
	for i := 0; i < len(gradients) && err == nil; i++ {
		result := &op{name: fmt.Sprint("result", i), out: vector(make([]float32, kernel.Lanes))}
		result.do = func(inputs [][]float32) { results[i](inputs[0]) }
		_, err = result.apply(gradients[i])
	}
	return err
}

// boundStage is a stage within a graph.
type boundStage struct {
	Stage
	tape  *Tape
	name  string
	x, dx Values
	// For each input: its node, and where its value and its gradient go.
	nodes             gorgonia.Nodes
	values, gradients []*[]float32
}

func (s *boundStage) reads(node *gorgonia.Node, value, gradient *[]float32) {
	s.nodes, s.values, s.gradients = append(s.nodes, node), append(s.values, value), append(s.gradients, gradient)
}

func (s *boundStage) forward() (*gorgonia.Node, error) {
	s.x.Out = kernel.Alloc(s.Shape().Out)
	forward := &op{name: s.name, out: vector(s.x.Out), differentiate: s.backward}
	forward.do = func(inputs [][]float32) {
		for i, input := range inputs {
			*s.values[i] = input
		}
		prepare(s.Stage, &s.x)
		s.Forward(&s.x)
	}
	return forward.apply(s.nodes...)
}

// backward adds one op that computes every input's gradient into one vector,
// and an op for each input that picks out its part.
func (s *boundStage) backward(inputs gorgonia.Nodes, out, grad *gorgonia.Node) (gorgonia.Nodes, error) {
	size := 0
	for _, input := range inputs {
		size += input.DataSize()
	}
	packed := kernel.Alloc(size)
	backward := &op{name: "∇" + s.name, out: vector(packed)}
	backward.do = func(inputs [][]float32) {
		dMask := s.dx.Mask
		clear(s.dx.Weights)
		if s.dx.Out = inputs[1]; s.tape.dMask == nil {
			s.dx.Mask = nil
		}
		clear(s.dx.Mask)
		s.Backward(&s.x, &s.dx)
		s.dx.Mask = dMask
	}
	all, err := backward.apply(out, grad)
	parts := make(gorgonia.Nodes, len(inputs))
	for i := 0; i < len(inputs) && err == nil; i++ {
		*s.gradients[i], packed = packed[:inputs[i].DataSize()], packed[inputs[i].DataSize():]
		pick := &op{name: fmt.Sprint(backward.name, " part ", i), out: vector(*s.gradients[i]), do: func([][]float32) {}}
		parts[i], err = pick.apply(all)
	}
	return parts, err
}
