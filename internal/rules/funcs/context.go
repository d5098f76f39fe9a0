package funcs

import (
	"errors"
	"hash"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/rules/table"
	"github.com/sluice/sluice/internal/rules/value"
)

// Env is what rules may name besides the record.
type Env struct {
	Tables  []string
	Secrets map[string]string
}

// Element is what a lazy argument sees as #, #index and #acc.
type Element struct {
	Value       *Value
	Index       int
	Accumulator *Value
}

// Context is what a function may use. One goroutine owns it.
type Context struct {
	value.Arena
	Env    *Env
	Tables map[string]*table.Table

	RecordTime time.Time // see HasRecordTime

	Compiling bool // arguments are a rule's constants, so an error may quote them

	// Eval evaluates a lazy argument with this element as #. With NoElement, # stays that of the enclosing loop.
	Eval func(lazy *Value, element Element) (*Value, error)

	prepared       map[preparedKey]*Value
	preparedWeight int

	lastRow struct { // rules tend to look the same row up several times
		json string
		row  *Value
	}
	lastHMAC struct {
		key  string
		hash hash.Hash
		sum  []byte
	}
}

// HasRecordTime says whether the record has a time. Kafka gives -1 ms for none, and takes no other time before 1970.
func (c *Context) HasRecordTime() bool { return c.RecordTime.Unix() >= 0 }

// ErrNeedsRecord is what a function gives the compiler for constant arguments whose result depends on the record.
var ErrNeedsRecord = errors.New("the result depends on the record")

// NoElement leaves # as it is.
var NoElement = Element{Index: -1}

// Reset begins a record.
func (c *Context) Reset(steps int) {
	c.Arena.Reset(steps)
	c.lastRow.json = ""
}

type preparedKey struct{ param, text string }

// cachedParam declares a text parameter that is costly to prepare, such as a pattern. It caches the prepared values.
func cachedParam(name string, prepare func(text string) (*Value, error)) Param {
	const keptWeight, steps = 4096, 500
	return Param{Name: name, Accepts: value.Text, Prepare: func(c *Context, arg *Value) (*Value, error) {
		if !arg.Is(value.Text) {
			return arg, nil
		}
		c.SpendBytes(len(arg.Text()))
		if c.prepared[preparedKey{name, arg.Text()}] != nil {
			return c.prepared[preparedKey{name, arg.Text()}], nil
		}
		if !c.Spend(16 * len(arg.Text())) {
			return nil, value.ErrExhausted()
		}
		text := strings.Clone(arg.Text()) // it outlives the record
		prepared, err := prepare(text)
		if err != nil {
			return nil, err
		}
		weight := 1 + len(text)/256
		if prepared.Is(value.Opaque) {
			if p, ok := prepared.Payload().(*pattern); ok {
				weight += p.weight
			}
		}
		c.Spend(steps * weight)
		c.preparedWeight += weight
		if c.prepared == nil || c.preparedWeight > keptWeight {
			c.prepared, c.preparedWeight = map[preparedKey]*Value{}, weight
		}
		c.prepared[preparedKey{name, text}] = prepared
		return prepared, nil
	}}
}

// read gives an argument's text, and counts the work of going through it.
func (c *Context) read(arg *Value) string {
	text := arg.Text()
	c.SpendBytes(len(text))
	return text
}

// members gives the members of a list or an object, and counts the work of going through them.
func (c *Context) members(arg *Value) []value.Item {
	items := arg.Items()
	if !c.Spend(len(items)) {
		return nil
	}
	return items
}

func (c *Context) int(n int) *Value { return c.Int(int64(n)) }

func element(v *Value) value.Item { return value.Item{Value: v} }
