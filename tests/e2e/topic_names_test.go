//go:build real

package e2e

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheDeadLetterNamesATopicThatARecordMade(t *testing.T) {
	t.Parallel()
	for cause, allowed := range map[string]string{"does not exist": "*", "is not in allowed_topics": "other.*"} {
		t.Run(cause, func(t *testing.T) {
			j := newJob(t)
			j.output["allowed_topics"] = []string{allowed}
			j.inline(rule{ID: "r", TargetTopic: j.Name + ".{{ this.ssn }}"})
			j.feed(`{"ssn":"078-05-1120"}`)
			sluice := j.run()
			_, letterCause := j.onlyLetter(0)
			assert.Contains(t, letterCause, "078-05-1120 "+cause)
			sluice.AwaitLog("Failed records.*" + cause)
			_, metrics := sluice.Get("/metrics")
			assert.NotContains(t, sluice.Log()+metrics, "078-05-1120")
		})
	}
}

func TestTheLogNamesAFixedTopic(t *testing.T) {
	j := newJob(t)
	j.inline(rule{ID: "r", TargetTopic: j.Name + ".typo"})
	j.feed(`{}`)
	j.run().AwaitLog("typo does not exist")
}

func TestADeadLetterHoldsNoPasswordOfAStockProcessor(t *testing.T) {
	j := newJob(t)
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	j.after = []any{fields{"http": fields{"url": "http://etl:hunter2@" + server.Listener.Addr().String(), "retries": 0}}}
	j.feed(`{}`)
	j.run()
	_, cause := j.onlyLetter(0)
	assert.Contains(t, cause, "etl:xxxxx@")
}
