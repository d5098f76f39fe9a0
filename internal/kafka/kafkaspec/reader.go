package kafkaspec

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Positive is a lint rule for a number.
const Positive = `root = if this.type() == "number" && this < 1 { [ "must be at least 1" ] }`

// Reader reads fields one after another, and keeps the first error.
type Reader struct {
	Conf *service.ParsedConfig
	Err  error
}

// Check keeps an error about a field.
func (r *Reader) Check(field string, err error) {
	if r.Err == nil && err != nil {
		r.Err = fmt.Errorf("%s: %w", field, err)
	}
}

// Text reads a string, without the spaces around it.
func (r *Reader) Text(field string) string {
	text, err := r.Conf.FieldString(field)
	r.Check(field, err)
	return strings.TrimSpace(text)
}

// Optional reads a string, which is empty if the field is left out.
func (r *Reader) Optional(field string) string {
	if !r.Conf.Contains(field) {
		return ""
	}
	return r.Text(field)
}

// Required reads a string that must not be empty, as it is when its environment variable is.
func (r *Reader) Required(field string) string {
	text := r.Text(field)
	if text == "" {
		r.Check(field, errors.New("must not be empty"))
	}
	return text
}

// Flag reads a boolean.
func (r *Reader) Flag(field string) bool {
	flag, err := r.Conf.FieldBool(field)
	r.Check(field, err)
	return flag
}

// Positive reads a number of at least 1.
func (r *Reader) Positive(field string) int {
	n, err := r.Conf.FieldInt(field)
	r.Check(field, err)
	if n < 1 {
		r.Check(field, errors.New("must be at least 1"))
	}
	return n
}

// Duration reads a duration within bounds.
func (r *Reader) Duration(field string, least, most time.Duration) time.Duration {
	d, err := r.Conf.FieldDuration(field)
	r.Check(field, err)
	if d < least || d > most {
		r.Check(field, fmt.Errorf("must be from %s to %s", least, most))
	}
	return d
}
