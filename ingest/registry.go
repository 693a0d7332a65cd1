package ingest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/sr"
)

// The headers in which newer clients name a schema, instead of framing the bytes.
const (
	valueSchemaHeader = "__value_schema_id"
	keySchemaHeader   = "__key_schema_id"
)

const (
	registryTimeout = 10 * time.Second
	// A schema that is unknown or unusable is asked for again after refusalLife.
	refusalLife = time.Minute
	// maxSchemas bounds the cache, and maxReferences the schemas that one may draw on.
	maxSchemas, maxReferences = 1000, 500
	// The registry's own codes for a missing subject, version or schema. A bare 404 is more likely a wrong URL.
	subjectNotFound, schemaNotFound = 40401, 40403
)

// registry turns the bytes of a schema registry's clients into JSON.
type registry struct {
	client  *sr.Client // nil if none is set
	schemas map[schemaID]cachedSchema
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

// converter turns a payload of one schema into JSON.
type converter func(payload []byte) ([]byte, error)

type cachedSchema struct {
	convert converter
	refusal error
	at      time.Time
}

// schemaImport is a schema that another one imports by name.
type schemaImport struct{ name, text string }

func newRegistry(settings Registry) (registry, error) {
	if settings.URL == "" {
		return registry{}, nil
	}
	if parsed, err := url.Parse(settings.URL); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return registry{}, errors.New("the schema registry's URL must look like https://host:8081")
	}
	// Schemas are fetched rarely, so no connection is kept that would need closing.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: settings.TLS, DisableKeepAlives: true}
	options := []sr.ClientOpt{sr.URLs(settings.URL), sr.UserAgent("nextwhen"), sr.HTTPClient(&http.Client{Transport: transport, Timeout: registryTimeout})}
	if settings.Username != "" {
		options = append(options, sr.BasicAuth(settings.Username, settings.Password))
	}
	client, err := sr.NewClient(options...)
	return registry{client: client, schemas: map[schemaID]cachedSchema{}}, err
}

// CheckRegistry reports whether the schema registry answers, and accepts the credentials.
func CheckRegistry(ctx context.Context, settings Registry) error {
	r, err := newRegistry(settings)
	if err == nil && r.client != nil {
		_, err = r.client.SupportedTypes(ctx)
	}
	return err
}

// unframe returns a key or a value as text: as it is, unless it or its header
// names a schema. The text may share content's memory.
func (r *registry) unframe(ctx context.Context, content, header []byte) (string, error) {
	framed := len(content) > 0 && content[0] == 0
	if len(header) == 0 && !framed {
		return unsafe.String(unsafe.SliceData(content), len(content)), nil
	}
	id, payload, err := splitFrame(content, header)
	switch {
	case err != nil:
		return "", err
	case isJSONObject(payload):
		return string(payload), nil
	case r.client == nil:
		return "", fmt.Errorf("the bytes are not text, and seem to follow %s of a schema registry: set input.registry.url", id)
	}
	convert, err := r.converter(ctx, id)
	if err == nil {
		payload, err = convert(payload)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", id, err)
	}
	return string(payload), nil
}

func isJSONObject(payload []byte) bool {
	if !bytes.HasPrefix(payload, []byte("{")) {
		return false
	}
	_, err := parseJSON(string(payload))
	return err == nil
}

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

func (r *registry) converter(ctx context.Context, id schemaID) (converter, error) {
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

func (r *registry) load(ctx context.Context, id schemaID) (converter, error) {
	var found sr.SubjectSchema
	var err error
	if id.guid != "" {
		found, err = r.client.SchemaByGUID(ctx, id.guid)
	} else {
		found.Schema, err = r.client.SchemaByID(ctx, id.number)
	}
	if err != nil {
		return nil, lookupError(err)
	}
	if found.Schema.Schema == "" {
		return nil, fmt.Errorf("%w: its answer holds no schema", ErrUnavailable)
	}
	if found.Type == sr.TypeJSON {
		return func(payload []byte) ([]byte, error) { return payload, nil }, nil
	}
	imports, err := r.imports(ctx, nil, found.References, map[sr.SchemaReference]bool{})
	if err != nil {
		return nil, err
	}
	if found.Type == sr.TypeProtobuf {
		return protobufConverter(found.Schema.Schema, imports)
	}
	return avroConverter(found.Schema.Schema, imports)
}

// imports appends the referenced schemas, each after those that it needs.
func (r *registry) imports(ctx context.Context, dst []schemaImport, references []sr.SchemaReference, seen map[sr.SchemaReference]bool) ([]schemaImport, error) {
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
