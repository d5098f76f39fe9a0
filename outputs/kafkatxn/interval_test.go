package kafkatxn_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/harness"
)

func TestACommitIntervalThatTheTimeoutCannotHoldIsRefused(t *testing.T) {
	stream := build(t, &harness.Kafka{Brokers: "unused"}, "input: {generate: {mapping: root = 1}}\noutput: {kafka_txn: {SEEDS, transactional_id: t, commit_interval: 30s}}")
	require.ErrorContains(t, stream.Run(t.Context()), "commit_interval: a transaction may stay open this long, so transaction_timeout must be at least 1m0s")
}
