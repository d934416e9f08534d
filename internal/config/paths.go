package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/xmldoc"
)

// resolve resolves a path against the config's folder, and leaves a URL alone.
func (b *builder) resolve(text string) string {
	if xmldoc.IsURL(text) || filepath.IsAbs(text) {
		return text
	}
	return filepath.Join(b.dir, filepath.FromSlash(strings.ReplaceAll(text, `\`, "/")))
}

// location is resolve for something that is about to be read. A file becomes one of those to watch.
func (b *builder) location(text string) string {
	location := b.resolve(text)
	if !xmldoc.IsURL(location) && !slices.ContainsFunc(b.config.Files, func(s Stamp) bool { return s.Path == location }) {
		b.config.Files = append(b.config.Files, StampOf(location))
	}
	return location
}
