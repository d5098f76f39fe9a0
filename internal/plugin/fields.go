package plugin

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Positive is a lint rule for a number.
const Positive = `root = if this.type() == "number" && this < 1 { [ "must be at least 1" ] }`

// Glob expands patterns as Benthos does. A plain path stays, so that opening it says if it is missing.
func Glob(patterns ...string) ([]string, error) { return service.Globs(service.OSFS(), patterns...) }

// FieldError is what is wrong with one field of a component.
type FieldError struct {
	error
	Field string // dotted, as in cursor.topic
	Local bool   // it may come from this machine's files or variables, and the config may be right on another
}

func (e FieldError) Unwrap() error { return e.error }

// Fields reads the fields of a component one after another, and keeps the errors. It takes dotted names.
type Fields struct {
	Conf   *service.ParsedConfig
	Res    *service.Resources // the component's own, whose path labels its logs and metrics
	Label  string
	faults []FieldError
}

// Err gives the first error.
func (f *Fields) Err() error {
	if len(f.faults) == 0 {
		return nil
	}
	return f.faults[0]
}

// Check keeps an error, if there is one, and puts the field's name before it.
func (f *Fields) Check(field string, err error) {
	if err != nil {
		f.Refuse(field, "%s: %w", field, err)
	}
}

// CheckLocal is Check for an error that may be this machine's alone.
func (f *Fields) CheckLocal(field string, err error) {
	if err != nil {
		f.RefuseLocal(field, fmt.Errorf("%s: %w", field, err))
	}
}

// RefuseLocal is CheckLocal for an error that names the field in its own words.
func (f *Fields) RefuseLocal(field string, err error) {
	f.faults = append(f.faults, FieldError{err, field, true})
}

// Refuse keeps an error that names the field in its own words. It keeps no second one of a field, which follows from the first.
func (f *Fields) Refuse(field, format string, args ...any) {
	if !slices.ContainsFunc(f.faults, func(fault FieldError) bool { return fault.Field == field }) {
		f.faults = append(f.faults, FieldError{error: fmt.Errorf(format, args...), Field: field})
	}
}

// Has says whether a field is written or has a default.
func (f *Fields) Has(field string) bool { return f.Conf.Contains(strings.Split(field, ".")...) }

// get gives the zero value for a field that is left out.
func get[T any](f *Fields, field string, read func(path ...string) (T, error)) (value T) {
	if f.Has(field) {
		var err error
		value, err = read(strings.Split(field, ".")...)
		f.Check(field, err)
	}
	return value
}

// Text reads a string, without the spaces around it.
func (f *Fields) Text(field string) string {
	return strings.TrimSpace(get(f, field, f.Conf.FieldString))
}

// Required reads a string that must not be empty, as it is when its environment variable is.
func (f *Fields) Required(field string) string {
	text := f.Text(field)
	if text == "" {
		f.CheckLocal(field, errors.New("must not be empty"))
	}
	return text
}

// Texts reads a list of strings.
func (f *Fields) Texts(field string) []string { return get(f, field, f.Conf.FieldStringList) }

// CommaList reads a list whose entries may each hold several values, as one environment variable would give them.
func (f *Fields) CommaList(field string) []string {
	return SplitList(strings.Join(f.Texts(field), ","))
}

// SplitList splits a text at commas and spaces.
func SplitList(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

// Flag reads a boolean.
func (f *Fields) Flag(field string) bool { return get(f, field, f.Conf.FieldBool) }

// Positive reads a number of at least 1.
func (f *Fields) Positive(field string) int {
	n := get(f, field, f.Conf.FieldInt)
	if n < 1 && f.Has(field) {
		f.Check(field, errors.New("must be at least 1"))
	}
	return n
}

// Duration reads a duration.
func (f *Fields) Duration(field string) time.Duration { return get(f, field, f.Conf.FieldDuration) }

// DurationWithin reads a duration that must lie within bounds.
func (f *Fields) DurationWithin(field string, least, most time.Duration) time.Duration {
	d := f.Duration(field)
	if d < least || d > most {
		f.Check(field, fmt.Errorf("must be from %s to %s", least, most))
	}
	return d
}

// TLS reads the field tls, and gives nil unless it is enabled.
func (f *Fields) TLS() *tls.Config {
	conf, enabled, err := f.Conf.FieldTLSToggled("tls")
	f.CheckLocal("tls", err)
	if !enabled {
		return nil
	}
	return conf
}
