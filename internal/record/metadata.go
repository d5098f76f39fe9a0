package record

import "strings"

// The metadata keys under which stock components, and a rule's `meta`, see a record.
const (
	MetaTopic        = "kafka_topic"
	MetaKey          = "kafka_key"
	MetaPartition    = "kafka_partition"
	MetaOffset       = "kafka_offset"
	MetaTimestamp    = "kafka_timestamp_ms"
	MetaTombstone    = "kafka_tombstone_message"
	MetaTarget       = "target_topic"
	MetaRule         = "rule_id"
	MetaRulesVersion = "rules_version"
)

// Reserved says whether a metadata key is Sluice's own. A header of that name passes through but never becomes
// metadata, or whoever can produce a record could choose where it is routed.
func Reserved(key string) bool {
	return key == MetaTarget || key == MetaRule || key == MetaRulesVersion || strings.HasPrefix(key, "kafka_")
}

// PositionMetadata calls set with the metadata that says where and when an entry was read. A polled row has none.
func PositionMetadata(at *Entry, set func(key string, value any)) {
	if at.Topic != "" {
		set(MetaTopic, at.Topic)
		set(MetaPartition, int64(at.Partition))
		set(MetaOffset, at.Offset)
		set(MetaTimestamp, at.Timestamp.UnixMilli())
	}
}

// Metadata calls set with the rest of a record's metadata, which rules can change. A record that is not from a topic
// has a key and a tombstone flag only where they say something. Of a repeated header, the last is set last.
func (r *Record) Metadata(fromTopic bool, rulesVersion string, set func(key string, value any)) {
	if fromTopic || len(r.Key) > 0 {
		set(MetaKey, string(r.Key))
	}
	if fromTopic || r.Value == nil {
		set(MetaTombstone, r.Value == nil)
	}
	if r.Target != "" {
		set(MetaTarget, r.Target)
	}
	if r.Rule != "" {
		set(MetaRule, r.Rule)
	}
	if rulesVersion != "" {
		set(MetaRulesVersion, rulesVersion)
	}
	for _, header := range r.Headers {
		switch {
		case Reserved(header.Key):
		case header.Value == nil:
			set(header.Key, nil)
		default:
			set(header.Key, string(header.Value))
		}
	}
}
