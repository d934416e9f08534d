package service

import (
	"sync"

	"github.com/sluice/sluice/schema"
)

// Message is an operation's input or output. It is immutable, and holds a value or a body that is
// decoded at most once. A nil Message is an empty record.
type Message struct {
	body   Body
	decode sync.Once
	value  schema.Value
	err    error
}

// Body is a message as it came off the wire, with its headers and attachments. A leaf of the same
// format passes it on without decoding it.
type Body interface {
	Decode() (schema.Value, error)
}

// NewMessage returns a message that holds a record.
func NewMessage(v schema.Value) *Message { return &Message{value: v} }

// NewEncodedMessage returns a message that holds a body.
func NewEncodedMessage(b Body) *Message { return &Message{body: b} }

// Body returns the message's body, or nil if it was made from a value.
func (m *Message) Body() Body {
	if m == nil {
		return nil
	}
	return m.body
}

// Value returns the message's fields as a record.
func (m *Message) Value() (schema.Value, error) {
	if m == nil {
		return schema.RecordValue(), nil
	}
	if m.body != nil {
		m.decode.Do(func() { m.value, m.err = m.body.Decode() })
	}
	return m.value, m.err
}
