package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/nextwhen/nextwhen/"

// layers lists directories from the bottom up. One may import only itself and those of lower layers.
// A package belongs to the longest directory that holds it.
var layers = [][]string{
	{"event", "internal/wire", "internal/kafka", "internal/display"},
	{"internal/codec", "model"},
	{"internal/profile"},
	{"ingest", "store"},
	{"internal/output"},
	{"internal/alert", "internal/worklist"},
	{"online", "stream", "internal/offline"},
	{"internal"},
	{".", "cmd", "bench"},
}

func layerOf(name string) (directory string, layer int) {
	if under(name, "internal/model") { // the private part of model
		name = "model"
	}
	directory, layer = ".", len(layers)-1
	for i, directories := range layers {
		for _, d := range directories {
			if under(name, d) && len(d) > len(directory) {
				directory, layer = d, i
			}
		}
	}
	return directory, layer
}

// modelFree lists those that keep events, and must not depend on what a model makes of them.
var modelFree = []string{"internal/profile", "ingest", "store"}

// onlyImporter keeps each client library behind one package.
var onlyImporter = map[string]string{
	"github.com/redis/go-redis":     "store",
	"github.com/segmentio/kafka-go": "internal/kafka",
	"gorgonia.org":                  "model",
	"github.com/spf13/viper":        "internal/config",
}

func under(name, directory string) bool { return strings.HasPrefix(name+"/", directory+"/") }

func TestImportsRunOneWay(t *testing.T) {
	for file, imports := range productImports(t) {
		from, above := layerOf(path.Dir(file))
		for _, imported := range imports {
			ours, isOurs := strings.CutPrefix(imported, module)
			if imported+"/" == module {
				t.Errorf("%s imports the package at the root, which is only for other modules", file)
			}
			if to, below := layerOf(ours); isOurs && to != from && (below >= above || from == "model" && to != "event" || to == "model" && slices.Contains(modelFree, from)) {
				t.Errorf("%s imports %s, which %s may not", file, ours, from)
			}
			for library, owner := range onlyImporter {
				if under(imported, library) && from != owner && !under(file, owner) && !under(file, "internal/storetest") {
					t.Errorf("%s imports %s, which is only for %s", file, imported, owner)
				}
			}
			if (from == "event" || from == "model") && (under(imported, "os") || under(imported, "net")) {
				t.Errorf("%s imports %s, but %s does no I/O", file, imported, from)
			}
		}
	}
}

// productImports returns the imports of each Go file of the module, tests aside.
func productImports(t *testing.T) map[string][]string {
	t.Helper()
	root, imports := os.DirFS("../.."), map[string][]string{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() {
			if _, err := fs.Stat(root, path.Join(name, "go.mod")); err == nil || entry.Name()[0] == '.' || entry.Name() == "testdata" {
				return fs.SkipDir
			}
		}
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join("../..", name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
			imports[name] = append(imports[name], imported)
		}
		return nil
	})
	if err != nil || imports["cmd/nextwhen/main.go"] == nil {
		t.Fatalf("the sources were not found: %v", err)
	}
	return imports
}
