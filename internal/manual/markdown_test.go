package manual_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../.."

// page is a Markdown file, with its code blocks taken out of its prose.
type page struct {
	path   string
	prose  []line
	blocks []block
}

type block struct {
	language string
	lines    []line
	// notRun is set by a comment "<!-- not run: why -->" above the block.
	notRun bool
}

type line struct {
	text string
	// place is file:line.
	place string
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pages returns the README, and then the rest.
func pages(t *testing.T) (all []page) {
	t.Helper()
	paths, err := filepath.Glob(root + "/docs/*.md")
	check(t, err)
	for _, path := range append([]string{root + "/README.md", root + "/CHANGELOG.md"}, paths...) {
		all = append(all, readPage(t, path))
	}
	return all
}

var fence = regexp.MustCompile("^\\s*(?:```|~~~)(\\w*)")

func readPage(t *testing.T, path string) page {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	p, above := page{path: path}, ""
	var open *block
	for i, text := range strings.Split(string(content), "\n") {
		l := line{strings.TrimSpace(text), fmt.Sprintf("%s:%d", filepath.Base(path), i+1)}
		switch edge := fence.FindStringSubmatch(text); {
		case edge != nil && open == nil:
			open = &block{language: edge[1], notRun: strings.HasPrefix(above, "<!-- not run:")}
		case edge != nil:
			p.blocks, open, above = append(p.blocks, *open), nil, ""
		case open != nil:
			open.lines = append(open.lines, line{text, l.place})
		case l.text != "" && !strings.HasPrefix(text, "    "): // indented lines are formulas
			p.prose, above = append(p.prose, l), l.text
		}
	}
	return p
}

var comment = regexp.MustCompile(`(^|\s+)#( .*)?$`)

// commands returns the shell's lines, joined where they continue, and without comments or prompts.
func (b block) commands() (commands []line) {
	continued := false
	for _, l := range b.lines {
		text, prompted := strings.CutPrefix(strings.TrimSpace(comment.ReplaceAllString(l.text, "")), "$ ")
		text, continues := strings.CutSuffix(text, `\`)
		switch {
		case continued:
			commands[len(commands)-1].text += " " + text
		case text != "" && (b.language == "sh" || b.language == "console" && prompted):
			commands = append(commands, line{strings.Replace(text, "go run ./cmd/nextwhen", "nextwhen", 1), l.place})
		default:
			continue
		}
		continued = continues || strings.HasSuffix(text, "|")
	}
	return commands
}

var (
	word        = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"'])+`)
	redirection = regexp.MustCompile(`^\d?[<>]`)
)

// programs splits a line of shell into the words of each program that it runs.
func programs(text string) (all [][]string) {
	var words []string
	redirected := false
	for _, w := range append(word.FindAllString(text, -1), ";") {
		switch {
		case slices.Contains([]string{"|", "||", "&", "&&", ";"}, w):
			if len(words) > 0 {
				all = append(all, words)
			}
			words, redirected = nil, false
		case redirected || redirection.MatchString(w):
			redirected = true
		case len(words) > 0 || !strings.Contains(w, "="):
			words = append(words, strings.Trim(w, `"'`))
		}
	}
	return all
}
