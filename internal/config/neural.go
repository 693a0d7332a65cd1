package config

import (
	"errors"

	"github.com/nextwhen/nextwhen/internal/model/sahp"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/theta"
)

func (m *Model) declareNeural() []Setting {
	graph, shape := &m.Options.Graph, &m.Options.SAHP
	return []Setting{
		key("model.graph.generator", &graph.Generator, "", "The form of θ: logit, a free value for each edge, or embedding, derived from type embeddings. Unset: logit for attention, embedding for sahp.").flag("generator"),
		key("model.graph.rho", &graph.Rho, theta.DefaultRho, "The cap on θ under the embedding generator.").flag("rho"),
		key("model.graph.unroll", &graph.Unroll, bilevel.DefaultUnroll, "The number of weight updates that the gradient of θ goes back through.").flag("unroll"),
		key("model.graph.open", &graph.On, nil, "Edges to force open, as cause->effect; * is any type.").flag("edge-on"),
		key("model.graph.closed", &graph.Off, nil, "Edges to force closed, as cause->effect; * is any type. This wins over model.graph.open.").flag("edge-off"),
		key("model.graph.full", &graph.FullGraph, false, "Learn no graph: open every edge that is not forced closed.").flag("full-graph"),
		key("model.passes", &graph.Passes, 0, "The passes of attention and sahp over the data. Fewer give a rougher model sooner. 0: 12, more on little data and fewer on much.").flag("passes"),
		key("model.sahp.layers", &shape.Layers, sahp.DefaultLayers, "The attention layers of sahp, from 1 to 6.").flag("layers"),
		key("model.sahp.heads", &shape.Heads, sahp.DefaultHeads, "The attention heads of sahp, from 1 to 16, each 16 wide.").flag("heads"),
	}
}

func (m *Model) checkNeural() error {
	if graph := m.Options.Graph; graph.Rho == 0 || graph.Unroll == 0 {
		return errors.New("model.graph.rho and model.graph.unroll must be above 0")
	}
	return errors.Join(m.Options.Graph.Validate(), m.Options.SAHP.Validate())
}
