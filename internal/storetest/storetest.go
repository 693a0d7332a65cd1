// Package storetest gives tests a Redis of their own.
package storetest

import (
	"crypto/rand"
	"os"
	"testing"

	"github.com/alicebob/miniredis/v2"

	"github.com/nextwhen/nextwhen/store"
)

// Options returns the way to an empty namespace: in a new miniredis, or on the
// real servers whose URL is in the variable TEST_REDIS_URL.
func Options(t testing.TB) store.Options {
	if url := os.Getenv("TEST_REDIS_URL"); url != "" {
		return store.Options{URL: url, Namespace: "test-" + rand.Text()}
	}
	return store.Options{URL: "redis://" + miniredis.RunT(t).Addr(), Namespace: "nextwhen"}
}

// Open connects until the test ends.
func Open(t testing.TB, options store.Options) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// New returns an empty store.
func New(t testing.TB) *store.Store { return Open(t, Options(t)) }
