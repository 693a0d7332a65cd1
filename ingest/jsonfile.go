package ingest

import (
	"bufio"
	"errors"
	"io"
)

// readJSONValues reads an array of records, or records that span lines, one record
// at a time. It only finds where each ends; the decoder judges it.
func (r *fileReader) readJSONValues(in *bufio.Reader) error {
	var (
		nest        nesting
		record      []byte
		line, start = 1, 0
		inArray     bool
	)
	flush := func() error {
		if len(record) == 0 {
			return nil
		}
		source := string(record)
		if record = record[:0]; len(source) > MaxRecordBytes {
			return r.endRow(start, errTooLarge)
		}
		return r.endRow(start, r.readJSON(source))
	}
	for {
		c, err := in.ReadByte()
		if errors.Is(err, io.EOF) {
			if inArray || nest.depth > 0 || nest.quoted {
				return finalError{r.locate(max(1, start), errors.New("the JSON that starts here is never closed: is the file cut short?"))}
			}
			return flush()
		} else if err != nil {
			return err
		}
		if c == '\n' {
			line++
		}
		between := nest.depth == 0 && !nest.quoted
		switch {
		case between && c == '[' && !inArray, between && c == ']':
			inArray, err = c == '[', flush()
		case between && (c == ',' || c <= ' '):
			err = flush()
		default:
			if len(record) == 0 {
				start = line
			}
			if len(record) <= MaxRecordBytes {
				record = append(record, c)
			}
			if nest.step(c); nest.depth <= 0 && c == '}' && !nest.quoted {
				nest, err = nesting{}, flush()
			}
		}
		if err != nil {
			return err
		}
	}
}
