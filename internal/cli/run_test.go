package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/cli"
)

type result struct {
	stdout, stderr string
	status         int
}

// run runs a command line in this process.
func run(t *testing.T, stdin string, args ...string) result {
	t.Helper()
	var stdout, stderr strings.Builder
	status := cli.Run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return result{stdout.String(), stderr.String(), status}
}

// succeed runs a command line that must exit 0, and returns its standard output.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	r := run(t, "", args...)
	if r.status != 0 {
		t.Fatalf("nextwhen %s exited %d: %s", strings.Join(args, " "), r.status, r.stderr)
	}
	return r.stdout
}

// refuses checks that a command line prints no result, and ends in a status with a message.
func refuses(t *testing.T, status int, message string, args ...string) {
	t.Helper()
	if r := run(t, "", args...); r.status != status || !strings.Contains(r.stderr, message) || r.stdout != "" {
		t.Errorf("nextwhen %s gave %+v, want status %d and %q", strings.Join(args, " "), r, status, message)
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// writeTemp writes a file in a new directory, and returns its path.
func writeTemp(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
