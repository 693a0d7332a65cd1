package lowrank

// step is what the forward recursion did at one mark, for the backward one to undo:
//
//	state = kept·state + Q[the mark's type] − dropped·Q[the type that left the window]
//	z     = Σ_k read[k]·state[k]
type step struct {
	kept, dropped, read perDecay
	// slope is the derivative by the outcome's intensity.
	slope float64
}

// constant is the baseline's terms, when those that fade are in the state.
var constant = []float64{1}

// forward scores a chain's outcomes. The fading terms of the baseline decay
// like the user's first event and leave the window with it, so they ride on its Q.
func (p *pass) forward(c chain) {
	if len(p.steps) < len(c.marks) {
		p.steps = make([]step, 2*len(c.marks))
	}
	copy(p.first, rowOf(p.q, c.marks[0].row, len(p.first)))
	if c.fromStart {
		addScaled(p.first, 1, p.w.beta[p.rank:])
	}
	clear(p.state)
	for at := range c.marks {
		s, m := &p.steps[at], &c.marks[at]
		// The three run side by side, since each is one long dependency.
		for k, kept, dropped, read := 0, m.sinceLast, m.sinceDropped, m.untilOutcome; k < p.Decays; k++ {
			s.kept[k], s.dropped[k], s.read[k] = 1-kept, 1-dropped, 1-read
			kept, dropped, read = quadruple(kept), quadruple(dropped), quadruple(read)
		}
		clear(p.z)
		advance(p.state, p.z, p.rowAt(p.q, c, at), p.rowAt(p.q, c, at-p.window), s)
		if s.slope = 0; m.outcome >= 0 {
			s.slope = p.explain(m, constant, &s.read)
		}
	}
}

// rowAt returns the row, in Q or its derivative, of the mark at a position. Before
// the chain's start, any row will do, since it is multiplied by 0.
func (p *pass) rowAt(table []float64, c chain, at int) []float64 {
	if at <= 0 {
		return p.first
	}
	return rowOf(table, c.marks[at].row, len(p.first))
}

func advance(state, z, added, removed []float64, s *step) {
	for k := 0; len(state) > 0; k++ {
		kept, dropped, read := s.kept[k], s.dropped[k], s.read[k]
		x, in, out := state[:len(z)], added[:len(z)], removed[:len(z)]
		for i := range z {
			value := kept*x[i] + in[i] - dropped*out[i]
			x[i] = value
			z[i] += read * value
		}
		state, added, removed = state[len(z):], added[len(z):], removed[len(z):]
	}
	for i, value := range z {
		if value < 0 { // subtracting old events can leave a rounding error
			z[i] = 0
		}
	}
}

// backward runs forward's recursion in reverse, and adds the derivative by Q to p.back.
func (p *pass) backward(c chain) {
	clear(p.state)
	clear(p.first)
	for at := len(c.marks) - 1; at >= 0; at-- {
		groups := p.z
		if outcome := c.marks[at].outcome; outcome >= 0 { // otherwise the slope is 0
			groups = rowOf(p.w.p, p.outcomes[outcome].row, p.rank)
		}
		retreat(p.state, groups, p.rowAt(p.back, c, at), p.rowAt(p.back, c, at-p.window), &p.steps[at])
	}
	addScaled(rowOf(p.back, c.marks[0].row, len(p.first)), 1, p.first)
	for i := 0; i < len(p.first) && c.fromStart; i++ {
		p.gain.beta[p.rank+i] += max(0, p.first[i])
	}
}

func retreat(state, groups, added, removed []float64, s *step) {
	for k := 0; len(state) > 0; k++ {
		kept, dropped, read := s.kept[k], s.dropped[k], s.slope*s.read[k]
		x, in, out := state[:len(groups)], added[:len(groups)], removed[:len(groups)]
		for i, group := range groups {
			value := x[i] + read*group
			in[i] += value
			out[i] -= dropped * value
			x[i] = kept * value
		}
		state, added, removed = state[len(groups):], added[len(groups):], removed[len(groups):]
	}
}
