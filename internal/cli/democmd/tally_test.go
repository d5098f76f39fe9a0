package democmd

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestTheTallySeesEachKindOfFault(t *testing.T) {
	const sent = 2000
	var right []*kgo.Record
	for id := range sent {
		for _, topic := range newEvent(id).due() {
			right = append(right, &kgo.Record{Topic: topic, Offset: int64(id), Value: newEvent(id).record(id).Value})
		}
	}
	faults := func(results ...*kgo.Record) [4]int {
		found := count(sent, slices.Clone(results))
		return [4]int{found.lost, found.doubled, found.reordered, found.stray}
	}
	late, elsewhere := *right[0], *right[0]
	late.Offset, elsewhere.Topic = sent, deadTopic
	assert.Equal(t, [4]int{}, faults(right...))
	assert.Equal(t, [4]int{1, 0, 0, 0}, faults(right[1:]...))
	assert.Equal(t, [4]int{0, 1, 0, 0}, faults(append(slices.Clone(right), &late)...))
	assert.Equal(t, [4]int{0, 0, 1, 0}, faults(append(slices.Clone(right[1:]), &late)...))
	assert.Equal(t, [4]int{0, 0, 0, 1}, faults(append(slices.Clone(right), &elsewhere)...))
}
