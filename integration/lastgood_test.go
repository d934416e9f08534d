package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/internal/lastgood"
	"github.com/sluice/sluice/internal/testkit"
	"github.com/sluice/sluice/internal/xmldoc"
	"github.com/sluice/sluice/wsdlx"
)

var lastGoodFiles = testkit.Files{
	"/main": testkit.EchoWSDL(`<xs:include schemaLocation="part"/>`),
	"/part": `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:t" elementFormDefault="qualified">` + wireSchema + `</xs:schema>`,
}

func TestLastGoodCopy(t *testing.T) {
	failures := map[string]http.HandlerFunc{
		"down": testkit.Drop, "503": testkit.Answer(503, "", ""), "empty": testkit.Answer(200, "text/xml", ""),
		"HTML":  testkit.Answer(200, "text/html", "<html><body>Sorry</body></html>"),
		"fault": testkit.AnswerSOAP("<s:Fault/>"),
	}
	for name, failure := range failures {
		for _, failing := range []string{"/main", "/part"} {
			t.Run(name+failing, func(t *testing.T) {
				var broken, field atomic.Value
				broken.Store("")
				field.Store("text")
				host := testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
					if r.URL.Path == broken.Load() {
						failure(w, r)
					} else {
						fmt.Fprint(w, strings.Replace(lastGoodFiles[r.URL.Path], `"text"`, fmt.Sprintf("%q", field.Load()), 1))
					}
				})
				config := fmt.Sprintf("cache: %q\nservices: {L: {soap: {wsdl: '%s/main', url: %q}}}\nexpose: [L]", t.TempDir(), host.URL, testkit.Serve(t, mirror).URL)
				start := func(field, warning string) {
					t.Helper()
					g, err := testkit.Load(t, config, nil, gateway.Options{})
					if err != nil {
						t.Fatal(err)
					}
					wantAll(t, "warnings", fmt.Sprint(g.Warnings()), warning)
					value := fmt.Sprintf(`{%q:"a"}`, field)
					wantAll(t, "reply", testkit.PostJSON(t, testkit.Serve(t, g.ServeHTTP).URL+"/L/echo", value).Body, value)
				}
				start("text", "[]")
				broken.Store(failing)
				start("text", "the last good copy is used")
				start("text", host.URL+failing)
				broken.Store("")
				field.Store("newer")
				start("newer", "[]")
				broken.Store(failing)
				start("newer", "the last good copy is used")
			})
		}
	}
}

func TestLastGoodCopyOfAnOpenAPIDocument(t *testing.T) {
	files := http.FileServer(http.Dir(petsFiles(t, "3.1.0", "yaml", "http://127.0.0.1:1").Write(t)))
	var down atomic.Bool
	host := testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if down.Load() && strings.Contains(r.URL.Path, "types") {
			fmt.Fprint(w, "<html>Sorry</html>")
		} else {
			files.ServeHTTP(w, r)
		}
	})
	config := fmt.Sprintf("cache: %q\nservices: {R: {rest: {openapi: '%s/api.yaml', only: [add]}}}\nexpose: [R]", t.TempDir(), host.URL)
	for _, warning := range []string{"[]", "the last good copy is used"} {
		g, err := testkit.Load(t, config, nil, gateway.Options{})
		if err != nil {
			t.Fatal(err)
		}
		wantAll(t, "warnings", fmt.Sprint(g.Warnings()), warning)
		down.Store(true)
	}
}

// lastGoodRead loads the fixture's WSDL through a cache.
func lastGoodRead(t *testing.T, dir string, fetch xmldoc.Fetcher) (*wsdlx.Document, string, error) {
	const location = "http://127.0.0.1:1/main"
	return lastgood.Load(t.Context(), lastgood.Cache{Dir: dir, Fetch: fetch}, location, func(fetch xmldoc.Fetcher) (*wsdlx.Document, error) {
		return wsdlx.Read(t.Context(), location, wsdlx.ReadOptions{Fetch: fetch})
	})
}

// The fixture stands for the copies on users' disks, so it is never written again.
func TestLastGoodCopyInFormat1(t *testing.T) {
	down := func(context.Context, string) ([]byte, string, error) { return nil, "", errors.New("it is down") }
	fixture := filepath.Join("testdata", "lastgood-v1")
	document, warning, err := lastGoodRead(t, fixture, down)
	if err != nil {
		t.Fatal(err)
	}
	port, err := document.Port("")
	if err != nil || port.Description.Operation("echo").Input.Field("text") == nil || !strings.Contains(warning, "it is down") {
		t.Errorf("got %+v, %q, %v", port, warning, err)
	}
	entries, _ := os.ReadDir(fixture)
	for content, cause := range map[string]string{`{"format":2}`: "it has the format 2", `{"format":1,"docu`: "cannot be used"} {
		_, _, err := lastGoodRead(t, testkit.Files{entries[0].Name(): content}.Write(t), down)
		wantAll(t, content, fmt.Sprint(err), "it is down", cause)
	}
}

func TestLastGoodCopyWithADeadImport(t *testing.T) {
	dir := t.TempDir()
	load := func(version string, urls ...string) string {
		cache := lastgood.Cache{Dir: dir, Fetch: func(_ context.Context, url string) ([]byte, string, error) {
			if url == "dead" || version == "down" {
				return nil, "", errors.New("it is down")
			}
			return []byte(version), "", nil
		}}
		got, _, _ := lastgood.Load(t.Context(), cache, "name", func(fetch xmldoc.Fetcher) (string, error) {
			data, _, err := fetch(t.Context(), "main")
			for _, url := range urls {
				fetch(t.Context(), url)
			}
			return string(data), err
		})
		return got
	}
	for _, c := range [][2]string{{"v1 part dead", "v1"}, {"v2 part dead", "v2"}, {"v3 dead", "v2"}, {"v4", "v4"}} {
		words := strings.Fields(c[0])
		load(words[0], words[1:]...)
		if got := load("down"); got != c[1] {
			t.Errorf("after %s the copy is %s, want %s", c[0], got, c[1])
		}
	}
}
