package format

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/transform"

	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// readXES reads a process log. Each event's row has its attributes, and its
// trace's with "case:" before their keys, as in the CSV form of such logs.
func (r *Reader) readXES(in io.Reader) error {
	limited := &io.LimitedReader{R: in}
	tokens := xml.NewDecoder(limited)
	tokens.CharsetReader = r.xmlCharset
	var (
		path  []string
		trace row.Row
		event Record
	)
	for {
		limited.N = row.MaxBytes
		token, err := tokens.Token()
		line, _ := tokens.InputPos()
		switch {
		case limited.N == 0:
			return &LineError{line, row.ErrTooLarge}
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			name := token.Name.Local
			switch depth := len(path); {
			case depth == 0 && name != "log":
				return fmt.Errorf("it is XML, but not an XES log: its root is %s", row.Quote(name))
			case depth == row.MaxDepth:
				return &LineError{line, row.ErrTooDeep}
			case name == "trace" && depth == 1:
				trace.Truncate(0)
			case name == "event":
				event.Line = line
				event.Row.Truncate(0)
			case depth > 0 && path[depth-1] == "trace":
				addAttribute(&trace, "case:", token.Attr)
			case depth > 0 && path[depth-1] == "event":
				addAttribute(&event.Row, "", token.Attr)
			}
			path = append(path, name)
		case xml.EndElement:
			if path = path[:len(path)-1]; token.Name.Local == "trace" {
				trace.Truncate(0)
			} else if token.Name.Local == "event" {
				event.Row.AddAll(&trace)
				if err := r.Visit(&event); err != nil {
					return err
				}
			}
		}
	}
}

func addAttribute(r *row.Row, prefix string, attributes []xml.Attr) {
	value := func(name string) string {
		if at := slices.IndexFunc(attributes, func(a xml.Attr) bool { return a.Name.Local == name }); at >= 0 {
			return attributes[at].Value
		}
		return ""
	}
	if len(r.Names) <= row.MaxFields {
		r.Add(prefix+value("key"), row.TextCell(value("value")))
	}
}

// xmlCharset follows a file's own declaration, unless its text has been decoded already.
func (r *Reader) xmlCharset(name string, in io.Reader) (io.Reader, error) {
	if r.Encoding != "" || field.Loosen(name) == "utf16" {
		return in, nil
	}
	decoder, err := textDecoder(name)
	if err != nil {
		return nil, err
	}
	return transform.NewReader(in, decoder), nil
}
