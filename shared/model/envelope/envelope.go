// Package envelope builds the body of a webhook request.
//
// The publisher's data is spliced in, never decoded and encoded again, so its
// digits, key order, spacing and escapes reach the receiver as they were written.
package envelope

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// TimeLayout spells a time in UTC as every API and envelope does.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// MaxBytes is the size of the largest body that is sent.
const MaxBytes = 1 << 20

const jsonSpace = " \t\r\n"

// Shape is a layout of the body. The zero Shape renders as [Standard].
type Shape string

const (
	// Standard is {id, type, timestamp, data}.
	Standard Shape = "standard"
	// Flat is {eventType, eventId, attemptId, occurredAt} followed by the fields of data.
	Flat Shape = "flat"
	// Wrapped is {event_type, event_id, attempt_id, occurred_at, data}.
	Wrapped Shape = "wrapped"
	// Bare is data alone, as receivers written for Svix expect.
	Bare Shape = "bare"
)

var (
	flatNames    = []string{"eventType", "eventId", "attemptId", "occurredAt"}
	wrappedNames = []string{"event_type", "event_id", "attempt_id", "occurred_at"}
	// The order differs from the other two: the ID comes first.
	standardNames = []string{"id", "type", "timestamp"}

	errNotObject = errors.New("the flat envelope takes its fields from data, so data must be a JSON object")
)

// Fields is what a body is made from.
type Fields struct {
	EventID    string
	Type       string
	AttemptID  string
	OccurredAt time.Time
	// Data is a valid JSON object, or an array unless the shape is [Flat].
	Data []byte
}

// Body is a request's body in pieces, so that all requests for one event can share its data. No piece is ever changed.
type Body [][]byte

// Len returns the length in bytes.
func (b Body) Len() (n int) {
	for _, piece := range b {
		n += len(piece)
	}
	return n
}

// Bytes joins the pieces in a new slice, which is nil if there are none.
func (b Body) Bytes() []byte { return slices.Concat(b...) }

// Reader reads the pieces in order.
func (b Body) Reader() io.Reader {
	readers := make([]io.Reader, len(b))
	for i, piece := range b {
		readers[i] = bytes.NewReader(piece)
	}
	return io.MultiReader(readers...)
}

// Render returns the body in a new slice.
func (s Shape) Render(f Fields) []byte { return s.Body(f).Bytes() }

// Size returns the length of the body.
func (s Shape) Size(f Fields) int { return s.Body(f).Len() }

// Check reports whether data, which is valid JSON, can be sent in this shape.
// Only [Flat] refuses any: its own fields share the top level with those of data.
func (s Shape) Check(data []byte) error {
	if s != Flat {
		return nil
	}
	object := gjson.ParseBytes(data)
	if !object.IsObject() {
		return errNotObject
	}
	for key := range object.ForEach {
		if slices.Contains(flatNames, key.Str) { // Str has its escapes decoded.
			return fmt.Errorf("the flat envelope sets the field %q itself; rename it", key.Str)
		}
	}
	return nil
}

// Body returns the body, which shares f.Data.
func (s Shape) Body(f Fields) Body {
	var head []byte
	occurredAt := f.OccurredAt.UTC().Format(TimeLayout)
	switch s {
	case Bare:
		return Body{f.Data}
	case Flat:
		head = openObject(flatNames, f.Type, f.EventID, f.AttemptID, occurredAt)
		// What follows data's opening brace includes its closing one, which closes the body.
		_, data, _ := bytes.Cut(f.Data, []byte("{"))
		if !bytes.HasPrefix(bytes.TrimLeft(data, jsonSpace), []byte("}")) {
			head = append(head, ',')
		}
		return Body{head, data}
	case Wrapped:
		head = openObject(wrappedNames, f.Type, f.EventID, f.AttemptID, occurredAt)
	default:
		head = openObject(standardNames, f.EventID, f.Type, occurredAt)
	}
	return Body{append(head, `,"data":`...), f.Data, []byte("}")}
}

// openObject writes a JSON object of strings and leaves it unclosed.
func openObject(names []string, values ...string) []byte {
	object, separator := make([]byte, 0, 160), byte('{')
	for i, name := range names {
		object = append(append(append(object, separator, '"'), name...), '"', ':')
		object, _ = jsontext.AppendQuote(object, values[i]) // It only objects to invalid UTF-8, which it replaces.
		separator = ','
	}
	return object
}

// TestData returns the data of a test event.
func TestData(brand, endpointID, mode string) []byte {
	names := []string{"schemaVersion", "endpointId", "environment", "message"}
	message := "This is a test event from " + brand + ". It carries no customer data."
	return append(openObject(names, "webhook-events-v1", endpointID, mode, message), '}')
}
