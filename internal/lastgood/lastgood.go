// Package lastgood keeps the last good copy of a contract that is fetched by URL, with all that it
// imports, so that a gateway that has run before starts while that host is down.
package lastgood

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/sluice/sluice/internal/xmldoc"
)

// format is the version of the stored form.
const format = 1

// patience is how long a fetch may take when there is a copy to fall back on.
const patience = 5 * time.Second

// bundle is one file of the cache. URLs may hold passwords, so they are stored as digests.
type bundle struct {
	Format    int                 `json:"format"`
	Documents map[string]document `json:"documents"`
}

type document struct {
	Charset string `json:"charset,omitempty"`
	Data    []byte `json:"data"`
}

// admits reports why fresh cannot be a newer version of d. A WSDL loads even if an import is an error
// page, only with fewer operations, so without this check such a page would replace a good copy.
func (d document) admits(fresh document) error {
	if d.Data == nil || bytes.Equal(d.Data, fresh.Data) {
		return nil
	} else if _, err := xmldoc.Parse(d.Data, d.Charset); err != nil {
		return nil // an OpenAPI document, which fails as a whole if a part does
	}
	root, err := xmldoc.Parse(fresh.Data, fresh.Charset)
	if err == nil && root.Tag != "definitions" && root.Tag != "schema" {
		err = fmt.Errorf("it is no WSDL or schema: its root element is <%s>", root.Tag)
	}
	return err
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// Cache is a folder of copies.
type Cache struct {
	Dir   string
	Fetch xmldoc.Fetcher
}

// Load calls read with a fetcher, and keeps what it fetched under name. If read or any fetch fails, and
// there is a copy, it calls read again on that. The warning, if any, says so, or why no copy could be kept.
func Load[T any](ctx context.Context, c Cache, name string, read func(xmldoc.Fetcher) (T, error)) (result T, warning string, err error) {
	path := filepath.Join(c.Dir, digest(name)+".json")
	kept, keptErr := open(path)
	fresh := bundle{format, map[string]document{}}
	var fetchErr error
	failed := false
	result, err = read(func(ctx context.Context, url string) ([]byte, string, error) {
		if kept != nil && kept.Documents[digest(url)].Data != nil {
			if fetchErr != nil {
				return nil, "", fetchErr // the copy will be used, so there is no need to wait again
			}
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, patience)
			defer cancel()
		}
		data, charset, err := c.Fetch(ctx, url)
		if err == nil && kept != nil {
			err = kept.Documents[digest(url)].admits(document{charset, data})
		}
		if failed = failed || err != nil; err == nil {
			fresh.Documents[digest(url)] = document{charset, data}
		} else if kept != nil && kept.Documents[digest(url)].Data != nil {
			fetchErr = fmt.Errorf("%s: %w", xmldoc.Show(url), err)
		}
		return data, charset, err
	})
	failure := cmp.Or(fetchErr, err)
	switch {
	case failure != nil && kept != nil && ctx.Err() == nil:
		if copied, copyErr := read(kept.fetch); copyErr == nil {
			return copied, fmt.Sprintf("the last good copy is used, because %v", failure), nil
		}
	case failure != nil:
		err = errors.Join(err, keptErr)
	case len(fresh.Documents) > 0 && (kept == nil || !(failed && fresh.lacks(kept)) && !reflect.DeepEqual(*kept, fresh)):
		if saveErr := fresh.save(path); saveErr != nil {
			warning = fmt.Sprintf("no copy could be kept for when its host is down: %v; name a writable folder under cache", saveErr)
		}
	}
	return result, warning, err
}

func open(path string) (*bundle, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var b bundle
	if err == nil {
		err = json.Unmarshal(data, &b)
	}
	if err == nil && b.Format != format {
		err = fmt.Errorf("it has the format %d, and this version reads %d", b.Format, format)
	}
	if err != nil {
		return nil, fmt.Errorf("the last good copy %s cannot be used: %w", path, err)
	}
	return &b, nil
}

// lacks reports whether old has a document that b has not. If a fetch failed, that may be the same
// document at a new URL; if none did, it is no longer imported.
func (b *bundle) lacks(old *bundle) bool {
	for key := range old.Documents {
		if _, ok := b.Documents[key]; !ok {
			return true
		}
	}
	return false
}

func (b *bundle) fetch(_ context.Context, url string) ([]byte, string, error) {
	d, ok := b.Documents[digest(url)]
	if !ok {
		return nil, "", errors.New("the last good copy lacks it")
	}
	return d.Data, d.Charset, nil
}

// save replaces the file in one step, so that a crash leaves the old copy or the new.
func (b *bundle) save(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), "new-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(json.NewEncoder(f).Encode(b), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
