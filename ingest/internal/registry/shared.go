package registry

import (
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
)

// Shared returns the same settings, whose decoders all share the schemas that they fetch. It is for short-lived ones.
func (s Settings) Shared() Settings {
	s.shared = &sharedSchemas{byID: map[schemaID]*fetched{}}
	return s
}

// fetched is the registry's answer about a schema.
type fetched struct {
	kind    sr.SchemaType
	text    string
	imports []schemaImport
	refusal error
	at      time.Time
}

// sharedSchemas holds texts, since a converter belongs to one decoder. A nil one holds nothing.
type sharedSchemas struct {
	mu   sync.Mutex
	byID map[schemaID]*fetched
}

func (s *sharedSchemas) get(id schemaID) *fetched {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.byID[id]; f != nil && (f.refusal == nil || time.Since(f.at) <= refusalLife) {
		return f
	}
	return nil
}

func (s *sharedSchemas) put(id schemaID, f *fetched) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.byID) >= maxSchemas {
		clear(s.byID)
	}
	s.byID[id] = f
}
