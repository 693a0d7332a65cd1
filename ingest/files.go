package ingest

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/format"
	"github.com/nextwhen/nextwhen/ingest/internal/spool"
)

// Files reads events from files, whose formats and compression their content tells.
type Files struct {
	// Paths are read in order. A folder stands for the files under it, and "-" is Stdin.
	Paths   []string
	Options Options
	Stdin   io.Reader
	// Encoding names the character set of text without a byte order mark. Empty is UTF-8.
	Encoding string
	// SkipBad counts and skips the rows that would stop the reading.
	SkipBad bool
	// Ties says how to order the events of one instant. By default, the way that the rows were sorted tells.
	Ties Ties
	// KeepStrays keeps the events whose dates are too far from all others to be believed.
	KeepStrays bool
	// UntilEnd makes InTimeOrder leave out the strays after the end of observation, as End finds it.
	UntilEnd bool
	// Verbatim takes records that AppendRecord wrote as a topic does: with all their attributes, and in their order.
	Verbatim bool
	// Describe fills in the summary's Candidates.
	Describe bool
	// MaxRows, unless 0, ends the reading after about so many rows.
	MaxRows int
	// MaxEvents, unless 0, makes Log keep a sample of whole users that has about so many events.
	MaxEvents int
	// Limits are those of the histories that Log's sequences will be cut into. The zero value is the default.
	Limits event.Limits
	// Memory is how many bytes of events are held before they go to a temporary file. 0 means 64 MiB.
	Memory int
	// Progress, if not nil, is told the share of the work that is done.
	Progress func(share float64)
}

// CheckEncoding refuses a name that Files.Encoding does not take.
func CheckEncoding(name string) error { return format.CheckEncoding(name) }

// Position is where an event was read.
type Position struct {
	File string
	// Line counts from 1. In a Parquet file or a workbook, it counts rows.
	Line int
	// Index counts, from 0, the events before this one that were on the same line.
	Index int
}

// String gives file:line, and file:line.index for the later events of a line.
func (p Position) String() string {
	name := p.File + ":" + strconv.Itoa(p.Line)
	if p.Index > 0 {
		name += "." + strconv.Itoa(p.Index)
	}
	return name
}

// Summary says what was read.
type Summary struct {
	// Rows counts every row, and Events the events in them, without links, strays and the further lines of orders.
	Rows, Events int
	// Skipped counts the rows left out on purpose.
	Skipped map[Skip]int
	// Bad counts the rows that SkipBad skipped.
	Bad int
	// FirstBad is the position and cause of the first of them.
	FirstBad error
	// Notes say, each in a sentence, what else was left out or decided.
	Notes []string
	// End is the time of the last event that InTimeOrder visited, but for strays.
	End event.Time
	// Sampled is the share of users that Log kept, or 0 if it kept all.
	Sampled float64
	// Cut is set if MaxRows ended the reading.
	Cut, Undated bool
	// Format and Layout describe the last file, and Candidates the first.
	Format     string
	Layout     Layout
	Candidates []Candidate
}

func (s *Summary) note(text string) {
	if !slices.Contains(s.Notes, text) {
		s.Notes = append(s.Notes, text)
	}
}

// Add adds the counts and notes of other files.
func (s *Summary) Add(other *Summary) {
	s.Rows, s.Events, s.Bad, s.FirstBad = s.Rows+other.Rows, s.Events+other.Events, s.Bad+other.Bad, cmp.Or(s.FirstBad, other.FirstBad)
	for skip, count := range other.Skipped {
		s.skip(skip, count)
	}
	for _, note := range other.Notes {
		s.note(note)
	}
}

func (s *Summary) skip(kind Skip, count int) {
	if s.Skipped == nil {
		s.Skipped = map[Skip]int{}
	}
	if count > 0 {
		s.Skipped[kind] += count
	}
}

// Each visits the events of every row in file order, with the lines of an order still apart.
// An event's strings may be slices of a larger buffer.
func (f *Files) Each(ctx context.Context, visit func(Event, Position) error) (Summary, error) {
	r := f.newReading(ctx)
	err := r.each(1, func(e *spool.Event) error { return visit(e.Message, r.position(e)) })
	return r.summary, err
}

// InTimeOrder visits every event in time order. It reads all the files first.
func (f *Files) InTimeOrder(ctx context.Context, visit func(Event, Position) error) (Summary, error) {
	const readingShare = 0.25
	r, all := f.newReading(ctx), f.newSpool(true)
	defer all.Close()
	err := r.each(readingShare, all.Add)
	if err == nil {
		var repeats repeatCounter
		until := r.days.Observed().Until
		err = r.arranged(all, readingShare, func(e *spool.Event) error {
			if repeats.add(&e.Event); e.Time < until && !e.LinkOnly() {
				r.summary.End = e.Time
			}
			return visit(e.Message, r.position(e))
		})
		r.summary.skip(Repeated, repeats.count)
	}
	return r.summary, err
}

// repeatCounter counts the events, in time order, that a history will drop as repeats.
type repeatCounter struct {
	count int
	// first is the first event of the instant, and others has the rest.
	first  userID
	time   event.Time
	others map[userID]bool
}

type userID struct {
	user string
	id   uint32
}

func (c *repeatCounter) add(e *event.Event) {
	switch key := (userID{e.User, e.ID}); {
	case e.ID == 0 || e.Type == "":
	case e.Time != c.time || c.first.id == 0:
		c.first, c.time, c.others = key, e.Time, nil
	case key == c.first || c.others[key]:
		c.count++
	case c.others == nil:
		c.others = map[userID]bool{key: true}
	default:
		c.others[key] = true
	}
}

func (f *Files) newSpool(inTimeOrder bool) *spool.Spool {
	return spool.New(cmp.Or(f.Memory, 64<<20), inTimeOrder)
}
