package config

import (
	"fmt"
	"strings"
)

// Suggest returns ": did you mean X?" for the known name nearest to a wrong one,
// or nothing if none is near.
func Suggest(wrong string, known []string) string {
	const mostEdits = 3
	own := strings.TrimPrefix(wrong, envPrefix)
	nearest, least := "", mostEdits+1
	for _, name := range known {
		d := distance(wrong, name)
		if 2*d > len(own) {
			d = mostEdits + 1
		}
		// A key without its section, or a section without its key.
		if strings.HasSuffix(name, "."+own) || strings.HasSuffix(name, "_"+own) || strings.HasPrefix(name, wrong) {
			d = min(d, mostEdits)
		}
		if d < least {
			nearest, least = name, d
		}
	}
	if nearest == "" {
		return ""
	}
	return fmt.Sprintf(": did you mean %s?", nearest)
}

// distance is the Levenshtein distance in bytes.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
