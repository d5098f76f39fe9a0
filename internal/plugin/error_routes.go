package plugin

// An error route is a child of a `switch` or a `fallback` that a message enters because it has failed.

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"
)

// errorCasesKey holds, in a message's context, the cases of the last `switch` that are error routes for it.
type errorCasesKey struct{}

// routeInto gives the function that says whether the output at that path is an error route for a message, or nil if it
// never is.
func routeInto(path []string) func(*service.Message) bool {
	switch n := len(path); {
	case n > 4 && path[n-4] == "switch" && path[n-3] == "cases":
		return func(msg *service.Message) bool {
			cases, _ := msg.Context().Value(errorCasesKey{}).([]string)
			return slices.Contains(cases, path[n-2])
		}
	case n > 2 && path[n-2] == "fallback" && path[n-1] != "0":
		return func(msg *service.Message) bool { // The fallback has just set this, to what `reject_errored` said.
			return strings.HasPrefix(metaText(msg, "fallback_error"), "rejecting due to failed processing")
		}
	}
	return nil
}

// errorCase is a case of a `switch` whose check looks at the error.
type errorCase struct {
	index     int
	check     *bloblang.Executor
	continues bool
}

var readsError = regexp.MustCompile(`\berror\w*\(`)

// errorRoutesOf gives, for a `switch` that looks at errors, the function that notes a failed message's error routes.
// Benthos reports any fault in the fields.
func errorRoutesOf(name string, fields any) func(*service.Message) *service.Message {
	if name != "switch" {
		return nil
	}
	var config struct {
		Cases []struct {
			Check    string
			Continue bool
		}
	}
	_ = decodeFields(fields, &config)
	var cases []errorCase
	for i, c := range config.Cases {
		if check, err := bloblang.Parse(c.Check); err == nil && readsError.MatchString(c.Check) {
			cases = append(cases, errorCase{i, check, c.Continue})
		}
	}
	return func(msg *service.Message) *service.Message {
		return msg.WithContext(context.WithValue(msg.Context(), errorCasesKey{}, errorCases(msg, cases, len(config.Cases))))
	}
}

// errorCases tries each check with the error and without, since its text proves nothing. A case is an error route if it
// takes the message only with its error, or if an earlier one takes all that has not failed. A blank message shows what a
// check does whatever the record holds.
func errorCases(failed *service.Message, cases []errorCase, total int) (routes []string) {
	blank := blankFailure()
	for _, c := range cases {
		with, without := c.try(failed)
		blankWith, blankWithout := c.try(blank)
		if with && (!without || blankWith && !blankWithout) {
			routes = append(routes, strconv.Itoa(c.index))
		}
		if without && !with && blankWithout && !blankWith && !c.continues {
			for later := c.index + 1; later < total; later++ {
				routes = append(routes, strconv.Itoa(later))
			}
		}
	}
	return routes
}

func blankFailure() *service.Message {
	blank := service.NewMessage(nil)
	blank.SetError(errors.New("failed"))
	return blank
}

// TakesEveryFailure says whether a Bloblang check is true of a failed message, whatever that holds.
func TakesEveryFailure(check string) bool {
	parsed, err := bloblang.Parse(check)
	if err != nil {
		return false
	}
	with, _ := errorCase{check: parsed}.try(blankFailure())
	return with
}

// try says whether the check takes a failed message, and whether it would if that had not failed.
func (c errorCase) try(failed *service.Message) (with, without bool) {
	takes := func(msg *service.Message) bool {
		answer, err := msg.BloblangQuery(c.check)
		if err != nil || answer == nil {
			return false
		}
		value, _ := answer.AsStructured()
		return value == true
	}
	cleared := failed.Copy()
	cleared.SetError(nil)
	return takes(failed), takes(cleared)
}

// decodeFields decodes a component's fields, which Benthos holds as YAML or as Go values.
func decodeFields(fields, into any) error {
	node, isNode := fields.(*yaml.Node)
	if !isNode {
		node = new(yaml.Node)
		if err := node.Encode(fields); err != nil {
			return err
		}
	}
	return node.Decode(into)
}
