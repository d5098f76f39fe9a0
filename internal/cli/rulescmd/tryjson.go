package rulescmd

import (
	"encoding/base64"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules/jsonscan"
)

// appendOutcome writes a line of `try --json`. It is written by hand, since people pipe whole topics through it.
func appendOutcome(dst []byte, o outcome) []byte {
	dst = append(dst, `{"results":[`...)
	for i := range o.results {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendResult(dst, &o.results[i])
	}
	err := o.err
	if len(o.failures) > 0 { // A script that looks only at error must not take the record for a good one.
		err = o.failures[0]
	}
	if err == nil {
		return append(dst, "],\"error\":null}\n"...)
	}
	dst = appendString(append(dst, `],"error":`...), err.Detailed())
	if err.Rule != "" {
		dst = appendString(append(dst, `,"error_rule":`...), err.Rule)
	}
	if len(o.failures) > 0 {
		dst = appendIsolated(dst, o)
	}
	return append(dst, "}\n"...)
}

func appendIsolated(dst []byte, o outcome) []byte {
	dst = append(dst, `,"failed":{`...)
	for i, err := range o.failures {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendString(append(appendString(dst, err.Rule), ':'), err.Detailed())
	}
	dst = append(dst, `},"withheld":[`...)
	for i, rule := range o.withheld {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendString(dst, rule)
	}
	return append(dst, ']')
}

func appendResult(dst []byte, result *record.Record) []byte {
	dst = appendString(append(dst, `{"rule":`...), result.Rule)
	dst = append(dst, `,"topic":`...)
	if result.Target == "" {
		dst = append(dst, "null"...)
	} else {
		dst = appendString(dst, result.Target)
	}
	dst = appendField(append(dst, ','), "key", result.Key)
	dst = appendField(append(dst, ','), "value", result.Value)
	if len(result.Headers) == 0 {
		return append(dst, '}')
	}
	dst = append(dst, `,"headers":{`...)
	for i, header := range result.Headers {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendField(dst, header.Key, header.Value)
	}
	return append(dst, "}}"...)
}

// appendField writes bytes as text or null. JSON cannot hold those that are not UTF-8, so they follow in base64.
func appendField(dst []byte, name string, value []byte) []byte {
	dst = append(appendString(dst, name), ':')
	if value == nil {
		return append(dst, "null"...)
	}
	if utf8.Valid(value) {
		return jsonscan.AppendQuoted(dst, string(value))
	}
	dst = appendString(append(appendString(dst, string(value)), ','), name+"_base64")
	return append(base64.StdEncoding.AppendEncode(append(dst, `:"`...), value), '"')
}
