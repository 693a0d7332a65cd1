package kafka

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/segmentio/kafka-go/compress"
)

const (
	// maxWindow bounds what a decompressor must hold at once. It is the window of zstd's highest level.
	maxWindow = 128 << 20
	// A decompressor keeps its buffers, so only one with a window up to usualWindow is used again.
	usualWindow = 2 << 20
)

// windowOf returns how much of its output a decompressor holds for some data. If that is damaged, decompressing says so.
func windowOf(codec compress.Compression, data []byte) int {
	switch codec {
	case compress.Gzip:
		return 32 << 10
	case compress.Snappy:
		return largestSnappyBlock(data)
	case compress.Lz4:
		const blockSizeAt = 5
		if len(data) > blockSizeAt {
			return 1 << (8 + 2*(data[blockSizeAt]>>4&7))
		}
	case compress.Zstd:
		var frame zstd.Header
		if frame.Decode(data) == nil && frame.SingleSegment {
			frame.WindowSize = frame.FrameContentSize
		}
		return int(min(max(frame.WindowSize, usualWindow), maxWindow+1))
	}
	return 0
}

// largestSnappyBlock takes both forms: Java's producer frames small blocks, and librdkafka makes the batch one block.
func largestSnappyBlock(data []byte) (largest int) {
	const framed, headerSize = "\x82SNAPPY\x00", 16
	if len(data) < headerSize || !bytes.HasPrefix(data, []byte(framed)) {
		largest, _ = snappy.DecodedLen(data)
		return largest
	}
	for data = data[headerSize:]; len(data) >= 4; {
		stored := int(min(binary.BigEndian.Uint32(data), maxWindow+1))
		block := data[4:min(4+stored, len(data))]
		decoded, _ := snappy.DecodedLen(block)
		largest, data = max(largest, stored, decoded), data[4+len(block):]
	}
	return largest
}

// decompressorMemory allows for the buffers that a decompressor has beside its window.
func decompressorMemory(window int) int { return window + min(window, 1<<20) }

var zstdDecoders sync.Pool

// decompress returns a stream of data's content, and a function to call when done with it.
func decompress(codec compress.Compression, data []byte, window int) (_ io.Reader, release func(), err error) {
	var content io.Reader = bytes.NewReader(data)
	release = func() {}
	switch {
	case codec == compress.None:
		return content, release, nil
	case codec.Codec() == nil:
		return nil, nil, fmt.Errorf("the codec %d is unknown", codec)
	case window > maxWindow:
		return nil, nil, fmt.Errorf("its %s window is over the limit of %d MiB", codec, maxWindow>>20)
	case codec == compress.Zstd: // kafka-go's reader lets a later frame have any window
		decoder, ok := zstdDecoders.Get().(*zstd.Decoder)
		if !ok {
			decoder, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) // it fails only for a bad option
		}
		content, err = decoder, decoder.ResetWithOptions(content, zstd.WithDecoderMaxWindow(uint64(max(window, 4*usualWindow))))
		release = func() {
			_ = decoder.Reset(nil) // it fails only once closed
			zstdDecoders.Put(decoder)
		}
	default:
		reader := codec.Codec().NewReader(content)
		content, release = reader, func() { reader.Close() }
	}
	if window > usualWindow && codec != compress.Lz4 { // lz4 pools its buffers by their size
		release = func() {}
	}
	return content, release, err
}
