package program

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

// recordNames are the names that mean the same for every rule.
var recordNames = map[string]struct {
	kinds value.Kind
	load  func(*Machine) (*value.Value, error)
}{
	"this":    {value.JSON, (*Machine).this},
	"raw":     {value.Text | value.Bytes, func(m *Machine) (*value.Value, error) { return m.data(m.record.Value), nil }},
	"key":     {value.Text | value.Bytes, func(m *Machine) (*value.Value, error) { return m.data(m.record.Key), nil }},
	"headers": {value.Object, func(m *Machine) (*value.Value, error) { return m.headers(), nil }},
	"meta":    {value.Object, (*Machine).metadata},

	"topic":     {value.Text, ofPosition(func(m *Machine) *value.Value { return m.TextOrBytes(m.at.Topic) })},
	"partition": {value.Number, ofPosition(func(m *Machine) *value.Value { return m.Int(int64(m.at.Partition)) })},
	"offset":    {value.Number, ofPosition(func(m *Machine) *value.Value { return m.Int(m.at.Offset) })},
	"timestamp": {value.Time, func(m *Machine) (*value.Value, error) {
		if !m.HasRecordTime() {
			return nil, nil
		}
		return m.Time(m.RecordTime.UTC())
	}},
}

// ofPosition gives nil for a record that is not from a topic, such as a polled row.
func ofPosition(get func(*Machine) *value.Value) func(*Machine) (*value.Value, error) {
	return func(m *Machine) (*value.Value, error) {
		if m.at.Topic == "" {
			return nil, nil
		}
		return get(m), nil
	}
}

func (m *Machine) this() (*value.Value, error) {
	if m.record.Value == nil {
		return nil, fault.New(fault.Tombstone, "the record is a tombstone, and has no this").Hinted("test for one with raw == nil")
	}
	if m.parseError == nil {
		v, err := m.ParseJSON("the value", value.View(m.record.Value))
		if err == nil {
			return v, nil
		}
		m.parseError = fault.From(err)
		m.parseError.Undecodable = !m.Exhausted()
	}
	err := *m.parseError // a copy, because each caller adds its own position
	return nil, &err
}

func (m *Machine) data(data []byte) *value.Value {
	if data == nil {
		return nil
	}
	return m.TextOrBytes(value.View(data))
}

// headers gives the headers as an object. The last of a repeated header wins. A name that is not UTF-8 is left out.
func (m *Machine) headers() *value.Value {
	headers := m.Object(m.Items(len(m.record.Headers)))
	for _, header := range m.record.Headers {
		if m.TextOrBytes(header.Key).Is(value.Text) {
			headers.Set(header.Key, m.data(header.Value))
		}
	}
	return headers
}

// metadata sorts its keys, so that the same metadata is always written the same way.
func (m *Machine) metadata() (*value.Value, error) { return m.fromGo(m.Meta()) }

func (m *Machine) fromGo(v any) (*value.Value, error) {
	switch v := v.(type) {
	case string:
		return m.TextOrBytes(v), nil
	case []byte:
		return m.data(v), nil
	case time.Time:
		return m.Time(v)
	case map[string]any:
		object := m.Object(m.Items(len(v)))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			member, err := m.fromGo(v[key])
			if err != nil {
				return nil, err
			}
			if m.TextOrBytes(key).Is(value.Text) {
				object.Set(key, member)
			}
		}
		return object, nil
	}
	text, err := json.Marshal(v)
	if err != nil {
		return nil, fault.New(fault.Type, "meta holds a value that is not JSON")
	}
	return m.ParseJSON("meta", value.View(text))
}
