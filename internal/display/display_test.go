package display_test

import (
	"math"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/internal/display"
)

func TestSpellings(t *testing.T) {
	for _, c := range [][2]string{
		{display.Text("a\x1b[2Jb\nc\u202ed"), `a\x1b[2Jb\nc\u202ed`},
		{display.Text("café 購入"), "café 購入"},
		{display.Lines("a\tb\x1b\r\n\xe8"), "a\tb\\x1b\\r\n\xe8"},
		{display.Short("/shop/items/12345", 9), "/sho…2345"},
		{display.Cell("=SUM(A1)"), "'=SUM(A1)"},
		{display.Cell("-2+3"), "'-2+3"},
		{display.Cell("@name"), "'@name"},
		{display.Cell("-17"), "-17"},
		{display.Count(21348), "21,348"},
		{display.Percent(0.6126), "61.3%"},
		{display.Seconds(38), "38s"},
		{display.Seconds(5400), "1.5h"},
		{display.Seconds(0.000277778), "278µs"},
		{display.Seconds(1500 * 86400), "1500d"},
		{display.Seconds(math.Inf(1)), "unknown"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestTextOfAnyBytesIsHarmless(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		got := display.Text(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text"))
		if !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestTableAlignsWideAndEscapedCells(t *testing.T) {
	var got strings.Builder
	if err := display.Table(&got, [][]string{{"type", "n"}, {"購入", "1"}, {"a\tb\n", "2"}}); err != nil {
		t.Fatal(err)
	}
	if want := "type    n\n購入    1\na\\tb\\n  2\n"; got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

func TestCountedAgreesWithItsNumber(t *testing.T) {
	for n, want := range map[int]string{0: "0 alerts", 1: "1 alert", 2: "2 alerts", 1001: "1,001 alerts"} {
		if got := display.Counted(n, "alert"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
