//go:build real

package kafka_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/kafka"
)

func TestPeekerSeesOnlyCommittedRecordsOnRealKafka(t *testing.T) {
	t.Parallel()
	broker := os.Getenv("SLUICE_TEST_KAFKA")
	require.NotEmpty(t, broker, "set SLUICE_TEST_KAFKA")
	testPeeker(t, kafka.Connection{Seeds: []string{broker}})
}
