//go:build unix

package faults

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// patch replaces one text in a source file, for a build of the suite's own. So the
// released binary has no way to crash on purpose, or to turn fencing off.
type patch struct{ file, old, replacement string }

func before(file, line, inserted string) patch { return patch{file, line, inserted + "; " + line} }

// points are where traps lie: after each step of the protocol, and within the fourth.
var points = []string{"claimed", "fetched", "stepped", "forwarded", "produced", "applied", "committed"}

var traps = []patch{
	before("stream/session.go", "lasting, abandon :=", `trap("claimed", true)`),
	before("stream/stepper.go", "t.batches++", `trap("fetched", len(t.users) > 0)`),
	before("stream/stepper.go", "t.predicted += ", `trap("stepped", len(b.predictions) > 0)`),
	before("stream/produce.go", "if len(mail.messages) == 0 {", `trap("forwarded", mail.topic == s.processor.layout.Predictions && len(b.forwards.messages) > 0)`),
	before("stream/session.go", `if err := s.processor.health.retry(ctx, s.task("apply")`, `trap("produced", len(b.predictions) > 0)`),
	before("stream/session.go", "s.applied.Store(", `trap("applied", len(b.changed) > 0)`),
	before("stream/session.go", "note, renewed = next", `trap("committed", true)`),
}

var noFencing = []patch{
	{"store/script.go", "if owner ~= before then return 0 end", ""},
	{"store/claim.go", "token != c.token || changes < applied", "false && (token != c.token || changes < applied)"},
}

// build compiles nextwhen with traps and more patches, and returns its path.
func build(t *testing.T, more ...patch) string {
	dir, root := t.TempDir(), must(filepath.Abs("../.."))
	overlay := map[string]string{filepath.Join(root, "stream/trap.go"): must(filepath.Abs("testdata/trap.go.txt"))}
	for _, p := range append(more, traps...) {
		original := filepath.Join(root, p.file)
		source := string(must(os.ReadFile(cmp.Or(overlay[original], original))))
		if n := strings.Count(source, p.old); n != 1 {
			t.Fatalf("%s has %q %d times: update the suite's patch", p.file, p.old, n)
		}
		overlay[original] = filepath.Join(dir, filepath.Base(p.file))
		check(t, os.WriteFile(overlay[original], []byte(strings.Replace(source, p.old, p.replacement, 1)), 0o600))
	}
	list, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "nextwhen")
	check(t, os.WriteFile(list, must(json.Marshal(map[string]any{"Replace": overlay})), 0o600))
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-overlay", list, "-o", binary, "../../cmd/nextwhen").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return binary
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
