package ingest

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/transform"
)

// readXES reads a process log. Each event's row has its attributes, and its
// trace's with "case:" before their keys, as in the CSV form of such logs.
func (r *fileReader) readXES(in io.Reader) error {
	limited := &io.LimitedReader{R: in}
	tokens := xml.NewDecoder(limited)
	tokens.CharsetReader = r.xmlCharset
	var (
		path  []string
		trace row
		start int
	)
	for {
		limited.N = MaxRecordBytes
		token, err := tokens.Token()
		line, _ := tokens.InputPos()
		switch {
		case limited.N == 0:
			return finalError{r.locate(line, errTooLarge)}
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
				return fmt.Errorf("it is XML, but not an XES log: its root is %s", quote(name))
			case depth == MaxDepth:
				return finalError{r.locate(line, errTooDeep)}
			case name == "trace" && depth == 1:
				trace.truncate(0)
			case name == "event":
				start = line
			case depth > 0 && path[depth-1] == "trace":
				addAttribute(&trace, "case:", token.Attr)
			case depth > 0 && path[depth-1] == "event":
				addAttribute(&r.row, "", token.Attr)
			}
			path = append(path, name)
		case xml.EndElement:
			if path = path[:len(path)-1]; token.Name.Local == "trace" {
				trace.truncate(0)
			} else if token.Name.Local == "event" {
				r.row.names, r.row.cells = append(r.row.names, trace.names...), append(r.row.cells, trace.cells...)
				if err := r.endRow(start, r.readRow(&r.row, r.preset)); err != nil {
					return err
				}
			}
		}
	}
}

func addAttribute(r *row, prefix string, attributes []xml.Attr) {
	value := func(name string) string {
		if at := slices.IndexFunc(attributes, func(a xml.Attr) bool { return a.Name.Local == name }); at >= 0 {
			return attributes[at].Value
		}
		return ""
	}
	if len(r.names) <= MaxFields {
		r.add(prefix+value("key"), cell{value("value"), text})
	}
}

// xmlCharset follows a file's own declaration, unless its text has been decoded already.
func (r *fileReader) xmlCharset(name string, in io.Reader) (io.Reader, error) {
	if r.files.Encoding != "" || loosen(name) == "utf16" {
		return in, nil
	}
	decoder, err := textDecoder(name)
	if err != nil {
		return nil, err
	}
	return transform.NewReader(in, decoder), nil
}
