package job

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAValueThatLosesAPartToYAMLIsRefused(t *testing.T) {
	const tag, comment = " starts with !, which YAML takes for a tag and leaves out", " is cut short at a # after a space, which YAML takes for a comment"
	for text, want := range map[string]string{
		"filter: ! matched":                       "1: filter" + tag,
		"a: 1\ncheck: !errored()":                 "2: check" + tag,
		"a: 1\nfilter:\n  ! matched":              "3: filter" + tag,
		"filter: &f ! matched":                    "1: filter" + tag,
		"- {id: 上海, filter: ! matched}":           "1: filter" + tag,
		"a: 1\ntarget_topic: {{ this.n }}":        "2: target_topic starts with {{, which YAML takes for a map",
		"password: !secret":                       "1: password" + tag,
		"filter: all(this.items, # > 0)":          "1: filter" + comment,
		`Transform: this.name + " #" + this.rank`: "1: Transform" + comment,
	} {
		for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			_, err := DecodeYAML("job.yaml", []byte(saved))
			assert.EqualError(t, err, "job.yaml:"+want+": put the value in quotes", saved)
		}
	}
}

func TestAValueThatYAMLReadsWholePasses(t *testing.T) {
	for _, text := range []string{
		"", "filter: '! matched'", "filter: |\n  ! matched", "filter: this.a != 1 && !matched", "id: !!str 007", "filter:",
		`filter: lower(this.a) == "it's (" # a comment`, "description: don't (ever # a comment",
	} {
		_, err := DecodeYAML("job.yaml", []byte(text))
		assert.NoError(t, err, text)
	}
}

func TestATemplateThatBreaksTheSyntaxIsNamed(t *testing.T) {
	_, err := DecodeYAML("job.yaml", []byte("- id: a\n  target_topic: {{ this.n }}.clean"))
	assert.ErrorContains(t, err, "job.yaml:2: target_topic starts with {{, which YAML takes for a map: put the value in quotes")
}
