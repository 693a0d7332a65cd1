package ingest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	bufferSize = 64 << 10
	// maxZstdWindow is what the zstd tool itself accepts by default.
	maxZstdWindow = 128 << 20
)

// open finds a file's compression, encoding and format, and reads it.
func (r *fileReader) open(meter *meter) error {
	source, path := r.files.Stdin, r.files.Paths[r.file]
	if path != "-" {
		file, err := os.Open(path)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return pathErr.Err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return errors.New("it is a directory: name the files in it")
		} else if err == nil && info.Mode().IsRegular() && startsWith(file, parquetMagic) {
			return r.readParquet(file, info.Size(), meter)
		}
		source = file
	}
	in := bufio.NewReaderSize(io.TeeReader(source, meter), bufferSize)
	switch start, _ := in.Peek(4); {
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		unpacked, err := gzip.NewReader(in)
		if err != nil {
			return fmt.Errorf("the compressed data is damaged or cut short: %w", err)
		}
		in = bufio.NewReaderSize(decompressed{unpacked}, bufferSize)
	case string(start) == "\x28\xb5\x2f\xfd", string(start) == "\x50\x2a\x4d\x18":
		unpacked, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return err
		}
		defer unpacked.Close()
		in = bufio.NewReaderSize(decompressed{unpacked}, bufferSize)
	}
	switch start, _ := in.Peek(4); string(start) {
	case parquetMagic:
		return r.readStreamedParquet(in)
	case "PK\x03\x04", "\xd0\xcf\x11\xe0":
		return errors.New("it is a zip archive or a workbook: unpack it, or save it as CSV")
	}
	return r.readText(in)
}

func startsWith(file *os.File, magic string) bool {
	start := make([]byte, len(magic))
	_, err := file.ReadAt(start, 0)
	return err == nil && string(start) == magic
}

// decompressed says where its errors come from.
type decompressed struct{ io.Reader }

func (d decompressed) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("the compressed data is damaged or cut short: %w", err)
	}
	return n, err
}

// CheckEncoding refuses a name that Files.Encoding does not take.
func CheckEncoding(name string) error {
	_, err := textDecoder(name)
	return err
}

func textDecoder(name string) (transform.Transformer, error) {
	encoding, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	if err != nil {
		return nil, fmt.Errorf("unknown encoding %s: give a name such as windows-1252 or shift_jis", quote(name))
	}
	if encoding == unicode.UTF8 {
		return transform.Nop, nil // its decoder would hide invalid bytes
	}
	return encoding.NewDecoder(), nil
}

// How the formats of text begin. JSON Lines may begin with a broken line.
var (
	xmlStart       = regexp.MustCompile(`^\s*<(\?xml|!|log[\s>])`)
	jsonValueStart = regexp.MustCompile(`^\s*(\[\s*([\[{\]]|$)|\{[ \t]*[\r\n]+\s*"|\{[^\r\n]*[\[{,][ \t]*[\r\n]+([ \t]|"))`)
	jsonLinesStart = regexp.MustCompile(`^\s*([^\r\n]*[\r\n]\s*)?\{\s*"|^\s*\{`)
)

func (r *fileReader) readText(raw io.Reader) error {
	decoder, err := textDecoder(r.files.Encoding)
	if err != nil {
		return err
	}
	in := bufio.NewReaderSize(transform.NewReader(raw, unicode.BOMOverride(decoder)), bufferSize)
	start, err := in.Peek(bufferSize / 4)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case xmlStart.Match(start):
		r.summary.Format = "XES"
		return r.readXES(in)
	case jsonValueStart.Match(start):
		r.summary.Format = "JSON"
		return r.readJSONValues(in)
	case jsonLinesStart.Match(start):
		r.summary.Format = "JSON Lines"
		return r.readLines(&lines{in: in}, r.readJSON)
	}
	return r.readTable(&lines{in: in})
}

// meter turns the bytes that are read into a share of all the files'.
type meter struct {
	done, total int64
	report      func(share float64)
}

func newMeter(paths []string, report func(float64)) *meter {
	m := &meter{report: report}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			m.total += info.Size()
		}
	}
	return m
}

func (m *meter) Write(p []byte) (int, error) {
	m.add(int64(len(p)))
	return len(p), nil
}

func (m *meter) add(n int64) {
	if m.done += n; m.total > 0 {
		m.report(min(1, float64(m.done)/float64(m.total)))
	}
}
