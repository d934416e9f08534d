package wss

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	_ "crypto/sha256" // for crypto.Hash
	_ "crypto/sha512"
	"crypto/tls"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/beevik/etree"
	dsig "github.com/russellhaering/goxmldsig"
	"github.com/russellhaering/goxmldsig/etreeutils"

	"github.com/sluice/sluice/internal/xmldoc"
)

const x509Token = oasis + "x509-token-profile-1.0#X509v3"

var algorithms = map[crypto.Hash]struct{ digest, rsa, ecdsa string }{
	crypto.SHA1:   {dsig.Namespace + "sha1", dsig.RSASHA1SignatureMethod, dsig.ECDSASHA1SignatureMethod},
	crypto.SHA256: {"http://www.w3.org/2001/04/xmlenc#sha256", dsig.RSASHA256SignatureMethod, dsig.ECDSASHA256SignatureMethod},
	crypto.SHA512: {"http://www.w3.org/2001/04/xmlenc#sha512", dsig.RSASHA512SignatureMethod, dsig.ECDSASHA512SignatureMethod},
}

// Signer signs envelopes with an X.509 certificate's key.
type Signer struct {
	certificate []byte
	key         crypto.PrivateKey
	hash        crypto.Hash
	method      string
}

// NewSigner returns a signer for an RSA or ECDSA key.
func NewSigner(c tls.Certificate, hash crypto.Hash) (*Signer, error) {
	algorithm, known := algorithms[hash]
	if !known {
		return nil, fmt.Errorf("the hash %s is not supported", hash)
	} else if len(c.Certificate) == 0 {
		return nil, errors.New("there is no certificate")
	}
	s := &Signer{c.Certificate[0], c.PrivateKey, hash, algorithm.ecdsa}
	if signer, ok := c.PrivateKey.(crypto.Signer); ok {
		if _, isRSA := signer.Public().(*rsa.PublicKey); isRSA {
			s.method = algorithm.rsa
		} else if _, isECDSA := c.PrivateKey.(*ecdsa.PrivateKey); !isECDSA {
			return nil, errors.New("the key is neither RSA nor ECDSA")
		}
	}
	_, err := s.sign(s.sum(nil))
	return s, err
}

func (s *Signer) sum(data []byte) []byte {
	h := s.hash.New()
	h.Write(data)
	return h.Sum(nil)
}

func (s *Signer) sign(digest []byte) ([]byte, error) {
	switch key := s.key.(type) {
	case *ecdsa.PrivateKey: // XML Signature wants the two numbers side by side, not in ASN.1
		r, t, err := ecdsa.Sign(rand.Reader, key, digest)
		if err != nil {
			return nil, err
		}
		size := (key.Params().BitSize + 7) / 8
		return append(r.FillBytes(make([]byte, size)), t.FillBytes(make([]byte, size))...), nil
	case crypto.Signer:
		return key.Sign(rand.Reader, digest, s.hash)
	}
	return nil, errors.New("the certificate has no private key")
}

// digest hashes the exclusive canonical form of an element, as it stands in its document.
func (s *Signer) digest(e *etree.Element) ([]byte, error) {
	scope, err := etreeutils.NSBuildParentContext(e)
	if err != nil {
		return nil, err
	}
	// The library's own detaching walks at most a thousand elements, so the scope is declared here.
	detached := e.Copy()
	for prefix, space := range scope.Prefixes() {
		key := "xmlns:" + prefix
		if prefix == "" {
			key = "xmlns"
		}
		if prefix != "xml" && prefix != "xmlns" && space != etreeutils.XMLNamespace &&
			!slices.ContainsFunc(detached.Attr, func(a etree.Attr) bool { return a.FullKey() == key }) {
			detached.CreateAttr(key, space)
		}
	}
	canonical, err := dsig.MakeC14N10ExclusiveCanonicalizerWithPrefixList("").Canonicalize(detached)
	return s.sum(canonical), err
}

// Sign signs an envelope that has the headers of Make: its Body, those headers and their tokens.
// Canonicalisation needs a tree, so this is the one place where a message in flight becomes one.
func (h *Headers) Sign(envelope string) (string, error) {
	doc := etree.NewDocument()
	if err := doc.ReadFromString(envelope); err != nil {
		return "", err
	}
	var header *etree.Element
	signed := doc.Root().SelectElements("Body")
	for _, e := range doc.Root().SelectElement("Header").ChildElements() {
		if space := e.NamespaceURI(); space == security && e.Tag == "Security" {
			header, signed = e, append(signed, e.ChildElements()...)
		} else if space == h.Addressing && space != "" {
			signed = append(signed, e)
		}
	}
	s, exclusive := h.Signer, string(dsig.CanonicalXML10ExclusiveAlgorithmId)
	tokenID := identify(child(header, "wsse:BinarySecurityToken", base64.StdEncoding.EncodeToString(s.certificate), "EncodingType", base64ed, "ValueType", x509Token))
	signature := child(header, "ds:Signature", "", "xmlns:ds", dsig.Namespace)
	info := child(signature, "ds:SignedInfo", "")
	child(info, "ds:CanonicalizationMethod", "", "Algorithm", exclusive)
	child(info, "ds:SignatureMethod", "", "Algorithm", s.method)
	for _, e := range signed {
		reference := child(info, "ds:Reference", "", "URI", "#"+identify(e))
		digest, err := s.digest(e)
		if err != nil {
			return "", err
		}
		child(child(reference, "ds:Transforms", ""), "ds:Transform", "", "Algorithm", exclusive)
		child(reference, "ds:DigestMethod", "", "Algorithm", algorithms[s.hash].digest)
		child(reference, "ds:DigestValue", base64.StdEncoding.EncodeToString(digest))
	}
	value, err := s.digest(info)
	if err == nil {
		value, err = s.sign(value)
	}
	if err != nil {
		return "", err
	}
	child(signature, "ds:SignatureValue", base64.StdEncoding.EncodeToString(value))
	child(child(child(signature, "ds:KeyInfo", ""), "wsse:SecurityTokenReference", ""), "wsse:Reference", "", "URI", "#"+tokenID, "ValueType", x509Token)
	return text(doc), nil
}

// identify gives an element a new wsu:Id, in place of one from a caller's own signature.
func identify(e *etree.Element) string {
	e.Attr = slices.DeleteFunc(e.Attr, func(a etree.Attr) bool { return a.Key == "Id" && a.Space != "" && a.Space != "xmlns" })
	prefix := "wsu"
	for space := xmldoc.QName(e, prefix+":Id").Space; space != "" && space != utility; space = xmldoc.QName(e, prefix+":Id").Space {
		prefix += "u"
	}
	id := "id-" + hex.EncodeToString(random())
	e.CreateAttr("xmlns:"+prefix, utility)
	e.CreateAttr(prefix+":Id", id)
	return id
}
