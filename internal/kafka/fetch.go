package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
)

// ErrOutOfRange is an offset that has expired, or that lies beyond the end of the log.
var ErrOutOfRange error = kafkago.OffsetOutOfRange

const readCommitted = 1

// Header is one of a record's headers.
type Header = protocol.Header

// Record is a message that was read. A null key or value is nil.
type Record struct {
	Offset     int64
	Time       time.Time
	Key, Value []byte
	Headers    []Header
	// Leader is the epoch of the partition's leader that wrote it.
	Leader int32
	// Hidden marks a transaction's marker or a record that it aborted: it fills an offset, but is no message.
	Hidden bool
}

// Sum returns a checksum of the record and its timestamp, which is never 0. It is stored, so it must never change.
func (r *Record) Sum() uint32 {
	return max(1, crc32.Update(crc32.Update(uint32(r.Time.UnixMilli()), crc32.IEEETable, r.Key), crc32.IEEETable, r.Value))
}

// Page is a run of records from one log. Fetch reuses its memory.
type Page struct {
	Records []Record
	// Next is the offset to fetch from next. End is that of the first record not yet committed.
	Next, End int64
	// Linger is how long a fetch from the end of the log may be held back, to share a request with others.
	Linger time.Duration

	bytes []byte
	atEnd bool
}

type fetchAsk struct {
	fetch.RequestPartition
	wait time.Duration
}

// Fetch overwrites page with about size bytes of records from offset on, waiting
// a while if there are none. It never reads into an open transaction.
func (c *Client) Fetch(ctx context.Context, log Log, offset int64, size int, wait time.Duration, page *Page) error {
	// A log that is behind asks alone, since only a request's first partition may exceed
	// its size. So does one that failed, since that fails all. The rest meet on the clock's beat.
	var delay time.Duration
	if page.atEnd && page.Linger > 0 {
		delay = page.Linger - time.Duration(time.Now().UnixNano())%page.Linger
	}
	partition, err := c.fetches.ride(ctx, log, fetchAsk{wait: wait, RequestPartition: fetch.RequestPartition{
		Partition: int32(log.Partition), CurrentLeaderEpoch: -1, FetchOffset: offset, LogStartOffset: -1, PartitionMaxBytes: int32(size),
	}}, 0, delay)
	if err == nil {
		err = page.fill(partition, offset)
	}
	page.atEnd = err == nil && page.Next >= page.End
	return explain(err, "Read", "topic "+log.Topic)
}

func (c *Client) fetchAll(ctx context.Context, topic string, asks []fetchAsk) (map[int]*fetch.ResponsePartition, error) {
	wanted, wait := fetch.RequestTopic{Topic: topic}, asks[0].wait
	for _, ask := range asks {
		wanted.Partitions, wait = append(wanted.Partitions, ask.RequestPartition), min(wait, ask.wait)
	}
	response, err := roundTrip[*fetch.Response](ctx, c, &fetch.Request{
		ReplicaID: -1, SessionEpoch: -1, IsolationLevel: readCommitted,
		// Only the partitions are limited: the embedded broker leaves out its list of aborts when the request's limit cuts it short.
		MaxWaitTime: int32(wait.Milliseconds()), MinBytes: 1, MaxBytes: math.MaxInt32, Topics: []fetch.RequestTopic{wanted},
	})
	if err != nil {
		return nil, err
	}
	answers := make(map[int]*fetch.ResponsePartition, len(asks))
	for _, t := range response.Topics {
		for i, p := range t.Partitions {
			answers[int(p.Partition)] = &t.Partitions[i]
		}
	}
	return answers, codeError(response.ErrorCode)
}

func (p *Page) fill(partition *fetch.ResponsePartition, offset int64) error {
	p.Records, p.bytes, p.Next = p.Records[:0], p.bytes[:0], offset
	if partition.ErrorCode != 0 {
		return codeError(partition.ErrorCode)
	}
	if p.End = partition.LastStableOffset; p.End < 0 { // not every broker has transactions
		p.End = partition.HighWatermark
	}
	batches, ok := partition.RecordSet.Records.(*protocol.RecordStream)
	if !ok {
		return nil
	}
	aborts := newAborts(partition.AbortedTransactions)
	for _, batch := range batches.Records {
		if err := p.add(batch, aborts, offset); err != nil {
			return err
		}
	}
	// Compaction leaves batches whose last offsets are empty, and does not say how many.
	p.Next = max(p.Next, min(offset+1, p.End))
	return nil
}

func (p *Page) add(batch protocol.RecordReader, aborts *aborts, from int64) error {
	hidden, leader := false, int32(0)
	switch b := batch.(type) {
	case *protocol.ControlBatch:
		aborts.end(b.ProducerID, b.BaseOffset)
		hidden, leader, p.Next = true, b.PartitionLeaderEpoch, max(p.Next, b.BaseOffset+1)
	case *protocol.RecordBatch:
		hidden = b.Attributes.Transactional() && aborts.covers(b.ProducerID, b.BaseOffset)
		leader, p.Next = b.PartitionLeaderEpoch, max(p.Next, b.BaseOffset+1)
	}
	for {
		r, err := batch.ReadRecord()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		key, keyErr := p.take(r.Key)
		value, valueErr := p.take(r.Value)
		if err := cmp.Or(keyErr, valueErr); err != nil {
			return err
		}
		if r.Offset >= from {
			p.Records = append(p.Records, Record{Offset: r.Offset, Time: r.Time, Key: key, Value: value, Headers: r.Headers, Leader: leader, Hidden: hidden})
			p.Next = r.Offset + 1
		}
	}
}

// take copies the library's pooled bytes into the page, and releases them.
func (p *Page) take(b protocol.Bytes) ([]byte, error) {
	if b == nil {
		return nil, nil
	}
	defer b.Close()
	start, size := len(p.bytes), b.Len()
	p.bytes = slices.Grow(p.bytes, size+1)[:start+size] // one spare, so that empty is not nil
	_, err := io.ReadFull(b, p.bytes[start:])
	return p.bytes[start : start+size : start+size], err
}

// aborts follows which producers are within an aborted transaction, as batches go by in order.
type aborts struct {
	ahead []fetch.ResponseTransaction
	open  map[int64]bool
}

func newAborts(listed []fetch.ResponseTransaction) *aborts {
	slices.SortFunc(listed, func(a, b fetch.ResponseTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	return &aborts{ahead: listed, open: map[int64]bool{}}
}

func (a *aborts) covers(producer, offset int64) bool {
	for ; len(a.ahead) > 0 && a.ahead[0].FirstOffset <= offset; a.ahead = a.ahead[1:] {
		a.open[a.ahead[0].ProducerID] = true
	}
	return a.open[producer]
}

// end takes a producer's marker. It has one transaction at a time, so any marker ends that.
func (a *aborts) end(producer, offset int64) {
	if a.covers(producer, offset) {
		delete(a.open, producer)
	}
}

// Span is the offsets that a log holds: from Start to just before End.
type Span struct{ Start, End int64 }

// Spans returns the span of each log. Records in open transactions are within it.
func (c *Client) Spans(ctx context.Context, logs ...Log) (map[Log]Span, error) {
	request, spans := &listoffsets.Request{ReplicaID: -1}, map[Log]Span{}
	for _, log := range logs {
		at := listoffsets.RequestPartition{Partition: int32(log.Partition), CurrentLeaderEpoch: -1}
		start, end := at, at
		start.Timestamp, end.Timestamp = kafkago.FirstOffset, kafkago.LastOffset
		request.Topics = append(request.Topics, listoffsets.RequestTopic{Topic: log.Topic, Partitions: []listoffsets.RequestPartition{start, end}})
	}
	response, err := roundTrip[*listoffsets.Response](ctx, c, request) // the library asks each leader in turn
	if err != nil {
		return nil, fmt.Errorf("list offsets: %w", err)
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode != 0 {
				return nil, explain(codeError(p.ErrorCode), "Describe", "topic "+topic.Topic)
			}
			log := Log{Topic: topic.Topic, Partition: int(p.Partition)}
			span := spans[log]
			if p.Timestamp == kafkago.FirstOffset {
				span.Start = p.Offset
			} else {
				span.End = p.Offset
			}
			spans[log] = span
		}
	}
	return spans, nil
}
