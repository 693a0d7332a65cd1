package families

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/markov"
	"github.com/nextwhen/nextwhen/internal/model/outcome"
	"github.com/nextwhen/nextwhen/internal/model/poisson"
	"github.com/nextwhen/nextwhen/internal/model/watch"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/trigger"
)

// A model file is the line "nextwhen-model <version> <SHA-256 of the rest>", then one JSON object.
const (
	headerFormat = "nextwhen-model %d %s"
	// FileVersion is the version of the model files that Encode writes. Decode also reads earlier ones.
	FileVersion = 3
	// MaxFileSize is the size, in bytes, past which a model file is refused.
	MaxFileSize = 256 << 20
)

// Snapshot is the content of a model file: a model, and what is needed to serve and judge it.
type Snapshot struct {
	Model model.Model
	// Outcomes answers watches, and in files of formats 1 and 2 Watch does. Either may be nil.
	Outcomes *outcome.Head
	Watch    *watch.Head
	// Triggers is nil for a family with no graph, and in files of formats 1 and 2.
	Triggers *trigger.Set
	// Markov and Poisson are the baselines, fitted on the same data.
	Markov  *markov.Model
	Poisson *poisson.Model
	// Limits are those of the histories that the model learned from.
	Limits event.Limits
	// Schema lists the attributes and the amount that its data held.
	Schema model.Schema
	// Horizons are the seconds that it adds to the default horizons, if its events are slow.
	Horizons []float64
	Origin   Origin
}

type body struct {
	Family   string          `json:"family"`
	Limits   event.Limits    `json:"limits"`
	Schema   model.Schema    `json:"schema,omitempty"`
	Origin   Origin          `json:"origin"`
	Model    json.RawMessage `json:"model"`
	Markov   json.RawMessage `json:"markov"`
	Poisson  json.RawMessage `json:"poisson"`
	Triggers json.RawMessage `json:"triggers,omitempty"`
	Watch    *watch.Head     `json:"watch,omitempty"`
	Outcomes *outcome.Head   `json:"outcomes,omitempty"`
	Horizons []float64       `json:"horizons,omitempty"`
}

// Encode returns the snapshot's file. The same snapshot always gives the same bytes.
func (s *Snapshot) Encode() ([]byte, error) {
	b := body{Family: s.Model.Family(), Limits: s.Limits, Schema: s.Schema, Origin: s.Origin, Watch: s.Watch, Outcomes: s.Outcomes, Horizons: s.Horizons}
	var errs [5]error
	if s.Triggers != nil {
		b.Triggers, errs[4] = json.Marshal(s.Triggers)
	}
	b.Model, errs[0] = json.Marshal(s.Model)
	b.Markov, errs[1] = json.Marshal(s.Markov)
	b.Poisson, errs[2] = json.Marshal(s.Poisson)
	var content []byte
	content, errs[3] = json.Marshal(b)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("encode the model: %w", err)
	}
	return append(fmt.Appendf(nil, headerFormat+"\n", FileVersion, checksum(content)), content...), nil
}

// Decode reads a model file, and refuses one that is damaged, inconsistent or too new.
func Decode(file []byte) (*Snapshot, error) {
	if len(file) > MaxFileSize {
		return nil, fmt.Errorf("a model file may hold at most %d MiB", MaxFileSize>>20)
	}
	header, content, _ := bytes.Cut(file, []byte("\n"))
	var version int
	var sum string
	if _, err := fmt.Fscanf(bytes.NewReader(header), headerFormat, &version, &sum); err != nil {
		return nil, errors.New("not a nextwhen model file")
	}
	if version < 1 || version > FileVersion {
		return nil, fmt.Errorf("the model file has format %d, and this nextwhen reads formats 1 to %d: upgrade it", version, FileVersion)
	}
	if sum != checksum(content) {
		return nil, errors.New("the model file is damaged: its checksum does not match")
	}
	s, err := decodeBody(content)
	if err != nil {
		return nil, fmt.Errorf("the model file is not valid: %w", err)
	}
	return s, nil
}

func decodeBody(content []byte) (*Snapshot, error) {
	var b body
	if err := json.Unmarshal(content, &b); err != nil {
		return nil, err
	}
	f, err := find(b.Family)
	if err != nil {
		return nil, err
	}
	if b.Limits.Events < 1 || b.Limits.Idle < 0 {
		return nil, errors.New("its histories hold no events")
	}
	if len(b.Horizons) > len(slowHorizons) || !slices.Equal(b.Horizons, slowHorizons[:len(b.Horizons)]) {
		return nil, errors.New("its horizons are not valid")
	}
	s := &Snapshot{Limits: b.Limits, Schema: b.Schema, Origin: b.Origin, Watch: b.Watch, Outcomes: b.Outcomes, Horizons: b.Horizons}
	errs := [4]error{3: s.Schema.Validate()}
	if s.Model, errs[0] = f.decode(b.Model); errs[0] == nil && b.Triggers != nil {
		s.Triggers, errs[0] = trigger.Decode(b.Triggers, s.Model.Domain())
	}
	s.Markov, errs[1] = markov.Decode(b.Markov)
	s.Poisson, errs[2] = poisson.Decode(b.Poisson)
	return s, errors.Join(errs[:]...)
}

func checksum(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
