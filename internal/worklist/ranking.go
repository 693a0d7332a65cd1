package worklist

import (
	"cmp"
	"slices"
	"strings"
)

// Ranked is a user's place on a worklist, with what the caller keeps of them.
type Ranked[T any] struct {
	ID    string
	Score float64
	Item  T
}

func (a Ranked[T]) compare(b Ranked[T]) int {
	if a.Score != b.Score {
		return cmp.Compare(b.Score, a.Score)
	}
	return strings.Compare(a.ID, b.ID)
}

// Ranking gathers the users with the highest scores, and among equals the lowest ids. It holds at most twice its limit.
type Ranking[T any] struct {
	// Limit is 0 for everyone.
	Limit int
	users []Ranked[T]
	// last is the user that a new one must beat. It is nil until the list has been full.
	last *Ranked[T]
}

// Admits reports whether a user could still be listed.
func (r *Ranking[T]) Admits(id string, score float64) bool {
	return r.last == nil || Ranked[T]{ID: id, Score: score}.compare(*r.last) < 0
}

// Add offers a user. One who is offered twice is listed once.
func (r *Ranking[T]) Add(user Ranked[T]) {
	if !r.Admits(user.ID, user.Score) {
		return
	}
	if r.users = append(r.users, user); r.Limit > 0 && len(r.users)/2 >= r.Limit {
		r.Sorted()
	}
}

// Len returns the number of users that it holds.
func (r *Ranking[T]) Len() int { return len(r.users) }

// Sorted returns the users so far, best first.
func (r *Ranking[T]) Sorted() []Ranked[T] {
	slices.SortFunc(r.users, func(a, b Ranked[T]) int { return strings.Compare(a.ID, b.ID) })
	r.users = slices.CompactFunc(r.users, func(a, b Ranked[T]) bool { return a.ID == b.ID })
	if slices.SortFunc(r.users, Ranked[T].compare); r.Limit > 0 && len(r.users) >= r.Limit {
		r.users, r.last = r.users[:r.Limit], new(r.users[r.Limit-1])
	}
	return r.users
}
