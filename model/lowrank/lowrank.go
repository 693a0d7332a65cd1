// Package lowrank is a Hawkes process for thousands of types, after Lemonnier,
// Scaman and Kalogeratos, "Multivariate Hawkes Processes for Large-scale
// Inference" (arXiv 1602.08418). Types excite each other through r groups, under
// K exponential decays. With sums over the events m of a history,
//
//	S[j,k](t) = Σ_m P[u_m,j]·exp(−δ_k·(t − t_m))
//	z_i(t)    = β[0,i] + Σ_k β[k+1,i]·exp(−δ_k·(t − t_first)) + Σ_jk α[j,k,i]·S[j,k](t)
//	λ_u(t)    = Σ_i P[u,i]·z_i(t) + Σ_{m: u_m = u} Σ_k s_k(m)·exp(−δ_k·(t − t_m))
//
// The last term is for a user's repeats of their own types, which no matrix of
// low rank can express. Its s has one value for the newest event, and one for
// all the others. No parameter is negative.
package lowrank

import (
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/timescale"
	"github.com/nextwhen/nextwhen/model"
)

// Family is the name of this family.
const Family = "lowrank"

// The limits on a model's size.
const (
	// MaxRank is the most groups that can be asked for.
	MaxRank = 64
	// MaxLinks is the most edges of an adjacency.
	MaxLinks = 2_000_000
)

// Model is a fitted low-rank Hawkes process.
type Model struct {
	p parameters
	// The rest is p, laid out for serving. Rows of groups are width long.
	width           int
	byType, byGroup kernel.Matrix
	alpha           kernel.Matrix
	// older and newest are the coefficients of repeating an event.
	older, newest []float32
	// columnSums holds Σ_u P[u,i].
	columnSums []float32
	// links[v] holds, for each effect that an adjacency allows v, what an event of v
	// adds to its intensity under each decay. outflow sums them, by v and decay.
	links   [][]float32
	outflow []float64
}

type parameters struct {
	Domain model.Domain     `json:"domain"`
	Scale  *timescale.Scale `json:"scale"`
	Rank   int              `json:"rank"`
	// P, Alpha, Beta and Repeat are laid out as in weights.
	P      model.Floats `json:"p"`
	Alpha  model.Floats `json:"alpha"`
	Beta   model.Floats `json:"beta"`
	Repeat model.Floats `json:"repeat"`
	// Explained holds the number of training events that each group accounts for.
	Explained model.Floats `json:"explained"`
	Adjacency adjacency    `json:"adjacency,omitempty"`
	// Bounded makes the chances of the next type those given that it comes within the
	// domain's horizon. Files written without it count all later time too.
	Bounded bool `json:"bounded,omitempty"`
}

// Family implements model.Model.
func (*Model) Family() string { return Family }

// Domain implements model.Model.
func (m *Model) Domain() *model.Domain { return &m.p.Domain }

// Rank returns the number of groups.
func (m *Model) Rank() int { return m.p.Rank }

// MarshalJSON implements json.Marshaler.
func (m *Model) MarshalJSON() ([]byte, error) { return json.Marshal(&m.p) }

// Decode reads and checks a model's JSON.
func Decode(data []byte) (*Model, error) {
	var p parameters
	if err := json.Unmarshal(data, &p); err != nil {
		return nil, err
	}
	return newModel(p)
}

func (p *parameters) validate() error {
	if err := errors.Join(p.Domain.Validate(), p.Scale.Validate()); err != nil {
		return err
	}
	rows, rank, decays := p.Domain.Vocabulary.Rows(), p.Rank, p.Scale.Decays
	if rank < 1 || rank > MaxRank || len(p.P) != rows*rank || len(p.Alpha) != rank*decays*rank ||
		len(p.Beta) != (decays+1)*rank || len(p.Repeat) != 2*decays || len(p.Explained) != rank || !p.Adjacency.fits(rows) {
		return errors.New("the weights do not fit the vocabulary and the rank")
	}
	// Within these bounds, no sum over a history leaves the range of a float32.
	const least, most = 1e-30, 1e30
	if !within(p.P, least, 1) || !within(p.Beta[:rank], least, most) ||
		!within(slices.Concat(p.Alpha, p.Beta, p.Repeat, p.Explained), 0, most) {
		return errors.New("the weights are out of range")
	}
	return nil
}

func within(values []float32, least, most float32) bool {
	return !slices.ContainsFunc(values, func(x float32) bool { return !(x >= least && x <= most) })
}

func newModel(p parameters) (*Model, error) {
	if err := p.validate(); err != nil {
		return nil, err
	}
	rows, width := p.Domain.Vocabulary.Rows(), kernel.Pad(p.Rank)
	m := &Model{
		p: p, width: width, byType: padded(p.P, p.Rank), alpha: padded(p.Alpha, p.Rank),
		byGroup: kernel.Matrix{Data: kernel.Alloc(p.Rank * kernel.Pad(rows)), Stride: kernel.Pad(rows)},
	}
	m.older, m.newest = p.Repeat[:p.Scale.Decays], slices.Clone(p.Repeat[p.Scale.Decays:])
	for k, coefficient := range m.older {
		m.newest[k] += coefficient
	}
	kernel.Transpose(m.byGroup, m.byType, rows, p.Rank)
	for i := range p.Rank {
		sum := 0.0
		for _, share := range m.byGroup.Row(i, rows) {
			sum += float64(share)
		}
		m.columnSums = append(m.columnSums, float32(sum))
	}
	if p.Adjacency != nil {
		m.weighLinks()
	}
	return m, nil
}

func padded(table []float32, cols int) kernel.Matrix {
	rows, stride := len(table)/cols, kernel.Pad(cols)
	dst := kernel.Matrix{Data: kernel.Alloc(rows * stride), Stride: stride}
	for row := range rows {
		copy(dst.Row(row, cols), rowOf(table, row, cols))
	}
	return dst
}

// groupsOf returns a type's row of P.
func (m *Model) groupsOf(row int) []float32 { return m.byType.Row(row, m.p.Rank) }

// excite sets dst[i] = Σ_j state[j]·α[j,k,i].
func (m *Model) excite(dst, state []float32, k int) {
	alpha := kernel.Matrix{Data: m.alpha.At(k, 0).Data, Stride: m.p.Scale.Decays * m.width}
	kernel.Product(kernel.Repeat(dst), kernel.Zero, kernel.Repeat(state), alpha, 1, m.width, m.p.Rank)
}

func (m *Model) weighLinks() {
	decays, added := m.p.Scale.Decays, kernel.Alloc(m.width)
	m.links, m.outflow = make([][]float32, len(m.p.Adjacency)), make([]float64, len(m.p.Adjacency)*decays)
	for cause, effects := range m.p.Adjacency {
		m.links[cause] = make([]float32, len(effects)*decays)
		for k := range decays {
			m.excite(added, m.groupsOf(cause), k)
			for e, effect := range effects {
				weight := float32(dot(m.groupsOf(int(effect)), added))
				m.links[cause][e*decays+k] = weight
				m.outflow[cause*decays+k] += float64(weight)
			}
		}
	}
}

// offspring returns Σ_k coefficients[k]/δ_k, the integral of a kernel.
func (m *Model) offspring(coefficients []float32) float64 {
	sum := 0.0
	for k, c := range coefficients {
		sum += float64(c) / m.p.Scale.Decay(k)
	}
	return sum
}

// stored rounds weights to float32, without the subnormal numbers that are slow to serve.
func stored(values []float64) model.Floats {
	rounded := make(model.Floats, len(values))
	for i, x := range values {
		if !(math.Abs(x) < 1e-30) {
			rounded[i] = float32(x)
		}
	}
	return rounded
}
