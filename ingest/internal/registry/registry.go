// Package registry reads the Avro, Protobuf and JSON Schema records of a Confluent-style schema registry.
package registry

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// The headers in which newer clients name a schema, instead of framing the bytes.
const (
	ValueHeader = "__value_schema_id"
	KeyHeader   = "__key_schema_id"
)

// ErrUnavailable marks a failure that is not the record's fault.
var ErrUnavailable = errors.New("the schema registry is unavailable")

// Settings locate a registry.
type Settings struct {
	URL, Username, Password string
	// TLS, if not nil, replaces the system's settings for an https URL.
	TLS *tls.Config

	shared *sharedSchemas
}

const (
	registryTimeout = 10 * time.Second
	// A schema that is unknown or unusable is asked for again after refusalLife.
	refusalLife = time.Minute
	// maxSchemas bounds the cache, and maxReferences the schemas that one may draw on.
	maxSchemas, maxReferences = 1000, 500
	// The registry's own codes for a missing subject, version or schema. A bare 404 is more likely a wrong URL.
	subjectNotFound, schemaNotFound = 40401, 40403
)

// Registry turns the bytes of a schema registry's clients into cells.
type Registry struct {
	// Needs says which members of records with these names are worth decoding. It is asked once for each schema.
	Needs Needs

	client  *sr.Client // nil if none is set
	schemas map[schemaID]cachedSchema
	shared  *sharedSchemas
}

type schemaID struct {
	number int
	guid   string
}

func (id schemaID) String() string {
	if id.guid != "" {
		return "schema " + id.guid
	}
	return fmt.Sprint("schema ", id.number)
}

// Needs returns, for each name, whether its value is needed.
type Needs func(names []string) []bool

// converter reads a payload of one schema. If that is a record and members is not nil,
// it adds the record's members to it, those that are not needed as absent, and returns InRow.
type converter func(payload []byte, members *row.Row) (row.Cell, error)

// InRow stands for a record whose members have been added to a row.
var InRow = row.Cell{Kind: row.Object}

type cachedSchema struct {
	convert converter
	refusal error
	at      time.Time
}

// schemaImport is a schema that another one imports by name.
type schemaImport struct{ name, text string }

// New returns a registry, which knows no schemas if the settings have no URL.
func New(settings Settings) (*Registry, error) {
	if settings.URL == "" {
		return &Registry{}, nil
	}
	if parsed, err := url.Parse(settings.URL); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the schema registry's URL must look like https://host:8081")
	}
	// Schemas are fetched rarely, so no connection is kept that would need closing.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: settings.TLS, DisableKeepAlives: true}
	options := []sr.ClientOpt{sr.URLs(settings.URL), sr.UserAgent("nextwhen"), sr.HTTPClient(&http.Client{Transport: transport, Timeout: registryTimeout})}
	if settings.Username != "" {
		options = append(options, sr.BasicAuth(settings.Username, settings.Password))
	}
	client, err := sr.NewClient(options...)
	return &Registry{client: client, schemas: map[schemaID]cachedSchema{}, shared: settings.shared}, err
}

// Check reports whether the schema registry answers, and accepts the credentials.
func Check(ctx context.Context, settings Settings) error {
	r, err := New(settings)
	if err == nil && r.client != nil {
		_, err = r.client.SupportedTypes(ctx)
	}
	return err
}

// IsFramed reports whether a key or a value, or its header, names a schema.
func IsFramed(content, header []byte) bool {
	return len(header) > 0 || len(content) > 0 && content[0] == 0
}

// Read decodes a framed key or value, as a converter does. Its texts may share content's memory.
func (r *Registry) Read(ctx context.Context, content, header []byte, members *row.Row) (row.Cell, error) {
	id, payload, err := splitFrame(content, header)
	if err != nil {
		return row.Cell{}, err
	}
	if bytes.HasPrefix(payload, []byte("{")) {
		if object, err := readJSON(payload, nil); err == nil {
			return object, nil
		}
	}
	if r.client == nil {
		return row.Cell{}, fmt.Errorf("the bytes are not text, and seem to follow %s of a schema registry: set input.registry.url", id)
	}
	var value row.Cell
	convert, err := r.converter(ctx, id)
	if err == nil {
		value, err = convert(payload, members)
	}
	if err != nil {
		return row.Cell{}, fmt.Errorf("%s: %w", id, err)
	}
	return value, nil
}

func readJSON(payload []byte, _ *row.Row) (row.Cell, error) { return row.ParseJSON(AsText(payload)) }

// AsText returns bytes as a text that shares their memory.
func AsText(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func splitFrame(content, header []byte) (id schemaID, payload []byte, err error) {
	var frame sr.ConfluentHeader
	if len(header) == 0 {
		id.number, payload, err = frame.DecodeID(content)
	} else {
		// What follows the id in a header is the start of the payload: Protobuf's message indexes.
		id.number, id.guid, payload, err = frame.DecodeIDOrGUID(header)
		payload = append(bytes.Clone(payload), content...)
	}
	if err != nil || id.guid == "" && (id.number <= 0 || id.number > math.MaxInt32) {
		return id, nil, errors.New("the bytes are neither text nor a schema registry's frame")
	}
	return id, payload, nil
}

func (r *Registry) converter(ctx context.Context, id schemaID) (converter, error) {
	cached, ok := r.schemas[id]
	if !ok || cached.refusal != nil && time.Since(cached.at) > refusalLife {
		cached.convert, cached.refusal = r.load(ctx, id)
		if errors.Is(cached.refusal, ErrUnavailable) {
			return nil, cached.refusal
		}
		if len(r.schemas) >= maxSchemas {
			clear(r.schemas)
		}
		cached.at = time.Now()
		r.schemas[id] = cached
	}
	return cached.convert, cached.refusal
}

func (r *Registry) load(ctx context.Context, id schemaID) (converter, error) {
	found := r.shared.get(id)
	if found == nil {
		if found = r.fetch(ctx, id); !errors.Is(found.refusal, ErrUnavailable) {
			r.shared.put(id, found)
		}
	}
	switch {
	case found.refusal != nil:
		return nil, found.refusal
	case found.kind == sr.TypeJSON:
		return readJSON, nil
	case found.kind == sr.TypeProtobuf:
		return protobufConverter(found.text, found.imports, r.Needs)
	}
	return avroConverter(found.text, found.imports, r.Needs)
}

func (r *Registry) fetch(ctx context.Context, id schemaID) *fetched {
	var found sr.SubjectSchema
	var err error
	if id.guid != "" {
		found, err = r.client.SchemaByGUID(ctx, id.guid)
	} else {
		found.Schema, err = r.client.SchemaByID(ctx, id.number)
	}
	f := &fetched{kind: found.Type, text: found.Schema.Schema, at: time.Now()}
	switch {
	case err != nil:
		f.refusal = lookupError(err)
	case f.text == "":
		f.refusal = fmt.Errorf("%w: its answer holds no schema", ErrUnavailable)
	case f.kind != sr.TypeJSON:
		f.imports, f.refusal = r.imports(ctx, nil, found.References, map[sr.SchemaReference]bool{})
	}
	return f
}

// imports appends the referenced schemas, each after those that it needs.
func (r *Registry) imports(ctx context.Context, dst []schemaImport, references []sr.SchemaReference, seen map[sr.SchemaReference]bool) ([]schemaImport, error) {
	for _, reference := range references {
		if seen[reference] {
			continue
		}
		if seen[reference] = true; len(seen) > maxReferences {
			return nil, fmt.Errorf("it is over the limit of %d references", maxReferences)
		}
		found, err := r.client.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
		if err != nil {
			return nil, lookupError(err)
		}
		if dst, err = r.imports(ctx, dst, found.References, seen); err != nil {
			return nil, err
		}
		dst = append(dst, schemaImport{reference.Name, found.Schema.Schema})
	}
	return dst, nil
}

// lookupError blames the record only if the registry says that there is no such schema.
func lookupError(err error) error {
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok && subjectNotFound <= answer.ErrorCode && answer.ErrorCode <= schemaNotFound {
		return fmt.Errorf("the registry does not know it: %w", err)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
