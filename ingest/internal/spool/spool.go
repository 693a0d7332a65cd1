// Package spool keeps more events than memory holds.
package spool

import (
	"bufio"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/codec"
)

// Event is an event with its place in the files.
type Event struct {
	event.Message
	File, Line, Index int
	// MonthFirst is the time if the file's dates turn out to be month-first.
	MonthFirst event.Time
	// Order, unless 0, is shared by the lines of one order. Refund marks one that pays back.
	Order  uint64
	Refund bool
	// Rank orders the events of one instant. Those of equal rank stay as they came.
	Rank uint32
}

// Spool keeps any number of events in bounded memory, and gives them back as
// they came or in time order. When memory is full, its events become a run in
// a temporary file, and the runs are merged at the end.
type Spool struct {
	memory      int
	inTimeOrder bool
	count       int

	writer codec.Writer
	reader codec.Reader
	packed []byte
	// index is kept only for time order.
	index []spooled
	file  *os.File
	// ends has the offset at which each run ends.
	ends []int64
}

// New returns a spool that holds so many bytes in memory.
func New(memory int, inTimeOrder bool) *Spool {
	return &Spool{memory: min(memory, 1<<30), inTimeOrder: inTimeOrder, writer: codec.Writer{Standalone: true}}
}

// Sort makes the spool give its events in time order, ties as they came, and reports false if it is too late for that.
func (s *Spool) Sort() bool {
	if !s.inTimeOrder && s.file == nil {
		s.index, s.inTimeOrder = make([]spooled, 0, s.count), true
		for start := 0; start < len(s.packed); start += packedSize(s.packed[start:]) {
			s.index = append(s.index, spooled{time: event.Time(binary.LittleEndian.Uint64(s.packed[start+12:])), start: uint32(start)})
		}
	}
	return s.inTimeOrder
}

// Len returns the number of events that were added.
func (s *Spool) Len() int { return s.count }

// spooled finds an event in packed.
type spooled struct {
	time  event.Time
	rank  uint32
	start uint32
}

// An event is packed as a header of fixed width, which is quicker to read than varints: its size, file and line
// (4 bytes each), its time (8), and 1 if the rarer fields of Event follow as varints. Then comes its message, as package codec writes it.
const (
	sizeBytes, headerBytes = 4, 21
	// maxPacked is more than an event takes with every name and attribute at its limit.
	maxPacked = 32 << 10
)

// Add takes an event.
func (s *Spool) Add(e *Event) error {
	start := len(s.packed)
	if cap(s.packed)-start < maxPacked {
		// Eightfold, since append's small steps would leave several times as much garbage.
		s.packed = append(make([]byte, 0, min(8*start, s.memory)+maxPacked), s.packed...)
	}
	b := s.packed[:start+headerBytes]
	header := b[start:]
	binary.LittleEndian.PutUint32(header[4:], uint32(e.File))
	binary.LittleEndian.PutUint32(header[8:], uint32(e.Line))
	binary.LittleEndian.PutUint64(header[12:], uint64(e.Time))
	if header[20] = 0; e.Index != 0 || e.MonthFirst != e.Time || e.Order != 0 || e.Rank != 0 || e.Refund {
		rank := uint64(e.Rank) << 1
		if header[20] = 1; e.Refund {
			rank |= 1
		}
		for _, n := range [...]uint64{uint64(e.Index), uint64(e.MonthFirst - e.Time), e.Order, rank} {
			b = binary.AppendUvarint(b, n)
		}
	}
	timeless := e.Message
	timeless.Time = 0
	s.packed = s.writer.AppendMessage(b, &timeless)
	binary.LittleEndian.PutUint32(s.packed[start:], uint32(len(s.packed)-start))
	if s.inTimeOrder {
		s.index = append(s.index, spooled{e.Time, e.Rank, uint32(start)})
	}
	if s.count++; len(s.packed) >= s.memory {
		if err := s.spill(); err != nil {
			return fmt.Errorf("keep events in a temporary file (TMPDIR says where): %w", err)
		}
	}
	return nil
}

func packedSize(packed []byte) int { return int(binary.LittleEndian.Uint32(packed)) }

func unpack(r *codec.Reader, e *Event, packed []byte) {
	r.Open(packed[headerBytes:])
	e.File, e.Line = int(binary.LittleEndian.Uint32(packed[4:])), int(binary.LittleEndian.Uint32(packed[8:]))
	at := event.Time(binary.LittleEndian.Uint64(packed[12:]))
	if e.Index, e.MonthFirst, e.Order, e.Rank, e.Refund = 0, at, 0, 0, false; packed[20] == 1 {
		e.Index, e.MonthFirst, e.Order = int(r.Uvarint()), at+event.Time(r.Uvarint()), r.Uvarint()
		rank := r.Uvarint()
		e.Rank, e.Refund = uint32(rank>>1), rank&1 == 1
	}
	r.Message(&e.Message)
	e.Time = at
}

// held yields each packed event that is in memory, in the spool's order.
func (s *Spool) held(yield func([]byte) bool) {
	at := func(start int) []byte { return s.packed[start : start+packedSize(s.packed[start:])] }
	if !s.inTimeOrder {
		for start := 0; start < len(s.packed) && yield(at(start)); {
			start += packedSize(s.packed[start:])
		}
		return
	}
	slices.SortFunc(s.index, func(x, y spooled) int {
		if x.time != y.time {
			return cmp.Compare(x.time, y.time)
		}
		return cmp.Compare(uint64(x.rank)<<32|uint64(x.start), uint64(y.rank)<<32|uint64(y.start))
	})
	for _, e := range s.index {
		if !yield(at(int(e.start))) {
			return
		}
	}
}

func (s *Spool) spill() (err error) {
	if s.file == nil {
		if s.file, err = CreateTemporary(); err != nil {
			return err
		}
		s.ends = []int64{0}
	}
	out := bufio.NewWriterSize(s.file, 1<<16)
	for packed := range s.held {
		_, _ = out.Write(packed) // Flush reports it
	}
	s.ends = append(s.ends, s.ends[len(s.ends)-1]+int64(len(s.packed)))
	s.packed, s.index = s.packed[:0], s.index[:0]
	return out.Flush()
}

// Drain visits every event, through a value that it reuses.
func (s *Spool) Drain(visit func(*Event) error) error {
	if s.file != nil {
		if err := s.spill(); err != nil {
			return err
		}
		s.packed, s.index = nil, nil
		return s.merge(visit)
	}
	var e Event
	for packed := range s.held {
		unpack(&s.reader, &e, packed)
		if err := visit(&e); err != nil {
			return err
		}
	}
	return nil
}

func (s *Spool) merge(visit func(*Event) error) error {
	var open runs
	for i, start := range s.ends[:len(s.ends)-1] {
		r := &run{order: i, timed: s.inTimeOrder, in: bufio.NewReaderSize(io.NewSectionReader(s.file, start, s.ends[i+1]-start), maxPacked), reader: &s.reader}
		if err := r.next(); err == nil {
			open = append(open, r)
		} else if !errors.Is(err, io.EOF) {
			return err
		}
	}
	for heap.Init(&open); len(open) > 0; {
		if err := visit(&open[0].head); err != nil {
			return err
		}
		if err := open[0].next(); errors.Is(err, io.EOF) {
			heap.Pop(&open)
		} else if err != nil {
			return err
		} else {
			heap.Fix(&open, 0)
		}
	}
	return nil
}

// Close removes the temporary file. The spool may be nil.
func (s *Spool) Close() {
	if s != nil && s.file != nil {
		Discard(s.file)
	}
}

// run is a stretch of the temporary file, and the next event in it.
type run struct {
	order  int
	timed  bool
	in     *bufio.Reader
	reader *codec.Reader
	head   Event
}

func (r *run) next() error {
	b, err := r.in.Peek(sizeBytes)
	if err == nil {
		b, err = r.in.Peek(packedSize(b))
	}
	if err != nil {
		return err
	}
	unpack(r.reader, &r.head, b)
	_, err = r.in.Discard(len(b))
	return err
}

// runs is a heap.
type runs []*run

func (h runs) Len() int      { return len(h) }
func (h runs) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runs) Push(r any)   { *h = append(*h, r.(*run)) }

func (h runs) Less(i, j int) bool {
	if x, y := h[i].head.Time, h[j].head.Time; h[i].timed && x != y {
		return x < y
	}
	if x, y := h[i].head.Rank, h[j].head.Rank; h[i].timed && x != y {
		return x < y
	}
	return h[i].order < h[j].order
}

func (h *runs) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// CreateTemporary returns a file that has no name where the system allows it, so
// that a killed process leaves no users' data behind.
func CreateTemporary() (*os.File, error) {
	file, err := os.CreateTemp("", "nextwhen-")
	if err == nil {
		_ = os.Remove(file.Name()) // Windows refuses, and Discard tries again
	}
	return file, err
}

// Discard closes and removes a temporary file.
func Discard(temporary *os.File) {
	_ = temporary.Close()
	_ = os.Remove(temporary.Name())
}
