package config

import (
	"fmt"
	"strings"

	"github.com/nextwhen/nextwhen/internal/display"
)

// Suggest returns ": did you mean X?" for the known name nearest to a wrong one,
// or nothing if none is near.
func Suggest(wrong string, known []string) string {
	const mostEdits = 3
	own := strings.TrimPrefix(wrong, envPrefix)
	nearest, least := "", mostEdits+1
	for _, name := range known {
		d := display.Distance(wrong, name)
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
