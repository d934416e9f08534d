package xmlscan

import (
	"fmt"
	"strings"

	"golang.org/x/net/html/charset"
)

// ToUTF8 returns the document as UTF-8, without a byte order mark, leading white space or a
// declaration that names another encoding. The mark decides the encoding, else label (the charset of
// its media type), else the declaration.
func ToUTF8(doc, label string) (string, error) {
	switch {
	case strings.HasPrefix(doc, "\xEF\xBB\xBF"):
		label = "utf-8"
	case strings.HasPrefix(doc, "\xFF\xFE"), len(doc) > 1 && doc[0] != 0 && doc[1] == 0:
		label = "utf-16le"
	case strings.HasPrefix(doc, "\xFE\xFF"), len(doc) > 1 && doc[0] == 0 && doc[1] != 0:
		label = "utf-16be"
	default:
		if label == "" {
			label, _ = declaration(strings.TrimLeft(doc, " \t\r\n"))
		}
		// Text that was re-saved as UTF-8 often still claims UTF-16, which the cases above rule out.
		if len(label) >= 6 && strings.EqualFold(label[:6], "utf-16") {
			label = "utf-8"
		}
	}
	if !isUTF8(label) {
		encoding, _ := charset.Lookup(label)
		if encoding == nil {
			return "", fmt.Errorf("the charset %.40q is not known", label)
		}
		var err error
		if doc, err = encoding.NewDecoder().String(doc); err != nil {
			return "", fmt.Errorf("the text is not valid %s: %w", label, err)
		}
	}
	doc = strings.TrimLeft(doc, "\uFEFF \t\r\n")
	if declared, size := declaration(doc); !isUTF8(declared) {
		doc = strings.TrimLeft(doc[size:], " \t\r\n")
	}
	return doc, nil
}

func isUTF8(label string) bool {
	return label == "" || strings.EqualFold(label, "utf-8") || strings.EqualFold(label, "utf8")
}

// declaration returns the encoding that the XML declaration names, and the declaration's length.
func declaration(doc string) (encoding string, size int) {
	if !strings.HasPrefix(doc, "<?xml") {
		return "", 0
	}
	head, _, closed := strings.Cut(doc, "?>")
	_, rest, named := strings.Cut(head, "encoding")
	if !closed || !named {
		return "", 0
	}
	rest = strings.TrimLeft(rest, " \t\r\n=\"'")
	if end := strings.IndexAny(rest, `"'`); end >= 0 {
		rest = rest[:end]
	}
	return rest, len(head) + len("?>")
}
