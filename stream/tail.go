package stream

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/nextwhen/nextwhen/internal/kafka"
)

// Tail calls visit with each run of a topic's messages, one call at a time and
// in order within a partition, until it fails or ctx ends. It joins no group.
func Tail(ctx context.Context, client *kafka.Client, topic string, fromStart bool, visit func([]kafka.Record) error) error {
	logs, err := client.Logs(ctx, topic)
	if err != nil {
		return err
	}
	spans, err := client.Spans(ctx, logs...)
	if err != nil {
		return err
	}
	var turn sync.Mutex
	var failure error
	group, ctx := errgroup.WithContext(ctx)
	for log, span := range spans {
		group.Go(func() error {
			page := kafka.Page{Next: span.End, Linger: lingerOver(len(logs), 0)}
			if fromStart {
				page.Next = span.Start
			}
			for {
				if err := persist(ctx, func() error { return nextPage(ctx, client, log, &page) }); err != nil {
					return err
				}
				turn.Lock()
				if failure == nil {
					failure = visit(slices.DeleteFunc(page.Records, func(r kafka.Record) bool { return r.Hidden }))
				}
				err := failure
				turn.Unlock()
				if err != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}

// nextPage fetches from page.Next, or from the log's start if that offset is gone.
func nextPage(ctx context.Context, client *kafka.Client, log kafka.Log, page *kafka.Page) error {
	from := page.Next
	err := client.Fetch(ctx, log, from, 512<<10, fetchWait, page)
	if err != nil {
		page.Next = from
	}
	if errors.Is(err, kafka.ErrOutOfRange) {
		if spans, err := client.Spans(ctx, log); err == nil {
			page.Next = spans[log].Start
		}
	}
	return err
}
