package families_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"regexp"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
)

// FuzzDecode changes the content of model files, and gives each a right checksum so
// that it reaches the families' decoders. Whatever they accept must predict.
//
// Weights would soak up nearly every change, so the input only refers to them,
// and has a patch of its own to lay over them.
func FuzzDecode(f *testing.F) {
	var weights [][]byte
	content := func(outline, patch []byte, at int) []byte {
		return weightsReference.ReplaceAllFunc(outline, func(reference []byte) []byte {
			number, _ := strconv.Atoi(string(reference[1:]))
			text := bytes.Clone(weights[number%len(weights)])
			copy(text[at%len(text):], patch)
			return text
		})
	}
	job := sim.Job(sim.Planted(3, 1), sim.Options{Users: 20, Events: 10, Start: 1.8e18, Tick: time.Millisecond})
	for _, family := range families.Names()[1:] {
		snapshot, err := families.Fit(f.Context(), job, families.Options{Family: family, Watched: []string{"t1"}})
		if err != nil {
			f.Fatal(err)
		}
		file, err := snapshot.Encode()
		if err != nil {
			f.Fatal(err)
		}
		_, whole, _ := bytes.Cut(file, []byte("\n"))
		outline := longBase64.ReplaceAllFunc(whole, func(text []byte) []byte {
			weights = append(weights, text)
			return fmt.Appendf(nil, "@%03d", len(weights)-1)
		})
		if _, err := families.Decode(withChecksum(content(outline, nil, 0))); err != nil {
			f.Fatalf("the seed for %s does not reach its decoder: %v", family, err)
		}
		f.Add(outline, []byte{}, uint16(0))
		f.Add(bytes.Replace(outline, []byte(`"history":64`), []byte(`"history":100000000`), 1), []byte{}, uint16(0))
		f.Add(outline, []byte("AAAAfwAA"), uint16(16)) // a weight of 1.7e38
	}
	f.Fuzz(func(t *testing.T, outline, patch []byte, at uint16) {
		file := withChecksum(content(outline, patch, int(at)))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if s, err := families.Decode(file); err == nil {
			for _, m := range []model.Model{s.Model, s.Markov, s.Poisson} {
				checkPredictions(t, &families.Snapshot{Model: m, Watch: s.Watch, Limits: s.Limits})
			}
		}
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 256<<20 {
			t.Errorf("a file of %d bytes allocated %d MiB", len(file), (after.TotalAlloc-before.TotalAlloc)>>20)
		}
	})
}

var (
	longBase64       = regexp.MustCompile(`[A-Za-z0-9+/=]{100,}`)
	weightsReference = regexp.MustCompile(`@\d{3}`)
)

func withChecksum(content []byte) []byte {
	return fmt.Appendf(nil, "nextwhen-model %d %x\n%s", families.FileVersion, sha256.Sum256(content), content)
}

// checkPredictions asks about short and long histories of known and unknown types.
func checkPredictions(t *testing.T, s *families.Snapshot) {
	m, limits, query := s.Model, s.Limits, model.DefaultQuery()
	if s.Watch != nil && s.Watch.Answers("t1") {
		query.Watch = []model.Watch{{Type: "t1", Seconds: 60}}
	}
	types, vocabulary := event.NewTypes("never seen"), m.Domain().Vocabulary
	for row := range min(vocabulary.Shown(), 8) {
		types.Intern(vocabulary.Name(row))
	}
	m.Graph()
	oracle := s.NewOracle(types, query)
	var h event.History
	for i := range 70 {
		h.Insert(event.Entry{Time: 1.8e18 + event.Time(i*i*i/4)*1e9, Type: event.Type(i % types.Len())}, limits)
		if i > 2 && i < 69 {
			continue
		}
		for _, silence := range []float64{0, 1e6} {
			p := oracle.Predict(&h, silence)
			chances := []float64{p.Within[0].P, p.Within[2].P}
			for _, next := range p.Next {
				chances = append(chances, next.P)
			}
			for _, watched := range p.Watched {
				chances = append(chances, watched.P)
			}
			for _, chance := range chances {
				if !(0 <= chance && chance <= 1) || math.IsNaN(p.Intensity+p.Wait.P50) {
					t.Fatalf("%s predicts %+v", m.Family(), p)
				}
			}
		}
	}
}
