package bridge

import (
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/record"
)

var errNotJSON = errors.New("the value cannot be written as JSON: it holds NaN or an infinity")

// valueOf gives a message's content, and nil for a tombstone, which Benthos cannot tell from an empty value.
func valueOf(msg *service.Message, origin *record.Entry) ([]byte, error) {
	value, err := msg.AsBytes()
	if err != nil || len(value) > 0 {
		return value, err
	}
	if msg.HasStructured() { // Benthos hides an encoding error behind no bytes
		return []byte{}, errNotJSON
	}
	flag := metaText(msg, record.MetaTombstone)
	if flag == "true" || flag == "" && origin != nil && origin.Value == nil {
		return nil, nil
	}
	return []byte{}, nil
}
