package ingest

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

// spool keeps any number of events in bounded memory, and gives them back as
// they came or in time order. When memory is full, its events become a run in
// a temporary file, and the runs are merged at the end.
type spool struct {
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

// spooled finds an event in packed.
type spooled struct {
	time  event.Time
	start int
}

// An event is packed as its size (4 bytes), its place and other date in varints, and then as package codec writes a message.
const (
	sizeBytes = 4
	// maxPacked is more than an event takes with every name and attribute at its limit.
	maxPacked = 32 << 10
)

func (s *spool) add(e *placed) error {
	start := len(s.packed)
	if cap(s.packed)-start < maxPacked {
		// Eightfold, since append's small steps would leave several times as much garbage.
		s.packed = append(make([]byte, 0, min(8*start, s.memory)+maxPacked), s.packed...)
	}
	b := binary.AppendUvarint(s.packed[:start+sizeBytes], uint64(e.file))
	b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(e.line)), uint64(e.index))
	s.packed = s.writer.AppendMessage(binary.AppendVarint(b, int64(e.monthFirst-e.Time)), &e.Event)
	binary.LittleEndian.PutUint32(s.packed[start:], uint32(len(s.packed)-start))
	if s.inTimeOrder {
		s.index = append(s.index, spooled{e.Time, start})
	}
	if s.count++; len(s.packed) >= s.memory {
		if err := s.spill(); err != nil {
			return fmt.Errorf("keep events in a temporary file (TMPDIR says where): %w", err)
		}
	}
	return nil
}

func packedSize(packed []byte) int { return int(binary.LittleEndian.Uint32(packed)) }

func unpack(r *codec.Reader, e *placed, packed []byte) {
	r.Open(packed[sizeBytes:])
	e.file, e.line, e.index, e.monthFirst = int(r.Uvarint()), int(r.Uvarint()), int(r.Uvarint()), event.Time(r.Varint())
	r.Message(&e.Event)
	e.monthFirst += e.Time
}

// held yields each packed event that is in memory, in the spool's order.
func (s *spool) held(yield func([]byte) bool) {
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
		return x.start - y.start
	})
	for _, e := range s.index {
		if !yield(at(e.start)) {
			return
		}
	}
}

func (s *spool) spill() (err error) {
	if s.file == nil {
		if s.file, err = createTemporary(); err != nil {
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

// drain visits every event, through a value that it reuses.
func (s *spool) drain(visit func(*placed) error) error {
	if s.file != nil {
		if err := s.spill(); err != nil {
			return err
		}
		s.packed, s.index = nil, nil
		return s.merge(visit)
	}
	var e placed
	for packed := range s.held {
		unpack(&s.reader, &e, packed)
		if err := visit(&e); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) merge(visit func(*placed) error) error {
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

func (s *spool) close() {
	if s != nil && s.file != nil {
		discard(s.file)
	}
}

// run is a stretch of the temporary file, and the next event in it.
type run struct {
	order  int
	timed  bool
	in     *bufio.Reader
	reader *codec.Reader
	head   placed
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
	return h[i].order < h[j].order
}

func (h *runs) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// createTemporary returns a file that has no name where the system allows it, so
// that a killed process leaves no users' data behind.
func createTemporary() (*os.File, error) {
	file, err := os.CreateTemp("", "nextwhen-")
	if err == nil {
		_ = os.Remove(file.Name()) // Windows refuses, and discard tries again
	}
	return file, err
}

func discard(temporary *os.File) {
	_ = temporary.Close()
	_ = os.Remove(temporary.Name())
}
