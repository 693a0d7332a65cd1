package registry

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/twmb/avro"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// avroType is a schema with its references resolved.
type avroType struct {
	*avro.SchemaNode
	logical string
	// parts are a record's fields, a union's branches, or the one type of an array's items or a map's values.
	parts []*avroType
	names []string
}

func parseAvro(source string, imports []schemaImport) (*avroType, error) {
	var cache avro.SchemaCache
	named := avroNames{}
	parse := func(text string) (*avroType, error) {
		schema, err := cache.Parse(withoutIgnored(text), avro.WithLaxNames(nil)) // registries accept the hyphens in Debezium's namespaces
		if err != nil {
			return nil, err
		}
		return named.resolve(schema.Root(), ""), nil
	}
	for _, imported := range imports {
		if _, err := parse(imported.text); err != nil {
			return nil, fmt.Errorf("reference %s: %w", row.Quote(imported.name), err)
		}
	}
	return parse(source)
}

// withoutIgnored drops what Avro's readers ignore, and registries therefore let pass:
// defaults, which need not fit their type, and decimals whose precision cannot be.
func withoutIgnored(schema string) string {
	decoder := json.NewDecoder(strings.NewReader(schema))
	decoder.UseNumber()
	var tree any
	if decoder.Decode(&tree) != nil {
		return schema // the parser says what is wrong
	}
	var prune func(any)
	prune = func(node any) {
		switch node := node.(type) {
		case []any:
			for _, child := range node {
				prune(child)
			}
		case map[string]any:
			whole := func(name string) int64 {
				number, _ := node[name].(json.Number)
				n, _ := number.Int64()
				return n
			}
			precision, scale := whole("precision"), whole("scale")
			overflows := node["type"] == "fixed" && float64(precision) > float64(8*whole("size")-1)*math.Log10(2)
			if node["logicalType"] == "decimal" && (precision < 1 || scale < 0 || scale > precision || overflows) {
				delete(node, "logicalType")
			}
			delete(node, "default")
			for _, child := range node {
				prune(child)
			}
		}
	}
	prune(tree)
	pruned, _ := json.Marshal(tree) // it came from JSON
	return string(pruned)
}

// avroNames has the named types by their full names.
type avroNames map[string]*avroType

func (named avroNames) resolve(node *avro.SchemaNode, namespace string) *avroType {
	t := &avroType{SchemaNode: node}
	if node.OkLogicalType() {
		t.logical = node.LogicalType
	}
	switch node.Type {
	case "null", "boolean", "int", "long", "float", "double", "string", "bytes":
	case "record", "error", "enum", "fixed":
		name := node.Name
		if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
			namespace, name = name[:dot], name[dot+1:]
		} else {
			namespace = node.Namespace
		}
		named[strings.TrimPrefix(namespace+"."+name, ".")] = t
		for i := range node.Fields {
			t.names, t.parts = append(t.names, node.Fields[i].Name), append(t.parts, named.resolve(&node.Fields[i].Type, namespace))
		}
	case "array":
		t.parts = []*avroType{named.resolve(node.Items, namespace)}
	case "map":
		t.parts = []*avroType{named.resolve(node.Values, namespace)}
	case "union":
		for i := range node.Branches {
			t.parts = append(t.parts, named.resolve(&node.Branches[i], namespace))
		}
	default:
		for _, name := range []string{namespace + "." + node.Type, strings.TrimPrefix(node.Type, ".")} {
			if named[name] != nil {
				return named[name]
			}
		}
	}
	return t
}
