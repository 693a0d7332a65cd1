//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func vectorSets() (sets []set) {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, set{
			name:   "AVX2",
			strips: []strip{{16, product16AVX2}},
			add:    addAVX2, mul: mulAVX2, mulAdd: mulAddAVX2, dots: dotsAVX2,
			gather: sparseFuncs{gather16AVX2, gather32AVX2}, scatter: sparseFuncs{scatter16AVX2, scatter32AVX2},
			exp: expAVX2, share: shareAVX2, silu: siluAVX2, ramp: rampAVX2, log: logAVX2, sin: sinAVX2, axpy: axpyAVX2, adam: adamAVX2,
			peak: peakAVX2, peakWidth: 12 * 8,
		})
	}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
		sets = append(sets, set{
			name:   "AVX-512",
			strips: []strip{{64, product64AVX512}, {32, product32AVX512}, {16, product16AVX512}},
			add:    addAVX512, mul: mulAVX512, mulAdd: mulAddAVX512, dots: dotsAVX512,
			gather: sparseFuncs{gather16AVX512, gather32AVX512}, scatter: sparseFuncs{scatter16AVX512, scatter32AVX512},
			exp: expAVX512, share: shareAVX512, silu: siluAVX512, ramp: rampAVX512, log: logAVX512, sin: sinAVX512, axpy: axpyAVX512, adam: adamAVX512,
			peak: peakAVX512, peakWidth: 12 * 16,
		})
	}
	return sets
}
