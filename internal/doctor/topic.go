package doctor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/kafka"
)

// topic samples a topic as serve would read it. If the values of its records call for
// other settings, it reports those.
func (r *Report) topic(ctx context.Context, in *config.Input, client *kafka.Client, topic string, records int) {
	source := "Topic " + topic
	sample, err := readTopic(ctx, in.Options, client, topic, records)
	if err != nil {
		r.add(source, Failed, "%v", err)
		return
	}
	found, err := ingest.Examine(ctx, in.Options, sample.first)
	switch failing := 2*sample.read.Bad > sample.read.Rows; {
	case err != nil:
		r.add(source, Failed, "%v", err)
	case failing || len(found.Notes) > 0:
		better, err := readTopic(ctx, found.Options, client, topic, records)
		if err != nil || 2*better.read.Bad > better.read.Rows {
			break
		}
		if failing {
			r.add(source, Failed, "serve needs the settings below. Without them: %v", sample.read.FirstBad)
		} else {
			r.add(source, Failed, "serve goes by the names of fields alone, so it needs the settings below")
		}
		sample = better
		sample.read.Notes = append(found.Notes, sample.read.Notes...)
	}
	sample.read.Candidates = found.Candidates
	r.examine(source, in, sample.log, sample.read)
}

// topicSample is the newest records of a topic, as some options read them.
type topicSample struct {
	log  *event.Log
	read ingest.Summary
	// first has copies of the first few megabytes.
	first     []ingest.Record
	firstSize int
	// dated and undated have the events of each kind, as a file would.
	dated, undated []byte
	unread         int
	firstUnread    error
}

func readTopic(ctx context.Context, options ingest.Options, client *kafka.Client, topic string, records int) (*topicSample, error) {
	s := &topicSample{read: ingest.Summary{Skipped: map[ingest.Skip]int{}}}
	decoder, err := ingest.NewDecoder(options)
	if err != nil {
		return nil, err
	}
	s.read.Cut, err = visitNewest(ctx, client, topic, records, func(log kafka.Log, record *kafka.Record) error {
		s.read.Rows++
		err := record.Err
		if err == nil {
			err = s.decode(ctx, decoder, record)
		}
		if err == nil || errors.Is(err, ingest.ErrUnavailable) {
			return err
		}
		if s.read.Bad++; s.read.FirstBad == nil {
			s.read.FirstBad = fmt.Errorf("%s/%d: %w", log, record.Offset, err)
		}
		return nil
	})
	if err = cmp.Or(err, decoder.CheckTimes()); err != nil {
		return nil, err
	}
	events, others := s.dated, s.undated
	if count(others) > count(events) {
		events, others = others, events
	}
	if len(others) > 0 {
		s.read.Notes = append(s.read.Notes, fmt.Sprintf("%s %s, and %s %s too small to be dates, which serve rejects among dates: "+
			"check the producers' clocks and --time-unit, or give --undated", display.Counted(count(s.dated), "event"), display.Agreeing(count(s.dated), "has a date", "have dates"), display.Count(count(s.undated)), display.Agreeing(count(s.undated), "has a time", "have times")))
	}
	if s.unread > 0 {
		s.read.Notes = append(s.read.Notes, fmt.Sprintf("values that cannot be read, and count as missing: %s. The first: %v", display.Count(s.unread), s.firstUnread))
	}
	// As a file, the events get their links, repeats and debouncing.
	files := ingest.Files{Paths: []string{"-"}, Stdin: bytes.NewReader(events), Options: ingest.Options{Debounce: options.Debounce}, Verbatim: true}
	log, asFile, err := files.Log(ctx, &event.Types{})
	maps.Copy(s.read.Skipped, asFile.Skipped)
	s.log, s.read.Layout = log, decoder.Layout()
	return s, err
}

func count(lines []byte) int { return bytes.Count(lines, []byte("\n")) }

func (s *topicSample) decode(ctx context.Context, decoder *ingest.Decoder, record *kafka.Record) error {
	const keptBytes = 4 << 20
	input := ingest.Record{Key: bytes.Clone(record.Key), Value: bytes.Clone(record.Value), Time: record.Time}
	for _, h := range record.Headers {
		input.Headers = append(input.Headers, ingest.Header{Key: strings.Clone(h.Key), Value: bytes.Clone(h.Value)})
	}
	if s.firstSize < keptBytes {
		s.first, s.firstSize = append(s.first, input), s.firstSize+len(input.Value)+100
	}
	events, skip, err := decoder.Decode(ctx, input)
	if err != nil {
		return err
	}
	if skip != "" {
		s.read.Skipped[skip]++
	}
	for _, value := range decoder.Unread() {
		s.unread, s.firstUnread = s.unread+1, cmp.Or(s.firstUnread, error(value))
	}
	for _, e := range events {
		kind := &s.dated
		if e.Undated {
			kind = &s.undated
		}
		*kind = append(ingest.AppendRecord(*kind, e), '\n')
	}
	return nil
}

// visitNewest visits about so many records, an equal number from the end of each
// partition, and reports whether there are older ones. It joins no group.
func visitNewest(ctx context.Context, client *kafka.Client, topic string, records int, visit func(kafka.Log, *kafka.Record) error) (more bool, err error) {
	logs, err := client.Logs(ctx, topic)
	if err != nil {
		return false, err
	}
	spans, err := client.Spans(ctx, logs...)
	if err != nil {
		return false, err
	}
	// Under a quota, a smaller sample will do.
	errQuota := errors.New("throttled")
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer time.AfterFunc(patience/3, func() {
		if client.Throttled() {
			giveUp(errQuota)
		}
	}).Stop()
	var page kafka.Page
	for _, log := range logs {
		span := spans[log]
		offset := max(span.Start, span.End-int64(1+(records-1)/len(logs)))
		more = more || offset > span.Start
		// An open transaction holds the committed end back.
		for end := span.End; offset < end; offset, end = page.Next, min(end, page.End) {
			if err := client.Fetch(ctx, log, offset, 1<<20, 100*time.Millisecond, &page); errors.Is(context.Cause(ctx), errQuota) {
				return true, nil
			} else if err != nil {
				return false, err
			}
			for i := range page.Records {
				if record := &page.Records[i]; !record.Hidden && record.Offset < end {
					if err := visit(log, record); err != nil {
						return false, err
					}
				}
			}
		}
	}
	return more, nil
}
