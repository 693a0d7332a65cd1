package kafka

import (
	"context"
	"errors"
	"math"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

// ErrOutOfRange is an offset that has expired, or that lies beyond the end of the log.
var ErrOutOfRange error = kafkago.OffsetOutOfRange

const (
	readCommitted = 1
	// pageGrowth is how many times its size a page may take in memory, where records are larger than in a reply.
	pageGrowth = 3
	// usualBatchBytes is Kafka's default limit on a batch. A broker sends a whole one, whatever size was asked for.
	usualBatchBytes = 1 << 20
)

// Fetch overwrites page with records from offset on, and asks the broker for about size bytes. At the end
// of the log it waits a while for more. It never reads into an open transaction, and waits out a quota.
//
// What decompresses to more than a page is kept for the next calls. That takes memory which all pages share, so a
// caller must not wait on one page's fetch while it holds another. The exception is a size of 1, which fetches one record.
func (c *Client) Fetch(ctx context.Context, log Log, offset int64, size int, wait time.Duration, page *Page) error {
	err := c.fetch(ctx, log, offset, size, wait, page)
	page.fetched = err == nil
	c.noteMissing(log.Topic, err)
	return explain(err, "Read", "topic "+log.Topic)
}

func (c *Client) fetch(ctx context.Context, log Log, offset int64, size int, wait time.Duration, page *Page) (err error) {
	atEnd := page.fetched && page.Next >= page.End
	if !page.fetched { // it sets memory aside in case the log is behind, and must not idle with that
		wait = 0
	}
	page.reset(offset)
	r := page.resume(log, offset)
	for page.Continued = r != nil; ; page.Continued = false {
		if r == nil {
			if r, err = c.request(ctx, log, offset, size, wait, page, atEnd); err != nil {
				return err
			}
		}
		err = r.fill(page, pageGrowth*size)
		page.Next, page.End, page.memory = r.next, r.end, r.memory()
		if page.Next > offset && size > 1 && (page.leased || !r.done()) {
			page.keep(ctx, r) // the next call meets any error again
			return nil
		}
		r.close()
		if page.Next > offset {
			return nil
		} else if !errors.Is(err, errNoMemory) {
			return err
		}
		r, atEnd = nil, false // it waits for the memory with none in hand, and fetches again
	}
}

// request fetches a log. One at its end shares a request with others, at the next multiple of the page's Linger.
// Any other goes alone, since only a request's first partition may exceed its size, and an error can fail them all.
func (c *Client) request(ctx context.Context, log Log, offset int64, size int, wait time.Duration, page *Page, atEnd bool) (*reply, error) {
	shared, memory, delay := c.pageMemory, 0, time.Duration(0)
	if size <= 1 {
		shared = c.recordMemory
	}
	if !atEnd {
		memory = max(page.memory, usualBatchBytes)
	} else if page.Linger > 0 {
		delay = page.Linger - time.Duration(time.Now().UnixNano())%page.Linger
	}
	lease, err := shared.reserve(ctx, memory)
	if err != nil {
		return nil, err
	}
	got, err := c.fetches.do(ctx, log, partitionFetch{wait: wait, RequestPartition: fetch.RequestPartition{
		Partition: int32(log.Partition), CurrentLeaderEpoch: -1, FetchOffset: offset, LogStartOffset: -1, PartitionMaxBytes: int32(size),
	}}, 0, delay)
	if err == nil {
		err = codeError(got.ErrorCode)
	}
	if err != nil {
		lease.shrink(0)
		return nil, err
	}
	r := &reply{
		log: log, next: offset, end: got.LastStableOffset, rest: got.Batches, aborts: newAborts(got.AbortedTransactions),
		lease: lease, excess: max(0, len(got.Batches)-size),
	}
	got.Batches = nil // the other calls in the request must not keep them alive
	if r.end < 0 {    // not every broker has transactions
		r.end = got.HighWatermark
	}
	return r, nil
}

type partitionFetch struct {
	fetch.RequestPartition
	wait time.Duration
}

func fetchAll(ctx context.Context, leader *broker, topic string, parts []partitionFetch) (map[int]*fetchedPartition, error) {
	wanted, wait := fetch.RequestTopic{Topic: topic}, parts[0].wait
	for _, part := range parts {
		wanted.Partitions, wait = append(wanted.Partitions, part.RequestPartition), min(wait, part.wait)
	}
	request := &fetch.Request{
		ReplicaID: -1, SessionEpoch: -1, IsolationLevel: readCommitted,
		// Only the partitions are limited: the embedded broker leaves out its list of aborts when the request's limit cuts it short.
		MaxWaitTime: int32(wait.Milliseconds()), MinBytes: 1, MaxBytes: math.MaxInt32, Topics: []fetch.RequestTopic{wanted},
	}
	for {
		response, err := as[*fetchResponse](leader.request(ctx, &ownResponse{Message: request, response: new(fetchResponse), version: fetchVersion}))
		if err != nil {
			return nil, err
		}
		answers := make(map[int]*fetchedPartition, len(parts))
		for _, t := range response.Topics {
			for i, p := range t.Partitions {
				answers[int(p.Partition)] = &t.Partitions[i]
			}
		}
		if len(answers) > 0 || response.ErrorCode != 0 || response.ThrottleTimeMs <= 0 {
			return answers, codeError(response.ErrorCode)
		}
		// The answer would have passed the quota. A smaller one fits sooner.
		for i := range wanted.Partitions {
			wanted.Partitions[i].PartitionMaxBytes = (wanted.Partitions[i].PartitionMaxBytes + 1) / 2
		}
	}
}
