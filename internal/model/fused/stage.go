// Package fused runs a network as a chain of large steps, each with a
// hand-fused forward and backward pass. Serving calls the forward passes
// directly; training calls the same ones through a Gorgonia graph.
package fused

import "github.com/nextwhen/nextwhen/internal/model/kernel"

// Values are what a stage reads and writes, or the gradients of those.
type Values struct {
	// Weights are the stage's own part of the network's weights.
	Weights []float32
	// Mask is G[cause][effect], with rows padded to kernel.Lanes. Only masked stages get it.
	Mask []float32
	// In is the output of the stage before, if there is one.
	In  []float32
	Out []float32
}

// Shape gives the sizes of a stage's values.
type Shape struct {
	Name         string
	Weights, Out int
	Masked       bool
}

// Stage is one fused op, bound to a batch of samples that it reads by itself.
type Stage interface {
	Shape() Shape
	// Forward writes x.Out, and keeps what Backward needs.
	Forward(x *Values)
	// Backward follows Forward. Given dx.Out, which it may spoil, it overwrites
	// dx.In and adds to dx.Weights and, unless it is nil, dx.Mask.
	Backward(x, dx *Values)
}

// Preparer is a Stage with work that depends only on its weights and the mask. Serving does that once.
type Preparer interface{ Prepare(x *Values) }

func prepare(stage Stage, x *Values) {
	if p, ok := stage.(Preparer); ok {
		p.Prepare(x)
	}
}

// Chain runs stages forwards, without allocating.
type Chain struct {
	stages []Stage
	values []Values
}

// NewChain returns a chain of stages, whose weights lie one after another.
func NewChain(stages []Stage) *Chain {
	c := &Chain{stages: stages, values: make([]Values, len(stages))}
	var in []float32
	for i, stage := range stages {
		c.values[i] = Values{In: in, Out: kernel.Alloc(stage.Shape().Out)}
		in = c.values[i].Out
	}
	return c
}

// Bind sets the weights and the mask, which the chain only reads. They must not change until the next Bind.
func (c *Chain) Bind(weights, mask []float32) {
	for i, stage := range c.stages {
		size := stage.Shape().Weights
		c.values[i].Weights, c.values[i].Mask, weights = weights[:size], mask, weights[size:]
		prepare(stage, &c.values[i])
	}
}

// Forward returns the last stage's output, which the next call overwrites.
func (c *Chain) Forward() []float32 {
	for i, stage := range c.stages {
		stage.Forward(&c.values[i])
	}
	return c.values[len(c.values)-1].Out
}
