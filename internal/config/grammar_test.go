package config

import (
	"os"
	"regexp"
	"testing"
)

func TestEveryKeyIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/config.md")
	if err != nil {
		t.Fatal(err)
	}
	seen := map[*shape]bool{nil: true}
	var walk func(s *shape)
	walk = func(s *shape) {
		if seen[s] {
			return
		}
		seen[s] = true
		for _, k := range s.Keys {
			if !regexp.MustCompile("[`.{ ]" + k.Name + "[`.]|[{ ]" + k.Name + ": ").Match(page) {
				t.Errorf("docs/config.md does not mention the key %s", k.Name)
			}
			walk(k.Shape)
		}
		walk(s.Items)
		walk(s.Values)
	}
	walk(grammar())
}
