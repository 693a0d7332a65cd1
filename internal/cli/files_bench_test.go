package cli_test

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/cli"
)

// BenchmarkFileCommands times whole commands on 22 types. The figures to compare
// are those of one command between families, with -cpu 1.
func BenchmarkFileCommands(b *testing.B) {
	const events = 5000 * 100
	dir := b.TempDir()
	nextwhen := func(b *testing.B, args ...string) {
		var stderr strings.Builder
		if cli.Run(b.Context(), args, nil, io.Discard, &stderr) != 0 {
			b.Fatal(&stderr)
		}
	}
	small, large := filepath.Join(dir, "small.csv"), filepath.Join(dir, "large.csv")
	nextwhen(b, "simulate", "planted", "--types", "22", "--events", "100", "--users", "300", "-o", small)
	nextwhen(b, "simulate", "planted", "--types", "22", "--events", "100", "--users", "5000", "-o", large)
	for _, family := range []string{"markov", "attention"} {
		model := filepath.Join(dir, family)
		nextwhen(b, "train", small, "--family", family, "-o", model)
		for _, command := range []string{"predict", "predict --format=csv", "predict --last", "evaluate"} {
			b.Run(family+"/"+command, func(b *testing.B) {
				for b.Loop() {
					nextwhen(b, append(strings.Fields(command), model, large)...)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*events), "ns/event")
			})
		}
	}
}
