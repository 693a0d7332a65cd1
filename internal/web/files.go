package web

import (
	"embed"
	"net/http"
	"path"
)

//go:embed dashboard/*.html dashboard/*.css dashboard/*.svg dashboard/*.js spec
var files embed.FS

// fileTypes is fixed, because Windows may have .js registered as plain text, which browsers refuse to run.
var fileTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8",
	".svg": graphTypes["svg"], ".json": jsonType, ".yaml": textType,
}

// routeFiles serves the files of an embedded directory under a prefix.
func (s *server) routeFiles(directory, prefix string) {
	entries, _ := files.ReadDir(directory) // it is embedded
	for _, entry := range entries {
		body, _ := files.ReadFile(path.Join(directory, entry.Name()))
		route := prefix + entry.Name()
		if entry.Name() == "index.html" {
			route = "/{$}"
		}
		s.protect(route, reply{http.StatusOK, fileTypes[path.Ext(entry.Name())], body})
	}
}
