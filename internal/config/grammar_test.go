package config

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestEveryKeyIsDocumented(t *testing.T) {
	paths, _ := filepath.Glob("../../docs/*.md")
	var pages []byte
	for _, path := range paths {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, page...)
	}
	seen := map[*shape]bool{nil: true}
	var walk func(s *shape)
	walk = func(s *shape) {
		if seen[s] {
			return
		}
		seen[s] = true
		for _, k := range s.Keys {
			if !regexp.MustCompile("[`.{ ]" + k.Name + "[`.]|[{ ]" + k.Name + ": ").Match(pages) {
				t.Errorf("no page in docs mentions the key %s", k.Name)
			}
			walk(k.Shape)
		}
		walk(s.Items)
		walk(s.Values)
	}
	walk(grammar())
}
