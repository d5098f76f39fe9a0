package rulescmd

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules/jsonscan"
)

// maxLine is above any record that the rules take, however it is escaped.
const maxLine = 256 << 20

const lineFormat = `a line is {"topic", "key", "value", "headers"}; with --as TOPIC, it is the bare value`

// lineReader reads one record a line, and skips blank lines.
type lineReader struct {
	bare  bool // a line is a value of topic
	topic string
	idle  func()
	tape  jsonscan.Tape
}

// beforeRead lets answers go out before a read that may block.
type beforeRead struct {
	io.Reader
	call func()
}

func (r beforeRead) Read(p []byte) (int, error) {
	r.call()
	return r.Reader.Read(p)
}

func (l *lineReader) samples(r io.Reader) iter.Seq[sample] {
	return func(yield func(sample) bool) {
		lines := bufio.NewScanner(decoded(bufio.NewReaderSize(beforeRead{r, l.idle}, 1<<16)))
		lines.Buffer(make([]byte, 1<<16), maxLine)
		now, number := time.Now().Truncate(time.Millisecond), 1
		for ; lines.Scan(); number++ {
			line := lines.Text()
			if strings.TrimSpace(line) == "" {
				continue
			}
			s := sample{entry: &record.Entry{Topic: l.topic, Timestamp: now}, line: number}
			if l.bare {
				s.entry.Value = []byte(line)
			} else if err := l.parse(line, s.entry); err != nil {
				s.err = fmt.Errorf("line %d is not a record: %w; %s", number, err, lineFormat)
			}
			if !yield(s) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(sample{line: number, err: fmt.Errorf("cannot read line %d: %w", number, err)})
		}
	}
}

func (l *lineReader) parse(line string, into *record.Entry) (err error) {
	root, err := scanJSON(&l.tape, line)
	if err != nil {
		return err
	}
	if !root.isObject() {
		return errors.New("it is not an object")
	}
	var hasValue bool
	var n int64
	for _, field := range root.members() {
		name := field.key()
		switch strings.ToLower(strings.TrimSpace(name)) {
		case "topic":
			into.Topic = strings.TrimSpace(string(field.bytes()))
		case "key":
			into.Key = field.bytes()
		case "value":
			into.Value, hasValue = field.bytes(), true
		case "headers":
			into.Headers, err = parseHeaders(field)
		case "partition":
			n, err = strconv.ParseInt(field.raw(), 10, 32)
			into.Partition = int32(n)
		case "offset":
			into.Offset, err = strconv.ParseInt(field.raw(), 10, 64)
		case "timestamp_ms":
			n, err = strconv.ParseInt(field.raw(), 10, 64)
			into.Timestamp = time.UnixMilli(n)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if !hasValue { // or a bare value would pass for a tombstone
		return errors.New(`it has no "value"`)
	}
	return nil
}

func parseHeaders(node jsonNode) (headers []record.Header, _ error) {
	if !node.isObject() && node.raw() != "null" {
		return nil, errors.New("expected an object")
	}
	for _, header := range node.members() {
		headers = append(headers, record.Header{Key: header.key(), Value: header.bytes()})
	}
	return headers, nil
}
