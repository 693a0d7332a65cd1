package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	code        = regexp.MustCompile("`[^`]*`")
	heading     = regexp.MustCompile(`^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors spells a page's headings as GitHub does.
func (p page) anchors() (anchors []string) {
	for _, l := range p.prose {
		if title := heading.FindStringSubmatch(l.text); title != nil {
			anchors = append(anchors, strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(title[1], "")), " ", "-"))
		}
	}
	return anchors
}

func TestLinksLeadSomewhereAndReachEveryPage(t *testing.T) {
	all, reached := pages(t), map[string]bool{}
	for _, p := range all {
		for _, l := range p.prose {
			for _, found := range link.FindAllStringSubmatch(code.ReplaceAllString(l.text, ""), -1) {
				if strings.Contains(found[1], "://") {
					continue
				}
				file, anchor, _ := strings.Cut(found[1], "#")
				target := p.path
				if file != "" {
					target = filepath.Join(filepath.Dir(p.path), file)
					reached[target] = true
				}
				if _, err := os.Stat(target); err != nil {
					t.Errorf("%s: %s does not exist", l.place, file)
				} else if anchor != "" && !slices.Contains(readPage(t, target).anchors(), anchor) {
					t.Errorf("%s: %s names no heading", l.place, found[1])
				}
			}
		}
	}
	for _, p := range all {
		if filepath.Base(filepath.Dir(p.path)) == "docs" && !reached[p.path] {
			t.Errorf("no page links to %s", p.path)
		}
	}
}
