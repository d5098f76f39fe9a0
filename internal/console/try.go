package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
)

const (
	maxTryBytes   = 2 << 20 // a record of Kafka's usual limit, escaped
	maxSteps      = 200
	maxResults    = 50
	maxText       = 64 << 10
	maxHeaders    = 100 // of one result
	maxHeaderText = 1 << 10
)

// try is a call from the playground.
type try struct {
	Rule     json.RawMessage `json:"rule"`
	Replaces string          `json:"replaces"` // the id of the live rule that it is an edit of
	Alone    bool            `json:"alone"`    // leave the other live rules out
	Topic    string          `json:"topic"`
	Key      *string         `json:"key"`
	Value    *string         `json:"value"`
	Headers  []header        `json:"headers"`
}

type header struct {
	Key   string  `json:"key"`
	Value *string `json:"value"`
}

// outcome has a Refusal if the rule does not compile, a Failure if the record fails, and else any Results,
// with the Failures of isolated rules.
type outcome struct {
	Refusal     *refusal     `json:"refusal"`
	Failure     *shownFault  `json:"failure"`
	Failures    []shownFault `json:"failures"`
	Steps       []rules.Step `json:"steps"`
	MoreSteps   int          `json:"moreSteps"`
	Results     []result     `json:"results"`
	MoreResults int          `json:"moreResults"`
}

type result struct {
	Rule    string   `json:"rule"`
	Target  string   `json:"target"`
	Key     *string  `json:"key"`
	Value   *string  `json:"value"`
	Headers []header `json:"headers"`
}

func (a *api) serveTry(w http.ResponseWriter, r *http.Request, s *liverules.Processor) {
	var t try
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxTryBytes)).Decode(&t)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, fmt.Sprintf("The playground takes %d MiB at most. For more, use `sluice rules try`.", maxTryBytes>>20), http.StatusRequestEntityTooLarge)
		return
	}
	if err != nil {
		http.Error(w, "The request is malformed: "+err.Error(), http.StatusBadRequest)
		return
	}
	select {
	case a.trying <- struct{}{}:
		defer func() { <-a.trying }()
	case <-r.Context().Done():
		return
	}
	explained, err := s.Try(t.rows(s.View().Rules), t.source())
	if _, refused := errors.AsType[rules.Errors](err); err != nil && !refused {
		http.Error(w, "The rule cannot be tried yet: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	reply(w, encode(outcomeOf(explained, err)))
}

// rows gives the edited rule among the live ones. Those for other topics would only lengthen the compile.
func (t *try) rows(live []rules.Rule) []byte {
	rows := []json.RawMessage{t.Rule}
	for _, rule := range live {
		mayApply := rule.SourceTopic == "" || rule.SourceTopic == t.Topic || strings.Contains(rule.SourceTopic, "*")
		if mayApply && !t.Alone && rule.ID != t.Replaces {
			rows = append(rows, encode(rule))
		}
	}
	return encode(rows)
}

func (t *try) source() *record.Entry {
	return &record.Entry{
		Topic: t.Topic, Key: bytesOf(t.Key), Value: bytesOf(t.Value), Timestamp: time.Now(),
		Headers: convert(t.Headers, func(h header) record.Header { return record.Header{Key: h.Key, Value: bytesOf(h.Value)} }),
	}
}

func outcomeOf(e rules.Explanation, err error) outcome {
	steps, results := fewSteps(e.Steps), e.Results[:min(len(e.Results), maxResults)]
	o := outcome{
		Refusal:  refusalOf(err),
		Failures: convert(e.Failures[:min(len(e.Failures), maxResults)], showDetailed),
		Steps:    steps, MoreSteps: len(e.Steps) - len(steps),
		Results: convert(results, resultOf), MoreResults: len(e.Results) - len(results),
	}
	if e.Err != nil {
		o.Failure = new(showDetailed(e.Err))
	}
	return o
}

// showDetailed may quote the record, which is the visitor's own.
func showDetailed(err *rules.Error) shownFault {
	failure := show(err)
	failure.Cause = cmp.Or(err.Detail, err.Cause)
	return failure
}

// fewSteps keeps the rules that did something, and the others while there is room.
func fewSteps(steps []rules.Step) []rules.Step {
	kept, anyFailed := []rules.Step{}, false
	for _, step := range steps {
		acted := step.Verdict == rules.Matched || step.Verdict == rules.Dropped || step.Verdict == rules.Failed
		firstFailure := step.Verdict == rules.Failed && !anyFailed
		if len(kept) < maxSteps/2 || acted && len(kept) < maxSteps || firstFailure {
			kept, anyFailed = append(kept, step), anyFailed || firstFailure
		}
	}
	return kept
}

func resultOf(r record.Record) result {
	headers := convert(r.Headers[:min(len(r.Headers), maxHeaders)], func(h record.Header) header {
		return header{cutTo(maxHeaderText, h.Key), textOf(maxHeaderText, h.Value)}
	})
	if len(headers) < len(r.Headers) {
		headers = append(headers, header{"…", new(fmt.Sprintf("(%d headers in all)", len(r.Headers)))})
	}
	return result{r.Rule, r.Target, textOf(maxText, r.Key), textOf(maxText, r.Value), headers}
}

func bytesOf(text *string) []byte {
	if text == nil {
		return nil
	}
	return []byte(*text)
}

func textOf(longest int, data []byte) *string {
	if data == nil {
		return nil
	}
	return new(cutTo(longest, data))
}

func cutTo[T string | []byte](longest int, text T) string {
	if len(text) > longest {
		return fmt.Sprintf("%s… (%d bytes in all)", text[:longest], len(text))
	}
	return string(text)
}
