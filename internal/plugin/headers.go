package plugin

import (
	"slices"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/record"
)

func hideHeaders(msg *service.Message, headers []record.Header) {
	for _, header := range headers {
		if !record.Reserved(header.Key) {
			msg.MetaDelete(header.Key)
		}
	}
}

// editedHeaders applies to headers what processors did to their metadata: a deleted one goes, and a changed one
// stands once with its new value. The rest keep their order and repeats.
func editedHeaders(msg *service.Message, headers []record.Header) []record.Header {
	if len(headers) == 0 {
		return nil
	}
	last := make(map[string]int, len(headers))
	for i, header := range headers {
		last[header.Key] = i
	}
	edited := make([]record.Header, 0, len(headers))
	for i, header := range headers {
		shown, kept := msg.MetaGetMut(header.Key)
		switch {
		case record.Reserved(header.Key), kept && shows(shown, headers[last[header.Key]].Value):
			edited = append(edited, header)
		case kept && i == last[header.Key]:
			edited = append(edited, record.Header{Key: header.Key, Value: HeaderValue(shown)})
		}
	}
	return edited
}

// HeaderValue gives a metadata value as a header's.
func HeaderValue(meta any) []byte {
	if meta == nil {
		return nil
	}
	return []byte(bloblang.ValueToString(meta))
}

func shows(meta any, value []byte) bool {
	if value == nil {
		return meta == nil
	}
	text, ok := meta.(string)
	return ok && text == string(value)
}

func sameHeaders(a, b []record.Header) bool {
	return slices.EqualFunc(a, b, func(a, b record.Header) bool {
		return a.Key == b.Key && string(a.Value) == string(b.Value) && (a.Value == nil) == (b.Value == nil)
	})
}
