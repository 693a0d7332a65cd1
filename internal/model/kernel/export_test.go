package kernel

// Sets returns the names of the instruction sets that this machine runs, the Go twin first.
func Sets() []string {
	var names []string
	for _, s := range supported {
		names = append(names, s.name)
	}
	return names
}

// With runs f on the i-th of Sets.
func With(i int, f func()) {
	defer func(best set) { use = best }(use)
	use = supported[i]
	f()
}

// Peak does nothing but multiply-adds, and returns how many.
func Peak(rounds int) int {
	use.peak(rounds)
	return rounds * use.peakWidth
}
