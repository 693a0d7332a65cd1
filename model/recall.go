package model

import (
	"cmp"
	"slices"
)

// Recaller is a Forecast that expects users to repeat themselves, and so can name
// the types of its history that have no row. Where types are many, new ones are routine.
type Recaller interface {
	// Recalled returns the part of Other that belongs to each such type, at the
	// silence last given to Next. Their Row is Other.
	Recalled() []Candidate
}

// Recalled returns what a forecast recalls, which is nothing unless it is a Recaller.
func Recalled(f Forecast) []Candidate {
	if recaller, ok := f.(Recaller); ok {
		return recaller.Recalled()
	}
	return nil
}

// Merge adds candidates to those that Likeliest chose, and keeps the top, best first.
func Merge(likeliest, more []Candidate, top int) []Candidate {
	if len(more) == 0 {
		return likeliest
	}
	likeliest = append(likeliest, more...)
	slices.SortStableFunc(likeliest, func(a, b Candidate) int { return cmp.Compare(b.P, a.P) })
	return likeliest[:min(max(0, top), len(likeliest))]
}
