// Package timeline makes sense of the times of whole files: the order of ties, dates that
// stray from the rest, the hour that clocks repeat, and the lines that make one order.
package timeline

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/nextwhen/nextwhen/event"
)

// Direction counts the steps in time between rows that follow each other.
type Direction struct{ forward, backward int }

func (d *Direction) add(from, to event.Time) {
	if to > from {
		d.forward++
	} else if to < from {
		d.backward++
	}
}

// A few late rows do not make a file unsorted.
func (d *Direction) rises() bool { return 20*d.backward <= d.forward }
func (d *Direction) falls() bool { return 20*d.forward < d.backward }

// Layout watches the rows of files go by, to tell how they were sorted. The order
// of events with the same time is evidence only if no sorting has put it there.
type Layout struct {
	last event.Event
	// all is of any two rows of the file in hand, and own of one user's.
	all, own Direction
	rows     int

	// Steps from one type to another: any, at one time, of one user, and of one user at one time.
	blocks, tied, ofUser, tiedOfUser steps
	// tiesAcrossUsers counts the steps of tied that are between two users.
	tiesAcrossUsers int
	// backInTime counts the steps of ofUser that go back.
	backInTime int
	// up and down count, by name, each user's steps to another type at another time. latest has their last events.
	up, down, followed int
	latest             map[string]event.Event
	// stepsBack counts all steps back in time, and runs those of one user that stay with a type.
	stepsBack, runs int
}

// steps gathers pairs of types, until it has seen one in both orders.
type steps struct {
	pairs map[[2]string]bool
	// changes counts the steps between different types.
	changes  int
	bothWays bool
}

func (s *steps) add(from, to string) {
	const mostPairs = 1 << 14
	if s.bothWays {
		return
	}
	if s.pairs == nil {
		s.pairs = map[[2]string]bool{}
	}
	if !s.pairs[[2]string{from, to}] {
		s.bothWays = s.pairs[[2]string{to, from}] || len(s.pairs) == mostPairs
		s.pairs[[2]string{strings.Clone(from), strings.Clone(to)}] = true // they may be slices of a large buffer
	}
	if from != to {
		s.changes++
	}
}

// NextFile starts to watch another file.
func (l *Layout) NextFile() { l.all, l.own, l.last.User = Direction{}, Direction{}, "" }

// Add takes the next event.
func (l *Layout) Add(e *event.Event) {
	last := &l.last
	sameUser, sameTime, sameType := e.User == last.User, e.Time == last.Time, e.Type == last.Type
	if l.rows++; l.rows > 1 && e.Time < last.Time {
		l.stepsBack++
	}
	if last.User != "" {
		l.all.add(last.Time, e.Time)
	}
	if sameUser {
		l.own.add(last.Time, e.Time)
	}
	if !sameType && l.rows > 1 {
		l.addChange(e, sameUser, sameTime)
	} else if sameUser {
		if l.runs++; sameTime && l.rows < watchedRows {
			l.tiedOfUser.add(last.Type, e.Type)
		}
	}
	if l.tiedOfUser.changes > 0 && !l.tiedOfUser.bothWays && l.followed < watchedRows {
		l.follow(e)
	}
	last.User, last.Type, last.Time = e.User, e.Type, e.Time
}

// follow counts a user's step, even if the rows of others lie between.
func (l *Layout) follow(e *event.Event) {
	if l.followed++; l.latest == nil {
		l.latest = map[string]event.Event{}
	}
	switch last, seen := l.latest[e.User]; {
	case !seen || last.Time == e.Time:
	case last.Type < e.Type:
		l.up++
	case last.Type > e.Type:
		l.down++
	}
	l.latest[strings.Clone(e.User)] = event.Event{Type: strings.Clone(e.Type), Time: e.Time}
}

// watchedRows is for how many rows the costlier counts are kept up.
const watchedRows = 10_000

func (l *Layout) addChange(e *event.Event, sameUser, sameTime bool) {
	from, to := l.last.Type, e.Type
	if l.blocks.changes == len(l.blocks.pairs) {
		l.blocks.add(from, to)
	}
	if sameTime {
		l.tied.add(from, to)
	}
	if sameUser {
		l.ofUser.add(from, to)
	}
	switch {
	case sameTime && sameUser:
		l.tiedOfUser.add(from, to)
	case sameTime:
		l.tiesAcrossUsers++
	case sameUser && e.Time < l.last.Time:
		l.backInTime++
	}
}

// NewestFirst reports whether the file in hand runs back in time, as a whole or for each user.
func (l *Layout) NewestFirst() bool {
	// Each user's rows must be together for their direction to count.
	grouped := l.own.backward > 2 && l.own.backward >= l.all.forward
	return l.all.falls() && (l.all.backward > 1 || l.rows <= 3) || l.own.falls() && grouped
}

// enoughSteps is how many it takes to rule out chance.
const enoughSteps = 20

// ByType reports whether the rows were sorted by type, so that the order of ties says nothing.
// If not, suspect is set if the ties are in order of name all the same.
func (l *Layout) ByType() (sorted, suspect bool) {
	switch b := &l.blocks; {
	case b.changes > 0 && b.changes == len(b.pairs) && !b.bothWays && l.rows >= enoughSteps*(b.changes+1) && l.stepsBack >= b.changes:
		return true, false // each type in one piece, as from one file for each
	case !l.tied.bothWays && l.tiesAcrossUsers >= enoughSteps && 2*l.tiesAcrossUsers > l.tied.changes && l.tied.nameOrder() != 0:
		return true, false // by time, and then by type
	case !l.ofUser.bothWays && min(l.backInTime, l.runs) >= enoughSteps && !l.own.falls():
		return true, false // by user, and then by type
	}
	ties := &l.tiedOfUser
	order := ties.nameOrder()
	if ties.bothWays || ties.changes < enoughSteps || order == 0 {
		return false, false
	}
	// A process whose steps are named in their order keeps to that at different times too.
	if with := []int{l.down, 0, l.up}[order+1]; l.up+l.down >= enoughSteps && 4*with > 3*(l.up+l.down) {
		return false, false
	}
	// One in 24 real orders of four types is that of their names. Types that also tie with themselves show a coarse clock, and no process.
	coarse := true
	for pair := range ties.pairs {
		coarse = coarse && ties.pairs[[2]string{pair[0], pair[0]}] && ties.pairs[[2]string{pair[1], pair[1]}]
	}
	return ties.kinds() >= 6 || coarse, ties.kinds() >= 3
}

// kinds counts the pairs of different types.
func (s *steps) kinds() (count int) {
	for pair := range s.pairs {
		if pair[0] != pair[1] {
			count++
		}
	}
	return count
}

// nameOrder returns 1 if every step goes to a later name, by any usual way of sorting, -1 if to an earlier one, and otherwise 0.
func (s *steps) nameOrder() int {
	for _, compare := range []func(a, b string) int{strings.Compare, compareFolded, compareNumbered} {
		var rising, falling bool
		for pair := range s.pairs {
			order := compare(pair[0], pair[1])
			rising, falling = rising || order < 0, falling || order > 0
		}
		if rising && !falling {
			return 1
		} else if falling && !rising && s.kinds() > 1 { // one pair is always in some order, and few exports sort names downwards
			return -1
		}
	}
	return 0
}

func compareFolded(a, b string) int {
	return strings.Compare(strings.ToLower(a), strings.ToLower(b))
}

// compareNumbered puts t2 before t10.
func compareNumbered(a, b string) int {
	stemA, stemB := strings.TrimRight(a, "0123456789"), strings.TrimRight(b, "0123456789")
	numberA, _ := strconv.Atoi(a[len(stemA):])
	numberB, _ := strconv.Atoi(b[len(stemB):])
	return cmp.Or(strings.Compare(stemA, stemB), cmp.Compare(numberA, numberB))
}
