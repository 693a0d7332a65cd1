package numeral_test

import (
	"math"
	"strings"
	"testing"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/ingest/internal/numeral"
)

func TestPricesAsEachLocaleWritesThem(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		want := float64(rapid.Int64Range(-1e11, 1e11).Draw(r, "cents")) / 100
		locale := rapid.SampledFrom([]string{"en", "de", "fr", "de-CH", "en-IN", "sv"}).Draw(r, "locale")
		text := message.NewPrinter(language.MustParse(locale)).Sprintf("%.2f", want)
		if n, ok := numeral.Parse(text); !ok || n.Doubtful != 0 || n.Value(0) != want {
			r.Fatalf("%q gave %+v, %v", text, n, ok)
		}
	})
}

func FuzzParse(f *testing.F) {
	for text := range strings.FieldsSeq("1,234.5 (€1.234,50) 1e-5 -.5% 1'000 1,234 ,") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if n, ok := numeral.Parse(text); ok && (math.IsNaN(n.Value(numeral.Point)) || math.IsInf(n.Value(numeral.Comma), 0) || !strings.ContainsAny(text, "0123456789")) {
			t.Fatalf("%q gave %+v", text, n)
		}
	})
}
