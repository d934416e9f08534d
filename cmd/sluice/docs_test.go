package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/sluice/sluice/gateway"
)

// TestConfigsInTheDocsLoad loads every YAML block that has services, beside a copy of branch.wsdl.
func TestConfigsInTheDocsLoad(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	block, whole := regexp.MustCompile("(?s)```yaml\n(.*?)```"), regexp.MustCompile(`(?m)^services:`)
	pages, _ := filepath.Glob("../../docs/*.md")
	configs := 0
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range block.FindAllSubmatch(text, -1) {
			if !whole.Match(match[1]) {
				continue
			}
			configs++
			path := filepath.Join(dir, "sluice.yaml")
			if err := os.WriteFile(path, match[1], 0o644); err != nil {
				t.Fatal(err)
			}
			if g, err := gateway.Load(t.Context(), path, gateway.Options{}); err != nil {
				t.Errorf("%s:\n%v", page, err)
			} else {
				g.Close()
			}
		}
	}
	if configs == 0 {
		t.Error("found no config in the docs")
	}
}
