//go:build unix

package web_test

import (
	"fmt"
	"mime"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

// spec holds the two descriptions that a site serves. Unlike them, it refuses members that they do not name.
type spec struct {
	compiler *jsonschema.Compiler
	api      struct {
		// Paths holds each route's operations, by method. A route has one.
		Paths map[string]map[string]struct {
			Responses map[string]struct{ Content map[string]yaml.Node }
		}
	}
}

func readSpec(t *testing.T, s *site) *spec {
	described := &spec{compiler: jsonschema.NewCompiler()}
	described.compiler.AssertFormat()
	check(t, yaml.Unmarshal([]byte(s.get("/v1/openapi.yaml").body), &described.api))
	for _, path := range []string{"/v1/openapi.yaml", "/v1/records.schema.json"} {
		var document any
		check(t, yaml.Unmarshal([]byte(s.get(path).body), &document))
		closeObjects(document)
		check(t, described.compiler.AddResource("file://"+path, document))
	}
	return described
}

func closeObjects(node any) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			closeObjects(child)
		}
	case map[string]any:
		for _, child := range node {
			closeObjects(child)
		}
		if kind := fmt.Sprint(node["type"]); kind == "object" || kind == "[object null]" {
			node["unevaluatedProperties"] = false
		}
	}
}

func (s *spec) validate(location, text string) error {
	schema, err := s.compiler.Compile("file:///v1/" + location)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// checkAnswer holds an answer to what is described for its route.
func (s *spec) checkAnswer(t *testing.T, route string, got answer) {
	t.Helper()
	code := strconv.Itoa(got.code)
	mediaType, _, _ := mime.ParseMediaType(got.header.Get("Content-Type"))
	method := "get"
	if _, posted := s.api.Paths[route]["post"]; posted {
		method = "post"
	}
	responses := s.api.Paths[route][method].Responses
	location := "paths/" + strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace(route) + "/" + method + "/responses/" + code
	if _, described := responses[code].Content[mediaType]; !described {
		if _, mayFail := responses["default"]; !mayFail || got.code < 400 || mediaType != "application/json" {
			t.Fatalf("%s is not said to answer %d as %s", route, got.code, mediaType)
		}
		location = "components/responses/Error"
	}
	if mediaType != "application/json" {
		return
	}
	if err := s.validate("openapi.yaml#/"+location+"/content/application~1json/schema", got.body); err != nil {
		t.Errorf("%s: %v\nin %.2000s", route, err, got.body)
	}
}

// checkRecords holds lines of JSON to the schema of one kind, and to that of any record.
func (s *spec) checkRecords(t *testing.T, kind, lines string) {
	t.Helper()
	if lines == "" {
		t.Errorf("there is no %s to check", kind)
	}
	for line := range strings.Lines(lines) {
		for _, location := range []string{"records.schema.json#/$defs/" + kind, "records.schema.json"} {
			if err := s.validate(location, line); err != nil {
				t.Fatalf("%v\nin %s", err, line)
			}
		}
		if s.validate("records.schema.json", strings.Replace(line, `{"id":`, `{"extra":1,"id":`, 1)) == nil {
			t.Fatalf("a member that is not described passed, in %s", line)
		}
	}
}
