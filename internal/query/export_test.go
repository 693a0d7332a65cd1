package query

// KeptTypes returns the number of types that the viewer holds on to between answers.
func (v *Viewer) KeptTypes() int {
	oracle, ok := v.idle.Get().(*keptOracle)
	if !ok {
		return 0
	}
	defer v.idle.Put(oracle)
	return oracle.types.Len()
}
