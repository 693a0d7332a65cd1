package doctor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/kafka"
)

// topic samples a topic as serve would read it. If most of that fails and guessing
// the fields does better, it reports the settings that serve needs.
func (r *Report) topic(ctx context.Context, in *config.Input, client *kafka.Client, topic string, records int) {
	source := "Topic " + topic
	log, read, err := readTopic(ctx, in.Options, client, topic, records)
	if err == nil && 2*read.Bad > read.Rows {
		guessing := in.Options
		guessing.Guess = true
		if guessedLog, guessed, err := readTopic(ctx, guessing, client, topic, records); err == nil && 2*guessed.Bad <= guessed.Rows {
			r.add(source, Failed, "serve needs the settings below. Without them: %v", read.FirstBad)
			log, read = guessedLog, guessed
		}
	}
	if err != nil {
		r.add(source, Failed, "%v", err)
		return
	}
	r.examine(source, in, log, read)
}

func readTopic(ctx context.Context, options ingest.Options, client *kafka.Client, topic string, records int) (*event.Log, ingest.Summary, error) {
	read := ingest.Summary{Skipped: map[ingest.Skip]int{}}
	decoder, err := ingest.NewDecoder(options)
	if err != nil {
		return nil, read, err
	}
	var plain []byte
	read.Cut, err = visitNewest(ctx, client, topic, records, func(log kafka.Log, record *kafka.Record) error {
		read.Rows++
		input := ingest.Record{Key: record.Key, Value: record.Value, Time: record.Time}
		for _, h := range record.Headers {
			input.Headers = append(input.Headers, ingest.Header(h))
		}
		events, skip, err := []ingest.Event(nil), ingest.Skip(""), record.Err
		if err == nil {
			events, skip, err = decoder.Decode(ctx, input)
		}
		switch {
		case errors.Is(err, ingest.ErrUnavailable):
			return err
		case err != nil:
			if read.Bad++; read.FirstBad == nil {
				read.FirstBad = fmt.Errorf("%s/%d: %w", log, record.Offset, err)
			}
		case skip != "":
			read.Skipped[skip]++
		}
		for _, e := range events {
			plain = append(ingest.AppendRecord(plain, e), '\n')
		}
		return nil
	})
	if err = cmp.Or(err, decoder.CheckTimes()); err != nil {
		return nil, read, err
	}
	// As a file, the events get their links, repeats and debouncing.
	files := ingest.Files{Paths: []string{"-"}, Stdin: bytes.NewReader(plain), Options: ingest.Options{Debounce: options.Debounce}, SkipBad: true}
	log, asFile, err := files.Log(ctx, &event.Types{})
	if folded := asFile.Skipped[ingest.Debounced]; folded > 0 {
		read.Skipped[ingest.Debounced] = folded
	}
	read.Layout = decoder.Layout()
	return log, read, err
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
