package format

import (
	"bufio"
	"errors"
	"io"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// readJSONValues reads an array of records, or records that span lines, one record
// at a time. It only finds where each ends; the decoder judges it.
func (r *Reader) readJSONValues(in *bufio.Reader) error {
	var (
		nest        row.Nesting
		record      []byte
		line, start = 1, 0
		inArray     bool
		found       Record
	)
	flush := func() error {
		if len(record) == 0 {
			return nil
		}
		source := string(record)
		if record = record[:0]; len(source) > row.MaxBytes {
			return r.Visit(&Record{Line: start, Err: row.ErrTooLarge})
		}
		found = Record{Line: start, JSON: source}
		return r.Visit(&found)
	}
	for {
		c, err := in.ReadByte()
		if errors.Is(err, io.EOF) {
			if inArray || nest.Depth > 0 || nest.Quoted {
				return &LineError{max(1, start), errors.New("the JSON that starts here is never closed: is the file cut short?")}
			}
			return flush()
		} else if err != nil {
			return err
		}
		if c == '\n' {
			line++
		}
		between := nest.Depth == 0 && !nest.Quoted
		switch {
		case between && c == '[' && !inArray, between && c == ']':
			inArray, err = c == '[', flush()
		case between && (c == ',' || c <= ' '):
			err = flush()
		default:
			if len(record) == 0 {
				start = line
			}
			if len(record) <= row.MaxBytes {
				record = append(record, c)
			}
			if nest.Step(c); nest.Depth <= 0 && c == '}' && !nest.Quoted {
				nest, err = row.Nesting{}, flush()
			}
		}
		if err != nil {
			return err
		}
	}
}
