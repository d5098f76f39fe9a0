package record

import "strings"

// The metadata keys under which a record shows outside of a pack.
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
