package cli

import (
	"io"
	"os"
	"sync/atomic"

	"golang.org/x/term"

	"github.com/nextwhen/nextwhen/internal/display"
)

// screen is standard output on a terminal. Formats that keep users' text exact,
// such as CSV and JSON, cannot move the cursor through it.
type screen struct {
	out io.Writer
	// bar, if not nil, is in the way of results, and ends at the first.
	bar atomic.Pointer[progress]
}

func (s *screen) Write(text []byte) (int, error) {
	if len(text) == 0 {
		return 0, nil
	}
	if bar := s.bar.Swap(nil); bar != nil {
		bar.done()
	}
	if _, err := io.WriteString(s.out, display.Lines(string(text))); err != nil {
		return 0, err
	}
	return len(text), nil
}

func isTerminal(w io.Writer) bool {
	if _, ok := w.(*screen); ok {
		return true
	}
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
