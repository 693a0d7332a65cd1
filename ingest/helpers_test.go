package ingest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
)

// noon is the instant of most examples, and stamp is the records' own timestamp.
const noon, stamp = "2027-01-02T12:00:00Z", "2027-03-04T05:06:07Z"

var stampTime = time.Date(2027, 3, 4, 5, 6, 7, 0, time.UTC)

// show writes an event as "user type time", and then "<anonymous" if it has such an id.
// Attributes follow, as number=1, category:text and amount$1.
func show(e ingest.Event) string {
	shown := fmt.Sprintf("%s %s %s", e.User, e.Type, ingest.AppendTime(nil, e.Time, e.Undated))
	if e.Anonymous != "" {
		shown += " <" + e.Anonymous
	}
	for _, a := range e.Attributes.All() {
		shown += fmt.Sprintf(" %s%s%s", a.Name(), [...]string{event.Number: "=", event.Category: ":", event.Amount: "$"}[a.Kind()], a.Text())
	}
	return shown
}

func newDecoder(t testing.TB, options ingest.Options) *ingest.Decoder {
	t.Helper()
	d, err := ingest.NewDecoder(options)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// outcome shows all that a decoder makes of a record, joined by "; ".
func outcome(t testing.TB, d *ingest.Decoder, record ingest.Record) string {
	t.Helper()
	record.Time = stampTime
	events, skip, err := d.Decode(t.Context(), record)
	if err != nil {
		return "error: " + err.Error()
	}
	var shown []string
	for _, e := range events {
		shown = append(shown, show(e))
	}
	if skip != "" {
		shown = append(shown, "skip "+string(skip))
	}
	return strings.Join(shown, "; ")
}

// expect compares exactly, except that an error need only contain what is wanted.
func expect(t testing.TB, got, want string) {
	t.Helper()
	if part, isError := strings.CutPrefix(want, "error: "); isError && strings.HasPrefix(got, "error: ") && strings.Contains(got, part) {
		return
	}
	if got != want {
		t.Errorf("got  %.600s\nwant %.600s", got, want)
	}
}

func value(s string) ingest.Record { return ingest.Record{Value: []byte(s)} }

func headers(pairs ...string) (all []ingest.Header) {
	for pair := range slices.Chunk(pairs, 2) {
		all = append(all, ingest.Header{Key: pair[0], Value: []byte(pair[1])})
	}
	return all
}

func writeFile(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "events")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func stdin(content string) *ingest.Files {
	return &ingest.Files{Paths: []string{"-"}, Stdin: strings.NewReader(content)}
}

// readAll shows a file's events in file order, as outcome does a record's.
func readAll(t testing.TB, files *ingest.Files) string {
	t.Helper()
	var shown []string
	_, err := files.Each(t.Context(), func(e ingest.Event, _ ingest.Position) error {
		shown = append(shown, show(e))
		return nil
	})
	if err != nil {
		return "error: " + err.Error()
	}
	return strings.Join(shown, "; ")
}
