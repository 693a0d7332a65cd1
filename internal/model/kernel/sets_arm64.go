//go:build !purego

package kernel

// Every arm64 processor that Go runs on has NEON.
func vectorSets() []set {
	return []set{{
		name:   "NEON",
		strips: []strip{{16, product16NEON}},
		add:    addNEON, mul: mulNEON, mulAdd: mulAddNEON, dots: dotsNEON,
		gather: sparseFuncs{gather16NEON, gather32NEON}, scatter: sparseFuncs{scatter16NEON, scatter32NEON},
		exp: expNEON, share: shareNEON, silu: siluNEON, ramp: rampNEON, log: logNEON, sin: sinNEON, axpy: axpyNEON, adam: adamNEON,
		peak: peakNEON, peakWidth: 24 * 4,
	}}
}
