package row

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/internal/rules/fault"
)

func readAll(snapshot []byte) (rules []Rule, faults fault.List) {
	rows, malformed := Read(snapshot)
	if malformed != nil {
		return nil, fault.List{malformed}
	}
	for _, row := range rows {
		rules, faults = append(rules, row.Rule), append(faults, row.Faults...)
	}
	return rules, faults
}

func readWith(column, cell string) ([]Rule, error) {
	rules, faults := readAll(fmt.Appendf(nil, `[{%q:%s,"id":1}]`, column, cell))
	if len(faults) > 0 {
		return nil, faults
	}
	return rules, nil
}

func TestAStampOfDeletionSwitchesARuleOff(t *testing.T) {
	for _, column := range []string{"deleted_at", "DELETE_TIME", "del_time", "deletedAt", "gmt_deleted_time", "removed_at", "discarded_at", "archived_at"} {
		for cell, live := range map[string]bool{
			`null`: true, `""`: true, `0`: true, `"0"`: true, `0.0`: true, `false`: true, `"0000-00-00 00:00:00"`: true, `"0001-01-01T00:00:00Z"`: true,
			`"1970-01-01"`: true, `"1970-01-01 08:00:01"`: true, `"1969-12-31T16:00:00Z"`: true,
			`"2026-05-01 08:00:00"`: false, `"2026-05-01T08:00:00Z"`: false, `1777622400`: false, `"1777622400000"`: false, `true`: false,
		} {
			rules, err := readWith(column, cell+`,"enabled":true`)
			if assert.NoError(t, err, "%s: %s", column, cell) {
				assert.Equal(t, live, rules[0].Enabled, "%s: %s", column, cell)
			}
		}
	}
	for _, cell := range []string{`"NULL"`, `"01/01/1970"`, `"9999-12-31"`, `"infinity"`, `{}`} {
		_, err := readWith("deleted_at", cell)
		assert.ErrorContains(t, err, `rule "1", deleted_at: the column must hold the time of the rule's deletion`, cell)
	}
}

func TestATimeAtWhichARuleHoldsIsRefused(t *testing.T) {
	for _, column := range []string{
		"expire_time", "expires_at", "expiry_time", "valid_until_time", "invalid_at", "start_time", "starts_at", "begin_time", "end_at",
		"effective_time", "activate_at", "disabled_at", "paused_at", "offline_time", "scheduled_delete_at",
	} {
		_, err := readWith(column, `"2020-01-01 00:00:00"`)
		assert.ErrorContains(t, err, column+": a rule has no schedule, so this time would be ignored")
		for _, cell := range []string{`null`, `0`, `"0000-00-00"`, `"2020-01-01","enabled":0`, `"2020-01-01","deleted_at":"2021-01-01"`} {
			_, err = readWith(column, cell)
			assert.NoError(t, err, "%s: %s", column, cell)
		}
	}
}

func TestOnlyBookkeepingIsIgnored(t *testing.T) {
	for _, column := range []string{
		"team", "tags", "note", "remark", "created_at", "updatedAt", "validated_at", "send_time", "model_time", "undeleted_at", "deleted_by", "disabled_by",
	} {
		rules, err := readWith(column, `"2020-01-01"`)
		if assert.NoError(t, err, column) {
			assert.True(t, rules[0].Enabled, column)
		}
	}
	for _, column := range []string{"is_deleted", "valid_until", "expire_by", "key_by", "filter_by", "format"} {
		_, err := readWith(column, `"a"`)
		assert.ErrorContains(t, err, "unknown column", column)
	}
}

func TestAColumnOfAnotherTypeIsToldToCast(t *testing.T) {
	for column, cells := range map[string][]string{
		"source_topic": {"orders", "in", "out", "events-*", "Orders.V2", "orders\x00\x00\x00"},
		"target_topic": {"alerts", "clean.{{ this.type }}"},
		"filter":       {"true", `this.city == "上海"`},
		"transform":    {"{a: 1,\r\n b: 2}"},
		"target_key":   {"key", "this.id"},
		"enabled":      {"1"},
		"priority":     {"10"},
	} {
		for _, cell := range cells {
			_, err := readWith(column, `"`+base64.StdEncoding.EncodeToString([]byte(cell))+`"`)
			assert.ErrorContains(t, err, "CAST("+column+" AS CHAR)", cell)
		}
	}
	_, err := readWith("target_headers", `{"a":"b"}`)
	assert.ErrorContains(t, err, "CAST(target_headers AS CHAR)")

	for _, name := range []string{"data", "clot", "TEST", "QUIZ", "User", "Payments", "ORDERSV2", "userEventsV2", "1400"} {
		_, err := readWith("target_topic", `"`+name+`"`)
		assert.NoError(t, err, name)
	}
}
