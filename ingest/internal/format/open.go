package format

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

const (
	bufferSize = 64 << 10
	// maxZstdWindow is what the zstd tool itself accepts by default.
	maxZstdWindow = 128 << 20
)

// Read finds a source's compression, encoding and format, and visits its records.
func (r *Reader) Read(source io.Reader) error {
	if file, ok := source.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && startsWith(file, parquetMagic) {
			return r.readParquet(file, info.Size(), r.Progress)
		}
	}
	in := bufio.NewReaderSize(io.TeeReader(source, counter(r.Progress)), bufferSize)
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
	start, _ := in.Peek(bufferSize / 64)
	switch {
	case bytes.HasPrefix(start, []byte(parquetMagic)):
		return r.readStreamedParquet(in)
	case bytes.HasPrefix(start, []byte("PK\x03\x04")):
		return r.readWorkbook(in)
	}
	for _, other := range otherFormats {
		if bytes.HasPrefix(start[min(other.offset, len(start)):], []byte(other.magic)) {
			return notRead(other.name, other.fix)
		}
	}
	return r.readText(in)
}

const known = "CSV, JSON, Parquet, XES or xlsx"

func notRead(what, fix string) error {
	return fmt.Errorf("it is %s, and nextwhen reads %s, plain or with gzip or zstd: %s", what, known, fix)
}

const convert, unpack = "export it as Parquet or CSV", "unpack it"

// otherFormats are those that get a refusal by name.
var otherFormats = []struct {
	offset           int
	magic, name, fix string
}{
	{0, "\xd0\xcf\x11\xe0", "an old or encrypted workbook", "save it as xlsx with no password"},
	{0, "Obj\x01", "an Avro file", convert},
	{0, "ORC\x00", "an ORC file", convert}, {0, "ORC\x11", "an ORC file", convert}, {0, "ORC\x0a", "an ORC file", convert},
	{0, "ARROW1", "an Arrow file", convert},
	{0, "SQLite format 3", "a SQLite database", convert},
	{8, "DUCK\x40", "a DuckDB database", convert},
	{0, "\x89HDF", "an HDF5 file", convert},
	{0, "\x80\x02", "a Python pickle", convert}, {0, "\x80\x03", "a Python pickle", convert},
	{0, "\x80\x04", "a Python pickle", convert}, {0, "\x80\x05", "a Python pickle", convert},
	{4, "1AY&SY", "packed with bzip2", unpack},
	{0, "\xfd7zXZ", "packed with xz", unpack},
	{0, "7z\xbc\xaf", "a 7z archive", unpack},
	{257, "ustar\x00", "a tar archive", unpack}, {257, "ustar  \x00", "a tar archive", unpack},
}

// counter is told the size of what is written to it.
type counter func(bytes int64)

func (c counter) Write(p []byte) (int, error) {
	c(int64(len(p)))
	return len(p), nil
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

// CheckEncoding refuses a name that Reader.Encoding does not take.
func CheckEncoding(name string) error {
	_, err := textDecoder(name)
	return err
}

func textDecoder(name string) (transform.Transformer, error) {
	encoding, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	if err != nil {
		return nil, fmt.Errorf("unknown encoding %s: give a name such as windows-1252 or shift_jis", row.Quote(name))
	}
	if encoding == unicode.UTF8 {
		return transform.Nop, nil // its decoder would hide invalid bytes
	}
	return encoding.NewDecoder(), nil
}

// How the formats of text begin. JSON Lines may begin with a broken line, or have each record in a string.
var (
	xmlStart       = regexp.MustCompile(`^\s*<(\?xml|!|log[\s>])`)
	jsonValueStart = regexp.MustCompile(`^\s*(\[\s*([\[{\]]|$)|\{[ \t]*[\r\n]+\s*"|\{[^\r\n]*[\[{,][ \t]*[\r\n]+([ \t]|"))`)
	jsonLinesStart = regexp.MustCompile(`^\s*([^\r\n]*[\r\n]\s*)?\{\s*"|^\s*\{|^\s*"\{\s*\\"`)
)

func (r *Reader) readText(raw io.Reader) error {
	decoder, err := textDecoder(r.Encoding)
	if err != nil {
		return err
	}
	in := bufio.NewReaderSize(transform.NewReader(raw, unicode.BOMOverride(decoder)), bufferSize)
	start, err := in.Peek(bufferSize / 4)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case xmlStart.Match(start):
		r.Format = "XES"
		return r.readXES(in)
	case jsonValueStart.Match(start):
		r.Format = "JSON"
		return r.readJSONValues(in)
	case jsonLinesStart.Match(start):
		r.Format = "JSON Lines"
		return r.readLines(&lines{in: in}, func(record *Record, line string) bool {
			record.JSON = line
			return true
		})
	}
	return r.readTable(&lines{in: in})
}
