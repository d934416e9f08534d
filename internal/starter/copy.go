package starter

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/beevik/etree"

	"github.com/sluice/sluice/internal/xmldoc"
)

// copier remembers the documents that reading a WSDL fetches, so that they can be saved.
type copier struct {
	get   xmldoc.Fetcher
	urls  []string // the WSDL's own comes first
	roots []*etree.Element
}

func newCopier() *copier { return &copier{get: xmldoc.Get(http.DefaultClient)} }

func (c *copier) fetch(ctx context.Context, url string) ([]byte, string, error) {
	data, charset, err := c.get(ctx, url)
	if err == nil {
		if root, err := xmldoc.Parse(data, charset); err == nil {
			c.urls, c.roots = append(c.urls, url), append(c.roots, root)
		}
	}
	return data, charset, err
}

// save writes the documents into a new folder under parent, with their imports pointing at each other,
// and returns their paths.
func (c *copier) save(parent, name string) ([]string, error) {
	dir := filepath.Join(parent, name)
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return nil, err
	}
	for n := 2; ; n++ {
		if err := os.Mkdir(dir, 0o755); err == nil {
			break
		} else if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		dir = filepath.Join(parent, name+"-"+strconv.Itoa(n))
	}
	var paths []string
	for i, root := range c.roots {
		c.relink(root, c.urls[i])
		doc := etree.NewDocumentWithRoot(root.Copy())
		doc.WriteSettings.CanonicalAttrVal = true
		paths = append(paths, filepath.Join(dir, c.fileName(i)))
		if err := doc.WriteToFile(paths[i]); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func (c *copier) fileName(i int) string {
	switch {
	case i == 0:
		return "service.wsdl"
	case c.roots[i].Tag == "schema":
		return "import" + strconv.Itoa(i) + ".xsd"
	}
	return "import" + strconv.Itoa(i) + ".wsdl"
}

// relink points each import at its copy. One that was not fetched keeps its meaning, as a full URL,
// but without the credentials that it may have from base: the copy is made to be committed.
func (c *copier) relink(root *etree.Element, base string) {
	for _, e := range root.FindElements(".//*") {
		for _, attr := range []string{"location", "schemaLocation"} {
			ref := xmldoc.Attr(e, attr)
			if ref == "" || e.Tag != "import" && e.Tag != "include" && e.Tag != "redefine" {
				continue
			}
			target, err := xmldoc.Resolve(base, ref)
			if i := slices.Index(c.urls, target); i >= 0 {
				e.CreateAttr(attr, c.fileName(i))
			} else if u, parseErr := url.Parse(target); err == nil && parseErr == nil {
				u.User = nil
				e.CreateAttr(attr, u.String())
			} else {
				e.RemoveAttr(attr) // a fetched document may not lead to a file, nor may its copy
			}
		}
	}
}
