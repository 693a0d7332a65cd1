package kafka_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/internal/kafka"
)

const stamp = 1234567

// storedLog is a broker that answers every fetch with the same bytes.
type storedLog struct {
	client  *kafka.Client
	bytes   atomic.Pointer[[]byte]
	fetches atomic.Int64
}

func openStored(t testing.TB, data []byte) *storedLog {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	s := new(storedLog)
	s.bytes.Store(&data)
	broker.ControlKey(int16(kmsg.Fetch), func(r kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		s.fetches.Add(1)
		partition := kmsg.FetchResponseTopicPartition{LastStableOffset: 1 << 40, RecordBatches: *s.bytes.Load()}
		return &kmsg.FetchResponse{Version: r.GetVersion(), Topics: []kmsg.FetchResponseTopic{{Topic: "t", Partitions: []kmsg.FetchResponseTopicPartition{partition}}}}, nil, true
	})
	if s.client, err = kafka.Open(t.Context(), kafka.Options{Brokers: broker.ListenAddrs(), Topics: []string{"t"}}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.client.Close)
	return s
}

// read visits the records from one offset to another, in pages of a size.
func (s *storedLog) read(ctx context.Context, from, end int64, size int, visit func(*kafka.Record)) error {
	page := kafka.Page{Next: from}
	defer page.Release()
	for ; page.Next < end; from = page.Next {
		if err := s.client.Fetch(ctx, first, from, size, 0, &page); err != nil {
			return err
		} else if page.Next <= from {
			return fmt.Errorf("it is stuck at %d", from)
		}
		for i := range page.Records {
			visit(&page.Records[i])
		}
	}
	return nil
}

// encode returns a batch in a format, as kafka-go writes it, with offsets from 0.
func encode(format int8, codec compress.Compression, values ...[]byte) []byte {
	records := make([]protocol.Record, len(values))
	for i, value := range values {
		records[i] = protocol.Record{Time: time.UnixMilli(stamp), Key: protocol.NewBytes([]byte("k")), Value: protocol.NewBytes(value)}
	}
	var out bytes.Buffer
	set := protocol.RecordSet{Version: format, Attributes: protocol.Attributes(codec), Records: protocol.NewRecordReader(records...)}
	if _, err := set.WriteTo(&out); err != nil {
		panic(err)
	}
	if format == 1 && codec != compress.None { // the broker gives a wrapper its last offset
		binary.BigEndian.PutUint64(out.Bytes()[4:], uint64(len(values)-1))
	}
	return out.Bytes()[4:]
}

// reseal gives a changed batch its length and checksum.
func reseal(batch []byte) []byte {
	binary.BigEndian.PutUint32(batch[8:], uint32(len(batch)-12))
	binary.BigEndian.PutUint32(batch[17:], crc32.Checksum(batch[21:], crc32.MakeTable(crc32.Castagnoli)))
	return batch
}

func repeated(n, size int) [][]byte {
	values, value := make([][]byte, n), bytes.Repeat([]byte("a"), size)
	for i := range values {
		values[i] = value
	}
	return values
}

func sumOf(value []byte) uint32 {
	return crc32.Update(crc32.Update(stamp, crc32.IEEETable, []byte("k")), crc32.IEEETable, value)
}

func TestPagesOfAnySizeGiveEveryRecordOnce(t *testing.T) {
	log := openStored(t, nil)
	rapid.Check(t, func(t *rapid.T) {
		var values [][]byte
		for i, size := range rapid.SliceOfN(rapid.IntRange(0, 9000), 1, 20).Draw(t, "sizes") {
			values = append(values, bytes.Repeat([]byte{byte(i)}, size))
		}
		batch := encode(rapid.Int8Range(1, 2).Draw(t, "format"), compress.Compression(rapid.IntRange(0, 4).Draw(t, "codec")), values...)
		log.bytes.Store(new(append(batch, batch[:rapid.IntRange(0, 30).Draw(t, "start of a next batch")]...)))
		next := rapid.Int64Range(0, int64(len(values)-1)).Draw(t, "from")
		if err := log.read(t.Context(), next, int64(len(values)), rapid.IntRange(1, 20000).Draw(t, "page"), func(r *kafka.Record) {
			if r.Offset != next || r.Err != nil || r.Value == nil || !bytes.Equal(r.Value, values[next]) || r.Time.UnixMilli() != stamp || r.Sum() != sumOf(values[next]) {
				t.Fatalf("the record at %d is %+v", next, r)
			}
			next++
		}); err != nil || next != int64(len(values)) {
			t.Fatalf("it read up to %d, and gave %v", next, err)
		}
	})
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // pools last for two
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestALargeBatchIsFetchedOnceAndReadInPieces(t *testing.T) {
	for codec := compress.Gzip; codec <= compress.Zstd; codec++ {
		for _, shape := range []struct{ records, size int }{{60, 1 << 20}, {300_000, 0}} {
			log, count := openStored(t, encode(2, codec, repeated(shape.records, shape.size)...)), 0
			before, grown := liveHeap(), 0
			check(t, log.read(t.Context(), 0, int64(shape.records), 64<<10, func(r *kafka.Record) {
				if len(r.Value) == shape.size {
					count++
				}
				if r.Offset == int64(shape.records/2) {
					grown = liveHeap() - before
				}
			}))
			if count != shape.records || grown > 20<<20 || log.fetches.Load() != 1 {
				t.Errorf("%s gave %d of %d records in %d fetches, and held %d MiB", codec, count, shape.records, log.fetches.Load(), grown>>20)
			}
		}
	}
}

func TestManyReadersOfLargeRecordsTakeTurns(t *testing.T) {
	const readers, records, size = 24, 3, 10 << 20
	log := openStored(t, encode(2, compress.Zstd, repeated(records, size)...))
	var holding, most, read atomic.Int64
	var group sync.WaitGroup
	for range readers {
		group.Go(func() {
			if err := log.read(t.Context(), 0, records, 32<<10, func(r *kafka.Record) {
				most.Store(max(most.Load(), holding.Add(1)))
				defer holding.Add(-1)
				// As a processor does, to see that the log is still the same.
				var probe kafka.Page
				if log.client.Fetch(t.Context(), first, r.Offset, 1, 0, &probe) == nil && len(r.Value) == size && probe.Records[0].Sum() == r.Sum() {
					read.Add(1)
				}
			}); err != nil {
				t.Error(err)
			}
		})
	}
	if group.Wait(); read.Load() != readers*records || most.Load()*size > 48<<20 {
		t.Errorf("%d records were read, and %d held at once", read.Load(), most.Load())
	}
}

func TestStuckReadersDoNotStarveTheOthers(t *testing.T) {
	t.Parallel()
	const records = 2000
	log := openStored(t, encode(2, compress.Zstd, repeated(records, 500)...))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	pages := make([]kafka.Page, 8) // more than the memory has room for
	for i := range pages {
		check(t, log.client.Fetch(ctx, first, 0, 1000, 0, &pages[i]))
	}
	from := pages[0].Next
	if check(t, log.client.Fetch(ctx, first, from, 1000, 0, &pages[0])); pages[0].Continued || pages[0].Records[0].Offset != from {
		t.Errorf("the first went on at %d, not %d; from the reply that it had: %v", pages[0].Records[0].Offset, from, pages[0].Continued)
	}
}

func TestARecordOverALimitIsMarkedAndTheRestAreRead(t *testing.T) {
	huge := bytes.Repeat([]byte("a"), 40<<20)
	for codec := compress.None; codec <= compress.Zstd; codec++ {
		var got []string
		log := openStored(t, encode(2, codec, []byte("before"), huge, huge[:16<<20], []byte("after")))
		check(t, log.read(t.Context(), 0, 4, 1<<20, func(r *kafka.Record) {
			if got = append(got, fmt.Sprint(len(r.Value), r.Err)); r.Offset == 1 && r.Sum() != sumOf(huge) {
				t.Errorf("%s: its sum is not that of the whole record", codec)
			}
		}))
		if want := "6 <nil>, 32768 the record is over the limit of 16 MiB, 16777216 <nil>, 5 <nil>"; strings.Join(got, ", ") != want {
			t.Errorf("%s gave %q", codec, got)
		}
	}
	broker, client := open(t, nil, "")
	check(t, producer(t, broker).ProduceSync(t.Context(), &kgo.Record{Headers: make([]kgo.RecordHeader, 1000)}, &kgo.Record{Headers: make([]kgo.RecordHeader, 1001)}).FirstErr())
	var page kafka.Page
	check(t, client.Fetch(t.Context(), first, 0, 1<<20, 0, &page))
	if a, b := page.Records[0], page.Records[1]; a.Err != nil || len(a.Headers) != 1000 || !strings.Contains(fmt.Sprint(b.Err), "1000 headers") {
		t.Errorf("1,000 headers gave %v, and one more %v", a.Err, b.Err)
	}
}

func TestABatchThatCannotBeReadIsMarkedUnlessItsChecksumIsWrong(t *testing.T) {
	whole := func(codec compress.Compression) []byte { return encode(2, codec, repeated(3, 100)...) }
	withContent := func(codec compress.Compression, content string) []byte {
		return reseal(append(whole(codec)[:61], content...))
	}
	for want, batch := range map[string][]byte{
		"zstd window is over the limit":   withContent(compress.Zstd, "\x28\xb5\x2f\xfd\x00\xa0"),
		"snappy window is over the limit": withContent(compress.Snappy, "\xff\xff\xff\xff\x07"),
		"gzip":                            withContent(compress.Gzip, "this is not compressed"),
		"EOF":                             reseal(whole(compress.None)[:200]),
	} {
		var last kafka.Record
		check(t, openStored(t, batch).read(t.Context(), 0, 3, 1<<20, func(r *kafka.Record) { last = *r }))
		if last.Offset != 2 || !strings.Contains(fmt.Sprint(last.Err), want) {
			t.Errorf("the record at %d has the error %v, not %q", last.Offset, last.Err, want)
		}
	}
	flipped := whole(compress.None)
	flipped[100]++
	if err := openStored(t, flipped).read(t.Context(), 0, 3, 1<<20, nil); !strings.Contains(fmt.Sprint(err), "checksum") {
		t.Errorf("a changed byte gave %v", err)
	}
}

// Whatever a batch with a right checksum holds, reading gets past it, in order.
func FuzzBatch(f *testing.F) {
	for codec := compress.None; codec <= compress.Zstd; codec++ {
		f.Add(encode(2, codec, []byte("one"), nil, []byte("three")))
		f.Add(encode(1, codec, []byte("one"), nil, []byte("three")))
	}
	log := openStored(f, nil)
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) < 61 {
			return
		}
		batch, end := reseal(bytes.Clone(data)), int64(3)
		binary.BigEndian.PutUint64(batch, 2)
		if batch[16] %= 3; batch[16] == 2 {
			end += int64(binary.BigEndian.Uint32(batch[23:]))
		} else {
			copy(batch[17:], data[17:21])
			binary.BigEndian.PutUint32(batch[12:], crc32.ChecksumIEEE(batch[16:]))
		}
		log.bytes.Store(&batch)
		previous := int64(-1)
		check(t, log.read(t.Context(), 0, end, 100, func(r *kafka.Record) {
			if r.Offset <= previous || r.Offset >= end {
				t.Errorf("the offset %d follows %d, in a batch that ends at %d", r.Offset, previous, end)
			}
			previous = r.Offset
		}))
	})
}
