//go:build !purego

package kernel_test

import (
	"slices"
	"testing"

	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

// Without this, the other tests could pass by comparing the Go twin with itself.
func TestArm64RunsNEON(t *testing.T) {
	if sets := kernel.Sets(); !slices.Equal(sets, []string{"Go", "NEON"}) {
		t.Errorf("the sets are %v", sets)
	}
}
