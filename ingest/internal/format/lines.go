package format

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// lines splits text at LF, CR LF or a lone CR. Lines are slices of large blocks,
// so that they cost no allocation each.
type lines struct {
	in io.Reader
	// number is that of the last line returned.
	number int
	// block is the text not yet returned. lf is where its first LF is, or its length; or negative if unknown.
	block string
	lf    int
	// again has the lines that were put back, the next one last.
	again []string
	// tooLargeNext is set if a line over the limit follows those.
	tooLargeNext bool
	buffer       []byte
	err          error
}

// next returns a line without its end, or io.EOF. For a line over the limit it
// returns row.ErrTooLarge, and the reading can go on.
func (l *lines) next() (string, error) {
	if n := len(l.again); n > 0 {
		line := l.again[n-1]
		l.again, l.number = l.again[:n-1], l.number+1
		return line, nil
	}
	if l.tooLargeNext {
		l.tooLargeNext, l.number = false, l.number+1
		return "", row.ErrTooLarge
	}
	tooLarge := false
	for {
		end, width := l.findEnd()
		// A CR at the end of the block may have its LF in the next.
		complete := width > 0 && (end+1 < len(l.block) || l.block[end] == '\n')
		if complete || errors.Is(l.err, io.EOF) && (l.block != "" || tooLarge) {
			line := l.block[:end]
			l.block, l.lf, l.number = l.block[end+width:], l.lf-end-width, l.number+1
			if tooLarge || len(line) > row.MaxBytes {
				return "", row.ErrTooLarge
			}
			return line, nil
		}
		if l.err != nil {
			return "", l.err
		}
		if end > row.MaxBytes {
			l.block, tooLarge = l.block[end:], true
		}
		l.fill()
	}
}

// findEnd returns where the first line of the block ends, and the width of its line end.
func (l *lines) findEnd() (end, width int) {
	if l.lf < 0 {
		if l.lf = strings.IndexByte(l.block, '\n'); l.lf < 0 {
			l.lf = len(l.block)
		}
	}
	end = l.lf
	if cr := strings.IndexByte(l.block[:end], '\r'); cr >= 0 {
		if cr+1 == end && end < len(l.block) {
			return cr, 2
		}
		return cr, 1
	}
	return end, min(1, len(l.block)-end)
}

func (l *lines) fill() {
	// Doubling keeps the copying of a long line linear.
	size := len(l.block) + max(bufferSize, min(len(l.block), row.MaxBytes+2-len(l.block)))
	l.buffer = append(slices.Grow(l.buffer[:0], size), l.block...)
	for len(l.buffer) < size && l.err == nil {
		var n int
		n, l.err = l.in.Read(l.buffer[len(l.buffer):size])
		l.buffer = l.buffer[:len(l.buffer)+n]
	}
	l.block, l.lf = string(l.buffer), -1
}

// peek returns the next lines, up to so many that are not blank, and leaves them to be read again.
func (l *lines) peek(most int) (first []string, err error) {
	for size, blank := 0, 0; len(first)-blank < most && size < row.MaxBytes; {
		line, err := l.next()
		if errors.Is(err, row.ErrTooLarge) && len(first) > blank {
			l.tooLargeNext, l.number = true, l.number-1
		}
		if l.tooLargeNext || errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if first, size = append(first, line), size+len(line)+16; strings.TrimSpace(line) == "" {
			blank++
		}
	}
	l.putBack(first)
	return first, nil
}

// putBack makes next return these lines again.
func (l *lines) putBack(read []string) {
	for _, line := range slices.Backward(read) {
		l.again = append(l.again, line)
	}
	l.number -= len(read)
}

// readLines makes a record of each line that is not blank. fill reports false for one that is only layout.
func (r *Reader) readLines(in *lines, fill func(record *Record, line string) bool) error {
	var record Record
	for {
		line, err := in.next()
		record = Record{Line: in.number, Err: err}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, row.ErrTooLarge):
		case err != nil:
			return err
		case strings.TrimSpace(line) == "" || !fill(&record, line):
			continue
		}
		if err := r.Visit(&record); err != nil {
			return err
		}
	}
}
