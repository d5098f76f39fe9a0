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

// maxLine is twice the longest text that rules read, which leaves room for escapes.
const maxLine = 64 << 20

var errLongLine = fmt.Errorf("longer than %d MiB: each record must have a line of its own", maxLine>>20)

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
		lines := bufio.NewReaderSize(decoded(bufio.NewReaderSize(beforeRead{r, l.idle}, 1<<16)), 1<<16)
		now := time.Now().Truncate(time.Millisecond)
		for number := 1; ; number++ {
			line, err := readLine(lines)
			switch {
			case errors.Is(err, io.EOF):
				return
			case errors.Is(err, errLongLine):
				if !yield(sample{line: number, err: fmt.Errorf("line %d is %w", number, err)}) {
					return
				}
			case err != nil:
				yield(sample{line: number, err: fmt.Errorf("cannot read line %d: %w", number, err)})
				return
			}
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
	}
}

// readLine gives the next line without its ending, and skips one that is too long. A bufio.Scanner would search a
// long line from its start after every read.
func readLine(r *bufio.Reader) (string, error) {
	var line strings.Builder
	for size := 0; ; {
		part, err := r.ReadSlice('\n')
		size += len(part)
		if size <= maxLine {
			line.Write(part)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && (size == 0 || !errors.Is(err, io.EOF)):
			return "", err
		case size > maxLine:
			return "", errLongLine
		default:
			return strings.TrimSuffix(strings.TrimSuffix(line.String(), "\n"), "\r"), nil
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
