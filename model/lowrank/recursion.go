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

// forward scores a chain's outcomes.
func (p *pass) forward(chain []mark) {
	if len(p.steps) < len(chain) {
		p.steps = make([]step, 2*len(chain))
	}
	width, z := len(p.state), p.z
	clear(p.state)
	for at, m := range chain {
		s, old := &p.steps[at], chain[max(0, at-p.window)]
		*s = step{}
		if at > 0 {
			p.remaining(&s.kept, m.at-chain[at-1].at)
		}
		if at >= p.window {
			p.remaining(&s.dropped, m.at-old.at)
		}
		if m.outcome >= 0 {
			p.remaining(&s.read, p.outcomes[m.outcome].gap)
		}
		clear(z)
		advance(p.state, z, rowOf(p.q, m.row, width), rowOf(p.q, old.row, width), s)
		if m.outcome >= 0 {
			for i := range z {
				z[i] = max(0, z[i]) // subtracting old events can leave a rounding error
			}
			s.slope = p.explain(m)
		}
	}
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
}

// backward runs forward's recursion in reverse, and adds the derivative by Q to p.back.
func (p *pass) backward(chain []mark) {
	width := len(p.state)
	clear(p.state)
	for at := len(chain) - 1; at >= 0; at-- {
		m, old, groups := chain[at], chain[max(0, at-p.window)], p.z
		if m.outcome >= 0 { // otherwise the slope is 0
			groups = rowOf(p.w.p, p.outcomes[m.outcome].row, p.rank)
		}
		retreat(p.state, groups, rowOf(p.back, m.row, width), rowOf(p.back, old.row, width), &p.steps[at])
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
