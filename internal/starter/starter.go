// Package starter writes a first config for a WSDL.
package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/leaf"
	"github.com/sluice/sluice/internal/xmldoc"
	"github.com/sluice/sluice/wsdlx"
)

var notInName = regexp.MustCompile(`[^\pL\pN_-]+`)

// Options say what to write.
type Options struct {
	// Config is the path of the file to write. It must not exist, unless Force is set.
	Config string
	Force  bool
	// WSDL is a file or a URL. One at a URL is saved beside the config, with the imports that could be
	// fetched. A file stays where it is, and nothing that it imports is saved.
	WSDL string
	Port string
	// URLs are the endpoints, the preferred one first. None means the WSDL's address.
	URLs []string
}

// Result says what was written.
type Result struct {
	Files []string
	// Service is the name of the exposed service.
	Service string
	Port    *wsdlx.Port
}

// Write writes a config with a guard over one endpoint, or a facade over several.
func Write(ctx context.Context, o Options) (*Result, error) {
	if _, err := os.Lstat(o.Config); !o.Force && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s exists already; name another file with -c, or replace it with --force", o.Config)
	}
	copies := newCopier()
	document, err := wsdlx.Read(ctx, o.WSDL, wsdlx.ReadOptions{Fetch: copies.fetch})
	if err != nil {
		return nil, err
	}
	port, err := document.Port(o.Port)
	if err != nil {
		return nil, err
	} else if len(port.Description.Offers()) == 0 {
		errs := []error{fmt.Errorf("the port %s has no usable operation", port.Name)}
		for _, problem := range port.Unreadable {
			errs = append(errs, problem)
		}
		return nil, errors.Join(errs...)
	}
	if len(o.URLs) == 0 {
		if _, err := leaf.ParseURL(port.Address); err != nil {
			return nil, fmt.Errorf("the WSDL has no usable address, so give the endpoint's URL after it: %w", err)
		}
		o.URLs = []string{port.Address}
	}
	for _, u := range o.URLs {
		if _, err := leaf.ParseURL(u); err != nil {
			return nil, err
		}
	}
	r := &Result{Service: cmp.Or(strings.Trim(notInName.ReplaceAllString(cmp.Or(port.Service, port.Name), "_"), "_-"), "Service"), Port: port}
	dir := filepath.Dir(o.Config)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	entry := o.WSDL
	if xmldoc.IsURL(o.WSDL) {
		if r.Files, err = copies.save(filepath.Join(dir, "wsdl"), r.Service); err != nil {
			return nil, err
		}
		entry = r.Files[0]
	}
	r.Files = append([]string{o.Config}, r.Files...)
	return r, os.WriteFile(o.Config, []byte(render(r, relative(dir, entry), o, document.PortNames())), 0o644)
}

// relative returns how a config in dir names a file: by a relative path if the file is near.
func relative(dir, file string) string {
	absDir, _ := filepath.Abs(dir)
	absFile, _ := filepath.Abs(file)
	if rel, err := filepath.Rel(absDir, absFile); err == nil && !(filepath.IsAbs(file) && strings.HasPrefix(rel, "..")) {
		return filepath.ToSlash(rel)
	}
	return filepath.ToSlash(absFile)
}

// quote writes text so that the loader reads it back as it is.
func quote(text string) string { return strconv.Quote(strings.ReplaceAll(text, "${", "$${")) }

func render(r *Result, wsdl string, o Options, ports []string) string {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	line("# Check this file with  sluice check,  and serve it with  sluice serve.")
	line("listen: 127.0.0.1:8080\n\nservices:")
	var members []string
	for i, u := range o.URLs {
		members = append(members, r.Service+"_"+strconv.Itoa(i+1))
		line("  %s:\n    soap:\n      wsdl: %s\n      url: %s", members[i], quote(wsdl), quote(u))
		if len(ports) > 1 {
			line("      port: %s", quote(cmp.Or(o.Port, ports[0])))
		}
		if others := slices.DeleteFunc(slices.Clone(ports), func(p string) bool { return p == cmp.Or(o.Port, ports[0]) }); i == 0 && len(others) > 0 {
			b.WriteString(comment("The other ports:", others))
		}
		if i == 0 {
			line("      # After a timeout or a lost reply, only idempotent operations are tried again. Mark the reads")
			line("      # idempotent, and what must never run twice once, by name or by a glob such as \"get*\".")
			b.WriteString(comment("The operations:", r.Port.Description.OperationNames()))
		}
		line("      idempotent: []\n      once: []\n")
	}
	if len(members) == 1 {
		line("  # Retries the endpoint when it is unavailable or slow.")
		line("  %s:\n    guard:\n      service: %s", r.Service, members[0])
	} else {
		line("  # Tries the endpoints in this order, and moves on when one is unavailable or slow.")
		line("  %s:\n    facade:\n      services: [%s]", r.Service, strings.Join(members, ", "))
	}
	line("      # timeout: 10s    # for one attempt\n      # retry: 2        # attempts after the first")
	line("\n# SOAP clients use /%s?wsdl, and JSON goes to /%[1]s/OPERATION.\nexpose: [%[1]s]", r.Service)
	return b.String()
}

// comment lists names in comment lines of a readable width.
func comment(lead string, names []string) string {
	const indent, width = "      # ", 110
	text, current := "", indent+lead
	for i, name := range names {
		if name = strings.Join(strings.Fields(name), " "); i < len(names)-1 {
			name += ","
		}
		if len(current)+1+len(name) > width {
			text, current = text+current+"\n", indent+" "
		}
		current += " " + name
	}
	return text + current + "\n"
}
